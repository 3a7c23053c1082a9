package gate.rules.selection_test

import data.gate.rules.selection

test_rank_then_cost_then_name if {
	given := {"run": {"candidates": [
		{"eligible": false, "rank": 0, "cost": 1},
		{"eligible": true, "rank": 10, "cost": 1},
		{"eligible": true, "rank": 2},
		{"eligible": true, "rank": 2, "cost": 10},
		{"eligible": true, "rank": 2, "cost": 9},
		{"eligible": true, "rank": 2, "cost": 9},
	]}}

	selection.selected == {4} with input as given
	found_lost := selection.lost with input as given
	found_lost == {
		{"candidate": 0, "on": "eligibility"},
		{"candidate": 1, "on": "rank"},
		{"candidate": 2, "on": "cost"},
		{"candidate": 3, "on": "cost"},
		{"candidate": 5, "on": "name"},
	}
}

test_the_least_bad_does_not_win if {
	given := {"run": {"candidates": [{"eligible": false, "rank": 0}]}}

	selection.selected == set() with input as given
}
