"""A real OPA, private or shared, through opa-python-client.

A shared OPA has one namespace, and forgets what it was sent when it restarts. So each rule is stored under
the hash of its text, every answer names that hash, and a rule that does not answer is sent again.
"""

import os
import threading
from collections.abc import Sequence
from typing import Any
from urllib.parse import urlsplit

import requests
from opa_client import OpaClient
from opa_client.errors import RegoParseError

from gate_service.engines.engine import RULE_DEADLINE, Engine, Failure, Job, Result
from gate_service.engines.opa_process import OpaProcess
from gate_service.engines.opa_session import NeighbourSession
from gate_service.policy.rules import PACKAGE, Rule
from releasegate import v1 as pb
from releasegate.errors import InvalidInput, Unavailable

_DRIVER_PACKAGE = "releasegate.driver_v1"
_DRIVER = f"""package {_DRIVER_PACKAGE}

answer := {{"version": object.get(opa.runtime(), "version", ""), "values": values}}

values := [[i, value] |
	some i, job in input.jobs
	value := data.releasegate.rules[job.rule] with input as job.input
]
"""
_PROOF = "releasegate_digest"
_SHIPPED_RULES_DEADLINE = 120.0


class OpaEngine(Engine):
    batch_size = 2000

    def __init__(self, url: str | None) -> None:
        super().__init__()
        self._lock = threading.Lock()
        self._process = None if url else OpaProcess()
        self._connect(self._process.url if self._process else str(url))
        self._version = ""
        # Whether the last call failed, so that a private OPA may need starting again.
        self._suspect = False

    def _connect(self, url: str) -> None:
        try:
            parts = urlsplit(url)
            port = parts.port or {"http": 80, "https": 443}[parts.scheme]
            if parts.scheme not in ("http", "https") or not parts.hostname or parts.username:
                raise ValueError
        except (ValueError, KeyError):
            raise InvalidInput("--opa-url: expected http://HOST:PORT; a token goes in GATE_OPA_TOKEN") from None
        self._address = f"{parts.scheme}://{parts.netloc}"
        self._patient, self._strict = (
            OpaClient(
                host=f"[{parts.hostname}]" if ":" in parts.hostname else parts.hostname,
                port=port,
                version=f"{parts.path}/v1".strip("/").replace("//", "/"),
                ssl=parts.scheme == "https",
                token=None if self._process else os.environ.get("GATE_OPA_TOKEN"),
                retries=0,
                timeout=timeout,
            )
            for timeout in (_SHIPPED_RULES_DEADLINE, RULE_DEADLINE)
        )
        for client in (self._patient, self._strict) if parts.scheme == "http" else ():
            client._session = NeighbourSession(f"http://{client.host}:{port}", client._session.headers)

    def run(self, jobs: Sequence[Job]) -> list[Result]:
        self._revive()
        try:
            shipped = [job for job in jobs if job[0].trusted]
            together = self._ask(self._patient, shipped)
            # One rule's error fails the whole call. Asking for each alone then finds which.
            answers = iter(together if isinstance(together, list) else ())
            failed: dict[Rule, Failure] = {}
            return [
                next(answers) if job[0].trusted and isinstance(together, list) else self._alone(job, failed)
                for job in jobs
            ]
        except (requests.RequestException, ValueError, LookupError, TypeError, AttributeError) as error:
            # Whatever answered may not even be an OPA.
            raise self._unavailable(error) from None

    def _alone(self, job: Job, failed: dict[Rule, Failure]) -> Result:
        rule = job[0]
        if rule not in failed:
            try:
                answer = self._ask(self._patient if rule.trusted else self._strict, [job])
            except requests.RequestException as error:
                if rule.trusted or "ReadTimeout" not in repr(error):
                    raise
                self.check()  # If OPA itself hangs, the rule is not to blame.
                answer = Failure(f"it did not finish within {RULE_DEADLINE:g} s")
            if isinstance(answer, list):
                return answer[0]
            failed[rule] = answer
        return failed[rule]

    def _ask(self, client: Any, jobs: Sequence[Job]) -> list[Result] | Failure:
        try:
            values = self._query(client, jobs)
            if values is None or len(values) < len(jobs):
                self._send_driver()
                for rule in {rule for index, (rule, _) in enumerate(jobs) if index not in (values or ())}:
                    self._send(rule)
                values = self._query(client, jobs)
        except RegoParseError as error:
            return _failure(error.errors)
        except requests.HTTPError as error:
            if error.response is None or error.response.status_code != 500:
                raise
            return _failure(error.response.json()["errors"])
        if values is None or len(values) < len(jobs):
            raise Unavailable(f"OPA at {self._address} does not keep the rules that it is sent")
        return [values[index] for index in range(len(jobs))]

    def _query(self, client: Any, jobs: Sequence[Job]) -> dict[int, Result] | None:
        batch = {"jobs": [{"rule": f"r{rule.digest}", "input": facts} for rule, facts in jobs]}
        answer = client.query_rule(batch, _DRIVER_PACKAGE, "answer", {"strict-builtin-errors": "true"}).get("result")
        if answer is None:  # An undefined rule is HTTP 200 without a result.
            return None
        self._version = answer["version"]
        return {index: value for index, value in answer["values"] if value.get(_PROOF) == jobs[index][0].digest}

    def _send_driver(self) -> None:
        try:
            self._strict.update_policy_from_string(_DRIVER, "releasegate/driver_v1", rego_compat=False)
        except RegoParseError as error:
            raise Unavailable(f"OPA at {self._address} refuses the gate's rules: {error}") from None

    def _send(self, rule: Rule) -> None:
        source = PACKAGE.sub(f"package releasegate.rules.r{rule.digest}", rule.source, count=1)
        source += f'\n{_PROOF} := "{rule.digest}"\n'
        self._patient.update_policy_from_string(source, f"releasegate/rules/{rule.digest}", rego_compat=False)

    def _revive(self) -> None:
        with self._lock:
            if self._process and self._suspect and not self._process.listening():
                self._process.close()
                self._process = OpaProcess()
                self._connect(self._process.url)
            self._suspect = False

    def _unavailable(self, error: Exception) -> Unavailable:
        self._suspect = True
        status = getattr(getattr(error, "response", None), "status_code", None)
        cause = f"HTTP {status}" if status else type(error).__name__
        return Unavailable(f"OPA at {self._address} gave no answer ({cause})")

    def describe(self) -> pb.Engine:
        return pb.Engine(name="opa", version=self._version)

    def check(self) -> None:
        self._revive()
        if not self._strict.check_health():
            raise self._unavailable(ConnectionError())

    def close(self) -> None:
        self._patient.close_connection()
        self._strict.close_connection()
        if self._process:
            self._process.close()


def _failure(errors: Any) -> Failure:
    return Failure(errors[0]["message"], errors[0].get("location", {}).get("row"))
