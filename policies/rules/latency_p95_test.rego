package gate.rules.latency_p95_test

import data.gate.rules.latency_p95

test_equal_passes if {
	given := {"run": {"p95s": [{"scope": "all", "ms": 8}], "max_p95_ms": 8}}

	latency_p95.hold == set() with input as given
}

test_the_code_is_given_once if {
	given := {"run": {
		"p95s": [{"scope": "all", "ms": 9}, {"scope": "own", "ms": 10}],
		"max_p95_ms": 8,
	}}

	found_hold := latency_p95.hold with input as given
	found_hold == {{
		"code": "LATENCY_P95_EXCEEDED",
		"scope": "all",
		"observed": 9,
		"limit": 8,
	}}
}
