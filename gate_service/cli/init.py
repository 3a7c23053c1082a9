"""gate init."""

import json
import re
import shlex
from contextlib import closing
from pathlib import Path
from typing import Any

import click
import yaml

from gate_service.authoring.new_project import Run, likely_command, plan_for, workflows
from gate_service.cli import inputs, options, project
from gate_service.cli.printing import Progress, show_lines, warn
from gate_service.cli.run import WithCommand
from gate_service.readers.formats import InputFormat
from gate_service.readers.merging import files_of
from releasegate.errors import InvalidInput

_REQUIRED = "required.txt"
_LEDGER = "# For trying it out. GATE_SERVER comes before it, and in CI it is never used.\nledger: .gate/ledger.db\n"


@click.command(cls=WithCommand)
@inputs.RESULTS
@click.option("--service", type=options.name, help="The service's name. [default: this folder's]")
@inputs.JUDGE
@click.pass_context
def init(
    context: click.Context,
    files: tuple[str, ...],
    input_format: InputFormat,
    variant: str | None,
    service: str | None,
    judge: str | None,
) -> None:
    """Set a project up from its results: gate.yaml, a policy, the required list and a CI file.

    From one run the policy is strict. From several, or one with repeats, it allows for the noise that they show.
    After -- you may give the command that writes the results. No file is overwritten.
    """
    service = service or Path.cwd().name
    with closing(Progress()) as progress:
        found = inputs.readings(files, input_format, progress)
    prefixes = {path: prefix for prefix, _, paths in map(files_of, files) for path in map(Path, paths)}
    runs = [
        Run(f"{prefixes[Path(name)]}={name}" if prefixes[Path(name)] else name, Path(name), request)
        for name, request in inputs.separate_runs(found, variant)
    ]
    plan, folder = plan_for(runs), Path("policies", re.sub(r"[^\w-]+", "-", service).strip("-") or "default")
    command = shlex.join(context.meta["command"]) or likely_command(plan.results)
    settings: dict[str, Any] = {"service": service, "policy": folder.as_posix(), "require": _REQUIRED}
    settings |= {"results": [run.name for run in plan.results], "judge": judge, "map": list(context.params["paths"])}
    settings |= {key: context.params[key] for key in ("input_format", "pass_at", "rows", "variant")}
    settings |= {"ids": "qualified" * input_format.qualified_ids}
    given = {key: value for key, value in settings.items() if value not in (None, "", [])}
    texts = {
        Path(project.FILE): yaml.safe_dump(given, sort_keys=False, allow_unicode=True) + _LEDGER,
        folder / "policy.yaml": f"services: [{json.dumps(service, ensure_ascii=False)}]\n{plan.policy}",
        Path(_REQUIRED): plan.required,
        Path(".gate/.gitignore"): "*\n",
        **(ci_files := workflows(command)),
    }
    for warning in plan.warnings:
        warn(warning)
    lines = [_write(path, text) for path, text in texts.items()]
    lines += [
        f"Add it to .gitlab-ci.yml with `include: {path}`."
        for path in ci_files
        if path.name.startswith("release-gate.g")
    ]
    show_lines([*lines, "", "Next:", f'  gate run --digest "$(git rev-parse HEAD)" -- {command}'])


def _write(path: Path, text: str) -> str:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("x", encoding="utf-8") as file:
            file.write(text)
    except OSError as error:
        if path.exists():
            return f"Kept {path}, which was there."
        raise InvalidInput(f"{path}: {error.strerror}") from None
    return f"Wrote {path}"
