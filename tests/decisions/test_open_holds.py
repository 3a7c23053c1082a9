"""No later run or smaller list makes the gate forget a hold."""

from datetime import timedelta

import pytest
from harness import codes, ok, pairs

from gate_service.decisions import evaluate, history
from releasegate import is_eligible
from releasegate.errors import Refused

pytestmark = pytest.mark.usefixtures("ledger_verifies_afterwards", "ledger_replays_afterwards")


UNANSWERED = ["EARLIER_HOLD_UNANSWERED"]


@pytest.fixture
def ledger_replays_afterwards(gate):
    yield
    assert "differs" not in gate.replayed()


def unjudged(case_id):
    """It holds, and a later run can answer it. A failure would go on counting."""
    return {"id": case_id, "problem": "skipped"}


def test_a_hold_stays_open_until_a_run_requires_and_passes_all_of_its_cases(gate_on_each_engine):
    gate = gate_on_each_engine
    hold = gate.check("v1", unjudged("unit-1"), ok("unit-2"))
    evals = gate.check("v1", ok("eval"))
    assert codes(evals.reasons) == UNANSWERED
    assert hold.id in evals.reasons[0].message
    assert "unit-1" in evals.reasons[0].message
    assert gate.get_rollout(service="bot", digest="v1").state == "held"
    with pytest.raises(Refused):
        gate.start_trial(decision_id=evals.id)
    assert codes(gate.check("v1", ok("unit-1")).reasons) == UNANSWERED
    assert codes(gate.check("v1", ok("unit-1"), ok("unit-2"), required=["unit-1"]).reasons) == UNANSWERED
    assert is_eligible(gate.check("v1", ok("unit-1"), ok("unit-2")))
    assert gate.release("v1", ok("eval")).ending == "promoted"


def test_a_run_that_is_held_on_its_own_evidence_answers_nothing(gate):
    gate.check("v1", unjudged("unit"))
    second = gate.check("v1", ok("unit"), unjudged("eval"))
    gate.void(record_id=second.id, reason="the judge was down")
    assert codes(gate.check("v1", ok("eval")).reasons) == UNANSWERED


def test_two_holds_are_answered_one_at_a_time(gate):
    gate.check("v1", unjudged("unit"))
    gate.check("v1", unjudged("eval"))
    assert codes(gate.check("v1", ok("unit")).reasons) == UNANSWERED
    assert is_eligible(gate.check("v1", ok("eval")))


def test_a_preview_neither_opens_nor_answers_a_hold(gate):
    gate.check("v1", unjudged("draft"), preview=True)
    assert is_eligible(gate.check("v1"))
    gate.check("v1", unjudged("unit"))
    gate.check("v1", ok("unit"), preview=True)
    assert codes(gate.check("v1").reasons) == UNANSWERED


def test_a_void_closes_a_hold_and_a_redaction_does_not(gate):
    hold = gate.check("v1", unjudged("unit"))
    gate.redact(record_id=hold.id, reason="private")
    assert codes(gate.check("v1").reasons) == UNANSWERED
    gate.void(record_id=hold.id, reason="the runner was broken")
    assert is_eligible(gate.check("v1"))


def test_voiding_the_answer_opens_the_hold_again(gate):
    gate.check("v1", unjudged("unit"))
    answer = gate.check("v1", ok("unit"))
    eligible = gate.check("v1")
    gate.void(record_id=answer.id, reason="it tested another build")
    with pytest.raises(Refused, match=UNANSWERED[0]):
        gate.start_trial(decision_id=eligible.id)
    assert codes(gate.check("v1").reasons) == UNANSWERED


def test_a_hold_that_two_runs_answered_outlasts_the_void_of_one(gate):
    gate.check("v1", unjudged("unit"))
    answers = [gate.check("v1", ok("unit")) for _ in range(2)]
    gate.void(record_id=answers[0].id, reason="it tested another build")
    assert is_eligible(gate.check("v1"))
    gate.void(record_id=answers[1].id, reason="so did this one")
    assert codes(gate.check("v1").reasons) == UNANSWERED


def test_a_hold_during_the_trial_is_not_hidden_by_a_later_run(gate):
    trial = gate.observe(gate.try_out("v1"), ok("live"))
    gate.check("v1", unjudged("unit"))
    gate.check("v1")
    with pytest.raises(Refused):
        gate.attest(decision_id=trial.decision_id)
    with pytest.raises(Refused, match=UNANSWERED[0]):
        gate.promote_trial(trial_id=trial.id)
    gate.check("v1", ok("a"), ok("unit"))
    assert gate.promote_trial(trial_id=trial.id).trial.ending == "promoted"


@pytest.mark.parametrize(("measure", "limit"), [("ms", "max_ms"), ("cost", "max_cost")])
def test_a_hold_under_the_requests_own_limit_is_answered_only_by_meeting_it(gate, measure, limit):
    over, under = (ok("a", **{measure: value}) for value in (900, 500))
    gate.check("v1", over, **{limit: 500})
    assert codes(gate.check("v1", over).reasons) == UNANSWERED
    assert codes(gate.check("v1", over, **{limit: 1000}).reasons) == UNANSWERED
    assert codes(gate.check("v1", ok("a", **{measure: None})).reasons) == UNANSWERED
    assert is_eligible(gate.check("v1", under))


def test_a_hold_that_only_a_retired_case_caused_is_answered_without_it(gate):
    gate.release("v0")
    gate.rollback(service="bot", leaving="v0", reason="bad", cases=["old"])
    assert pairs(gate.check("v1", ok("a"), ok("b")).reasons) == [["CASE_MISSING", "old"]]
    gate.retire(service="bot", case_id="old", reason="obsolete")
    assert is_eligible(gate.check("v1", ok("a"), ok("b")))


def waiver_of(gate, case_id):
    until = gate.gate.clock() + timedelta(hours=1)
    return {"case": case_id, "code": "CASE_FAILED", "until": until, "owner": "ops", "reason": "known"}


@pytest.mark.parametrize(("measure", "limit"), [("ms", "max_ms"), ("cost", "max_cost")])
def test_a_later_hold_under_a_looser_limit_does_not_replace_the_first(gate, measure, limit):
    for most in (500, 800):
        gate.check("v1", ok("a", **{measure: 900}), **{limit: most})
    assert codes(gate.check("v1", ok("a", **{measure: 700})).reasons) == UNANSWERED


def tasks(failing):
    return [ok(f"task/{n}", passed=n >= failing) for n in range(100)]


def test_a_later_hold_without_the_baseline_does_not_replace_the_first(gate):
    gate.use({"pass": {"min_mean": 0.5}, "baseline": {"max_drop": 0.05}})
    assert codes(gate.check("v1", *tasks(20), baseline=tasks(0)).reasons) == ["BASELINE_WORSE"]
    assert "PASS_MEAN_LOW" in codes(gate.check("v1", *tasks(90)).reasons)
    assert codes(gate.check("v1", *tasks(0)).reasons) == UNANSWERED


def test_a_hold_against_the_current_release_is_answered_without_sending_a_baseline(gate):
    gate.use({"pass": {"min_mean": 0.5}, "baseline": {"max_drop": 0.07}})
    gate.release("v1", *tasks(0))
    assert codes(gate.check("v2", *tasks(3)).reasons) == ["BASELINE_UNPROVEN"]
    assert is_eligible(gate.check("v2", *tasks(0) * 19))


def test_a_case_that_the_policy_requires_and_waives_counts_towards_an_answer(gate):
    gate.check("v1", ok("a"), ok("b", passed=False))
    gate.use({"required": ["b"], "waivers": [waiver_of(gate, "b")]})
    assert is_eligible(gate.check("v1", ok("a"), ok("b", passed=False), required=["a"]))
    gate.use({})
    assert is_eligible(gate.check("v1", ok("c")))


@pytest.mark.parametrize(("case_id", "expected"), [("unit", []), ("eval", UNANSWERED)])
def test_a_decision_from_before_open_holds_answers_only_a_hold_that_it_covers(gate, monkeypatch, case_id, expected):
    replayed = gate.replayed
    gate.replayed = lambda: replayed()[2:]  # These two stand-ins have today's summary under an old version.
    with monkeypatch.context() as older:
        older.setattr(evaluate, "FACTS_VERSION", 1)
        older.setattr(history, "unanswered_holds", lambda *given: ())
        gate.check("v1", unjudged("unit"))
        assert is_eligible(gate.check("v1", ok(case_id)))
    assert codes(gate.check("v1").reasons) == expected


def test_a_batch_counts_as_a_submission_only_if_it_stops_the_trial(gate):
    gate.use({"max_submissions": 1})
    trial = gate.observe(gate.try_out("v1"), ok("one"))
    assert is_eligible(gate.check("v1"))
    gate.observe(trial, ok("two", passed=False))
    assert codes(gate.check("v1").reasons) == ["RESUBMITTED"]
