package gate.rules.regression_test

import data.gate.rules.regression

test_only_a_lost_pass_holds if {
	given := {"cases": [
		{"passed_before": true, "passing": true},
		{"passed_before": true, "passing": false},
		{"passed_before": false, "passing": false},
	]}

	regression.hold == {{"code": "CASE_REGRESSED", "case": 1}} with input as given
}
