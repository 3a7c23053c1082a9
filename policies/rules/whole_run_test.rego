package gate.rules.whole_run_test

import data.gate.rules.whole_run

test_a_finished_run_passes if {
	given := {"run": {"required": 1}}

	whole_run.hold == set() with input as given
}

test_an_empty_run_that_was_cut_short_holds_twice if {
	given := {"run": {"required": 0, "incomplete": "killed"}}

	found_hold := whole_run.hold with input as given
	found_hold == {
		{"code": "NO_REQUIRED_CASES"},
		{"code": "RUN_INCOMPLETE", "why": "killed"},
	}
}
