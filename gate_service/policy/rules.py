"""A Rego file and what its METADATA declares."""

import hashlib
import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache
from pathlib import Path
from typing import Any

import gate_policies

from gate_service.output.words import suggestion
from gate_service.parsing.documents import Document, parse_yaml
from releasegate.errors import InvalidInput

SHIPPED = Path(gate_policies.__file__).parent
SHIPPED_PREFIX = "rules/"
PACKAGE = re.compile(r"^[ \t]*package[ \t]+([^\s#]+)", re.MULTILINE)

# In the order of reasons.
CHECKS = ("coverage", "pass", "critical", "latency", "cost", "regression", "correction", "history", "custom", "policy")

_METADATA = re.compile(r"^# ?METADATA[ \t]*\r?\n((?:#.*\n)+)", re.MULTILINE)
# Template strings, which start with $, hold code.
_NOT_CODE = re.compile(
    r'(\$"(?:[^"\\\n]|\\.)*"|\$`[^`]*`)|(?<=\w)\[\s*["`](\w+)["`]\s*\]|#.*|"(?:[^"\\\n]|\\.)*"|`[^`]*`'
)
_IMPURE = {
    "reaches the network": r"http\.send|net\.lookup_ip_addr|json\.(match|verify)_schema|providers\.\w+",
    "reads the clock; use input.run.time": r"time\.now_ns|io\.jwt\.decode_verify|crypto\.x509\.parse_and_verify\w*",
    "is random": r"rand\.\w+|uuid\.rfc4122|io\.jwt\.encode_sign\w*",
    "reads outside the rule's input": r"opa\.runtime|data",
}


@dataclass(frozen=True)
class Code:
    when: str
    # A template over the finding's keys. A policy's own rule gives each finding its message instead.
    message: str
    remedy: str
    # False for a code that came after the first release, since a policy's own rule may have had it first.
    reserved: bool


@dataclass(frozen=True, eq=False)
class Rule:
    path: str
    source: str
    package: str
    title: str
    description: str
    scope: str
    # None for a rule that answers a question of the gate's and holds nothing.
    check: str | None
    # The values that an answer must have, which prove that the rule ran.
    gives: tuple[str, ...]
    # The facts that it is given. None means all.
    reads: tuple[str, ...] | None
    # A further fact of cases, which it is given as a list of values. Empty for most rules.
    each: str
    codes: dict[str, Code]
    metadata: Document

    @property
    def own(self) -> bool:
        return not self.path.startswith(SHIPPED_PREFIX)

    @cached_property
    def digest(self) -> str:
        return hashlib.sha256(self.source.encode()).hexdigest()

    @cached_property
    def code(self) -> str:
        """The source without comments and strings, line for line. time["now_ns"] becomes time.now_ns."""
        return _NOT_CODE.sub(lambda m: m[1] or (f".{m[2]}" if m[2] else "") + "\n" * m[0].count("\n"), self.source)

    @cached_property
    def trusted(self) -> bool:
        """Whether this is a rule of this very release, and not one from a policy or an old record."""
        return shipped_sources().get(self.path) == self.source


@cache
def shipped_sources() -> dict[str, str]:
    files = sorted(path for path in (SHIPPED / "rules").glob("*.rego") if not path.name.endswith("_test.rego"))
    return {SHIPPED_PREFIX + path.name: path.read_text(encoding="utf-8") for path in files}


def shipped_codes() -> set[str]:
    return {"POLICY_ERROR"}.union(*(parse_rule(path, source).codes for path, source in shipped_sources().items()))


def shipped_rule(name: str, files: Mapping[str, str] | None = None) -> Rule:
    """This release's, or the one among a stored policy's files."""
    path = f"{SHIPPED_PREFIX}{name}.rego"
    return parse_rule(path, (files or shipped_sources())[path])


@lru_cache(maxsize=512)
def parse_rule(path: str, source: str) -> Rule:
    own = not path.startswith(SHIPPED_PREFIX)
    package = PACKAGE.search(source)
    if not package:
        raise InvalidInput(f"{path}:1: has no package; begin the rule with 'package gate.custom.NAME'")
    if own and not re.fullmatch(r"gate\.custom\.[A-Za-z_]\w*", package[1], re.ASCII):
        raise InvalidInput(f"{path}:{_line(source, package.start())}: the package must be gate.custom.NAME")
    header = _METADATA.search(source, 0, package.start())
    if not header:
        raise InvalidInput(f"{path}:1: needs a '# METADATA' block with custom.scope and custom.codes above its package")
    metadata = parse_yaml(re.sub(r"(?m)^# ?", "", header[1]), path, _line(source, header.start(1)))
    if own:
        _check_metadata(metadata)
    custom = metadata.value["custom"]
    sets = [name for name in ("hold", "warn") if re.search(rf"(?m)^\s*(default\s+)?{name}\b", source)]
    if own and not sets:
        raise InvalidInput(f"{path}:{_line(source, package.start())}: the rule has neither a 'hold' nor a 'warn' set")
    title = str(metadata.value.get("title") or package[1])
    rule = Rule(
        path=path,
        source=source,
        package=package[1],
        title=title,
        description=str(metadata.value.get("description") or ""),
        scope=custom["scope"],
        check="custom" if own else custom.get("check"),
        gives=(*sets, *custom.get("gives", ())),
        reads=None if own else tuple(custom["reads"]),
        each=custom.get("each", ""),
        codes={name: _code(title, about or {}) for name, about in custom.get("codes", {}).items()},
        metadata=metadata,
    )
    if not rule.trusted:
        _check_purity(path, rule.code)
    return rule


def _code(title: str, about: dict[str, Any]) -> Code:
    when, message, remedy = (str(about.get(key) or "") for key in ("when", "message", "remedy"))
    return Code(when, message or title, remedy, about.get("reserved") != "false")  # YAML gives text here.


def _check_metadata(metadata: Document) -> None:
    custom = metadata.value.get("custom") if isinstance(metadata.value, dict) else None
    if not isinstance(custom, dict):
        raise metadata.error(["custom"], "must have 'scope' and 'codes'")
    for key in custom.keys() - {"scope", "codes"}:
        raise metadata.error(["custom", key], f"unknown key; {suggestion(key, ['scope', 'codes'])}")
    if custom.get("scope") not in ("case", "run"):
        raise metadata.error(["custom", "scope"], "must be 'case' or 'run'")
    if not custom.get("codes") or not isinstance(custom["codes"], dict):
        raise metadata.error(["custom", "codes"], "must declare each code, as in 'NO_CITATION: {remedy: ...}'")
    for code, about in custom["codes"].items():
        if not re.fullmatch(r"[A-Z][A-Z0-9_]{0,63}", code) or not isinstance(about, dict | None):
            raise metadata.error(["custom", "codes", code], "write a code as in 'NO_CITATION: {remedy: ...}'")


def _check_purity(path: str, code: str) -> None:
    """A decision must replay, so a rule may depend on nothing but its input."""
    for cause, names in _IMPURE.items():
        spaced = names.replace(r"\.", r"\s*\.\s*")
        if found := re.search(rf"(?<![\w.])({spaced})\b", code):
            raise InvalidInput(f"{path}:{_line(code, found.start())}: a rule may not use {found[0]}, which {cause}")


def _line(source: str, offset: int) -> int:
    return source.count("\n", 0, offset) + 1
