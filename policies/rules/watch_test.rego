package gate.rules.watch_test

import data.gate.rules.watch

test_a_quiet_release_raises_nothing if {
	given := {"run": {"watch": {"detectors": [{"peak": 999999}], "new_models": [], "silent_minutes": 900}}}

	watch.warn == set() with input as given
}

test_each_alarm if {
	given := {
		"run": {"watch": {"detectors": [{"peak": 1000000}], "new_models": ["m2"], "silent_minutes": 31}},
		"policy": {"live": {"max_silence_minutes": 30}},
	}

	found := watch.warn with input as given
	found == {
		{"code": "RELEASE_DRIFTED", "peak": 1000000},
		{"code": "MODEL_CHANGED", "models": ["m2"]},
		{"code": "FEED_SILENT", "limit": 30},
	}
}
