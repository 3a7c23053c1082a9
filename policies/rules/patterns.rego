# METADATA
# title: The policy's patterns reach the cases that they were meant for
# custom:
#   scope: run
#   check: coverage
#   reads: [miscased]
#   codes:
#     PATTERN_MISCASED:
#       when: "A warning: `critical.cases`, `pass.must_pass` or a group misses a case by letter case alone."
#       message: "a pattern of the policy would match these in another letter case, and does not apply: {cases}"
#       remedy: Write the pattern as the case IDs are written.
package gate.rules.patterns

warn contains {"code": "PATTERN_MISCASED", "cases": input.run.miscased} if count(input.run.miscased) > 0
