package gate.rules.routing_test

import data.gate.rules.routing

test_both_mistakes_are_found if {
	given := {"cases": [
		{"routed_rank": 2, "handled": true, "handling_ranks": [1, 2]},
		{"routed_rank": 1, "handled": false, "handling_ranks": [2]},
		{"routed_rank": 1, "handled": true, "handling_ranks": [1, 2]},
		{"routed_rank": 2, "handled": true, "handling_ranks": [2]},
		{"routed_rank": 1, "handled": false, "handling_ranks": []},
	]}

	routing.false_escalations == {0} with input as given
	routing.wrongly_kept == {1} with input as given
}
