import pytest

from gate_service.facts.drift import advance
from releasegate import v1 as pb


@pytest.mark.parametrize(
    ("are_bad", "mean"),
    [([True], 3.193091), ([False, False, True, True], 35.394958), ([False] * 100 + [True] * 5, 8647.120505)],
)
def test_known_values_in_one_batch_or_many(are_bad, mean):
    whole, piecemeal = pb.Watch.Detector(limit=0.05), pb.Watch.Detector(limit=0.05)
    advance(whole, are_bad)
    for is_bad in are_bad:
        advance(piecemeal, [is_bad])
    assert [round(sum(each.ratios) / 4, 6) for each in (whole, piecemeal)] == [mean] * 2
