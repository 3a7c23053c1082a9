"""Writing a new policy, or a new rule for one, that works as it is."""

import re
from collections.abc import Callable
from pathlib import Path
from string import Template

from gate_service import policy as policy_package
from gate_service.authoring.examples import examples_of, run_example
from gate_service.engines.engine import NEEDS_OPA, Engine
from gate_service.policy.folders import naming, read_folder
from gate_service.policy.policy import EXAMPLES_FILE, POLICY_FILE, Policy
from gate_service.policy.rules import SHIPPED, shipped_sources
from releasegate.errors import InvalidInput

SCHEMA_FILE = SHIPPED / "policy.schema.json"
STARTER = Path(policy_package.__file__).with_name("starter")


def start_policy(folder: Path, rule: str | None, engine: Callable[[], Engine]) -> list[Path]:
    """Returns the files that it wrote. It never replaces one, and only adds to examples.yaml."""
    new: dict[str, str] = {}
    if not (folder / POLICY_FILE).exists():
        starters = (STARTER / POLICY_FILE, STARTER / EXAMPLES_FILE, SCHEMA_FILE)
        new = {path.name: path.read_text(encoding="utf-8") for path in starters if not (folder / path.name).exists()}
    elif not rule:
        raise InvalidInput(f"{folder}: has a policy already; --rule NAME adds a rule to it")
    if rule:
        if (folder / EXAMPLES_FILE).exists() and POLICY_FILE in new:
            raise InvalidInput(f"{folder}: has examples but no {POLICY_FILE}; run this once without --rule")
        files = new | shipped_sources() if new else read_folder(folder)
        with naming(folder):
            new |= _with_rule(files, rule, engine())
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for name, text in new.items():
            (folder / name).write_text(text, encoding="utf-8")
    except OSError as error:
        raise InvalidInput(f"{folder}: {error.strerror}") from None
    return [folder / name for name in new]


def _with_rule(files: dict[str, str], name: str, engine: Engine) -> dict[str, str]:
    path = f"{name}.rego"
    if not re.fullmatch(r"[a-z][a-z0-9_]{0,40}", name) or name.endswith("_test") or path in files:
        raise InvalidInput(f"{path}: a new rule needs a new name in lower case, such as cites_manual")

    # The starter policy offers a minimum for "grounded", which this example should meet too.
    scores = ", ".join(f"{key}: {value}" for key, value in {"grounded": 0.9, name: 0.2}.items())

    def written(reasons: list[str]) -> dict[str, str]:
        rule, example = (
            Template((STARTER / template).read_text(encoding="utf-8")).substitute(
                name=name, scores=scores, code=name.upper(), reasons=", ".join(dict.fromkeys(reasons))
            )
            for template in ("rule.rego.template", "example.yaml.template")
        )
        return {path: rule, EXAMPLES_FILE: files.get(EXAMPLES_FILE, "") + example}

    # The policy's other terms may hold the example too, so its reasons are found by running it.
    policy = Policy(name, files | written([]))
    if not engine.has_opa:
        raise InvalidInput(f"{path}: a policy's own rule {NEEDS_OPA}")
    codes = [reason.code for reason in run_example(engine, policy, examples_of(policy)[-1][1]).reasons]
    if name.upper() not in codes:
        raise InvalidInput(f"{path}: {name!r} cannot be a rule's name in Rego; choose another")
    return written(codes)
