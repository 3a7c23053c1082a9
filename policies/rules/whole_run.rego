# METADATA
# title: The run has something to show, and finished
# custom:
#   scope: run
#   check: coverage
#   reads: [required, incomplete]
#   codes:
#     NO_REQUIRED_CASES:
#       when: Nothing is required.
#       message: no case is required, so nothing was shown
#       remedy: List the cases with --require, in the request, or in the policy. `gate cases` helps to write the list.
#     RUN_INCOMPLETE:
#       when: The request or its result file says that the run was cut short.
#       message: "the run was cut short: {why}"
#       remedy: Mend what stopped the run, and run all of it again.
package gate.rules.whole_run

hold contains {"code": "NO_REQUIRED_CASES"} if input.run.required == 0

hold contains {"code": "RUN_INCOMPLETE", "why": input.run.incomplete} if input.run.incomplete
