# METADATA
# title: The run is cheap enough
# custom:
#   scope: run
#   check: cost
#   reads: [cost, max_cost]
#   codes:
#     COST_EXCEEDED:
#       when: The total over the required cases' attempts is above `cost.max_total`.
#       message: the required cases cost {observed}; the limit is {limit}
#       remedy: Make the cases cheaper.
package gate.rules.cost

hold contains {"code": "COST_EXCEEDED", "observed": input.run.cost, "limit": input.run.max_cost} if {
	input.run.cost > input.run.max_cost
}
