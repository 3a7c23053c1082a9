# The four core rules as one would write them for a bare OPA or conftest: on the raw request, recording nothing.
package main

required := {id | some id in input.required}

measured := {m.id | some m in input.measurements}

deny contains concat(" ", ["CASE_MISSING", id]) if some id in (required - measured)

deny contains concat(" ", ["CASE_FAILED", m.id]) if {
	some m in input.measurements
	not m.passed
	m.id in required
}

deny contains concat(" ", ["CRITICAL_EFFECT", m.id]) if {
	some m in input.measurements
	m.critical
}

deny contains concat(" ", ["LATENCY_EXCEEDED", m.id]) if {
	some m in input.measurements
	m.ms > input.max_ms
	m.id in required
}
