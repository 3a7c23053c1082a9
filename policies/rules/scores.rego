# METADATA
# title: Scores reach their minimum
# custom:
#   scope: case
#   check: pass
#   reads: [required, verdicts, scores, scored, min_scores]
#   codes:
#     SCORE_LOW:
#       waivable: true
#       is_failure: true
#       when: A verdict of a required case has a score below one of `pass.min_scores`.
#       message: scored {observed} on {name}; the minimum is {limit}
#       remedy: Mend the candidate, and run the case again.
#     SCORE_MISSING:
#       when: A verdict of a required case lacks one of those scores.
#       message: has a verdict without the score {name}
#       remedy: Report the score with every attempt.
package gate.rules.scores

hold contains {"code": "SCORE_LOW", "case": i, "name": name, "observed": score, "limit": least} if {
	some i, case in input.cases
	case.required
	some name, least in case.min_scores
	score := case.scores[name]
	score < least
}

hold contains {"code": "SCORE_MISSING", "case": i, "name": name, "limit": least} if {
	some i, case in input.cases
	case.required
	some name, least in case.min_scores
	object.get(case.scored, name, 0) < case.verdicts
}
