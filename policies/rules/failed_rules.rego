# METADATA
# title: Every rule gave its answer
# description: >-
#   It is asked last, and only if another rule failed.
# custom:
#   scope: run
#   check: policy
#   reads: [failures]
#   steps: []
#   codes:
#     POLICY_ERROR:
#       cleared_by: people
#       needs: policy
#       when: A rule failed, ran out of time or gave no result.
#       message: "{place}: the rule failed: {cause}"
#       remedy: Mend the rule, and add this request to the policy's examples.
package gate.rules.failed_rules

hold contains object.union(failure, {"code": "POLICY_ERROR"}) if some failure in input.run.failures
