package gate.rules.judge_test

import data.gate.rules.judge

test_another_judge_or_none_holds if {
	given := {"run": {"changed_judges": [
		{"suite": "", "judge": "b", "expected": "a"},
		{"suite": "evals", "judge": "", "expected": "a"},
	]}}

	found := judge.hold with input as given
	found == {
		{"code": "JUDGE_CHANGED", "run": "the run", "judge": "the judge b", "expected": "a"},
		{"code": "JUDGE_CHANGED", "run": "the suite evals", "judge": "no --judge", "expected": "a"},
	}
}

test_a_lost_evaluation_holds if {
	found := judge.hold with input as {"run": {"changed_judges": [], "lacking_evaluations": ["correct"]}}
	found == {{"code": "EVALUATION_MISSING", "names": ["correct"]}}
}
