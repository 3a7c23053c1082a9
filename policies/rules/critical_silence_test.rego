package gate.rules.critical_silence_test

import data.gate.rules.critical_silence

test_silence_warns_once if {
	given := {"run": {"critical_unreported": 3}}

	critical_silence.warn == {{"code": "CRITICAL_UNREPORTED", "observed": 3}} with input as given
}

test_no_warning_beside_the_holds if {
	given := {
		"run": {"critical_unreported": 3},
		"policy": {"critical": {"must_be_reported": true}},
	}

	critical_silence.warn == set() with input as given
}
