"""Two replicas on one PostgreSQL: what is asked of both at once counts once."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from threading import Barrier

import pytest
from harness import Server, ok, write_policy

from gate_service.access.grants import create_token
from gate_service.audit.replay import Replayer
from releasegate import is_eligible
from releasegate.errors import InvalidInput, Refused

POLICY = {
    "services": ["*"],
    "environments": {"staging": {"trial": {"skip": True}}, "production": {"approvals": {"promote": 2}}},
}
ROLES = {"ci": "pipeline", "ana": "approver", "ben": "approver", "audit": "auditor"}


@pytest.fixture(scope="module")
def clients(postgres, embedded, tmp_path_factory):
    """Each person has two clients on each replica."""
    folder = tmp_path_factory.mktemp("replicas")
    tokens = {name: create_token(folder / "access.yaml", name, role, ["*"]) for name, role in ROLES.items()}
    write_policy(folder / "policies/all", POLICY)
    flags = ("--ledger", postgres.new_database(), "--policies", "policies", "--access", "access.yaml")
    with closing(Server(folder, *flags)) as one, closing(Server(folder, *flags)) as other:
        clients = {name: [each.client(token=token) for each in (one, other) * 2] for name, token in tokens.items()}
        yield clients
        auditor = clients["audit"][0]
        assert auditor.verify_ledger().fault == ""
        assert {rerun.result for rerun in Replayer(auditor, embedded).replay_all(auditor.all_records())} == {"same"}


@pytest.fixture
def build(request):
    return {"service": request.node.name, "candidate": {"digest": "v1"}}


def at_once(*calls):
    """The answers, with None for a refusal."""
    start = Barrier(len(calls))

    def run(call):
        start.wait()
        try:
            return call()
        except (Refused, InvalidInput):
            return None

    with ThreadPoolExecutor(len(calls)) as pool:
        return list(pool.map(run, calls))


def each(clients, name, **fields):
    return [lambda client=client: getattr(client, name)(**fields) for client in clients]


def recorded(clients, build, kind):
    return clients["audit"][0].list_records(service=build["service"], kind=kind).records


def results(case_id, **fields):
    return {"required": [case_id], "measurements": [ok(case_id, **fields)]}


def ready_trial(ci, build):
    trial = ci.start_trial(decision_id=ci.evaluate(**build, **results("a")).id).trial
    return ci.observe_trial(trial_id=trial.id, measurements=[ok("live")]).trial


def test_submissions(clients, build):
    ci = clients["ci"]
    shards = [each(ci, "submit", **build, **results(f"e{n}"), suite="evals", shard=n, shards=3) for n in (1, 2, 3)]
    answers = at_once(*(call for calls in shards for call in calls))
    assert len({answer.submission.id for answer in answers}) == len(recorded(clients, build, "submission")) == 3
    decision = ci[0].evaluate(**build, submitted=True)
    assert (is_eligible(decision), decision.summary.attempts) == (True, 3)


def test_shards_that_disagree_are_all_kept(clients, build):
    sent = results("a") | build | {"suite": "evals", "shard": 1}
    calls = [each([client], "submit", **sent, shards=total)[0] for total, client in enumerate(clients["ci"], 2)]
    assert len(list(filter(None, at_once(*calls)))) == len(recorded(clients, build, "submission")) == len(calls)


def test_releases(clients, build):
    decision = clients["ci"][0].evaluate(**build, **results("a"))
    answers = at_once(*each(clients["ci"], "release_decision", decision_id=decision.id, environment="staging"))
    [release] = recorded(clients, build, "release")
    assert {answer.release.id for answer in answers} == {release.id}


def test_approvals_and_then_promotions(clients, build):
    trial = ready_trial(clients["ci"][0], build)
    promotions = each(clients["ci"], "promote_trial", trial_id=trial.id)
    for count, person in enumerate(("ana", "ben"), 1):
        assert not any(at_once(*promotions))
        answers = at_once(*each(clients[person], "approve", record_id=trial.id, reason="seen"))
        assert (len({answer.event.id for answer in answers}), len(recorded(clients, build, "approval"))) == (1, count)
    assert {answer.trial.ending for answer in at_once(*promotions)} == {"promoted"}
    assert [len(recorded(clients, build, kind)) for kind in ("promotion", "refusal")] == [1, 2]


@pytest.mark.parametrize("news", ["rejection", "submission"])
def test_no_promotion_is_recorded_after_the_bad_news_that_it_raced(clients, build, news):
    for number in range(3):
        build["candidate"] = {"digest": f"v{number}"}
        build["service"] = f"{news}-{number}"
        trial = ready_trial(clients["ci"][0], build)
        for person in ("ana", "ben"):
            clients[person][0].approve(record_id=trial.id, reason="seen")
        bad_news = {
            "rejection": each(clients["ana"][:1], "reject", record_id=trial.id, reason="second thoughts"),
            "submission": each(clients["ci"][:1], "submit", **build, **results("late", passed=False), suite="late"),
        }
        at_once(*bad_news[news], *each(clients["ci"][1:2], "promote_trial", trial_id=trial.id))
        [told], promoted, refused = (recorded(clients, build, kind) for kind in (news, "promotion", "refusal"))
        assert [event.receipt.seq < told.receipt.seq for event in (*promoted, *refused)] == [bool(promoted)]
