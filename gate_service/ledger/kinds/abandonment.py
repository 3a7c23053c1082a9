"""A trial that was ended with nothing found against its candidate."""

from gate_service.ledger.meaning import TrialMeaning


class Abandonment(TrialMeaning):
    codes_are_bad = False

    def line(self) -> str:
        return "trial abandoned"
