# METADATA
# title: Every required case has a result
# custom:
#   scope: case
#   check: coverage
#   reads: [required, attempts, verdicts, min_attempts]
#   codes:
#     CASE_MISSING:
#       when: A required case has no attempt.
#       message: was not measured
#       remedy: Run the case, or correct its ID.
#     CASE_NO_RESULT:
#       when: A required case has attempts, but none with a verdict.
#       message: has no verdict
#       remedy: Run the case to its end. A skip, an error or a timeout is not a pass.
#     TOO_FEW_ATTEMPTS:
#       when: A required case has verdicts, but fewer than `coverage.min_attempts`.
#       message: has {observed} of the {limit} verdicts needed
#       remedy: Run the case more often.
package gate.rules.coverage

hold contains {"code": "CASE_MISSING", "case": i} if {
	some i, case in input.cases
	case.required
	case.attempts == 0
}

hold contains {"code": "CASE_NO_RESULT", "case": i} if {
	some i, case in input.cases
	case.required
	case.attempts > 0
	case.verdicts == 0
}

hold contains {"code": "TOO_FEW_ATTEMPTS", "case": i, "observed": case.verdicts, "limit": case.min_attempts} if {
	some i, case in input.cases
	case.required
	case.verdicts > 0
	case.verdicts < case.min_attempts
}
