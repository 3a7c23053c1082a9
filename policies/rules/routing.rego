# METADATA
# title: A router's mistakes
# custom:
#   scope: case
#   gives: [false_escalations, wrongly_kept]
#   reads: [routed_rank, handled, handling_ranks]
package gate.rules.routing

false_escalations contains i if {
	some i, case in input.cases
	some rank in case.handling_ranks
	rank < case.routed_rank
}

wrongly_kept contains i if {
	some i, case in input.cases
	not case.handled
	some rank in case.handling_ranks
	rank > case.routed_rank
}
