"""Slips in a policy's own Rego that an engine lets by in silence."""

import difflib
import re
from collections.abc import Collection, Iterator

from gate_service.output.words import suggestion
from gate_service.policy.rule_input import CASE_SCHEMA, RUN_FACTS
from gate_service.policy.rules import Rule
from releasegate import v1 as pb
from releasegate.errors import InvalidInput


def check_facts(rule: Rule) -> None:
    """Examples cannot show a slip in one of two clauses that give the same code."""
    if found := re.search(r"(?<![\w.])(and|or)(?=\s)(?!\s*(:=|=|in\b))", rule.code):
        raise InvalidInput(
            f"{rule.path}:{_line(rule, found)}: Rego has no '{found[1]}'. Lines of one clause must all be true; "
            "for a choice, write a second clause"
        )
    for used, facts in _unknown_facts(rule):
        # A variable's name may be used again for something else, so only a near miss is certain.
        if difflib.get_close_matches(used[1], facts, cutoff=0.75):
            raise InvalidInput(f"{rule.path}:{_line(rule, used)}: {used[0]} is no fact; {suggestion(used[1], facts)}")


def rule_warnings(rule: Rule, example_scores: Collection[str]) -> Iterator[str]:
    for found in re.finditer(r"\.scores\.(\w+)", rule.code):
        if found[1] not in example_scores:
            yield f"{rule.path}:{_line(rule, found)}: no example has the score {found[1]!r}, so this line is not tried"
    for number, (line, code) in enumerate(zip(rule.source.split("\n"), rule.code.split("\n"), strict=False), 1):
        if re.search(r"[<>]", code) and re.search(r'[<>]=?\s*"[\d.]+"', line):
            yield f"{rule.path}:{number}: a number in quotes is text, and does not compare as a number"
    for found in re.finditer(r"(?<![\w.])(min|max|sort)\(", rule.code):
        yield f"{rule.path}:{_line(rule, found)}: the embedded engine's {found[1]} orders numbers as text, 10 before 2"


def why_it_may_not_fire(rule: Rule) -> str:
    """Why a rule may not have fired."""
    if rule.scope == "run" and re.search(r"\binput\.cases\b", rule.code):
        return "It reads input.cases, which needs 'scope: case'."
    if rule.scope == "case" and re.search(r"\binput\.run\b", rule.code):
        return "It reads input.run, which needs 'scope: run'."
    for used, _ in _unknown_facts(rule):
        return f"Line {_line(rule, used)} reads {used[0]}, which is no fact; docs/rule-input.md lists them."
    return "Add an example that should, or look for a misspelt name or an unbound variable."


def _unknown_facts(rule: Rule) -> Iterator[tuple[re.Match[str], Collection[str]]]:
    case_names = dict.fromkeys(re.findall(r"\b(\w+)\s+in\s+input\.cases\b(?!\[)", rule.code))
    known: dict[str, Collection[str]] = {
        "input": ("cases", "run", "policy"),
        r"input\.run": RUN_FACTS,
        r"input\.policy": list(pb.PolicySpec.DESCRIPTOR.fields_by_name),
        **dict.fromkeys((r"input\.cases\[\w+\]", *case_names), CASE_SCHEMA),
    }
    for root, facts in known.items():
        yield from (
            (used, facts) for used in re.finditer(rf"(?<![\w.]){root}\.(\w+)", rule.code) if used[1] not in facts
        )


def _line(rule: Rule, found: re.Match[str]) -> int:
    return rule.code.count("\n", 0, found.start()) + 1
