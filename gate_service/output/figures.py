"""Numbers as people write them. Rounding never moves a value onto its limit, or past it."""

from decimal import Decimal

from gate_service.output.words import number

_DIGITS = 3
# Outside this range, the digits of a plain number would be too many to read.
_SMALLEST, _LARGEST = 1e-9, 1e15


def figure(value: float, limit: float | None = None) -> str:
    """Three digits, or all of the whole ones. A limit is shown exactly by giving it as its own limit."""
    return _plain(_rounded(value, limit, whole=0))


def percent(share: float, limit: float | None = None) -> str:
    return f"{_plain(100 * _rounded(share, limit, whole=-2))}%"


def duration(ms: float, limit: float | None = None) -> str:
    """Such as 412 ms, 3.07 s or 41 min 40 s."""
    shown = _rounded(ms, limit, whole=3)
    if not 1000 <= shown < _LARGEST:
        return f"{_plain(shown)} ms"
    minutes, seconds = divmod(shown / 1000, 60) if shown >= 120_000 else (Decimal(0), shown / 1000)
    parts = zip((*divmod(minutes, 60), seconds), ("h", "min", "s"), strict=True)
    return " ".join(f"{_plain(amount)} {unit}" for amount, unit in parts if amount)


def _rounded(value: float, limit: float | None, whole: int) -> Decimal:
    """It keeps at least the digits down to 10 ** whole."""
    exact = Decimal(repr(value))
    if not _SMALLEST < abs(value) < _LARGEST:
        return exact
    bound = None if limit is None else Decimal(repr(limit))
    place = min(whole, exact.adjusted() + 1 - _DIGITS)
    while bound is not None and round(exact, -place).compare(bound) != exact.compare(bound):
        place -= 1
    return round(exact, -place)


def _plain(value: Decimal) -> str:
    return f"{value.normalize():,f}" if _SMALLEST < abs(value) < _LARGEST else number(float(value))
