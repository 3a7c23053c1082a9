# METADATA
# title: Enough other people have approved, and nobody objects
# custom:
#   scope: run
#   check: history
#   reads: [step]
#   steps: [start, promote, override, review]
#   codes:
#     APPROVAL_MISSING:
#       cleared_by: people
#       when: >-
#         Fewer people than the environment's `approvals` have approved this step on this evidence. Whoever sent the
#         evidence or started the trial does not count.
#       message: "{observed} of the {limit} approvals that {environment} needs have been given"
#       remedy: Ask someone with the role approver to run `gate approve`.
#     APPROVAL_REJECTED:
#       needs: approval
#       when: Someone has rejected the candidate in this environment, and has not approved it since.
#       message: "{people} rejected this candidate in {environment}"
#       remedy: Read why with `gate status`. A rejection stands until its author approves.
package gate.rules.approvals

step := input.run.step

hold contains finding if {
	count(step.approvers) < step.approvals_needed
	finding := {
		"code": "APPROVAL_MISSING",
		"observed": count(step.approvers),
		"limit": step.approvals_needed,
		"environment": step.environment,
	}
}

hold contains {"code": "APPROVAL_REJECTED", "people": step.rejecters, "environment": step.environment} if {
	count(step.rejecters) > 0
}
