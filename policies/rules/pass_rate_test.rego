package gate.rules.pass_rate_test

import data.gate.rules.pass_rate

test_an_exact_rate_passes if {
	given := {"run": {
		"rates": [{"passed": 7, "required": 100, "value": 0.07}],
		"min_rate": {"num": 7, "den": 100, "value": 0.07},
	}}

	pass_rate.hold == set() with input as given
}

test_the_policys_own_cases_are_judged_alone if {
	given := {"run": {
		"rates": [
			{"passed": 9, "required": 10, "value": 0.9},
			{"passed": 0, "required": 1, "value": 0},
		],
		"min_rate": {"num": 9, "den": 10, "value": 0.9},
	}}

	found_hold := pass_rate.hold with input as given
	found_hold == {{
		"code": "PASS_RATE_LOW",
		"passed": 0,
		"required": 1,
		"value": 0,
		"observed": 0,
		"limit": 0.9,
	}}
}

test_a_low_bound_is_given_once if {
	given := {"run": {
		"rates": [{"lower_bound": 0.8}, {"lower_bound": 0.7}],
		"min_lower_bound": 0.9,
	}}

	found_hold := pass_rate.hold with input as given
	found_hold == {{
		"code": "PASS_BOUND_LOW",
		"lower_bound": 0.8,
		"observed": 0.8,
		"limit": 0.9,
	}}
}
