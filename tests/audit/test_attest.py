"""When a decision may be attested."""

from datetime import timedelta

import pytest
from harness import ok

from releasegate.errors import Refused


def test_no_attestation_after_a_later_hold(gate):
    eligible = gate.check("v1")
    assert gate.attest(decision_id=eligible.id).envelope
    gate.check("v1", ok("a", passed=False))
    with pytest.raises(Refused):
        gate.attest(decision_id=eligible.id)


def test_no_attestation_after_a_later_hold_whose_cases_the_older_run_passed(gate):
    eligible = gate.check("v1", ok("a"), ok("b"))
    gate.check("v1", ok("a", passed=False), components={"prompt": "1"})
    for step in (gate.attest, gate.start_trial):
        with pytest.raises(Refused):
            step(decision_id=eligible.id)


def test_no_attestation_after_a_later_hold_whose_cause_has_gone(gate):
    eligible = gate.check("v1")
    gate.observe(gate.try_out("v2"), ok("live", effects=[{"id": "ticket", "ambiguous": True}]))
    hold = gate.check("v1")
    gate.reconcile(service="bot", effect_id="ticket", reason="checked")
    with pytest.raises(Refused, match=f"since been held, in {hold.id}"):
        gate.attest(decision_id=eligible.id)


def test_a_stop_bars_the_attestation_of_decisions_before_it(gate):
    trial = gate.observe(gate.try_out("v1"), ok("live"))
    gate.ahead = timedelta(hours=71)
    before = gate.check("v1")
    assert gate.attest(decision_id=before.id).envelope
    gate.stop_trial(trial_id=trial.id)
    with pytest.raises(Refused, match=f"{trial.id} has since been stopped"):
        gate.attest(decision_id=before.id)
    assert gate.attest(decision_id=gate.check("v1").id).envelope


def test_a_late_batch_does_not_make_an_old_stop_new(gate):
    trial = gate.observe(gate.try_out("v1"), ok("one", passed=False))
    after = gate.check("v1")
    gate.observe(trial, ok("two"))
    assert gate.attest(decision_id=after.id).envelope


def test_an_expiry_that_is_recorded_late_does_not_bar_a_decision_made_after_it(gate):
    trial = gate.try_out("v1")
    gate.ahead = timedelta(hours=73)
    after = gate.check("v1")
    assert gate.get_trial(trial_id=trial.id).trial.receipt.seq > after.receipt.seq
    assert gate.attest(decision_id=after.id).envelope
