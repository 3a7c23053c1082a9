"""Putting facts to rules.

A shipped rule declares the facts that it reads, and cases that agree on those are judged once. So the engine
sees a few hundred inputs where a run has a hundred thousand cases.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from operator import attrgetter
from typing import Any

from gate_service.engines.engine import Engine, Failure, Job, Result
from gate_service.facts.cases import CASE_FACTS
from gate_service.policy.rules import Rule
from releasegate.errors import Unavailable

Facts = Mapping[str, Any]

_NOTHING: Facts = {}


def ask(
    engine: Engine,
    rules: Iterable[Rule],
    *,
    cases: Sequence[object] = (),
    run: Facts = _NOTHING,
    policy: Facts = _NOTHING,
) -> dict[Rule, Result]:
    """Each rule's answer, with every value that it `gives`. A case is named by its index in `cases`."""
    questions = [_Question(rule, cases, run, policy, engine.batch_size) for rule in rules]
    results = iter(engine.run([job for question in questions for job in question.jobs]))
    return {question.rule: question.answer([next(results) for _ in question.jobs]) for question in questions}


def ask_one(engine: Engine, rule: Rule, *, cases: Sequence[object] = (), run: Facts = _NOTHING) -> dict[str, Any]:
    """For a question that has no hold to fall back on."""
    answer = ask(engine, [rule], cases=cases, run=run)[rule]
    if isinstance(answer, Failure):
        raise Unavailable(f"the rule {rule.path} failed: {answer.cause}")
    return answer


class _Question:
    def __init__(self, rule: Rule, cases: Sequence[object], run: Facts, policy: Facts, batch_size: int) -> None:
        self.rule = rule
        names, policy = _read(rule, CASE_FACTS if rule.scope == "case" else run, policy)
        if rule.scope == "run":
            self.jobs: list[Job] = [(rule, {"run": {n: run[n] for n in names if n in run}, "policy": policy})]
            return
        self._cases, self._paths = cases, [CASE_FACTS.get(name, name) for name in names]
        distinct = list(dict.fromkeys(self._keys()))
        # With no case at all a rule still runs once, to show that it can.
        self._batches = [distinct[start : start + batch_size] for start in range(0, len(distinct) or 1, batch_size)]
        self.jobs = [
            (rule, {"cases": [_facts(names, key) for key in batch], "policy": policy}) for batch in self._batches
        ]

    def _keys(self) -> Iterator[tuple[Any, ...]]:
        values = map(attrgetter(*self._paths), self._cases)
        return values if len(self._paths) > 1 else zip(values, strict=True)

    def answer(self, results: list[Result]) -> Result:
        documents = []
        for result in results:
            if isinstance(result, Failure):
                return result
            for name in self.rule.gives:
                if name not in result:
                    return Failure(f"it gave no result for '{name}'")
                if name in ("hold", "warn") and not isinstance(result[name], list):
                    return Failure(f"'{name}' must be a set, as in '{name} contains {{...}} if ...'")
            documents.append(result)
        if self.rule.scope == "run":
            return {name: documents[0][name] for name in self.rule.gives}
        try:
            return {name: self._spread([document[name] for document in documents]) for name in self.rule.gives}
        except IndexError:
            return Failure('each finding of a case rule needs "case": the case\'s index in input.cases')

    def _spread(self, batches: list[list[Any]]) -> list[Any]:
        """Gives each finding to every case that has the facts that it was found in."""
        found = defaultdict(list)
        for keys, items in zip(self._batches, batches, strict=True):
            for item in items:
                index = item.get("case") if isinstance(item, dict) else item
                if type(index) is not int or index < 0:
                    raise IndexError(index)
                found[keys[index]].append(item)
        return [
            item | {"case": index} if isinstance(item, dict) else index
            for index, key in enumerate(self._keys() if found else ())
            if key in found
            for item in found[key]
        ]


def _read(rule: Rule, facts: Iterable[str], policy: Facts) -> tuple[list[str], Facts]:
    """The names of the facts, and the part of the policy, that the rule is given."""
    if rule.reads is None:
        return list(facts), policy
    part: dict[str, Any] = {}
    for section, _, key in (name.removeprefix("policy.").partition(".") for name in rule.reads if "." in name):
        if section in policy and (not key or key in policy[section]):
            part[section] = part.get(section, {}) | {key: policy[section][key]} if key else policy[section]
    return [name for name in rule.reads if "." not in name], part


def _facts(names: Sequence[str], values: tuple[Any, ...]) -> dict[str, Any]:
    # The engines disagree on how null compares, so an absent fact is left out.
    return {name: value for name, value in zip(names, values, strict=True) if value is not None}
