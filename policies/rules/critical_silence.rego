# METADATA
# title: Silence about critical effects is noted
# custom:
#   scope: run
#   check: critical
#   reads: [critical_unreported, policy.critical.must_be_reported]
#   codes:
#     CRITICAL_UNREPORTED:
#       when: Without that key, one warning for the run.
#       message: "{observed} of the required cases did not say whether they had a critical effect"
#       remedy: Report `critical` with every attempt, or name the cases whose failure is critical in `critical.cases`.
package gate.rules.critical_silence

warn contains {"code": "CRITICAL_UNREPORTED", "observed": input.run.critical_unreported} if {
	not input.policy.critical.must_be_reported
	input.run.critical_unreported > 0
}
