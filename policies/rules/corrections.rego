# METADATA
# title: Approved corrections stick
# description: >-
#   Names the first broken link of each attempt. A right output without the earlier links is luck, and holds.
# custom:
#   scope: case
#   check: correction
#   reads: [corrections]
#   codes:
#     CORRECTION_UNTRACED:
#       when: An attempt of a corrected case has no `trace`.
#       message: has no trace of correction {id}
#       remedy: Send a `trace` with every attempt of this case. `gate plan` lists the corrections.
#     CORRECTION_NOT_STORED:
#       when: The correction was not found in the agent's store.
#       message: correction {id} of {field} is not in the agent's store
#       remedy: Mend the step that writes corrections to the store.
#     CORRECTION_NOT_IN_CONTEXT:
#       when: It was stored, but did not reach the run's context.
#       message: correction {id} of {field} was stored, but did not reach the run's context
#       remedy: Mend the step that retrieves corrections.
#     CORRECTION_NOT_APPLIED:
#       when: It reached the context, but the output lacks the corrected value.
#       message: correction {id} was in the context, but {field} lacks the corrected value
#       remedy: Mend the step that applies corrections.
#     CORRECTION_NEEDED_PERSON:
#       when: It was applied, but `needed_person` is true or absent.
#       message: correction {id} of {field} is not shown to work without a person
#       remedy: "Make the agent apply it unaided, and report `needed_person: false`."
package gate.rules.corrections

hold contains {"code": code, "case": i, "id": correction.id, "field": correction.field} if {
	some i, case in input.cases
	some correction in case.corrections
	some attempt in correction.attempts
	code := broken_link(correction, attempt)
}

broken_link(correction, attempt) := "CORRECTION_UNTRACED" if {
	attempt == {}
} else := "CORRECTION_NOT_STORED" if {
	not correction.id in attempt.stored
} else := "CORRECTION_NOT_IN_CONTEXT" if {
	not correction.id in attempt.context
} else := "CORRECTION_NOT_APPLIED" if {
	object.get(attempt, "output", false) != correction.corrected
} else := "CORRECTION_NEEDED_PERSON" if {
	object.get(attempt, "needed_person", true)
}
