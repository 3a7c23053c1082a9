"""Ways of running an agent's 200 cases more than once, each through the real gate, against a baseline of 5 attempts."""

import random
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import count
from typing import Any

from benchmark.simulated import MARGIN, Row, cell, use
from examples.noisy.agent import Agent, attempt
from gate_service.api.operations import InProcess
from gate_service.cli.rounds import more_attempts_could_settle
from releasegate import is_eligible
from releasegate import v1 as pb

Run = list[pb.Measurement]
_GROUPED = "groups: {evals: {cases: [task/*], pass: {min_mean: 0}, baseline: {max_drop: 0.05}}}"
_services = count()


@dataclass(frozen=True)
class Way:
    run: Callable[[Agent, random.Random], Run]
    most_runs: int = 1
    # The least share of equal agents that must pass.
    target: float = 0
    # Whether an eligible check ends it, and whether a check that `gate run --rounds` would not follow up does.
    stops_early: bool = True
    like_rounds: bool = False
    policy: str = MARGIN


def _five(agent: Agent, dice: random.Random) -> Run:
    return agent.run(dice, 5)


def _depending_on_results(goes_on: Callable[[list[bool]], bool]) -> Callable[[Agent, random.Random], Run]:
    def attempts(dice: random.Random, case_id: str, chance: float) -> Iterator[pb.Measurement]:
        so_far: list[bool] = []
        while not so_far or (len(so_far) < 5 and goes_on(so_far)):
            yield (made := attempt(dice, case_id, chance))
            so_far.append(made.passed)

    return lambda agent, dice: [
        made for case in zip(agent.ids, agent.chances, strict=True) for made in attempts(dice, *case)
    ]


WAYS = {
    "Up to ten runs of five attempts, checked after each": Way(_five, 10, 0.97),
    "The check after a third run": Way(_five, 3, 0.92, stops_early=False),
    "Repeats only where the first attempt failed": Way(_depending_on_results(lambda got: not got[0])),
    "Attempts until one passes": Way(_depending_on_results(lambda got: not got[-1])),
    "Two attempts, and five where they differ": Way(
        _depending_on_results(lambda got: len(got) < 2 or got[0] != got[1])
    ),
    "1% of attempts lost": Way(lambda agent, dice: [m for m in _five(agent, dice) if dice.random() > 0.01], target=0.9),
    "Unit tests with one attempt beside evals with five": Way(
        lambda agent, dice: [*_five(agent, dice), *(attempt(dice, f"unit/{n}", 1) for n in range(100))],
        target=0.9,
        policy=_GROUPED,
    ),
    "One attempt at a time, up to five": Way(lambda agent, dice: agent.run(dice, 1), 5, 0.85, like_rounds=True),
}


def _passes(gate: InProcess, way: Way, agent: Agent, baseline: Run, dice: random.Random) -> tuple[bool, int]:
    """With the number of runs that it took."""
    build: dict[str, Any] = {
        "service": f"agent-{next(_services)}",
        "candidate": pb.Candidate(digest="v1"),
        "baseline": baseline,
    }
    for done in range(1, way.most_runs + 1):
        run = way.run(agent, dice)
        decision = gate.evaluate(**build, required=sorted({*agent.ids, *(each.id for each in run)}), measurements=run)
        if (way.stops_early and is_eligible(decision)) or (
            way.like_rounds and not more_attempts_could_settle(decision)
        ):
            return is_eligible(decision), done
    return is_eligible(decision), way.most_runs


def row(gate: InProcess, name: str, runs: int) -> Row:
    way, dice, same, worse, cost = WAYS[name], random.Random(name), 0, 0, 0
    use(gate, way.policy)
    for _ in range(runs):
        agent = Agent.drawn(dice, 200)
        baseline = agent.run(dice, 5)
        passed, took = _passes(gate, way, agent, baseline, dice)
        same, cost = same + passed, cost + took
        worse += _passes(gate, way, agent.worse_everywhere(0.05), baseline, dice)[0]
    spent = cost / runs / way.most_runs
    told = f"{same / runs:.1%}" + f", at {spent:.0%} of the cost" * way.like_rounds
    met = same / runs >= way.target and (spent <= 0.5 or not way.like_rounds)
    return name, cell(told, met=met), cell(f"{worse / runs:.1%}", met=worse / runs <= 0.05)
