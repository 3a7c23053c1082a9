package gate.rules.correction_counts_test

import data.gate.rules.correction_counts

test_an_approved_revision_counts if {
	given := {"run": {"approved": true, "revised": true, "original": "a", "corrected": "b"}}

	correction_counts.defects == set() with input as given
}

test_every_defect_is_named if {
	given := {"run": {
		"approved": false,
		"revised": false,
		"original": "a",
		"corrected": "a",
	}}

	correction_counts.defects == {"rejected", "unrevised", "unchanged"} with input as given
}
