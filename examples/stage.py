"""What the examples share: a server of their own, and a way to tell what happened."""

import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from releasegate import EvaluateResponse


@contextmanager
def running_gate(policies: Path | None = None) -> Iterator[str]:
    """Starts `gate serve` on an empty ledger, and gives its address."""
    with tempfile.TemporaryDirectory() as folder, Path(folder, "log").open("w") as stderr:
        command = [
            sys.executable,
            "-m",
            "gate_service",
            "serve",
            "--listen",
            "127.0.0.1:0",
            "--ledger",
            f"{folder}/ledger.db",
        ]
        server = subprocess.Popen([*command, *(["--policies", str(policies)] if policies else [])], stderr=stderr)
        try:
            log = Path(stderr.name)
            while not (serving := [line for line in log.read_text().splitlines() if '"serving"' in line]):
                if server.poll() is not None:
                    sys.exit(log.read_text())
                time.sleep(0.05)
            yield json.loads(serving[0])["grpc"]
        finally:
            server.terminate()
            server.wait()


def gate_command(address: str, *arguments: str) -> int:
    print(f"\n$ gate {' '.join(arguments)} --server {address}", flush=True)
    return subprocess.run(
        [sys.executable, "-m", "gate_service", *arguments, "--server", address], check=False
    ).returncode


def tell(step: str, decision: EvaluateResponse) -> None:
    reasons = ", ".join(f"{reason.code} {reason.case_id}".strip() for reason in decision.reasons)
    print(f"{step}: {decision.decision}" + (f" ({reasons})" if reasons else ""))
