# METADATA
# title: The environment lets the candidate in
# custom:
#   scope: run
#   check: history
#   reads: [step, time]
#   codes:
#     UPSTREAM_NOT_PROMOTED:
#       cleared_by: people
#       needs: upstream
#       when: >-
#         The candidate was not promoted in the environment that `after` names. An override or an adoption there
#         does not count.
#       message: this candidate has not been promoted in {after}
#       remedy: Take it through that environment first. What an override put there needs an override here too.
#     SOAK_TOO_SHORT:
#       cleared_by: time
#       when: The candidate has been current there for less than `soak_hours`.
#       message: this candidate has been current in {after} for {minutes} minutes of the {limit} hours needed
#       remedy: Wait, and keep it current there until then.
#     ENVIRONMENT_CLOSED:
#       cleared_by: time
#       when: A start, a promotion or a release falls in one of the environment's `closed` periods.
#       message: "{environment} is closed until {until}"
#       remedy: Wait. In an emergency a manager can run `gate history override`.
#     TRIAL_REQUIRED:
#       when: "`gate release` is used where the policy has no `trial.skip`."
#       message: "{environment} asks for a trial"
#       remedy: Use `gate trial start`.
#     STEP_REFUSED:
#       when: "`gate status` shows it for a step that is [out of order](releases.md#stages-and-steps)."
#       message: "{why}"
#       remedy: Do as the message says.
package gate.rules.environment

step := input.run.step

hold contains {"code": "UPSTREAM_NOT_PROMOTED", "after": step.after} if {
	follows
	not step.promoted_upstream
}

hold contains finding if {
	follows
	step.promoted_upstream
	step.soaked_hours < step.soak_hours
	finding := {
		"code": "SOAK_TOO_SHORT",
		"after": step.after,
		"minutes": floor(step.soaked_hours * 60),
		"limit": step.soak_hours,
	}
}

hold contains {"code": "ENVIRONMENT_CLOSED", "environment": step.environment, "until": period.in_words} if {
	some period in step.closed
	period.since <= input.run.time
	input.run.time < period.until
}

hold contains {"code": "TRIAL_REQUIRED", "environment": step.environment} if {
	step.name == "release"
	not step.skips_trial
}

hold contains {"code": "STEP_REFUSED", "why": step.refused} if step.refused != ""

follows if {
	step.after != ""
	step.name != "promote"
}
