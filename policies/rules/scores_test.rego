package gate.rules.scores_test

import data.gate.rules.scores

test_every_verdict_needs_the_score if {
	given := {"cases": [
		{
			"required": true,
			"verdicts": 2,
			"scores": {"g": 0.8},
			"scored": {"g": 2},
			"min_scores": {"g": 0.8},
		},
		{
			"required": true,
			"verdicts": 2,
			"scores": {"g": 0.7},
			"scored": {"g": 2},
			"min_scores": {"g": 0.8},
		},
		{
			"required": true,
			"verdicts": 2,
			"scores": {"g": 0.9},
			"scored": {"g": 1},
			"min_scores": {"g": 0.8},
		},
	]}

	found_hold := scores.hold with input as given
	found_hold == {
		{
			"code": "SCORE_LOW",
			"case": 1,
			"name": "g",
			"observed": 0.7,
			"limit": 0.8,
		},
		{"code": "SCORE_MISSING", "case": 2, "name": "g", "limit": 0.8},
	}
}

test_a_score_above_its_maximum_holds if {
	case := {"required": true, "verdicts": 1, "highest_scores": {"t": 0.3}, "scored": {"t": 1}, "max_scores": {"t": 0.2}}

	found := scores.hold with input as {"cases": [case]}
	found == {{"code": "SCORE_HIGH", "case": 0, "name": "t", "observed": 0.3, "limit": 0.2}}
}
