"""The files that a project needs, made from results that its tests have written."""

import json
import shlex
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from gate_service.authoring.scaffold import STARTER
from gate_service.authoring.suggest import suggest_policy
from gate_service.model.identity import unique_ids
from gate_service.model.measurements import RETRIED, has_verdict, tell_apart
from gate_service.output.words import listing, shorten
from gate_service.parsing.id_lists import id_line
from releasegate import v1 as pb
from releasegate.errors import InvalidInput

_STRICT = "description: Every required case passes, and nothing is critical.\n"
# By a sign in the start of a result file: the command that writes such a file.
_COMMANDS = {
    b'name="pytest': "pytest --junitxml={}",
    b'"openHandles"': "npx jest --json --outputFile={}",
    b'"numTotalTests"': "npx vitest run --reporter=json --outputFile={}",
}


@dataclass(eq=False)
class Run:
    # As gate.yaml names it, with its prefix.
    name: str
    path: Path
    request: pb.EvaluateRequest

    def prefix_with(self, prefix: str) -> None:
        self.name = prefix + self.name if self.name != str(self.path) else f"{prefix}={self.name}"
        for attempt in self.request.measurements:
            attempt.id = prefix + attempt.id.strip()


@dataclass
class Plan:
    """The texts of policy.yaml and of the required list. `results` are the files of one run."""

    policy: str = _STRICT
    required: str = ""
    results: list[Run] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def plan_for(runs: Sequence[Run]) -> Plan:
    plan, evals = Plan(), _evals_among(runs)
    beside_unit_tests = 0 < len(evals) < len(runs)
    for run in runs if beside_unit_tests else ():
        run.prefix_with("evals/" if run in evals else "unit/")
    attempts = [attempt for run in runs for attempt in run.request.measurements]
    tell_apart(attempts)
    if not (judged := unique_ids(attempt.id for attempt in attempts if has_verdict(attempt))):
        raise InvalidInput(f"{runs[0].path}: no case has a verdict, so there is nothing to require")
    plan.required = "".join(f"{id_line(case_id)}\n" for case_id in judged)
    covered: set[str] = set()
    for run in runs:
        if not covered.issuperset(ids := [attempt.id for attempt in run.request.measurements]):
            covered.update(ids)
            plan.results.append(run)
    if evals:
        named = [(run.name, run.request) for run in evals]
        suggestion = suggest_policy(named, lists_cases=False, beside_unit_tests=beside_unit_tests)
        plan.policy, plan.warnings = suggestion.policy, suggestion.warnings
    strict = (run.request for run in runs if run not in evals)
    failed = unique_ids(each.id for run in strict for each in run.measurements if has_verdict(each) and not each.passed)
    if failed:
        plan.warnings.append(f"every case must pass, and these did not: {listing(map(shorten, failed), 5)}")
    return plan


def _evals_among(runs: Sequence[Run]) -> list[Run]:
    """Those whose cases were repeated, and have a score or ever failed. The rest are taken for unit tests."""

    def key(attempt: pb.Measurement) -> tuple[str, str]:
        return attempt.project, attempt.id

    times = Counter(key(each) for run in runs for each in run.request.measurements if each.note != RETRIED)
    repeated = [
        run
        for run in runs
        if 2 * sum(times[key(each)] > 1 for each in run.request.measurements) > len(run.request.measurements)
    ]
    failing = {
        key(each) for run in repeated for each in run.request.measurements if has_verdict(each) and not each.passed
    }
    return [run for run in repeated if any(key(each) in failing or each.scores for each in run.request.measurements)]


def likely_command(results: Sequence[Run]) -> str:
    if len(results) == 1:
        with results[0].path.open("rb") as file:
            start = file.read(4096)
        for sign, command in _COMMANDS.items():
            if sign in start:
                return command.format(shlex.quote(str(results[0].path)))
    return "YOUR-TEST-COMMAND"


def workflows(command: str) -> dict[Path, str]:
    """For each CI system that the working folder shows a sign of."""
    remotes = path.read_text(errors="replace") if (path := Path(".git/config")).is_file() else ""
    found = {}
    if Path(".github").is_dir() or "github" in remotes:
        found[Path(".github/workflows/release-gate.yml")] = "github"
    if Path(".gitlab-ci.yml").exists() or "gitlab" in remotes:
        found[Path("release-gate.gitlab-ci.yml" if Path(".gitlab-ci.yml").exists() else ".gitlab-ci.yml")] = "gitlab"
    line = f'gate run --digest "$DIGEST" ${{PREVIEW:+"$PREVIEW"}} -- {command}'
    # GitHub would fill in an expression that a file's name has.
    line = json.dumps(line.replace("${{", "$''{{")) if any(sign in line for sign in (": ", " #", "${{", "\n")) else line
    return {
        path: (STARTER / f"{system}.yml.template").read_text(encoding="utf-8").replace("@RUN", line)
        for path, system in found.items()
    }
