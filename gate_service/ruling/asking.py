"""Putting facts to rules.

A shipped rule declares the facts that it `reads`, and cases that agree on those are judged once. Hardly any two
agree on a measured number, so a rule may take one fact as a plain list of `each` case's value.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache
from operator import attrgetter
from typing import Any

from gate_service.engines.engine import Engine
from gate_service.engines.jobs import BATCH_SIZE, Failure, Job, Result
from gate_service.facts.cases import CASE_FACTS
from gate_service.policy.rules import Rule
from releasegate.errors import Unavailable

Facts = Mapping[str, Any]
# A rule's values by name, such as its `hold` set.
Answer = dict[str, Any]
# The indices of cases that agree on some facts.
_Group = Sequence[int]

_NOTHING: Facts = {}
# The facts that set most cases apart. The others are counts and flags, of which a run has few combinations.
_INDIVIDUAL = frozenset({"id", "ms", "cost", "scores", "scored", "highest_scores", "corrections"})


def ask(
    engine: Engine,
    rules: Sequence[Rule],
    *,
    cases: Sequence[object] = (),
    run: Facts = _NOTHING,
    policy: Facts = _NOTHING,
) -> dict[Rule, Result]:
    """Each rule's answer, with every value that it `gives`. A case is named by its index in `cases`."""
    alike = _alike(cases, [rule for rule in rules if rule.scope == "case"])
    questions: dict[Rule, _RunQuestion | _CaseQuestion] = {
        rule: (_ListQuestion if rule.each else _CaseQuestion)(rule, cases, alike, policy)
        if rule.scope == "case"
        else _RunQuestion(rule, run, policy)
        for rule in rules
    }
    results: dict[Rule, list[Answer]] = {rule: [] for rule in questions}
    failures: dict[Rule, Failure] = {}
    # A rule that has failed is not given its other batches, each of which might run out of time too.
    waiting = (job for rule, question in questions.items() for job in question.jobs() if rule not in failures)
    for jobs in _in_calls(waiting):
        for (rule, _), result in zip(jobs, engine.run(jobs), strict=True):
            if isinstance(checked := _checked(rule, result), Failure):
                failures.setdefault(rule, checked)
            else:
                results[rule].append(checked)
    return {rule: failures.get(rule) or question.answer(results[rule]) for rule, question in questions.items()}


def ask_one(
    engine: Engine, rule: Rule, *, cases: Sequence[object] = (), run: Facts = _NOTHING, policy: Facts = _NOTHING
) -> Answer:
    """For a question that has no hold to fall back on."""
    answer = ask(engine, [rule], cases=cases, run=run, policy=policy)[rule]
    if isinstance(answer, Failure):
        raise Unavailable(f"the rule {rule.path} failed: {answer.cause}")
    return answer


def _checked(rule: Rule, result: Result) -> Result:
    """Undefined Rego is silent, so only a value that is there proves that the rule ran."""
    if isinstance(result, Failure):
        return result
    for name in rule.gives:
        if name not in result:
            return Failure(f"it gave no result for '{name}'")
        if name in ("hold", "warn") and not isinstance(result[name], list):
            return Failure(f"'{name}' must be a set, as in '{name} contains {{...}} if ...'")
    return {name: result[name] for name in rule.gives}


def _in_calls(jobs: Iterable[Job]) -> Iterator[list[Job]]:
    """A small run is one call of the engine, and a large one is never in memory as JSON all at once."""
    call: list[Job] = []
    cases = 0
    for job in jobs:
        call.append(job)
        cases += len(job[1].get("cases") or job[1].get("each", ()))
        if cases >= BATCH_SIZE:
            yield call
            call, cases = [], 0
    if call:
        yield call


class _RunQuestion:
    def __init__(self, rule: Rule, run: Facts, policy: Facts) -> None:
        names, policy = _read(rule, run, policy)
        self._job = rule, {"run": {name: run[name] for name in names if name in run}, "policy": policy}

    def jobs(self) -> Iterator[Job]:
        yield self._job

    def answer(self, results: list[Answer]) -> Result:
        return results[0]


def _alike(cases: Sequence[object], rules: list[Rule]) -> list[_Group]:
    """One pass over the cases for all the rules, each of which then looks at one case of each group."""
    names = {name for rule in rules if rule.reads for name in _read(rule, (), _NOTHING)[0]} - _INDIVIDUAL
    # A case's terms are one shared object, which is quicker to compare than its parts.
    attributes = {CASE_FACTS.get(name, name).partition(".")[0] for name in names}
    groups = defaultdict(list)
    for index, key in enumerate(map(attrgetter(*attributes), cases) if attributes else [None] * len(cases)):
        groups[key].append(index)
    return list(groups.values())


class _CaseQuestion:
    def __init__(self, rule: Rule, cases: Sequence[object], alike: list[_Group], policy: Facts) -> None:
        self._rule, self._cases = rule, cases
        self._names, self._policy = _read(rule, CASE_FACTS, policy)
        getters = attrgetter(*(CASE_FACTS.get(name, name) for name in self._names))
        self._members: dict[Any, list[int]] = defaultdict(list)
        for group in alike if _INDIVIDUAL.isdisjoint(self._names) else zip(range(len(cases))):
            self._members[getters(cases[group[0]])] += group
        # For each job so far: the cases that each item of its input stands for.
        self._sent: list[Sequence[_Group]] = []

    def jobs(self) -> Iterator[Job]:
        keys = list(self._members)
        # With no case at all a rule still runs once, to show that it can.
        for at in range(0, len(keys) or 1, BATCH_SIZE):
            batch = keys[at : at + BATCH_SIZE]
            self._sent.append([self._members[key] for key in batch])
            yield self._rule, {"cases": list(map(self._facts, batch)), "policy": self._policy}

    def _facts(self, key: Any) -> dict[str, Any]:
        values = key if len(self._names) > 1 else [key]
        # In Rego null is less than any number, so an absent fact is left out.
        return {name: value for name, value in zip(self._names, values, strict=True) if value is not None}

    def answer(self, results: list[Answer]) -> Result:
        """Each finding goes to every case that has the facts that it was found in."""
        answer: Answer = {name: [] for name in self._rule.gives}
        for groups, result in zip(self._sent, results, strict=True):
            for name, items in result.items():
                for item in items:
                    index = item.get("case") if isinstance(item, dict) else item
                    if type(index) is not int or not 0 <= index < len(groups):
                        return Failure('each finding of a case rule needs "case": the case\'s index in input.cases')
                    cases = groups[index]
                    answer[name] += [item | {"case": case} for case in cases] if isinstance(item, dict) else cases
        return answer


class _ListQuestion(_CaseQuestion):
    """The rule gets the facts that some cases share as `case`, and their values of one more as `each`."""

    def jobs(self) -> Iterator[Job]:
        values = list(map(attrgetter(self._rule.each), self._cases))
        for key, members in self._members.items():
            having = [index for index in members if values[index] is not None]
            for at in range(0, len(having), BATCH_SIZE):
                batch = having[at : at + BATCH_SIZE]
                self._sent.append(list(zip(batch)))
                yield self._rule, {"case": self._facts(key), "each": [values[i] for i in batch], "policy": self._policy}


def _read(rule: Rule, facts: Iterable[str], policy: Facts) -> tuple[list[str], Facts]:
    """The names of the facts, and the part of the policy, that the rule is given."""
    if rule.reads is None:
        return list(facts), policy
    names, policy_keys = _parsed_reads(rule.reads)
    part: dict[str, Any] = {}
    for section, key in policy_keys:
        if section in policy and (not key or key in policy[section]):
            part[section] = part.get(section, {}) | {key: policy[section][key]} if key else policy[section]
    return names, part


@cache
def _parsed_reads(reads: tuple[str, ...]) -> tuple[list[str], list[tuple[str, str]]]:
    paths = [name.removeprefix("policy.").partition(".") for name in reads if "." in name]
    return [name for name in reads if "." not in name], [(section, key) for section, _, key in paths]
