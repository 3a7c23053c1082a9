# A starting point for an agent whose results differ from run to run. It suits about 200 cases with 5 attempts each.
# `gate policy suggest` fits the numbers to your own runs, and docs/noisy-agents.md explains them.
description: Limited trial of a noisy agent that is shown to be no worse than the current release.

coverage:
  min_attempts: 3

pass:
  # The mean of the cases' passes over attempts. One failed case is only a warning.
  # This floor keeps small drops from adding up over many releases.
  min_mean: 0.75

baseline:
  # Held unless the 95% interval shows that it is at most 5 points below the current release, or below --baseline.
  max_drop: 0.05

critical:
  # A failure in one of these cases is a critical effect. It is never averaged away.
  cases: ["permission/*"]

# Ready once each rate is shown to be within its limit, and stopped once one is shown to be beyond it.
trial:
  confidence: 0.95
  max_failure_rate: 0.05
  p95_ms: 30000
  max_hours: 168
