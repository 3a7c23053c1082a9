# METADATA
# title: Cases that are not required do not fail unnoticed
# custom:
#   scope: case
#   check: pass
#   reads: [required, verdicts, passes, errors, policy.pass.unlisted]
#   codes:
#     UNLISTED_FAILED:
#       when: A case that is not required has a failed or errored attempt. A warning, unless `pass.unlisted` is `hold`.
#       message: is not required, but failed or ended in an error
#       remedy: Mend the case, or take it out of the run.
package gate.rules.unlisted

hold contains finding if {
	strict
	some finding in failed
}

warn contains finding if {
	not strict
	some finding in failed
}

failed contains {"code": "UNLISTED_FAILED", "case": i} if {
	some i, case in input.cases
	not case.required
	case.verdicts + case.errors > case.passes
}

strict if input.policy.pass.unlisted == "hold"
