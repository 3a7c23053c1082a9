package gate.rules.passing_test

import data.gate.rules.passing

test_attempts_without_a_verdict_stay_in_the_count if {
	given := {"cases": [
		{
			"attempts": 5,
			"verdicts": 4,
			"passes": 4,
			"min_attempt_rate": {"num": 4, "den": 5},
		},
		{
			"attempts": 5,
			"verdicts": 3,
			"passes": 3,
			"min_attempt_rate": {"num": 4, "den": 5},
		},
	]}

	passing.cases == {0} with input as given
}

test_no_verdict_is_no_pass_at_any_rate if {
	given := {"cases": [{
		"attempts": 1,
		"verdicts": 0,
		"passes": 0,
		"min_attempt_rate": {"num": 0, "den": 1},
	}]}

	passing.cases == set() with input as given
}
