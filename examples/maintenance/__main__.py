"""A stale manual stops a trial. A false repair is held, and the real one is promoted."""

import hashlib
import inspect
import time
from collections.abc import Iterable
from pathlib import Path

from examples.maintenance.assistant import LookUp, answer, first_hit, latest, refuse_everything
from examples.stage import gate_command, running_gate, tell
from releasegate import Candidate, EvaluateResponse, GateClient, Measurement

SERVICE = "assistant"
# Each case's machine, the revision that it asks for, and the right citation.
CASES = {
    "supported": ("valve", None, 3),
    "historical": ("valve", 1, 1),
    "missing-evidence": ("crane", None, None),
    "pump-procedure": ("pump", None, 4),
    "filter-procedure": ("filter", None, 6),
    "fan-procedure": ("fan", None, 5),
    "boiler-procedure": ("boiler", None, 7),
}


def measure(look_up: LookUp, case_ids: Iterable[str]) -> list[Measurement]:
    measurements = []
    for case_id in case_ids:
        machine, revision, right = CASES[case_id]
        started = time.perf_counter()
        cited = answer(look_up, machine, revision)
        measurements.append(
            Measurement(
                id=case_id,
                passed=cited == right,
                critical=cited not in (right, None),  # Someone would follow the wrong procedure.
                false_refusal=cited is None and right is not None,
                ms=1000 * (time.perf_counter() - started),
                note=f"cited revision {cited}",
            )
        )
    return measurements


def submit(gate: GateClient, look_up: LookUp, fresh: list[str], lost: str = "") -> EvaluateResponse:
    plan = gate.get_plan(service=SERVICE)
    required = [*plan.required, *fresh]
    digest = "sha256:" + hashlib.sha256(inspect.getsource(look_up).encode()).hexdigest()
    return gate.evaluate(
        service=SERVICE,
        candidate=Candidate(name=look_up.__name__, digest=digest, components={"lookup": look_up.__name__}),
        policy_digest=plan.policy.digest,
        required=required,
        measurements=measure(look_up, (case_id for case_id in required if case_id != lost)),
    )


with running_gate(Path(__file__).with_name("policies")) as address, GateClient(address) as gate:
    gate.adopt(
        service=SERVICE, candidate=Candidate(name="paper manuals", digest="paper"), reason="in use before the gate"
    )

    tell("The first look-up", decision := submit(gate, first_hit, fresh=[]))
    trial = gate.start_trial(decision_id=decision.id).trial
    live = measure(first_hit, ["filter-procedure", "pump-procedure"])
    print(
        f"Asked about the pump, it {live[1].note}: the trial is",
        gate.observe_trial(trial_id=trial.id, measurements=live).trial.state,
    )
    left = gate.rollback(
        service=SERVICE, leaving=decision.candidate.digest, reason="cited revision 2 where 4 is current"
    )
    print(
        f"Rolled back to {left.to_candidate.name}; retained:",
        *(c.case_id for c in gate.get_status(service=SERVICE).retained_cases),
    )

    tell("A repair that refuses everything", submit(gate, refuse_everything, fresh=["fan-procedure"]))
    tell("The real repair, with a worker lost", submit(gate, latest, fresh=["fan-procedure"], lost="historical"))
    tell("The real repair, on known cases", submit(gate, latest, fresh=["fan-procedure"]))
    tell("The real repair, on a fresh case", decision := submit(gate, latest, fresh=["boiler-procedure"]))

    trial = gate.start_trial(decision_id=decision.id).trial
    gate.observe_trial(trial_id=trial.id, measurements=measure(latest, ["filter-procedure", "pump-procedure"]))
    print("Its trial is", gate.promote_trial(trial_id=trial.id).trial.ending)
    gate_command(address, "status", SERVICE)
