# METADATA
# title: Cases that are not required do not fail unnoticed
# custom:
#   scope: case
#   check: pass
#   reads: [required, protected, passing, verdicts, errors, critical, min_rate, min_mean, policy.pass.unlisted]
#   codes:
#     UNLISTED_FAILED:
#       waivable: true
#       is_failure: true
#       when: >-
#         A case that is not required fails or ends in an error. It is a warning where a failed required case would be
#         one, and with `pass.unlisted: warn`.
#       message: is not required, but failed or ended in an error
#       remedy: >-
#         Mend the case or delete it, and check that as a new build. If it was mismeasured, a manager can void the run.
package gate.rules.unlisted

hold contains finding if {
	some finding in failed
	decisive(input.cases[finding.case])
}

warn contains finding if {
	some finding in failed
	not decisive(input.cases[finding.case])
}

failed contains {"code": "UNLISTED_FAILED", "case": i} if {
	some i, case in input.cases
	not case.required
	case.verdicts + case.errors > 0
	not case.passing

	# That has a reason of its own.
	object.get(case, "critical", 0) == 0
}

decisive(_) if input.policy.pass.unlisted == "hold"

decisive(case) if {
	not input.policy.pass.unlisted
	must_pass(case)
}

must_pass(case) if case.protected

must_pass(case) if not judged_together(case)

judged_together(case) if case.min_rate < 1

judged_together(case) if {
	is_number(case.min_mean)
	not "min_rate" in object.keys(case)
}
