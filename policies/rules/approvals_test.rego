package gate.rules.approvals_test

import data.gate.rules.approvals

step := {"environment": "production", "approvals_needed": 2, "approvers": ["a", "b"], "involved": [], "rejecters": []}

one_short := {"code": "APPROVAL_MISSING", "observed": 1, "limit": 2, "environment": "production"}

rejected := {"code": "APPROVAL_REJECTED", "people": ["b"], "environment": "production"}

holds(change) := found if {
	found := approvals.hold with input as {"run": {"step": object.union(step, change)}}
}

test_a_decision_needs_no_approval if {
	approvals.hold == set() with input as {"run": {}}
}

test_enough_people_pass if holds({}) == set()

test_too_few_hold if holds({"approvers": ["a"]}) == {one_short}

test_one_rejection_outweighs_any_approvals if {
	holds({"approvers": ["a", "c", "d"], "rejecters": ["b"]}) == {rejected}
	holds({"approvals_needed": 0, "approvers": [], "rejecters": ["b"]}) == {rejected}
}
