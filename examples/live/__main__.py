"""Production's traces run a trial beside its control, and go on watching the release."""

import os
import random
import socket
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from examples.live.agent import Agent
from examples.stage import GATE, gate_command, serving
from releasegate import Candidate, GateClient, Measurement

SERVICE = "support"
router = random.Random(1)


def token(folder: str, role: str) -> str:
    command = [*GATE, "token", "create", role, "--role", role, "--access", "access.yaml"]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, check=True).stdout.strip()


def serve_users(agents: list[Agent], until: Callable[[], bool]) -> None:
    """In rounds of 200 requests, each of which goes to an agent at random."""
    for served in range(200, 10_001, 200):
        for _ in range(200):
            router.choice(agents).answer()
        for agent in agents:
            agent.flush()
        while any(each.fate == "waiting" and each.count for each in gate.get_status(service=SERVICE).feed):
            time.sleep(0.2)
        if until():
            print(f"... after {served:,} requests")
            return


with socket.create_server(("127.0.0.1", 0)) as probe:
    http = f"127.0.0.1:{probe.getsockname()[1]}"

with tempfile.TemporaryDirectory() as folder:
    os.environ["GATE_TOKEN"] = token(folder, "manager")
    os.environ["OTEL_EXPORTER_OTLP_ENDPOINT"] = f"http://{http}"
    os.environ["OTEL_EXPORTER_OTLP_HEADERS"] = f"authorization=Bearer%20{token(folder, 'observer')}"
    flags = "--policies", str(Path(__file__).with_name("policies")), "--access", "access.yaml", "--http", http
    with serving(Path(folder), *flags) as (address, _), GateClient(address, token=os.environ["GATE_TOKEN"]) as gate:
        old, new = Agent("v1", failure_rate=0.05), Agent("v2", failure_rate=0.04)
        gate.adopt(service=SERVICE, candidate=Candidate(digest="v1"), reason="in use before the gate")
        results = [Measurement(id=case, passed=True, critical=False) for case in ("refund", "look-up")]
        decision = gate.evaluate(service=SERVICE, candidate=Candidate(digest="v2"), measurements=results)
        trial = gate.start_trial(decision_id=decision.id).trial

        print("== v2 gets half of the traffic, and v1 is its control")
        serve_users([old, new], until=lambda: gate.get_trial(trial_id=trial.id).trial.state != "waiting")
        gate_command(address, "trial", "promote", trial.id)

        print("\n== v2 has all of the traffic, and then its model's provider gets worse")
        serve_users([new], until=lambda: True)
        print("Alarms:", len(gate.get_status(service=SERVICE).alarms))
        new.failure_rate = 0.4
        serve_users([new], until=lambda: bool(gate.get_status(service=SERVICE).alarms))
        print(*gate.get_status(service=SERVICE).alarms)
        gate_command(address, "rollback", SERVICE, "--from", "v2", "--reason", "the provider got worse")
        gate_command(address, "audit", "replay")
