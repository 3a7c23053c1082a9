package gate.rules.repeats_test

import data.gate.rules.repeats

test_lost_passes_warn if {
	repeats.warn == {{"code": "ATTEMPTS_UNEVEN", "observed": 3}} with input as {"run": {"lost_passes": 3}}
	repeats.warn == set() with input as {"run": {"lost_passes": 0}}
}
