"""A trial that became ready, or went back to waiting, through time or another record."""

from gate_service.ledger.meaning import TrialMeaning


class TrialUpdate(TrialMeaning):
    def line(self) -> str:
        return f"the trial is {self.body.trial.state}"
