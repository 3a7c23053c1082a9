# METADATA
# title: Required cases pass
# custom:
#   scope: case
#   check: pass
#   reads: [required, protected, passing, verdicts, passes, attempts, policy.pass.min_rate]
#   codes:
#     CASE_FAILED:
#       when: >-
#         A required case has a verdict, and too few of its attempts pass. With `pass.min_rate` below 1 it is a
#         warning, except in a protected case.
#       message: passed {passes} of {attempts} attempts
#       remedy: Mend the candidate, and run the case again.
package gate.rules.failures

hold contains finding if {
	some finding in failed
	decisive(input.cases[finding.case])
}

warn contains finding if {
	some finding in failed
	not decisive(input.cases[finding.case])
}

failed contains {"code": "CASE_FAILED", "case": i, "passes": case.passes, "attempts": case.attempts} if {
	some i, case in input.cases
	case.required
	case.verdicts > 0
	not case.passing
}

decisive(case) if case.protected

decisive(_) if not judged_by_rate

judged_by_rate if input.policy.pass.min_rate < 1
