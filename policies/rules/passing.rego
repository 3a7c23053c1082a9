# METADATA
# title: Which cases pass
# description: >-
#   Runs before the other rules, which read its answer as the fact `passing`.
# custom:
#   scope: case
#   gives: [cases]
#   reads: [attempts, verdicts, passes, min_attempt_rate]
package gate.rules.passing

cases contains i if {
	some i, case in input.cases
	case.verdicts > 0
	case.passes * case.min_attempt_rate.den >= case.min_attempt_rate.num * case.attempts
}
