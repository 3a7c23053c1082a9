# METADATA
# title: The candidate is pinned down, and shown on new cases
# custom:
#   scope: run
#   check: history
#   reads: [named_components, changed_components, fresh_cases, policy.freeze, policy.fresh]
#   codes:
#     CANDIDATE_NOT_FROZEN:
#       when: The candidate lacks one of the policy's `freeze` components.
#       message: the candidate does not name its {components}
#       remedy: Give each version with --component NAME=VERSION.
#     TOO_FEW_FRESH_CASES:
#       when: >-
#         Fewer than `fresh.min_cases` required cases are new. A retained case, or one first measured for another
#         candidate, is development evidence.
#       message: "{observed} of the required cases are fresh; the policy asks for {limit}"
#       remedy: Add cases that no earlier candidate was measured on.
#     SEVERAL_COMPONENTS_CHANGED:
#       when: "A warning: more than one component differs from the current release."
#       message: "{components} changed at once, which makes a fault hard to place"
#       remedy: Change one component a release where you can.
package gate.rules.candidate

hold contains {"code": "CANDIDATE_NOT_FROZEN", "components": unnamed} if count(unnamed) > 0

hold contains {"code": "TOO_FEW_FRESH_CASES", "observed": input.run.fresh_cases, "limit": least} if {
	least := input.policy.fresh.min_cases
	input.run.fresh_cases < least
}

warn contains {"code": "SEVERAL_COMPONENTS_CHANGED", "components": input.run.changed_components} if {
	count(input.run.changed_components) > 1
}

unnamed := [name |
	some name in input.policy.freeze
	not name in input.run.named_components
]
