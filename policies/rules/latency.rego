# METADATA
# title: Every required case is quick enough
# custom:
#   scope: case
#   check: latency
#   reads: [required, ms, max_ms, unwaivable_ms]
#   codes:
#     LATENCY_EXCEEDED:
#       when: A required case's slowest attempt is above its limit. Equal passes.
#       message: took {observed} ms; the limit is {limit} ms
#       remedy: Make the case quicker, or ask a release manager for a waiver or a group limit.
package gate.rules.latency

hold contains finding if {
	some i, case in input.cases
	case.ms > case.max_ms
	case.required
	finding := {
		"code": "LATENCY_EXCEEDED", "case": i, "observed": case.ms, "limit": case.max_ms,
		# A waiver lifts the policy's limit, never the caller's.
		"unwaivable": case.ms > object.get(case, "unwaivable_ms", case.ms),
	}
}
