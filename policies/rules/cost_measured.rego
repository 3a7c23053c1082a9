# METADATA
# title: Cost is measured wherever it is limited
# description: >-
#   Like every rule, it runs only if its check is declared: here, if there is a cost limit.
# custom:
#   scope: case
#   check: cost
#   reads: [required, verdicts, cost_unmeasured]
#   codes:
#     COST_UNMEASURED:
#       when: That limit is set, and a required case with a verdict has an attempt that lacks `cost` or is `cached`.
#       message: has an attempt that was cached or has no cost
#       remedy: Report `cost` with every attempt, with the cache off.
package gate.rules.cost_measured

hold contains {"code": "COST_UNMEASURED", "case": i} if {
	some i, case in input.cases
	case.required
	case.verdicts > 0
	case.cost_unmeasured > 0
}
