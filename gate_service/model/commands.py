"""Commands that people are told to run. Users' text stays one word of the shell."""

import shlex
from collections.abc import Sequence

from gate_service.model.identity import components_of
from gate_service.model.stages import PRODUCTION
from releasegate import v1 as pb


def command(*words: str) -> str:
    return shlex.join(["gate", *words])


def env_option(name: str) -> list[str]:
    return [] if name == PRODUCTION else ["--env", name]


def with_reason(name: str, *arguments: str, options: Sequence[str] = ()) -> str:
    """An argument that starts with a dash must not be read as an option."""
    flags = [*options, "--reason", "TEXT"]
    dashed = any(argument.startswith("-") for argument in arguments)
    return command(*name.split(), *([*flags, "--", *arguments] if dashed else [*arguments, *flags]))


def component_options(candidate: pb.Candidate) -> list[str]:
    return [f"--component={name}={version}" for name, version in sorted(components_of(candidate).items())]
