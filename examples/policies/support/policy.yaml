description: Two rules that no key could give. The owner signs off production, and a refund needs its order.
environments:
  production:
    approvals: {promote: 1}
trial:
  min_observations: 20
  max_failure_rate: 0.05
