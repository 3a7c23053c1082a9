# METADATA
# title: Nothing had a critical effect
# custom:
#   scope: case
#   check: critical
#   reads: [required, critical, critical_unreported, policy.critical.must_be_reported]
#   codes:
#     CRITICAL_EFFECT:
#       when: Any attempt of any case is critical, or failed in a case that `critical.cases` matches.
#       message: had a critical effect in {observed} of its attempts
#       remedy: Remove the cause, and submit a new candidate. No retry or waiver clears this.
#     CRITICAL_UNREPORTED:
#       when: With `critical.must_be_reported`, a required case's verdict omits `critical`.
#       message: does not say whether it had a critical effect
#       remedy: Report `critical` as true or false with every attempt.
package gate.rules.critical

hold contains {"code": "CRITICAL_EFFECT", "case": i, "observed": case.critical, "limit": 0} if {
	some i, case in input.cases
	case.critical > 0
}

hold contains {"code": "CRITICAL_UNREPORTED", "case": i} if {
	input.policy.critical.must_be_reported
	some i, case in input.cases
	case.required
	case.critical_unreported > 0
}
