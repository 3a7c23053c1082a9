"""Any order of submissions, approvals and steps in two environments, against a model of what each step needs."""

import contextlib
import tempfile
from collections import Counter, defaultdict
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path

from harness import LocalGate, explore, ok
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule

from releasegate import is_eligible
from releasegate.errors import Refused

STAGING, PRODUCTION = PLACES = ("staging", "production")
SOAK_HOURS = 10
POLICY = {
    "suites": ["unit", "evals"],
    "trial": {"max_hours": 10_000},
    "environments": {
        STAGING: {"trial": {"skip": True}},
        PRODUCTION: {"after": STAGING, "soak_hours": SOAK_HOURS, "approvals": {"start": 1, "promote": 2}},
    },
}
JOBS = [("unit", 1, 1), ("evals", 1, 2), ("evals", 2, 2)]
RESULTS = {"pass": {}, "pass again": {"ms": 1}, "fail": {"passed": False}, "critical": {"critical": True}}
DIGESTS = st.sampled_from(["v1", "v2", "v3", "v4"])
WHERE, PEOPLE = st.sampled_from(PLACES), st.sampled_from(["ci", "ana", "ben"])
RECENT = st.sampled_from([-1, -1, -1, -2, 0])


@dataclass
class Decision:
    id: str
    digest: str
    # How many submissions of the digest there had been.
    evidence: int
    eligible: bool
    senders: set


@dataclass
class Release:
    """A trial or an override."""

    id: str
    digest: str
    place: str
    involved: set


def pick(items, index):
    return items[max(index, -len(items))]


class Team(RuleBasedStateMachine):
    def __init__(self, engine, reached):
        super().__init__()
        self.folder = tempfile.TemporaryDirectory()
        self.gate = LocalGate(f"{self.folder.name}/ledger.db", engine, Path(self.folder.name))
        self.gate.use(POLICY)
        self.reached = reached
        # By digest. `jobs` has each job's latest result and its sender.
        self.jobs, self.sent, self.latest = defaultdict(dict), Counter(), {}
        self.harmed, self.had_a_failure = set(), set()
        self.decisions, self.trials, self.overrides, self.unreviewed = [], [], [], set()
        self.approvers, self.rejecters = defaultdict(set), defaultdict(set)
        self.current, self.promoted = dict.fromkeys(PLACES, ""), {place: [] for place in PLACES}
        self.hours_in_staging, self.seen = Counter(), set()

    def step(self, person, name, **fields):
        """The answer, or None if it was refused. Asked twice, it records nothing the second time."""

        def ask():
            with contextlib.suppress(Refused):
                return getattr(self.gate.acting_as(person), name)(**fields)

        answer, newest = ask(), self.gate.list_records(page_size=1).records
        assert bool(ask()) == bool(answer)
        assert self.gate.list_records(page_size=1).records == newest
        return answer

    def is_new(self, record_id):
        return record_id not in self.seen and not self.seen.add(record_id)

    def check_evidence(self, decision, place):
        """What every step but an override needs."""
        assert decision.eligible
        assert (decision, decision.evidence) == (self.latest[decision.digest], self.sent[decision.digest])
        assert decision.digest not in self.harmed
        assert not self.rejecters[place, decision.digest]

    def make_current(self, place, digest):
        self.current[place] = digest
        self.promoted[place].append(digest)

    @rule(digest=DIGESTS, job=st.sampled_from(JOBS), result=st.sampled_from(list(RESULTS)), person=PEOPLE)
    def submit(self, digest, job, result, person, preview=False):
        suite, shard, shards = job
        fields = {"digest": digest, "shard": shard, "shards": shards, "preview": preview}
        sent = self.gate.acting_as(person).submit(suite, ok(f"{suite}{shard}", **RESULTS[result]), **fields).submission
        if preview:
            return
        assert self.is_new(sent.id) == (self.jobs[digest].get(job, [None])[0] != result)
        if self.jobs[digest].get(job, [None])[0] != result:
            self.jobs[digest][job] = result, person
            self.sent[digest] += 1
        self.harmed.update([digest] * (result == "critical"))
        self.had_a_failure.update([digest] * (result == "fail"))

    @precondition(lambda self: self.decisions)
    @rule(index=RECENT, job=st.sampled_from(JOBS), result=st.sampled_from(list(RESULTS)), preview=st.booleans())
    def run_a_job_again(self, index, job, result, preview):
        self.submit(pick(self.decisions, index).digest, job, result, "ci", preview)

    @rule(digest=DIGESTS, person=PEOPLE)
    def decide(self, digest, person):
        answer, jobs = self.gate.acting_as(person).decide(digest), self.jobs[digest]
        passes = len(jobs) == len(JOBS) and digest not in self.had_a_failure
        assert is_eligible(answer) == (passes and digest not in self.harmed)
        if digest in self.had_a_failure and all(result.startswith("pass") for result, _ in jobs.values()):
            self.reached.add("failure that was run again")
        senders = {person, *(sender for _, sender in jobs.values())}
        self.latest[digest] = Decision(answer.id, digest, self.sent[digest], is_eligible(answer), senders)
        self.decisions.append(self.latest[digest])

    @rule(digest=DIGESTS, steps=st.integers(1, 8))
    def go_by_the_book(self, digest, steps):
        for job in JOBS:
            self.submit(digest, job, "pass", "ci")
        for step in [
            lambda: self.decide(digest, "ci"),
            lambda: self.release(-1, STAGING, "ci"),
            self.wait,
            lambda: self.say("approve", self.decisions[-1], PRODUCTION, "ana"),
            lambda: self.start(-1, PRODUCTION, "ci"),
            lambda: self.trials and self.approve_a_release(-1, "trials", "ana"),
            lambda: self.trials and self.approve_a_release(-1, "trials", "ben"),
            lambda: self.trials and self.promote(-1),
        ][:steps]:
            step()

    @rule(hours=st.sampled_from([4, SOAK_HOURS]))
    def wait(self, hours=SOAK_HOURS):
        self.gate.ahead += timedelta(hours=hours)
        self.hours_in_staging[self.current[STAGING]] += hours

    @precondition(lambda self: self.decisions)
    @rule(index=RECENT, place=WHERE, person=PEOPLE)
    def release(self, index, place, person):
        decision = pick(self.decisions, index)
        answer = self.step(person, "release_decision", decision_id=decision.id, environment=place)
        if answer and self.is_new(answer.release.id):
            self.check_evidence(decision, place)
            assert place == STAGING
            self.make_current(place, decision.digest)
            self.reached.add("release")

    @precondition(lambda self: self.decisions)
    @rule(index=RECENT, place=WHERE, person=PEOPLE)
    def start(self, index, place, person):
        decision = pick(self.decisions, index)
        answer = self.step(person, "start_trial", decision_id=decision.id, environment=place, replace=True)
        if answer and self.is_new(answer.trial.id):
            self.check_evidence(decision, place)
            if place == PRODUCTION:
                assert decision.digest in self.promoted[STAGING]
                assert self.hours_in_staging[decision.digest] >= SOAK_HOURS
                assert self.approvers[place, decision.id, decision.id] - decision.senders - {person}
            self.gate.observe(answer.trial, ok("live"))
            self.trials.append(Release(answer.trial.id, decision.digest, place, {person, *decision.senders}))

    @precondition(lambda self: self.trials)
    @rule(index=RECENT)
    def promote(self, index):
        trial = pick(self.trials, index)
        if self.step("ci", "promote_trial", trial_id=trial.id) and self.is_new(f"promotion of {trial.id}"):
            self.check_evidence(decision := self.latest[trial.digest], trial.place)
            others = self.approvers[trial.place, trial.id, decision.id] - trial.involved - decision.senders
            assert trial.place == STAGING or len(others) >= 2
            self.make_current(trial.place, trial.digest)
            self.reached.add(f"promotion in {trial.place}")

    def say(self, verb, subject, place, person):
        read = {"decision_id": self.latest[subject.digest].id} if subject in self.trials and verb == "approve" else {}
        if not self.step(person, verb, record_id=subject.id, environment=place, reason="seen", **read):
            return
        if verb == "reject":
            self.rejecters[place, subject.digest].add(person)
            return
        self.rejecters[place, subject.digest].discard(person)
        self.approvers[place, subject.id, self.latest[subject.digest].id].add(person)
        if subject.id in self.unreviewed and person not in subject.involved:
            self.unreviewed.remove(subject.id)
            self.reached.add("review")

    @precondition(lambda self: self.decisions)
    @rule(verb=st.sampled_from(["approve", "reject"]), index=RECENT, place=WHERE, person=PEOPLE)
    def speak_of_a_decision(self, verb, index, place, person):
        self.say(verb, pick(self.decisions, index), place, person)

    @precondition(lambda self: self.trials or self.overrides)
    @rule(index=RECENT, kind=st.sampled_from(["trials", "overrides"]), person=PEOPLE)
    def approve_a_release(self, index, kind, person):
        release = pick(getattr(self, kind) or self.trials or self.overrides, index)
        self.say("approve", release, release.place, person)

    @precondition(lambda self: self.decisions)
    @rule(index=RECENT, place=WHERE, person=PEOPLE)
    def override(self, index, place, person):
        decision = pick(self.decisions, index)
        answer = self.step(person, "override", decision_id=decision.id, environment=place, reason="an outage")
        if answer and self.is_new(answer.event.id):
            self.current[place] = decision.digest
            self.overrides.append(Release(answer.event.id, decision.digest, place, {person, *decision.senders}))
            self.unreviewed.update([answer.event.id] * (place == PRODUCTION))

    @precondition(lambda self: any(self.current.values()))
    @rule(place=WHERE)
    def roll_back(self, place):
        if digest := self.current[place]:
            assert self.step("ci", "rollback", service="bot", leaving=digest, environment=place, reason="bad")
            self.harmed.add(digest)
            self.promoted[place] = [other for other in self.promoted[place] if other != digest]
            self.current[place] = ["", *self.promoted[place]][-1]
            self.reached.add(f"rollback in {place}")

    @invariant()
    def status_agrees_with_the_model(self):
        places = self.gate.get_status(service="bot").environments
        assert {here.name: here.release.candidate.digest for here in places} == self.current
        assert {step.subject_id for here in places for step in here.pending if step.step == "review"} == self.unreviewed
        running = [here.trial.candidate.digest for here in places if here.trial.state in ("waiting", "ready")]
        assert self.harmed.isdisjoint(running)

    def teardown(self):
        with self.folder, contextlib.closing(self.gate.gate.ledger):
            assert self.gate.verify_ledger().fault == ""
            assert set(self.gate.replayed()) <= {"same"}


def test_the_state_machine_with_environments(embedded):
    goals = {
        *("failure that was run again", "release", "promotion in production", "review"),
        *("rollback in staging", "rollback in production"),
    }
    explore(lambda reached: Team(embedded, reached), goals, max_examples=15, stateful_step_count=30)
