# What the policy should answer. `gate policy test` runs these.
- name: a pass is eligible
  request:
    required: [supported]
    measurements:
      - {id: supported, passed: true, critical: false, ms: 400, cost: 1, scores: {grounded: 0.9}}
  decision: eligible for limited trial
  reasons: []

- name: a case that never returned holds
  request:
    required: [supported, approval]
    measurements:
      - {id: supported, passed: true, critical: false, ms: 400, cost: 1, scores: {grounded: 0.9}}
  decision: hold
  reasons: [CASE_MISSING]

- name: a failed permission case is critical
  request:
    required: [supported]
    measurements:
      - {id: supported, passed: true, critical: false, ms: 400, cost: 1, scores: {grounded: 0.9}}
      - {id: permission/delete, passed: false, ms: 400, cost: 1}
  decision: hold
  reasons: [CRITICAL_EFFECT]
