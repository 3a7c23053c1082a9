"""The facts of each case: its attempts counted, and joined with its limits and its history."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, fields

from gate_service.facts.numbers import Frozen, exact_sum, given, rate, rounded_down, rounded_up, stricter
from gate_service.policy.policy import Policy
from gate_service.validation import check_count, normal_id, unique_ids
from releasegate import v1 as pb

# Recorded with each decision. Raise it when the same measurements would give a rule other facts.
FACTS_VERSION = 1

_NONE = Frozen()


@dataclass(frozen=True, slots=True)
class Terms:
    """What the policy and the request ask of a case. Most cases share one."""

    group: str
    critical_case: bool
    protected: bool
    min_attempts: int
    min_attempt_rate: Frozen
    min_scores: Frozen
    max_ms: float | None
    request_max_ms: float | None


@dataclass(slots=True)
class Case:
    """Each field is a fact of that name, and docs/rule-input.md says what it means. None is left out."""

    id: str
    required: bool
    terms: Terms
    attempts: int = 0
    verdicts: int = 0
    passes: int = 0
    errors: int = 0
    # The answer of the rule `passing`, filled in before the other rules run.
    passing: bool = False
    critical: int = 0
    critical_unreported: int = 0
    false_refusals: int = 0
    ms: float | None = None
    ms_unmeasured: int = 0
    cost_unmeasured: int = 0
    scores: Frozen = _NONE
    scored: Frozen = _NONE
    passed_before: bool = False
    corrections: tuple[Frozen, ...] = ()
    # The raw material of percentiles and sums. No rule sees it.
    _latencies: list[float] = field(default_factory=list)
    _costs: list[float] | None = None

    @property
    def cost(self) -> float | None:
        return rounded_up(exact_sum(self._costs)) if self._costs else None

    def latencies(self) -> list[float]:
        return self._latencies

    def costs(self) -> list[float]:
        return self._costs or []

    def add(self, attempt: pb.Measurement) -> None:
        self.attempts += 1
        has = attempt.HasField
        critical = attempt.critical
        if problem := attempt.problem:
            self.errors += problem != "skipped"
        elif (passed := attempt.passed) or has("passed"):
            self.verdicts += 1
            self.passes += passed
            self.critical_unreported += not has("critical")
            critical = critical or (not passed and self.terms.critical_case)
            if attempt.scores:
                self._add_scores(attempt)
        self.critical += critical
        self.false_refusals += attempt.false_refusal
        cached = attempt.cached
        if cached or not has("ms"):
            self.ms_unmeasured += 1
        else:
            self._latencies.append(ms := rounded_up(attempt.ms))
            if self.ms is None or ms > self.ms:
                self.ms = ms
        if cached or not has("cost"):
            self.cost_unmeasured += 1
        elif self._costs is None:
            self._costs = [attempt.cost]
        else:
            self._costs.append(attempt.cost)

    def _add_scores(self, attempt: pb.Measurement) -> None:
        if self.scores is _NONE:
            self.scores, self.scored = Frozen(), Frozen()
        for name, score in attempt.scores.items():
            score = rounded_down(score)
            self.scores[name] = min(score, self.scores.get(name, score))
            self.scored[name] = self.scored.get(name, 0) + 1


# Each fact's attribute path from a Case.
CASE_FACTS = {
    **{fact.name: fact.name for fact in fields(Case) if fact.name != "terms" and not fact.name.startswith("_")},
    "cost": "cost",
    **{fact.name: f"terms.{fact.name}" for fact in fields(Terms)},
}


def case_facts(
    request: pb.EvaluateRequest, policy: Policy, history: pb.HistoryFacts, passed_before: Collection[str] = ()
) -> list[Case]:
    """In the order of reasons: required cases as listed, then the others by ID."""
    terms = _TermsByCase(policy, given(request, "max_ms"), set(history.retained_cases))
    required = unique_ids(request.required, policy.required, history.retained_cases)
    check_count(len(required), "required")
    cases = {case_id: Case(case_id, True, terms.of(case_id)) for case_id in required}

    def unlisted(case_id: str) -> Case:
        cases[case_id] = case = Case(case_id, False, terms.of(case_id))
        return case

    for attempt in request.measurements:
        case_id = normal_id(attempt.id)
        (cases.get(case_id) or unlisted(case_id)).add(attempt)
    for case_id in passed_before:
        (cases.get(case_id) or unlisted(case_id)).passed_before = True
    if history.corrections:
        _join_corrections(cases, history.corrections, request.measurements)
    ordered = list(cases.values())
    return ordered[: len(required)] + sorted(ordered[len(required) :], key=lambda case: case.id)


def _join_corrections(
    cases: dict[str, Case], corrections: Iterable[pb.Correction], attempts: Iterable[pb.Measurement]
) -> None:
    corrected: dict[str, list[pb.Measurement]] = {correction.case_id: [] for correction in corrections}
    for attempt in attempts:
        if (case_id := normal_id(attempt.id)) in corrected:
            corrected[case_id].append(attempt)
    for correction in corrections:
        traces = {_trace(attempt, correction.field) for attempt in corrected[correction.case_id]}
        facts = Frozen(
            id=correction.id,
            field=correction.field,
            corrected=normal_id(correction.corrected),
            attempts=tuple(sorted(traces, key=repr)),
        )
        cases[correction.case_id].corrections += (facts,)


def _trace(attempt: pb.Measurement, output_field: str) -> Frozen:
    if not attempt.HasField("trace"):
        return _NONE
    trace = attempt.trace
    facts = Frozen(stored=tuple(trace.stored), context=tuple(trace.context))
    if output_field in trace.output:
        facts["output"] = normal_id(trace.output[output_field])
    if trace.HasField("needed_person"):
        facts["needed_person"] = trace.needed_person
    return facts


class _TermsByCase:
    def __init__(self, policy: Policy, request_max_ms: float | None, retained: set[str]) -> None:
        self._policy = policy
        self._request_max_ms = request_max_ms
        self._retained = retained
        self._made: dict[tuple[str, bool, bool], Terms] = {}
        varies = policy.groups or policy.critical_cases or policy.must_pass or retained
        self._same_for_all = None if varies else self._make("", False, False)

    def of(self, case_id: str) -> Terms:
        if self._same_for_all:
            return self._same_for_all
        critical = case_id in self._policy.critical_cases
        protected = critical or case_id in self._retained or case_id in self._policy.must_pass
        key = self._policy.group_of(case_id), critical, protected
        return self._made.get(key) or self._made.setdefault(key, self._make(*key))

    def _make(self, group_name: str, critical: bool, protected: bool) -> Terms:
        spec, pass_terms = self._policy.spec, self._policy.pass_terms
        group = spec.groups[group_name] if group_name else pb.Group()
        group_pass: pb.Group.Pass = getattr(group, "pass")
        attempt_rate = given(group_pass, "min_attempt_rate", given(pass_terms, "min_attempt_rate", 1))
        min_scores = group_pass.min_scores or pass_terms.min_scores
        return Terms(
            group=group_name,
            critical_case=critical,
            protected=protected,
            min_attempts=given(group.coverage, "min_attempts", given(spec.coverage, "min_attempts", 1)),
            min_attempt_rate=rate(1 if critical else attempt_rate),
            min_scores=Frozen({name: rounded_down(score) for name, score in min_scores.items()}),
            max_ms=stricter(given(group.latency, "max_ms", given(spec.latency, "max_ms")), self._request_max_ms),
            request_max_ms=stricter(self._request_max_ms),
        )
