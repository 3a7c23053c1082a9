"""Many services, many callers, many shards, and tools that poll."""

import json
import statistics
import time
import urllib.request
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

from benchmark import subjects
from benchmark.rows import Row, ratio, timed
from examples.stage import serving
from releasegate import GateClient
from releasegate import v1 as pb

_CALLERS, _CALLS_EACH = 32, 60
_opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def passing(cases: int, prefix: str = "case") -> dict[str, Any]:
    ids = [f"{prefix}-{n}" for n in range(cases)]
    return {"required": ids, "measurements": [pb.Measurement(id=each, passed=True, critical=False) for each in ids]}


def fetch(url: str, body: object = None) -> bytes:
    with _opener.open(url, json.dumps(body).encode() if body else None) as response:
        return bytes(response.read())


def many_callers(folder: Path, name: str, ledger: str) -> Row:
    with subjects.gate_server(folder, ledger) as (client, _):

        def rate(callers: int) -> float:
            gates = [subjects.over_grpc(client, service=f"service-{n}") for n in range(callers)]
            calls = [[gate(subjects.fresh_run(3)) for _ in range(_CALLERS * _CALLS_EACH // callers)] for gate in gates]
            with ThreadPoolExecutor(callers) as pool:
                ms = timed(lambda: list(pool.map(lambda mine: [call() for call in mine], calls)))
            return 1000 * _CALLERS * _CALLS_EACH / ms

        alone, together = rate(1), rate(_CALLERS)
    work = f"{_CALLERS} callers of {_CALLERS} services, 3 cases, {name}"
    return work, f"{together:.0f} a second", f"{alone:.0f} a second", f"{together / alone:.2f}", "none"


def polls(folder: Path) -> Iterator[Row]:
    (policy := folder / "soaking/default/policy.yaml").parent.mkdir(parents=True)
    policy.write_text("environments: {staging: {trial: {skip: true}}, production: {after: staging, soak_hours: 24}}")
    web = subjects.free_address()
    flags = "--ledger", "polls.db", "--policies", "soaking", "--http", web
    with serving(folder, *flags) as (address, _), GateClient(address) as client:

        def median(cases: int) -> float:
            asked = {"service": f"of-{cases}", "digest": "v1"}
            decision = client.evaluate(service=asked["service"], candidate=pb.Candidate(digest="v1"), **passing(cases))
            client.release_decision(decision_id=decision.id, environment="staging")
            poll = partial(fetch, f"http://{web}/hooks/argo/start", asked)
            assert json.loads(poll())["waiting"]
            return statistics.median(timed(poll) for _ in range(30))

        yield ratio("A waiting poll at 50,000 cases", median(50_000), median(500), 2)


def first_page(folder: Path) -> Iterator[Row]:
    def median(count: int) -> float:
        web = subjects.free_address()
        with serving(folder, "--ledger", f"{count}.db", "--http", web) as (address, _), GateClient(address) as client:
            for n in range(count):
                decision = client.evaluate(service=f"service-{n}", candidate=pb.Candidate(digest="v1"), **passing(3))
                trial = client.start_trial(decision_id=decision.id).trial
                client.observe_trial(trial_id=trial.id, measurements=[pb.Measurement(id="live", passed=True)])
                if n % 30:  # One in 30 is still in its trial.
                    client.promote_trial(trial_id=trial.id)
            time.sleep(15)  # Until the server's own sweep has been round.
            return statistics.median(timed(partial(fetch, f"http://{web}/")) for _ in range(15))

    yield ratio("The console's first page at 300 services", median(300), median(30), 3)


def shards(folder: Path) -> Iterator[Row]:
    with subjects.gate_server(folder, "shards.db") as (client, _):

        def submit(total: int, digest: str) -> None:
            for n in range(1, total + 1):
                where: dict[str, Any] = {"service": "bot", "candidate": pb.Candidate(digest=digest), "suite": "unit"}
                client.call("Submit", pb.SubmitRequest(**where, shard=n, shards=total, **passing(10, str(n))))

        many, few = (min(timed(partial(submit, total, f"{total}-{n}")) for n in range(3)) for total in (300, 30))
    yield ratio("Submitting 300 shards", many, few, 11)
