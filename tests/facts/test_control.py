import pytest

from gate_service.facts.control import evidence_within, evidence_worse


@pytest.mark.parametrize(
    ("counts", "within", "worse"),
    [
        ((10, 10, 1000, 0.5), 9442.7483, 0.4871),
        ((30, 10, 400, 0.5), 0.2620, 43.0509),
        ((20, 180, 4000, 0.1), 69.2779, 0.1807),
    ],
)
def test_known_values(counts, within, worse):
    assert (round(evidence_within(*counts, 0.05), 4), round(evidence_worse(*counts), 4)) == (within, worse)
