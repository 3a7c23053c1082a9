"""What a rule refers to, from the syntax tree that OPA gives."""

from collections.abc import Iterable, Iterator
from typing import Any

from gate_service.engines.jobs import Failure
from gate_service.policy.patterns import Patterns
from gate_service.policy.rules import Rule

# Such as ("input", "run", "time"). A part that is not written out is "*".
Reference = tuple[str, ...]

# A decision must replay, so a rule may depend on nothing but its input.
_IMPURE = {
    "reaches the network": ["http.send", "net.lookup_ip_addr", "json.*_schema", "providers.*"],
    "reads the clock; use input.run.time": ["time.now_ns", "io.jwt.decode_verify", "crypto.x509.parse_and_verify*"],
    "is random": ["rand.*", "uuid.rfc4122", "io.jwt.encode_sign*"],
    "reads outside the rule's input": ["opa.runtime", "data", "data.*"],
}


def references(tree: dict[str, Any]) -> list[Reference]:
    """A variable that `some ... in input.cases` binds is given as ("input", "cases", "*")."""
    found: list[Reference] = []
    for part in (*tree.get("imports", ()), *tree.get("rules", ())):
        terms = list(_terms(part))
        calls = [[_path(each) for each in term["value"]] for term in terms if term["type"] == "call"]
        cases = {call[-2][0] for call in calls if call[0][0] == "internal" and call[-1] == ("input", "cases")}
        paths = (_path(term) for term in terms if term["type"] in ("ref", "var"))
        found += [("input", "cases", "*", *path[1:]) if path[0] in cases else path for path in paths]
    return found


def _terms(node: Any) -> Iterator[dict[str, Any]]:
    if isinstance(node, dict) and "type" in node:
        yield node
    if isinstance(node, dict | list):
        for child in node.values() if isinstance(node, dict) else node:
            yield from _terms(child)


def _path(term: dict[str, Any]) -> Reference:
    first, *rest = term["value"] if term["type"] == "ref" else [term]
    return (
        first["value"] if first["type"] == "var" else "*",
        *(part["value"] if part["type"] == "string" else "*" for part in rest),
    )


def impurity(rule: Rule, used: Iterable[Reference]) -> Failure | None:
    impure = {cause: Patterns(names) for cause, names in _IMPURE.items()}
    for path in used:
        for cause, names in impure.items():
            if (name := ".".join(path)) in names:
                return Failure(f"a rule may not use {name}, which {cause}", rule.line_of(path[-1]))
    return None
