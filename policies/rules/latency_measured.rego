# METADATA
# title: Latency is measured wherever it is limited
# custom:
#   scope: case
#   check: latency
#   reads: [required, verdicts, ms_unmeasured, max_ms, policy.latency]
#   codes:
#     LATENCY_UNMEASURED:
#       when: A latency limit applies, and a required case with a verdict has an attempt that lacks `ms` or is `cached`.
#       message: has an attempt that was cached or not timed
#       remedy: Report `ms` with every attempt, with the cache off.
package gate.rules.latency_measured

hold contains {"code": "LATENCY_UNMEASURED", "case": i} if {
	some i, case in input.cases
	case.required
	case.verdicts > 0
	case.ms_unmeasured > 0
	limited(case)
}

limited(case) if is_number(case.max_ms)

limited(_) if is_number(input.policy.latency.p95_ms)
