# METADATA
# title: The service's owner approves each promotion to production
# custom:
#   scope: run
#   steps: [promote]
#   codes:
#     OWNER_NOT_AMONG_APPROVERS:
#       remedy: Ask support-owner to run `gate approve`.
#       cleared_by: people
#       waivable: false
package gate.custom.owner_approves

hold contains {"code": "OWNER_NOT_AMONG_APPROVERS", "message": "support-owner has not approved"} if {
	input.run.step.environment == "production"
	not "support-owner" in input.run.step.approvers
}
