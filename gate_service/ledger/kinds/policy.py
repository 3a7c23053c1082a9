"""A version of a policy that came into force."""

from gate_service.ledger.change import Change
from gate_service.ledger.meaning import EventType, Meaning
from gate_service.model.identity import key_of
from gate_service.output import naming
from gate_service.output.wording import Fields
from gate_service.output.words import listing, shorten
from releasegate import v1 as pb

# A server's activations are recorded under this name.
POLICY_WATCHER = "server:policy-watcher"


class Policy(Meaning):
    news = EventType.POLICY

    def apply(self, change: Change) -> None:
        ref = self.request.policy
        change.state.activations[key_of(ref.name)] = pb.Pointer(to=ref.digest)
        if self.entry.record.caller == POLICY_WATCHER:
            change.state.served[key_of(ref.name)] = pb.Pointer(to=ref.digest)
        if self.request.files:
            change.state.policy_files[ref.digest] = pb.Pointer(to=self.body.id)

    def line(self) -> str:
        ref, edit = self.request.policy, self.body.activation
        origin = edit.origin and f", from {shorten(edit.origin)}"
        loosened = f"; LOOSENED: {listing(map(shorten, edit.loosened))}" if edit.loosened else ""
        return f"policy {ref.name} in force as {ref.digest[:19]}{origin}{loosened}"

    def details(self) -> Fields:
        edit = self.body.activation
        before = pb.PolicyRef(name=self.request.policy.name, digest=edit.previous_digest)
        return [
            ("Before", naming.policy(before) if before.digest else ""),
            ("Loosened", listing(edit.loosened, 100)),
            ("Origin", naming.address(edit.origin)),
        ]
