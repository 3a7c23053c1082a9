package gate.rules.failed_rules_test

import data.gate.rules.failed_rules

test_each_failure_holds if {
	found := failed_rules.hold with input as {"run": {"failures": [{"place": "a.rego:3", "cause": "divide by zero"}]}}
	found == {{"code": "POLICY_ERROR", "place": "a.rego:3", "cause": "divide by zero"}}
}
