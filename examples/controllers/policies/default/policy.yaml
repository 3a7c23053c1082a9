description: Answers about equipment, within a second a case.
latency: {max_ms: 1000}
cost: {max_total: 30}
groups:
  look-ups: {cases: ["look-up/*"]}
  investigations: {cases: ["investigate/*"]}
