package gate.rules.corrections_test

import data.gate.rules.corrections

test_an_unbroken_chain_passes if {
	given := {"cases": [{"corrections": [{
		"id": "k",
		"field": "f",
		"corrected": "right",
		"attempts": [{
			"stored": ["k"],
			"context": ["k"],
			"output": "right",
			"needed_person": false,
		}],
	}]}]}

	corrections.hold == set() with input as given
}

test_the_first_broken_link_is_named if {
	given := {"cases": [
		{"corrections": [{
			"id": "k",
			"field": "f",
			"corrected": "right",
			"attempts": [{}],
		}]},
		{"corrections": [{
			"id": "k",
			"field": "f",
			"corrected": "right",
			"attempts": [{
				"stored": [],
				"context": [],
				"output": "right",
				"needed_person": false,
			}],
		}]},
		{"corrections": [{
			"id": "k",
			"field": "f",
			"corrected": "right",
			"attempts": [{
				"stored": ["k"],
				"context": [],
				"output": "right",
				"needed_person": false,
			}],
		}]},
		{"corrections": [{
			"id": "k",
			"field": "f",
			"corrected": "right",
			"attempts": [
				{
					"stored": ["k"],
					"context": ["k"],
					"output": "right",
					"needed_person": false,
				},
				{
					"stored": ["k"],
					"context": ["k"],
					"output": "wrong",
					"needed_person": false,
				},
			],
		}]},
		{"corrections": [{
			"id": "k",
			"field": "f",
			"corrected": "right",
			"attempts": [{
				"stored": ["k"],
				"context": ["k"],
				"output": "right",
			}],
		}]},
	]}

	found_hold := corrections.hold with input as given
	found_hold == {
		{"code": "CORRECTION_UNTRACED", "case": 0, "id": "k", "field": "f"},
		{"code": "CORRECTION_NOT_STORED", "case": 1, "id": "k", "field": "f"},
		{
			"code": "CORRECTION_NOT_IN_CONTEXT",
			"case": 2,
			"id": "k",
			"field": "f",
		},
		{"code": "CORRECTION_NOT_APPLIED", "case": 3, "id": "k", "field": "f"},
		{
			"code": "CORRECTION_NEEDED_PERSON",
			"case": 4,
			"id": "k",
			"field": "f",
		},
	}
}
