"""Prints what the installed gate offers to scripts and programs. The release and the working tree both run it.

`offers` has one line for each thing that a user may rely on, and `demands` one for each thing that a user must give.
"""

import importlib.util
import inspect
import json
import pkgutil
import re
import runpy
import sys
from pathlib import Path
from unittest import mock

import click
from google.protobuf.message import Message

import releasegate

offers = {"commands": set(), "variables": set(), "names": set()}
demands = {}


def list_command(command, path):
    offers["commands"].add(path)
    demands[path] = []
    arguments = [parameter for parameter in command.params if isinstance(parameter, click.Argument)]
    for parameter in command.params:
        names = parameter.opts + parameter.secondary_opts
        if parameter in arguments:
            # One that repeats fills the later places too.
            first = arguments.index(parameter)
            names = [f"argument {place}" for place in range(first, 5 if parameter.nargs == -1 else first + 1)]
        traits = ["", *(f" may be {choice}" for choice in getattr(parameter.type, "choices", ()))]
        traits.append(" takes no value" if getattr(parameter, "is_flag", False) else " takes a value")
        if parameter.multiple or parameter.nargs == -1:
            traits.append(" repeats")
        offers["commands"].update(f"{path} {name}{trait}" for name in names for trait in traits)
        if parameter.envvar:
            offers["variables"].add(f"{path} reads {parameter.envvar}")
        if parameter.required:
            demands[path].append(names[0])
    if isinstance(command, click.Group):
        context = click.Context(command)
        for name in command.list_commands(context):
            list_command(command.get_command(context, name), f"{path} {name}")


def list_commands():
    """Starts the command as a user does, and looks at it where Click would run it."""

    def look(command, *arguments, **options):
        list_command(command, "gate")

    with mock.patch.object(click.Command, "main", look), mock.patch.object(sys, "exit"):
        runpy.run_module("gate_service", run_name="__main__")


def list_variables_without_a_flag():
    for package in ("gate_service", "releasegate"):
        for path in Path(importlib.util.find_spec(package).origin).parent.rglob("*.py"):
            offers["variables"].update(re.findall(r'"((?:GATE|GITHUB|CI)_[A-Z_]+)"', path.read_text(encoding="utf-8")))


def list_parameters(function, path):
    demands[path] = []
    for position, parameter in enumerate(inspect.signature(function).parameters.values()):
        if parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
            offers["names"].add(f"{path} takes {parameter.kind.description} arguments")
            continue
        if parameter.kind is not parameter.KEYWORD_ONLY:
            offers["names"].add(f"{path} takes {parameter.name} at position {position}")
        if parameter.kind is not parameter.POSITIONAL_ONLY:
            offers["names"].add(f"{path} takes {parameter.name} by name")
        if parameter.default is parameter.empty:
            demands[path].append(parameter.name)


def list_name(value, path):
    offers["names"].add(path)
    if inspect.isfunction(value):
        list_parameters(value, path)
    elif inspect.isclass(value) and issubclass(value, Message):
        # The messages of state.proto are rows of the query tables, and no call gives one.
        fields = () if value.DESCRIPTOR.file.name.endswith("state.proto") else value.DESCRIPTOR.fields
        offers["names"].update(f"{path}.{field.name}" for field in fields)
    elif inspect.isclass(value):
        offers["names"].update(f"{path} is a {base.__name__}" for base in value.__mro__[1:] if is_ours(base))
        for name in {name for base in value.__mro__ if is_ours(base) for name in vars(base)}:
            if not name.startswith("_") or name in ("__init__", "__enter__", "__exit__"):
                list_name(getattr(value, name), f"{path}.{name}")


def is_ours(value):
    return getattr(value, "__module__", "").startswith("releasegate")


def list_names():
    for name in ["releasegate", *(found.name for found in pkgutil.walk_packages(releasegate.__path__, "releasegate."))]:
        module = importlib.import_module(name)
        for public in getattr(module, "__all__", None) or [name for name in vars(module) if not name.startswith("_")]:
            value = getattr(module, public)
            # What a module imports for its own use is not its offer.
            if hasattr(module, "__all__") or is_defined_in(module, public):
                list_name(value, f"{name}.{public}")


def is_defined_in(module, name):
    imported = re.search(rf"(?m)^(from \S+ )?import .*\b{name}\b", inspect.getsource(module))
    return not imported and type(getattr(module, name)).__module__ != "typing"


list_commands()
list_variables_without_a_flag()
list_names()
print(json.dumps({"offers": {kind: sorted(lines) for kind, lines in offers.items()}, "demands": demands}))
