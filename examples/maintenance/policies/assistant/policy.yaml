description: Limited trial of the maintenance assistant
services: [assistant]
# The neighbours of any repair: a supported answer, an explicit historical question, and a due refusal.
required: [supported, historical, missing-evidence]
latency: {max_ms: 1000}
freeze: [lookup]
fresh: {min_cases: 1}
trial: {population: night shift, approval_boundary: read only, min_observations: 2}
