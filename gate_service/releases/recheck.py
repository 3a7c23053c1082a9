"""Running the rules again on a decision's evidence, with today's policy, history and time."""

from gate_service.calls.gate import Call
from gate_service.calls.recording import Draft
from gate_service.decisions.evaluate import Decider
from gate_service.decisions.stored_policies import latest_known_policy, newer_on_another_replica, todays_policy
from gate_service.ledger.entry import Entry
from gate_service.ledger.kinds import Kind, asked_for
from gate_service.ledger.state import Environment
from gate_service.ledger.store import Store
from gate_service.model.identity import identity
from gate_service.model.stages import Step
from gate_service.policy.policy import Policy
from gate_service.releases.environments import check_declared, step_facts
from gate_service.ruling.judge import with_floor
from gate_service.ruling.reasons import in_a_line
from releasegate import v1 as pb
from releasegate.errors import Refused

_CHANGE_WITH_TIME = ("SOAK_TOO_SHORT", "EVIDENCE_TOO_OLD")


class Recheck:
    def __init__(self, call: Call) -> None:
        self._call = call
        self._decider = Decider(call)

    def passes(
        self,
        store: Store,
        draft: Draft,
        evidence: Entry,
        step: Step,
        here: Environment | None = None,
        trial: pb.Trial | None = None,
    ) -> Policy | None:
        """The policy, if it lets the candidate through. It is today's version of the one that last judged it.

        An attestation is for no environment. A promotion names its trial, and asks at least what the start did.
        """
        policy = self._policy(store, step, store.entry(trial.id).body if trial else evidence.body)
        request = evidence.whole_request()
        if trial:
            request = with_floor(request, store.entry(trial.decision_id).request)
        facts = self._step_facts(store, policy, step, here, evidence, trial) if here else None
        self._decider.decide(store, draft, request, policy, evidence, facts)
        draft.body.basis.floor_id = trial.decision_id if trial else ""
        draft.body.environment = here.name if here else ""
        return policy if draft.body.decision.outcome == pb.OUTCOME_ELIGIBLE else None

    def _step_facts(
        self, store: Store, policy: Policy, step: Step, here: Environment, evidence: Entry, trial: pb.Trial | None
    ) -> pb.StepFacts:
        check_declared(here.name, policy)
        facts = step_facts(store, policy, step, here, evidence, trial.id if trial else "")
        if facts.approvers and not trial:  # Whoever asks for this is starting it.
            facts.involved[:] = sorted(self._call.caller.people.union(facts.involved))
        return facts

    def _policy(self, store: Store, step: Step, judged: pb.RecordBody) -> Policy:
        call, name, folder = self._call, judged.decision.policy.name, judged.basis.policy_folder
        # An auditor's machine may lack the folder, and an emergency waits for nothing.
        if step in (Step.ATTEST, Step.OVERRIDE):
            policy = latest_known_policy(call, store, name, folder)
        else:
            policy = todays_policy(call, name, folder)
        if step is not Step.OVERRIDE and (newer := newer_on_another_replica(call, store, policy)):
            raise Refused(
                f"this server has the policy {policy.name!r} as {policy.digest[:19]}, and another has since put "
                f"{newer.digest[:19]} in force; try again when all of them have the same files"
            )
        return policy


def refusal(store: Store, draft: Draft) -> Entry | None:
    """A step that the rules refused is a record of its own kind. Deployment tools poll, so it is recorded once."""
    body = draft.body
    body.id = body.decision.id = "refusal-" + body.id.rpartition("-")[2]
    return same_as(store, store.state(body.service).candidates[identity(body.candidate)].refusal_id, body)


def same_as(store: Store, earlier_id: str, body: pb.RecordBody) -> Entry | None:
    """The earlier record, if it is the same step with the same answer."""
    if not earlier_id:
        return None
    earlier = store.entry(earlier_id)
    then, now = (
        (asked_for(b), b.environment, b.basis.evidence_id, b.decision.policy, _findings(b.decision))
        for b in (earlier.body, body)
    )
    return earlier if then == now else None


def _findings(decision: pb.EvaluateResponse) -> list[object]:
    """Time that passes does not make a refusal a new one."""
    return [reason.code if reason.code in _CHANGE_WITH_TIME else reason for reason in decision.reasons]


def unless_refused(entry: Entry) -> Entry:
    if entry.kind is Kind.REFUSAL:
        raise Refused(f"the rules hold this candidate now ({entry.body.id}). {in_a_line(entry.body.decision.reasons)}")
    return entry
