package gate.rules.coverage_test

import data.gate.rules.coverage

test_each_gap_has_one_code if {
	given := {"cases": [
		{
			"required": true,
			"attempts": 0,
			"verdicts": 0,
			"min_attempts": 2,
		},
		{
			"required": true,
			"attempts": 1,
			"verdicts": 0,
			"min_attempts": 2,
		},
		{
			"required": true,
			"attempts": 2,
			"verdicts": 1,
			"min_attempts": 2,
		},
		{
			"required": true,
			"attempts": 2,
			"verdicts": 2,
			"min_attempts": 2,
		},
	]}

	found_hold := coverage.hold with input as given
	found_hold == {
		{"code": "CASE_MISSING", "case": 0, "retained": "", "near_miss": ""},
		{"code": "CASE_NO_RESULT", "case": 1, "problem": ""},
		{"code": "TOO_FEW_ATTEMPTS", "case": 2, "observed": 1, "limit": 2},
	}
}

test_an_unlisted_case_needs_no_result if {
	given := {"cases": [{"required": false, "attempts": 1, "verdicts": 0, "min_attempts": 1}]}

	coverage.hold == set() with input as given
}
