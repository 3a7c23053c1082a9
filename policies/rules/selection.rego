# METADATA
# title: The least autonomous eligible controller wins
# description: >-
#   The candidates come in order of name. Rank decides first, then cost, then that order.
# custom:
#   scope: run
#   gives: [selected, lost]
#   reads: [candidates]
package gate.rules.selection

selected contains min(by_cost) if count(by_cost) > 0

lost contains {"candidate": i, "on": "eligibility"} if {
	some i, candidate in input.run.candidates
	not candidate.eligible
}

lost contains {"candidate": i, "on": "rank"} if some i in (eligible - by_rank)

lost contains {"candidate": i, "on": "cost"} if some i in (by_rank - by_cost)

lost contains {"candidate": i, "on": "name"} if some i in (by_cost - selected)

eligible contains i if {
	some i, candidate in input.run.candidates
	candidate.eligible
}

by_rank contains i if {
	some i in eligible
	input.run.candidates[i].rank == min(ranks)
}

ranks contains candidate.rank if {
	some candidate in input.run.candidates
	candidate.eligible
}

by_cost contains i if {
	some i in by_rank
	count({cost | some cost in costs; undercuts(cost, input.run.candidates[i])}) == 0
}

costs contains cost if {
	some i in by_rank
	cost := input.run.candidates[i].cost
}

# A known cost undercuts an unknown one.
undercuts(_, candidate) if not "cost" in object.keys(candidate)

undercuts(cost, candidate) if cost < candidate.cost
