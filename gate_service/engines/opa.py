"""Asking an OPA: the one at --opa-url, or a private one.

A shared OPA has one namespace, and any OPA forgets what it was sent when it restarts. So each rule is stored under
the hash of its text, every answer names that hash, and a rule that does not answer is sent again.
"""

import os
import threading
from collections.abc import Sequence
from contextlib import closing
from itertools import groupby
from typing import Any

import httpx

from gate_service.engines.jobs import Failure, Job, Result, to_json
from gate_service.engines.opa_process import MEMORY_MIB, OpaProcess
from gate_service.engines.syntax import impurity, references
from gate_service.policy.rules import PACKAGE, Rule, shipped_rules
from releasegate.errors import InvalidInput, Unavailable

# The seconds that a policy's own rule has for one batch.
RULE_DEADLINE = 5.0
_SHIPPED_RULES_DEADLINE = 120.0
_PROOF = "releasegate_digest"
_DRIVER = """package releasegate.driver_v2

answer := {"version": object.get(opa.runtime(), "version", ""), "values": values}

values := [[i, value] |
	some i, job in input.jobs
	value := data.releasegate.rules[job.rule] with input as job.input
]

tree := rego.parse_module("rule", input.source)
"""


class _RuleError(Exception):
    """Its argument is the Failure that OPA reported."""


class Opa:
    def __init__(self, url: str | None = None, *, with_shipped_rules: bool = False) -> None:
        self.version = ""
        self._lock = threading.Lock()
        self._process: OpaProcess | None = None
        self._modules = [_DRIVER, *map(_as_stored, shipped_rules() if with_shipped_rules else ())]
        if url:
            self._http = _client_of(url)
            self._name = f"OPA at {self._http.base_url.scheme}://{self._http.base_url.netloc.decode()}"
        else:
            self._name = "the gate's own OPA"
            self._start()

    def _start(self) -> None:
        self._process = OpaProcess(self._modules)
        self._http = httpx.Client(
            base_url="http://opa", transport=httpx.HTTPTransport(uds=self._process.socket, verify=False)
        )

    def run(self, jobs: Sequence[Job]) -> list[Result]:
        """This release's rules share a call. Any other has its own, with a deadline."""
        results: list[Result] = []
        for trusted, alike in groupby(jobs, lambda job: job[0].trusted):
            for together in [list(alike)] if trusted else [[job] for job in alike]:
                results += self._run(together)
        return results

    def _run(self, jobs: Sequence[Job], *, alone: bool = False) -> list[Result]:
        trusted = jobs[0][0].trusted
        try:
            return self._values(jobs, _SHIPPED_RULES_DEADLINE if trusted else RULE_DEADLINE)
        except _RuleError as error:
            # One rule's error fails the whole call. Asking for each alone finds which.
            return [self._run([job])[0] for job in jobs] if len(jobs) > 1 else [error.args[0]]
        except httpx.TransportError as error:
            if isinstance(error, httpx.ReadTimeout) and not trusted:
                self.check()  # If OPA itself hangs, the rule is not to blame.
                return [Failure(f"it did not finish within {RULE_DEADLINE:g} s")]
            if not self._process or isinstance(error, httpx.TimeoutException) or (alone and trusted):
                raise self._silent(type(error).__name__) from None
        if alone:
            return [Failure(f"it crashed OPA, or took more than {MEMORY_MIB} MiB; simplify it")]
        self.check()
        # The crash may have been another rule's doing, so these get an OPA to themselves before they are blamed.
        with closing(Opa()) as spare:
            results = spare._run(jobs, alone=True)
        self.version = self.version or spare.version
        return results

    def _values(self, jobs: Sequence[Job], seconds: float) -> list[Result]:
        question = {"jobs": [{"rule": f"r{rule.digest}", "input": facts} for rule, facts in jobs]}
        for _ in range(2):
            answer = self._ask("answer", question, seconds)
            self.version = answer["version"]
            values = {index: value for index, value in answer["values"] if value.get(_PROOF) == jobs[index][0].digest}
            if len(values) == len(jobs):
                return [values[index] for index in range(len(jobs))]
            for rule in {rule for index, (rule, _) in enumerate(jobs) if index not in values}:
                self._store(rule)
        raise Unavailable(f"{self._name} does not keep the rules that it is sent")

    def _store(self, rule: Rule) -> None:
        """Every rule passes here before it runs, a stored policy's too."""
        if not rule.trusted and (failure := impurity(rule, self.references(rule))):
            raise _RuleError(failure)
        self._call("PUT", f"v1/policies/releasegate/rules/{rule.digest}", _as_stored(rule))

    def references(self, rule: Rule) -> list[tuple[str, ...]]:
        """All that the rule names, as OPA parses it. None if it cannot, which storing the rule will explain."""
        try:
            return references(self._ask("tree", {"source": rule.source}))
        except _RuleError:
            return []

    def _ask(self, name: str, question: dict[str, Any], seconds: float = _SHIPPED_RULES_DEADLINE) -> Any:
        path, body = f"v1/data/releasegate/driver_v2/{name}?strict-builtin-errors=true", to_json({"input": question})
        for _ in range(2):
            if (result := self._call("POST", path, body, seconds).get("result")) is not None:
                return result
            try:  # An undefined rule is HTTP 200 without a result.
                self._call("PUT", "v1/policies/releasegate/driver_v2", _DRIVER)
            except _RuleError as error:
                raise Unavailable(f"{self._name} refuses the gate's rules: {error.args[0].cause}") from None
        raise Unavailable(f"{self._name} does not keep the rules that it is sent")

    def _call(self, method: str, path: str, body: str = "", seconds: float = _SHIPPED_RULES_DEADLINE) -> Any:
        # Compressing an answer takes longer than sending it.
        response = self._http.request(
            method, path, content=body, headers={"Accept-Encoding": "identity"}, timeout=seconds
        )
        try:
            answer = dict(response.json())
            if response.status_code in (400, 500):
                first = answer["errors"][0]
                raise _RuleError(Failure(first["message"], first.get("location", {}).get("row")))
            if response.is_success:
                return answer
        except (ValueError, LookupError, TypeError):
            pass  # Whatever answered may not even be an OPA.
        raise self._silent(f"HTTP {response.status_code}")

    def _silent(self, cause: str) -> Unavailable:
        return Unavailable(f"{self._name} gave no answer ({cause})")

    def check(self) -> None:
        """A private one that has ended is started again."""
        with self._lock:
            if self._process and not self._process.listening():
                self._process.close()
                self._start()
        try:
            self._call("GET", "health", seconds=RULE_DEADLINE)
        except (httpx.TransportError, _RuleError) as error:
            if not self._process or isinstance(error, httpx.TimeoutException):
                raise self._silent(type(error).__name__) from None

    def close(self) -> None:
        self._http.close()
        if self._process:
            self._process.close()


def _client_of(url: str) -> httpx.Client:
    try:
        parts = httpx.URL(url)
        if parts.scheme not in ("http", "https") or not parts.host or parts.userinfo:
            raise httpx.InvalidURL(url)
    except httpx.InvalidURL:
        raise InvalidInput("--opa-url: expected http://HOST:PORT; a token goes in GATE_OPA_TOKEN") from None
    token = os.environ.get("GATE_OPA_TOKEN")
    # An OPA on plain HTTP is a neighbour, and is not reached through a proxy.
    return httpx.Client(
        base_url=url, headers={"Authorization": f"Bearer {token}"} if token else {}, trust_env=parts.scheme == "https"
    )


def _as_stored(rule: Rule) -> str:
    source = PACKAGE.sub(f"package releasegate.rules.r{rule.digest}", rule.source, count=1)
    return f'{source}\n{_PROOF} := "{rule.digest}"\n'
