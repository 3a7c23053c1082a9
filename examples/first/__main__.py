"""A hold, because the approval case never returned, and then an eligible decision."""

import os
import sys
from pathlib import Path

from examples.stage import gate_command, running_gate

with running_gate() as address:
    files = [os.path.relpath(Path(__file__).with_name(name)) for name in ("hold.json", "eligible.json")]
    exit_codes = [gate_command(address, "check", file) for file in files]
    exit_codes.append(gate_command(address, "audit", "verify"))
sys.exit(0 if exit_codes == [1, 0, 0] else f"unexpected exit codes: {exit_codes}")
