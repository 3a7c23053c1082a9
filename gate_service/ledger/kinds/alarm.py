"""An alarm that time alone raised. One that observations raise is in their own record."""

from gate_service.ledger.meaning import Meaning
from gate_service.output.words import listing


class Alarm(Meaning):
    tone = "bad"

    def line(self) -> str:
        return f"ALARM: {listing(self.body.watch_basis.raised)}"
