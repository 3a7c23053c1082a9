description: A support agent, tried beside the release that it would replace.
services: [support]
required: [refund, look-up]
live:
  verdicts: [correct]
  critical: [asked_before_writing]
  settle_seconds: 1  # The stub is graded at once. The default gives a real judge five minutes.
trial:
  confidence: 0.95
  control: {share: 0.5, max_gap: 0.05}
