package gate.rules.reused_test

import data.gate.rules.reused

test_reused_results_hold if {
	reused.hold == {{"code": "EVIDENCE_REUSED", "records": ["d"]}} with input as {"run": {"reused_records": ["d"]}}
	reused.hold == set() with input as {"run": {"reused_records": []}}
}
