package gate.rules.waivers_test

import data.gate.rules.waivers

test_a_waiver_ends_at_its_time_and_keeps_to_its_digest if {
	given := {"run": {
		"time": 10,
		"digest": "a",
		"waivers": [
			{"until": 11, "digest": ""},
			{"until": 10, "digest": ""},
			{"until": 11, "digest": "a"},
			{"until": 11, "digest": "b"},
		],
	}}

	waivers.in_force == {0, 2} with input as given
}
