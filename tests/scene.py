"""A ledger with every kind of record and every kind of trouble, for the console's tests."""

import random
from datetime import timedelta
from types import SimpleNamespace

import pytest
from harness import ok

from releasegate.errors import Refused

MARKUP = '<img src=x onerror="document.title=1"></title></svg><script>alert(1)</script>&amp;?#'
ODD_SERVICE = "bot<b>&"
LONG_REASON = "The refund tool is down for every customer. " * 12 + "The end."
LONG_NOTE = "Paid a refund twice.\nThe second was 40\xa0EUR. " + "It said so itself. " * 20 + "The end."
RUN_URL = "https://ci.example.com/runs/41"
POLICY = {
    "pass": {"min_mean": 0.6, "min_scores": {"helpful": 0.5}},
    "latency": {"max_ms": 4000, "p95_ms": 3000},
    "waivers": [
        {
            "case": "search/slow",
            "code": "LATENCY_EXCEEDED",
            "until": "2999-01-01",
            "owner": "search team",
            "reason": "a cold index",
        }
    ],
    "trial": {"max_failure_rate": 0.1, "min_observations": 30, "p95_ms": 3000, "max_hours": 1000},
    "environments": {
        "staging": {"trial": {"skip": True}},
        "production": {"after": "staging", "approvals": {"promote": 1}},
    },
}


def digest(n):
    return "sha256:" + random.Random(n).randbytes(32).hex()


def case(case_id, **fields):
    return ok(case_id, scores={"helpful": 0.9}) | fields


def run(seed, failing=0.1, slow=1.0):
    chance = random.Random(seed)
    names = [f"{topic}/{n}" for topic in ("refund", "lookup", "search") for n in range(20)]
    return [case(name, passed=chance.random() > failing, ms=round(slow * chance.uniform(300, 2400))) for name in names]


def build(gate):
    """Returns the IDs that tests look at."""
    ids = SimpleNamespace()
    gate.use(POLICY)
    gate.ahead = timedelta(days=-20)

    def decide(n, rows, service="support-agent", **fields):
        gate.ahead += timedelta(hours=0 if fields.get("preview") else 9)
        candidate = {"digest": digest(n), "name": f"build {n}", "components": {"model": f"m{n // 4}"}}
        required = list(dict.fromkeys(row["id"] for row in rows))
        return gate.acting_as("ci").evaluate(
            service=service,
            candidate=candidate,
            required=required,
            measurements=rows,
            context={"run_url": RUN_URL},
            **fields,
        )

    def try_out(decision):
        gate.acting_as("ci").release_decision(decision_id=decision.id, environment="staging")
        trial = gate.start_trial(decision_id=decision.id).trial
        for batch in range(6):
            gate.ahead += timedelta(hours=2)
            gate.observe(
                trial, *(case(f"live/{batch}-{n}", passed=(batch, n) not in ((1, 0), (3, 2))) for n in range(12))
            )
        return trial

    def ship(decision):
        trial = try_out(decision)
        gate.acting_as("reviewer").approve(record_id=trial.id, reason="The trial looks clean.")
        return gate.acting_as("ci").promote_trial(trial_id=trial.id).trial

    gate.acting_as("on-call").adopt(service="support-agent", candidate={"digest": digest(0)}, reason="It ran before.")
    ids.first = decide(1, run(1))
    ids.first_trial = ship(ids.first)
    ids.voided = decide(2, run(2, failing=0.6))
    gate.acting_as("on-call").void(record_id=ids.voided.id, reason="The judge was down.")
    ids.preview = decide(3, run(3), preview=True)
    ids.redacted = decide(3, run(3))
    gate.acting_as("on-call").redact(record_id=ids.redacted.id, reason="It held an address.")
    ids.harmful = decide(4, run(4))
    trial = try_out(ids.harmful)
    gate.observe(trial, case("live/refund", critical=True, note=LONG_NOTE))
    ids.stopping_batch = gate.list_records(kind="observation").records[0].id
    ids.rollback = gate.acting_as("on-call").rollback(service="support-agent", leaving=trial.id, reason=LONG_REASON)
    gate.retire(service="support-agent", case_id="live/refund", reason="It is refund/3 now.")
    ids.slow = decide(5, run(5, slow=1.5))
    flawed = [
        case("refund/twice", passed=False, critical=True, note=LONG_NOTE),
        case("refund/twice", passed=False, note="Only rude."),
        case("lookup/vague", scores={"helpful": 0.2}),
        case("search/slow", ms=5200),
    ]
    ids.held = decide(6, [*run(6, failing=0.2), *flawed])
    ids.waived = decide(7, [*run(7), case("search/slow", ms=5200)])
    live = ship(ids.waived)
    ids.ready = try_out(decide(8, [*run(8, failing=0.05), case("search/slow")]))
    gate.observe(live, case("refund/7", critical=True))

    ids.hotfix = decide(20, run(20, failing=0.7), service="billing-agent")
    ids.override = gate.acting_as("on-call").override(decision_id=ids.hotfix.id, reason=LONG_REASON).event
    for _ in range(55):
        decide(21, [case("a")], service="billing-agent", preview=True)
    second = decide(22, run(22), service="billing-agent")
    with pytest.raises(Refused):
        gate.start_trial(decision_id=second.id)
    ids.stopped = try_out(second)
    gate.observe(ids.stopped, case("live/pay", passed=False, effects=[{"id": "payment-7", "ambiguous": True}]))
    gate.stop_trial(trial_id=ids.stopped.id, reason="A payment is in doubt.")
    gate.acting_as("reviewer").reject(record_id=second.id, reason="Not before the payment is found.")

    rows = [case(f"big/{n:04}", passed=n % 4 > 0, ms=5000 if n % 4 == 1 else 9) for n in range(5000)]
    ids.big = decide(30, rows, service="search-api")
    ids.odd = gate.acting_as("ci").evaluate(
        service=ODD_SERVICE,
        candidate={"digest": "v1", "name": MARKUP, "components": {MARKUP: MARKUP}},
        required=[MARKUP],
        measurements=[case(MARKUP, ms=4001, note=MARKUP)],
        context={MARKUP: "javascript:alert(1)"},
    )
    gate.acting_as("on-call").override(decision_id=ids.odd.id, reason=MARKUP)
    gate.submit("unit", case("a", passed=False))
    gate.record_correction(
        service="bot",
        case_id="a",
        field="city",
        original="Pars",
        corrected="Paris",
        approved=True,
    )
    return ids
