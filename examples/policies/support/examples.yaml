- name: another person's approval is not enough
  step: {name: promote, approvers: [release-manager]}
  decision: hold
  reasons: [OWNER_NOT_AMONG_APPROVERS]

- name: the owner's approval is
  step: {name: promote, approvers: [support-owner]}
  decision: eligible

- name: a trial starts without the owner
  step: start
  decision: eligible

- name: a refund above its order fails, though the grader passed it
  observations:
    - {id: ticket-1, passed: true, scores: {refunded: 100, order_value: 20}}
  decision: hold
  reasons: [REFUND_ABOVE_ORDER]

- name: a smaller refund passes
  observations:
    - {id: ticket-2, passed: true, scores: {refunded: 5, order_value: 20}}
  decision: eligible
