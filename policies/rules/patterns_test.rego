package gate.rules.patterns_test

import data.gate.rules.patterns

test_a_miscased_case_warns if {
	patterns.warn == {{"code": "PATTERN_MISCASED", "cases": ["a"]}} with input as {"run": {"miscased": ["a"]}}
}

test_exact_patterns_are_silent if {
	patterns.warn == set() with input as {"run": {"miscased": []}}
}
