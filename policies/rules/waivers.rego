# METADATA
# title: Which waivers are in force
# custom:
#   scope: run
#   gives: [in_force]
#   reads: [time, digest, waivers]
package gate.rules.waivers

in_force contains i if {
	some i, waiver in input.run.waivers
	input.run.time < waiver.until
	waiver.digest in {"", input.run.digest}
}
