"""A case that is no longer asked for."""

from gate_service.ledger.change import Change
from gate_service.ledger.meaning import Meaning
from gate_service.model.identity import key_of, normal_id
from gate_service.output import naming
from gate_service.output.wording import Fields
from gate_service.output.words import shorten
from releasegate import v1 as pb


class Retirement(Meaning):
    def apply(self, change: Change) -> None:
        key = key_of(normal_id(self.request.case_id))
        change.state.retained.delete_all(key)
        change.state.retirements[key] = pb.Pointer(to=self.body.id)

    def line(self) -> str:
        return f"case {shorten(self.request.case_id)} retired"

    def details(self) -> Fields:
        return [("Case", naming.cases([self.request.case_id]))]
