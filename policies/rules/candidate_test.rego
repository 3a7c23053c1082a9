package gate.rules.candidate_test

import data.gate.rules.candidate

test_a_frozen_and_fresh_candidate_passes if {
	given := {
		"run": {
			"named_components": ["model"],
			"changed_components": ["model"],
			"fresh_cases": 2,
		},
		"policy": {"freeze": ["model"], "fresh": {"min_cases": 2}},
	}

	candidate.hold == set() with input as given
	candidate.warn == set() with input as given
}

test_a_loose_and_stale_one_holds if {
	given := {
		"run": {
			"named_components": ["model"],
			"changed_components": ["a", "b"],
			"fresh_cases": 1,
		},
		"policy": {"freeze": ["model", "prompt"], "fresh": {"min_cases": 2}},
	}

	found_hold := candidate.hold with input as given
	found_hold == {
		{"code": "CANDIDATE_NOT_FROZEN", "components": ["prompt"]},
		{"code": "TOO_FEW_FRESH_CASES", "observed": 1, "limit": 2},
	}
	candidate.warn == {{"code": "SEVERAL_COMPONENTS_CHANGED", "components": ["a", "b"]}} with input as given
}
