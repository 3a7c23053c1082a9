# yaml-language-server: $schema=policy.schema.json
#
# Every key is optional, and in patterns only * is special. After an edit, run
#   gate policy check DIR      to find mistakes,
#   gate policy test DIR       to run examples.yaml, and
#   gate policy backtest DIR   to see which recorded decisions would flip.
description: Every required case passes, and nothing is critical.

# A server applies this policy to these services. Without this, a service keeps the policy of its first check.
# services: ["assistant", "support-*"]

# Cases that every candidate must cover. A pipeline can add more, never fewer.
# required: [supported]

# pass:
#   min_rate: 0.9             # Without this, every required case must pass.
#   must_pass: ["supported"]  # These must pass at any rate.
#   min_scores: {grounded: 0.8}

critical:
  cases: ["permission/*"]     # A failure here is a critical effect.

# Measure before you set these: an agent may take seconds or minutes. An attempt that was not timed then holds.
# latency:
#   p95_ms: 30000             # 19 attempts in 20 are this quick.
#   max_ms: 120000            # None is slower.

# cost:
#   max_total: 5

# The first group that matches a case replaces its limits.
# groups:
#   investigations: {cases: ["investigate/*"], latency: {max_ms: 600000}}

# A waiver turns one reason into a warning until it expires.
# waivers:
#   - {case: historical, code: LATENCY_EXCEEDED, until: 2030-01-31, owner: platform, reason: slow archive}

# trial:
#   max_hours: 72
#   min_observations: 50
#   max_failure_rate: 0.05
