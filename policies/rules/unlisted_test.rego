package gate.rules.unlisted_test

import data.gate.rules.unlisted

test_failures_and_errors_warn if {
	given := {"cases": [
		{"required": false, "verdicts": 1, "passes": 0, "errors": 0},
		{"required": false, "verdicts": 0, "passes": 0, "errors": 1},
		{"required": false, "verdicts": 1, "passes": 1, "errors": 0},
	]}

	unlisted.hold == set() with input as given
	found_warn := unlisted.warn with input as given
	found_warn == {
		{"code": "UNLISTED_FAILED", "case": 0},
		{"code": "UNLISTED_FAILED", "case": 1},
	}
}

test_the_policy_can_make_them_hold if {
	given := {
		"cases": [{"required": false, "verdicts": 1, "passes": 0, "errors": 0}],
		"policy": {"pass": {"unlisted": "hold"}},
	}

	unlisted.hold == {{"code": "UNLISTED_FAILED", "case": 0}} with input as given
	unlisted.warn == set() with input as given
}
