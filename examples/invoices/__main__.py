"""An approved correction must stick, and the gate names the link at which it does not."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

from examples.stage import running_gate, tell
from releasegate import Candidate, EvaluateResponse, GateClient, Measurement

SERVICE, CASE = "invoices", "invoice-1042"
INVOICE = "From: Cobolt Cloud; Total: 1,200.00"


def agent(*arguments: str) -> str:
    return subprocess.check_output([sys.executable, Path(__file__).with_name("agent.py"), *arguments], text=True)


def run(gate: GateClient, fault: str = "") -> EvaluateResponse:
    """One process stores the active corrections, and another reads the invoice."""
    with tempfile.TemporaryDirectory() as folder:
        store = f"{folder}/store.db"
        for correction in gate.get_plan(service=SERVICE).corrections:
            agent(store, "learn", correction.id, correction.original, correction.corrected, fault)
        trace = json.loads(agent(store, "read", INVOICE, fault))
    # The case's own test only asks for some vendor. Whether it is the corrected one is for the gate to say.
    measurement = Measurement(id=CASE, passed=bool(trace["output"]["vendor"]), critical=False, trace=trace)
    print(f"  The agent reads {trace['output']['vendor']!r}.")
    candidate = Candidate(digest=f"agent-{fault or 'sound'}")
    return gate.evaluate(service=SERVICE, candidate=candidate, required=[CASE], measurements=[measurement])


def correct(gate: GateClient, corrected: str, *, approved: bool) -> None:
    recorded = gate.record_correction(
        service=SERVICE,
        case_id=CASE,
        field="vendor",
        original="Cobolt Cloud",
        corrected=corrected,
        approved=approved,
        revised=True,
    )
    print(f"The correction {corrected!r} is {'approved' if approved else 'rejected'}: {recorded.correction.state}")


with running_gate() as address, GateClient(address) as gate:
    tell("Before any correction", run(gate))
    correct(gate, "Cobalt Cloud", approved=True)
    tell("The next run", run(gate))
    for link in ("storage", "context", "output"):
        tell(f"With its {link} broken", run(gate, link))
    correct(gate, "Kobold Cloud", approved=False)
    tell("After the rejected one", run(gate))
