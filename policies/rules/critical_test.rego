package gate.rules.critical_test

import data.gate.rules.critical

test_an_unlisted_effect_holds if {
	given := {"cases": [
		{"required": false, "critical": 1},
		{"required": true, "critical": 0, "critical_unreported": 1},
	]}

	critical.hold == {{"code": "CRITICAL_EFFECT", "case": 0, "observed": 1, "limit": 0}} with input as given
}

test_silence_holds_where_the_policy_says_so if {
	given := {
		"cases": [{"required": true, "critical": 0, "critical_unreported": 1}],
		"policy": {"critical": {"must_be_reported": true}},
	}

	critical.hold == {{"code": "CRITICAL_UNREPORTED", "case": 0}} with input as given
}
