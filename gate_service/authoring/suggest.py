"""A commented policy that fits several runs of one build. `make simulation` measures how often the build passes it."""

import json
import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from decimal import ROUND_CEILING, Context
from statistics import median_low
from textwrap import wrap

from gate_service.authoring.noise import HEADROOM, Case, Noise, highest_cost, highest_p95
from gate_service.facts import sequential
from gate_service.facts.cases import Facts, case_facts
from gate_service.facts.policy_notes import smallest_drop
from gate_service.facts.statistics import Z_AGAIN
from gate_service.model.identity import unique_ids
from gate_service.model.limits import MAX_POLICY_FILE_BYTES
from gate_service.output.words import count_of, listing, number, printable, shorten
from gate_service.policy.catalog import shipped_policy
from releasegate import v1 as pb
from releasegate.errors import InvalidInput

# Each with the name of its file. It may also be a shard of a run.
Runs = Sequence[tuple[str, pb.EvaluateRequest]]

_FLAKY_SHOWN = 20
_USUAL_DROP = 0.05
_CONFIDENCE = 0.95
# As multiples of the cases and of the attempts.
_LARGER_SUITES = ((1, 1), (1, 2), (1, 4), (2, 1), (4, 1), (4, 4))


@dataclass(frozen=True)
class FlakyCase:
    id: str
    passes: int
    attempts: int


@dataclass(frozen=True)
class Suite:
    cases: int
    attempts: int
    max_drop: float


@dataclass(frozen=True)
class Suggestion:
    # The text of policy.yaml.
    policy: str
    mean: float
    # The flakiest first.
    flaky: list[FlakyCase]
    # The smallest drop that this suite can prove, and then larger ones.
    suites: list[Suite]
    # What would hold this build whatever the thresholds, or makes them doubtful.
    warnings: list[str]


def suggest_policy(
    runs: Runs, required: Sequence[str] = (), *, lists_cases: bool = True, beside_unit_tests: bool = False
) -> Suggestion:
    """The cases are those of `required`, or else those that the runs require, or else all that have a verdict.

    Beside unit tests, the runs are those of the group evals/*, and every case of unit/* must pass.
    """
    counted = [(name, _counted(run)) for name, run in runs]
    seen: dict[str, list[Facts]] = defaultdict(list)
    for _, run in counted:
        for case_id, facts in run.items():
            seen[case_id].append(facts)
    judged = [case_id for case_id, found in seen.items() if any(facts.verdicts for facts in found)]
    asked = unique_ids(required) or unique_ids(*(run.required for _, run in runs))
    ids = asked or judged
    cases = {case_id: Case.of(case_id, seen[case_id]) for case_id in ids if case_id in seen}
    _check_enough(runs, list(cases.values()))

    noise = Noise(measured := list(cases.values()))
    attempts = median_low(case.attempts_a_run for case in measured)
    suites = [
        Suite(more * len(cases), times * attempts, _up(noise.provable_drop(more * len(cases), times)))
        for more, times in _LARGER_SUITES
    ]
    mixed = sorted((case for case in measured if 0 < case.passes < case.attempts), key=_flakiest_first)
    flaky = [FlakyCase(case.id, case.passes, case.attempts) for case in mixed]
    warnings = [*_holds(runs, seen, ids), *_doubts(noise, counted, cases)]
    if not asked and (unjudged := sorted(seen.keys() - cases.keys())):
        warnings.append(f"these cases never had a verdict, and are not required: {_named(unjudged)}")

    p95_ms = highest_p95(measured)
    terms = [_passing(noise, measured, flaky), _baseline(noise, suites)]
    sections = (
        _heading(noise, measured, attempts, warnings),
        *([_as_groups(terms)] if beside_unit_tests else [*terms, _limits(p95_ms, highest_cost(measured))]),
        _trial(noise, p95_ms),
        *[_required(ids)] * lists_cases,
    )
    text = "\n".join("".join(f"{line}\n" for line in section) for section in sections)
    return Suggestion(text, round(noise.mean, 12), flaky, suites, warnings)


def _counted(run: pb.EvaluateRequest) -> dict[str, Facts]:
    measured = pb.EvaluateRequest(measurements=run.measurements)
    return case_facts(measured, shipped_policy("default"), pb.HistoryFacts()).by_id


def _flakiest_first(case: Case) -> tuple[float, str]:
    return -case.disagreement, case.id


def _check_enough(runs: Runs, cases: Sequence[Case]) -> None:
    names = listing((name for name, _ in runs), 3)
    if len(digests := {run.candidate.digest for _, run in runs} - {""}) > 1:
        raise InvalidInput(f"{names}: are runs of different builds: {_named(sorted(digests))}")
    if not any(run.verdicts for case in cases for run in case.runs):
        raise InvalidInput(f"{names}: no required case has a verdict; `gate cases` lists a file's IDs")
    # A few repeats are most likely retries, which only failures get.
    if 2 * (repeated := sum(case.attempts > 1 for case in cases)) <= len(cases):
        raise InvalidInput(
            f"{names}: {repeated:,} of {len(cases):,} cases ran more than once, which does not show the noise; "
            "give several runs of one build, or one with repeats"
        )


def _holds(runs: Runs, seen: Mapping[str, Sequence[Facts]], required: Sequence[str]) -> Iterator[str]:
    """No threshold should excuse these."""
    times = Counter(len(seen[case_id]) for case_id in required if case_id in seen)
    usual = max(times, key=lambda count: (times[count], count))
    found = {
        "had a critical effect": [i for i, some in seen.items() if any(facts.critical for facts in some)],
        "were missing": [i for i in required if len(seen.get(i, ())) < usual],
        "had no verdict": [i for i in required if not all(facts.verdicts for facts in seen.get(i, ()))],
    }
    for what, ids in found.items():
        if ids:
            yield f"a run like one of these is held at any threshold, since these cases {what}: {_named(ids)}"
    if cut := [name for name, run in runs if run.incomplete]:
        yield f"a run that is cut short is held at any threshold: {listing(cut, 3)}"


def _doubts(
    noise: Noise, counted: Sequence[tuple[str, Mapping[str, Facts]]], cases: Mapping[str, Case]
) -> Iterator[str]:
    paired = [(name, [(facts, cases[i]) for i, facts in run.items() if i in cases]) for name, run in counted]
    if odd := [name for name, run in paired if noise.stands_out(run)]:
        yield (
            f"the runs differ by more than chance, most of all {listing(odd, 3)}; "
            "if they are of one build, it will be held more often than 1 time in 20"
        )
    if unused := [name for name, run in paired if not run]:
        yield f"none of the required cases is in {listing(unused, 3)}"


def _heading(noise: Noise, cases: Sequence[Case], attempts: int, warnings: Iterable[str]) -> Iterator[str]:
    yield from _comment(
        f"Suggested from {sum(case.attempts for case in cases):,} attempts at {noise.cases:,} cases, whose mean share "
        f"of passes is {noise.mean:.1%}. A new run of that build, with {count_of(attempts, 'attempt')} a "
        "case, passes this policy about 19 times in 20. That says what the build does, not what is good enough."
    )
    for warning in warnings:
        yield from _comment(f"Warning: {warning}")
    yield "description: Limited trial of a build that is shown to be no worse than its baseline."


def _passing(noise: Noise, cases: Sequence[Case], flaky: Sequence[FlakyCase]) -> Iterator[str]:
    fewest = min(run.verdicts for case in cases for run in case.runs)
    yield "coverage:"
    yield "  # One fewer than the fewest verdicts that a case had, if it had several, to leave room for an error."
    yield f"  min_attempts: {max(1, fewest - 1)}"
    yield ""
    if flaky:
        yield f"# Flaky cases: {len(flaky):,} of {len(cases):,}. The flakiest, with their passes and attempts:"
        yield from (f"#   {case.passes} of {case.attempts}  {_quoted(case.id)}" for case in flaky[:_FLAKY_SHOWN])
        if len(flaky) > _FLAKY_SHOWN:
            yield f"#   and {len(flaky) - _FLAKY_SHOWN:,} more, which --format json lists"
    else:
        yield "# No case was flaky. If every case should always pass, delete `pass` and `baseline`."
    if failing := [case.id for case in cases if not case.passes]:
        yield from _comment(f"Cases that never passed: {_named(failing)}")
    yield "pass:"
    yield "  # A failed case is only a warning. Put those that must never fail in must_pass, or in a group."
    yield f"  min_mean: {number(math.floor(1000 * noise.lowest_mean()) / 1000)}"


def _baseline(noise: Noise, suites: Sequence[Suite]) -> Iterator[str]:
    yield "# The smallest drop that this suite can prove, and what more attempts or more cases like these would buy:"
    yield "#      cases  attempts  max_drop"
    yield from (f"#   {suite.cases:8,}  {suite.attempts:8,}  {suite.max_drop:8.3f}" for suite in suites)
    yield f"# With these cases, no number of runs goes below {number(_up(smallest_drop(noise.cases, Z_AGAIN)))}."
    if suites[0].max_drop > _USUAL_DROP and (cases := noise.cases_for(_USUAL_DROP)):
        yield f"# With these attempts, {_USUAL_DROP} takes about {cases:,} cases."
    yield "baseline:"
    yield "  # Give `gate check` a --service, to compare with its current release, or a --baseline FILE."
    yield f"  max_drop: {number(suites[0].max_drop)}"


def _as_groups(terms: Iterable[Iterable[str]]) -> Iterator[str]:
    yield from ("groups:", "  unit:", '    cases: ["unit/*"]', "    pass: {min_rate: 1}")
    yield from ("  evals:", '    cases: ["evals/*"]')
    yield from (f"    {line}" for section in terms for line in section if line)


def _limits(p95_ms: float | None, cost: float | None) -> Iterator[str]:
    room = f"with {HEADROOM - 1:.0%} of room"
    if p95_ms:
        yield f"latency: {{p95_ms: {_two_digits(p95_ms)}}}  # The p95 of an unlucky run, {room}."
    else:
        yield "# No latency limit is suggested. That takes a time for every attempt, and about 150 attempts a run."
    if cost:
        yield f"cost: {{max_total: {_two_digits(cost)}}}  # The cost of an unlucky run, {room}."


def _trial(noise: Noise, p95_ms: float | None) -> Iterator[str]:
    failing = 1 - noise.mean
    # At twice the odds, the trial is settled in hundreds of observations.
    limit = min(0.99, max(0.05, math.ceil(200 * failing / (1 + failing)) / 100))
    clean, alike = (sequential.observations_needed(0, 0, limit, _CONFIDENCE, rate) for rate in (0, failing))
    usual = f"about {alike:,}" if alike < sequential.MOST_OBSERVATIONS else "more than any trial has"
    yield from _comment(
        "Live traffic is not the suite, so set these from what users can bear. To show this failure rate takes "
        f"{clean:,} clean observations, or {usual} if {failing:.1%} fail as in these runs."
    )
    yield "trial:"
    yield f"  confidence: {_CONFIDENCE}"
    yield f"  max_failure_rate: {number(limit)}"
    if p95_ms:
        yield f"  p95_ms: {_two_digits(p95_ms)}"


def _required(ids: Sequence[str]) -> Iterator[str]:
    lines = [f"  - {_quoted(case_id)}" for case_id in ids]
    if sum(len(line.encode()) for line in lines) > MAX_POLICY_FILE_BYTES / 2:
        yield "# The cases are too many to list here. Write them with `gate cases`, and give that file with --require."
    else:
        yield from ("# Review this list: a case that is not on it may go missing unnoticed.", "required:", *lines)


def _comment(text: str) -> list[str]:
    return wrap(printable(text), 118, initial_indent="# ", subsequent_indent="# ", break_on_hyphens=False)


def _quoted(text: str) -> str:
    """As YAML that a terminal shows unchanged."""
    return printable(json.dumps(text, ensure_ascii=False).replace("##", "#\\x23"))


def _named(ids: Iterable[str]) -> str:
    return listing(map(shorten, ids), 5)


def _up(share: float) -> float:
    return math.ceil(1000 * share) / 1000


def _two_digits(limit: float) -> str:
    return number(float(Context(prec=2, rounding=ROUND_CEILING).create_decimal(repr(limit))))
