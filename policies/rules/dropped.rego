# METADATA
# title: No required case is dropped unnoticed
# custom:
#   scope: run
#   check: coverage
#   reads: [dropped_cases, dropped_count, policy.coverage.dropped]
#   codes:
#     CASE_DROPPED:
#       counts_against: false
#       when: >-
#         A case that the current release had to pass is no longer required. A warning, unless `coverage.dropped` is
#         `hold`. The first 100 are named.
#       message: the current release had to pass it, and it is no longer required ({observed} dropped in all)
#       remedy: Require it again, list it in `coverage.renamed`, or have a manager run `gate history retire`.
package gate.rules.dropped

hold contains finding if {
	strict
	some finding in findings
}

warn contains finding if {
	not strict
	some finding in findings
}

findings contains {"code": "CASE_DROPPED", "case_id": id, "observed": input.run.dropped_count} if {
	some id in input.run.dropped_cases
}

strict if input.policy.coverage.dropped == "hold"
