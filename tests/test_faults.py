"""Whatever breaks under load, an answer that a caller received is in the ledger once, and service resumes."""

import itertools
import resource
import signal
import threading
from collections import Counter

import pytest
from harness import Opa, Postgres, eventually, ok, write_policy

from gate_service.ledger.entry import Entry
from releasegate import is_eligible
from releasegate.errors import Unavailable


class Load:
    """Callers that send one request until some replica answers it. Every other request should hold."""

    def __init__(self, servers, callers=6, most=5000):
        self.answers, self.errors, self._stopping = [], [], threading.Event()
        self._clients = [server.client(retries=0, timeout=30) for server in servers]
        self._threads = [threading.Thread(target=self._call, args=(caller, most)) for caller in range(callers)]
        for thread in self._threads:
            thread.start()

    def _call(self, caller, most):
        for n in range(most):
            request_id, good = f"{caller}-{n}", n % 2 == 0
            run = {"required": ["a"] if good else ["a", "lost"], "measurements": [ok("a", ms=n % 900)]}
            for attempt in itertools.count(caller + n):
                if self._stopping.is_set():
                    return
                try:
                    client = self._clients[attempt % len(self._clients)]
                    answer = client.evaluate(
                        **run, service="bot", candidate={"digest": request_id}, request_id=request_id
                    )
                except Unavailable:
                    self._stopping.wait(0.05)
                except Exception as error:
                    self.errors.append(error)
                    return
                else:
                    self.answers.append((good, answer))
                    break

    def goes_on(self, more=25):
        target = len(self.answers) + more
        eventually(lambda: self.errors or len(self.answers) >= target)

    def close(self):
        self._stopping.set()
        for thread in self._threads:
            thread.join()

    def check_against(self, client):
        self.close()
        assert not self.errors
        entries = [entry for entry in map(Entry, client.all_records()) if entry.kind == "decision"]
        assert set(Counter(entry.request.request_id for entry in entries).values()) == {1}
        recorded = {entry.body.id: entry.stamped(entry.body.decision) for entry in entries}
        for good, answer in self.answers:
            assert recorded[answer.id] == answer
            assert is_eligible(answer) == good
        result = client.verify_ledger(receipts=[answer.receipt for _, answer in self.answers])
        assert result.verified, result.fault


def becomes(server, status):
    eventually(lambda: server.fetch("/readyz")[0] == status)


def test_a_killed_server_has_lost_no_answer(serve, opened):
    server = serve()
    load = opened(Load([server]))
    for _ in range(3):
        load.goes_on(40)
        server.stop(signal.SIGKILL)
        server = serve(listen=server.address)
    load.goes_on()
    load.check_against(server.client())


def test_three_replicas_outlast_a_kill_a_database_crash_a_dead_opa_and_a_reload(serve, opened, tmp_path):
    postgres, opa = opened(Postgres()), opened(Opa())
    write_policy(tmp_path / "policies/bot", {"services": ["bot"], "latency": {"max_ms": 1000}})
    flags = "--ledger", postgres.new_database(), "--opa-url", opa.url, "--policies", "policies"
    replicas = [serve(*flags) for _ in range(3)]
    load = opened(Load(replicas))

    load.goes_on()
    replicas.pop().stop(signal.SIGKILL)
    load.goes_on()
    for stop, start in ((postgres.crash, postgres.start), (opa.close, opa.start)):
        stop()
        becomes(replicas[0], 503)
        start()
        becomes(replicas[0], 200)
        load.goes_on()
    write_policy(tmp_path / "policies/bot", {"services": ["bot"], "latency": {"max_ms": 950}})
    eventually(lambda: all(len(replica.events("policy_activated")) == 2 for replica in replicas))
    load.goes_on()

    load.check_against(replicas[1].client())
    assert len({answer.policy.digest for _, answer in load.answers}) == 2
    assert len(replicas[0].client().list_records(kind="policy").records) == 2
    assert all("a-secret-word" not in replica.log() for replica in replicas)


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="needs Linux, to fill another process's disk")
def test_failing_writes_give_no_answer_until_they_work_again(serve, opened):
    server = serve()
    load = opened(Load([server]))
    load.goes_on()
    # As on a full disk, any write beyond the start of a file fails.
    resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (1, resource.RLIM_INFINITY))
    becomes(server, 503)
    with pytest.raises(Unavailable, match="the ledger"):
        server.client(retries=0).evaluate(required=["a"], measurements=[ok("a")])
    resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY, resource.RLIM_INFINITY))
    becomes(server, 200)
    load.goes_on()
    load.check_against(server.client())
