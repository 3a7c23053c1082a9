"""The least autonomous controller that meets the policy wins."""

from pathlib import Path

from examples.controllers.controllers import Meter, agent, rules, workflow
from examples.stage import running_gate
from releasegate import GateClient
from releasegate.v1 import Controller, SelectResponse

LOOK_UPS = {"look-up/exact": ("P-7 service date", "12 March"), "look-up/reworded": ("V-2 last serviced", "4 June")}
INVESTIGATION = {"investigate/chain": ("P-7 why failing", "blocked filter")}


def measure(cases: dict[str, tuple[str, str]]) -> list[Controller]:
    measured = []
    for rank, controller in enumerate((rules, workflow, agent)):
        measured.append(entry := Controller(name=controller.__name__, rank=rank))
        for case_id, (question, right) in cases.items():
            answer = controller(question, meter := Meter())
            entry.measurements.add(id=case_id, passed=answer == right, critical=False, ms=meter.ms, cost=meter.cost)
    return measured


def tell(step: str, selection: SelectResponse) -> None:
    print(f"{step}: {selection.selected or selection.decision}")
    for standing in selection.candidates:
        print(f"  {standing.name}: {', '.join(r.code for r in standing.reasons) or standing.lost_on or 'selected'}")


with running_gate(Path(__file__).with_name("policies")) as address, GateClient(address) as gate:
    tell("Look-ups", gate.select(required=LOOK_UPS, candidates=measure(LOOK_UPS)))

    cases = LOOK_UPS | INVESTIGATION
    routes = {"look-up/exact": "agent", "look-up/reworded": "workflow", "investigate/chain": "workflow"}
    selection = gate.select(required=cases, candidates=measure(cases), routes=routes)
    tell("With one harder case", selection)
    print("By group:", ", ".join(f"{group.group} to {group.selected}" for group in selection.groups))
    print("The router escalated needlessly:", *selection.routing.false_escalations)
    print("The router wrongly kept:", *selection.routing.wrongly_kept)

    tell("With a limit of 500 ms", gate.select(required=cases, candidates=measure(cases), max_ms=500))
