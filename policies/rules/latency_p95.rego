# METADATA
# title: Most attempts are quick enough
# custom:
#   scope: run
#   check: latency
#   reads: [p95s, max_p95_ms]
#   codes:
#     LATENCY_P95_EXCEEDED:
#       when: The nearest-rank 95th percentile of the required cases' attempts is above `latency.p95_ms`.
#       message: the p95 of the {scope} is {observed} ms; the limit is {limit} ms
#       remedy: Make the slowest cases quicker.
package gate.rules.latency_p95

hold contains slow[0] if count(slow) > 0

slow := [{"code": "LATENCY_P95_EXCEEDED", "scope": p95.scope, "observed": p95.ms, "limit": input.run.max_p95_ms} |
	some p95 in input.run.p95s
	p95.ms > input.run.max_p95_ms
]
