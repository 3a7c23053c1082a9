"""Compiles the shipped rules to the Wasm module that the embedded engine runs."""

import shutil
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

from gate_service.engines.wasm import CompiledRules
from gate_service.engines.wasm_module import MODULE, Compilation, shipped_compilation
from gate_service.policy.rules import Rule, parse_rule, shipped_rules, shipped_sources

# Another version would give other bytes for the same rules.
OPA_VERSION = "1.17.0"

# A rule is asked for by the hash of its text, so the module can answer only for the text that it was built from.
_DRIVER = """package driver

answers := [[i, answer(job[0], job[1])] | some i, job in input]

about := {{"opa": "{version}", "digests": [{digests}]}}
"""


def driver(rules: list[Rule]) -> str:
    source = _DRIVER.format(version=OPA_VERSION, digests=", ".join(f'"{rule.digest}"' for rule in rules))
    for rule in rules:
        values = ", ".join(f'"{name}": data.{rule.package}.{name}' for name in rule.gives)
        source += f'\nanswer("{rule.digest}", facts) := value if value := {{{values}}} with input as facts\n'
    return source


def build(opa: str, sources: dict[str, str]) -> bytes:
    files = {Path(path).name: source for path, source in sources.items()}
    files["_driver.rego"] = driver([parse_rule(path, source) for path, source in sources.items()])
    with tempfile.TemporaryDirectory() as folder:
        for name, source in files.items():
            Path(folder, name).write_bytes(source.encode())
        command = [opa, "build", "--target=wasm", "-e", "driver/answers", "-e", "driver/about", *sorted(files)]
        if subprocess.run(command, cwd=folder, check=False).returncode:
            sys.exit("OPA cannot compile policies/rules")
        with tarfile.open(Path(folder, "bundle.tar.gz")) as bundle:
            module = bundle.extractfile("/policy.wasm")
            assert module
            return module.read()


def main() -> None:
    opa = shutil.which("opa")
    if opa and f"Version: {OPA_VERSION}\n" in subprocess.check_output([opa, "version"], text=True):
        code = build(opa, shipped_sources())
        if lacking := CompiledRules(Compilation(code)).lacking_built_ins:
            sys.exit(f"policies/rules: a shipped rule cannot use {', '.join(lacking)}, which OPA's Wasm lacks")
        MODULE.write_bytes(code)
    elif CompiledRules(shipped_compilation()).digests != {rule.digest for rule in shipped_rules()}:
        sys.exit(f"policies/rules changed, and compiling them needs opa {OPA_VERSION} on PATH; conda-forge has it")


if __name__ == "__main__":
    main()
