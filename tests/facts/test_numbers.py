"""Numbers as rules are given them."""

import pytest
from harness import codes, ok


@pytest.mark.parametrize(
    ("limit", "ms", "expected"),
    [
        (1000, 1000, []),
        (1000, 1000.000000000001, ["LATENCY_EXCEEDED"]),
        (1000.00000001, 1000.00000002, ["LATENCY_EXCEEDED"]),
        (1000.000000001, 1000.000000001, []),
        (1000.000000001, 1000.000000009, []),
        (1000.000000001, 1000.000000011, ["LATENCY_EXCEEDED"]),
    ],
)
def test_a_value_and_its_limit_are_compared_to_twelve_digits(gate_on_each_engine, limit, ms, expected):
    assert codes(gate_on_each_engine.check("v1", ok("a", ms=ms), max_ms=limit).reasons) == expected
