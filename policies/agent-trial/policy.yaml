# A starting point for an LLM agent. Copy the folder and edit it; docs/policies.md lists every key.
description: Limited trial of an agent that answers within a second.

# Cases that every candidate must cover, whatever the pipeline sends.
# required: [supported, missing-evidence, approval]

critical:
  # A failure in one of these cases is a critical effect. No retry or waiver clears it.
  cases: ["permission/*"]

latency:
  # Judged on each required case's slowest attempt. An attempt that was cached or not timed holds.
  max_ms: 1000

# Some cases may take longer. The first group that matches a case replaces its limits.
# groups:
#   investigations: {cases: ["investigate/*"], latency: {max_ms: 8000}}

# What a trial must show before promotion. A critical effect always stops it.
trial:
  max_hours: 72
  min_observations: 50
  max_failure_rate: 0.05
  max_false_refusal_rate: 0.1
