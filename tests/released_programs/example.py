"""Runs a released example, whose servers are started by another Python: example.py RELEASE NAME PYTHON."""

import importlib
import runpy
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from unittest import mock

release, name, python = sys.argv[1:]
sys.path.insert(0, release)
stage = importlib.import_module("examples.stage")
released_serving = stage.serving


@contextmanager
def serving(*arguments):
    with ExitStack() as stack:
        with mock.patch.object(stage, "GATE", [python, "-m", "gate_service"]):
            server = stack.enter_context(released_serving(*arguments))
        yield server


def gate_command(address, *arguments):
    """Prints only the exit code, since a report has IDs and times that differ from run to run."""
    code = subprocess.run([*stage.GATE, *arguments, "--server", address], stdout=sys.stderr).returncode
    print(f"gate {arguments[0]} exits with {code}")
    return code


stage.serving = serving
stage.gate_command = gate_command
runpy.run_module(f"examples.{name}", run_name="__main__")
