package gate.rules.unlisted_test

import data.gate.rules.unlisted

failed := {"required": false, "verdicts": 1, "errors": 0, "passing": false}

test_failures_and_errors_hold if {
	given := {"cases": [failed, {"verdicts": 0, "errors": 1}, {"verdicts": 1, "errors": 0, "passing": true}]}

	found := unlisted.hold with input as given
	found == {{"code": "UNLISTED_FAILED", "case": 0}, {"code": "UNLISTED_FAILED", "case": 1}}
	unlisted.warn == set() with input as given
}

test_they_warn_where_failures_are_accepted if {
	given := {"cases": [object.union(failed, {"min_rate": 0.9}), object.union(failed, {"min_mean": 0.9})]}

	unlisted.hold == set() with input as given
	count(unlisted.warn) == 2 with input as given
}

test_the_policy_can_choose if {
	tolerated := [object.union(failed, {"min_rate": 0.9})]

	count(unlisted.hold) == 1 with input as {"cases": tolerated, "policy": {"pass": {"unlisted": "hold"}}}
	unlisted.hold == set() with input as {"cases": [failed], "policy": {"pass": {"unlisted": "warn"}}}
}
