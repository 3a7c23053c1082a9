# METADATA
# title: Scores are within their limits
# custom:
#   scope: case
#   check: pass
#   reads: [required, verdicts, scores, highest_scores, scored, min_scores, max_scores]
#   steps: [decide, start, observe, promote, attest, override]
#   codes:
#     SCORE_LOW:
#       waivable: true
#       is_failure: true
#       when: A verdict of a required case has a score below one of `pass.min_scores`.
#       message: scored {observed} on {name}; the minimum is {limit}
#       remedy: Mend it, and check that as a new build, since a re-run only adds attempts.
#     SCORE_HIGH:
#       waivable: true
#       is_failure: true
#       when: A verdict of a required case has a score above one of `pass.max_scores`.
#       message: scored {observed} on {name}; the maximum is {limit}
#       remedy: Mend it, and check that as a new build, since a re-run only adds attempts.
#     SCORE_MISSING:
#       when: A verdict of a required case lacks one of those scores. An observation then counts as having no verdict.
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

hold contains {"code": "SCORE_HIGH", "case": i, "name": name, "observed": score, "limit": most} if {
	some i, case in input.cases
	case.required
	some name, most in case.max_scores
	score := case.highest_scores[name]
	score > most
}

hold contains {"code": "SCORE_MISSING", "case": i, "name": name, "limit": limit} if {
	some i, case in input.cases
	case.required
	some key in ["min_scores", "max_scores"]
	some name, limit in case[key]
	object.get(case.scored, name, 0) < case.verdicts
}
