"""Numbers as people write them."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gate_service.output.figures import duration, figure, percent


@pytest.mark.parametrize(
    ("ms", "shown"),
    [(0, "0 ms"), (0.01234, "0.0123 ms"), (412.3, "412 ms"), (999.9, "1 s"), (90_000, "90 s"), (3.6e6, "1 h")],
)
def test_durations(ms, shown):
    assert duration(ms) == shown


@given(st.floats(0, 1e308), st.floats(0, 1e308))
def test_rounding_keeps_a_value_on_its_side_of_the_limit(value, limit):
    shown = float(figure(value, limit).replace(",", ""))
    assert duration(value, limit)
    if 1e-9 < value < 1e15:
        assert (shown < limit, shown > limit) == (value < limit, value > limit)


def test_a_rate_just_over_its_limit_does_not_read_as_the_limit():
    assert (percent(0.050004, 0.05), percent(1 / 3), percent(0.07, 0.07)) == ("5.0004%", "33.3%", "7%")
