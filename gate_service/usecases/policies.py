"""Loading policies, which includes showing that each of their own rules can fire."""

import os
from collections.abc import Callable, Mapping
from pathlib import Path

from gate_service.documents.text import shorten
from gate_service.engines.engine import Engine
from gate_service.ledger.store import Store
from gate_service.policy.folders import naming, read_folder
from gate_service.policy.patterns import overlap
from gate_service.policy.policy import EXAMPLES_FILE, POLICY_FILE, Policy
from gate_service.usecases.examples import failing_examples, run_example
from gate_service.usecases.gate import Call
from gate_service.usecases.slips import check_facts, suspicion
from releasegate import v1 as pb
from releasegate.errors import InvalidInput, NotFound

EMPTY = f"{POLICY_FILE}: is empty, as after a failed write; write {{}} if that is meant"

_EMPTY_RUN = pb.EvaluateRequest(required=["a"], measurements=[pb.Measurement(id="a", passed=True)])


def load_policy(folder: Path, engine: Callable[[], Engine], files: Mapping[str, str] | None = None) -> Policy:
    files = read_folder(folder) if files is None else files
    with naming(folder):
        where = Path(os.path.abspath(folder))
        policy = Policy(where.name, files, str(where))
        _prove_rules(policy, engine)
    return policy


def doubts(policy: Policy, engine: Callable[[], Engine]) -> list[str]:
    """Signs of a mistake that do not stop a policy from being used."""
    found = [EMPTY] if is_empty(policy.files) else []
    return found + (failing_examples(engine(), policy) if policy.examples else [])


def is_empty(files: Mapping[str, str]) -> bool:
    return not files[POLICY_FILE].strip()


def _prove_rules(policy: Policy, engine: Callable[[], Engine]) -> None:
    """Undefined Rego is silent, so a rule with a typo would pass everything."""
    examples = policy.examples  # Read even if nothing runs them, so that a slip in the file shows at once.
    if not policy.own_rules:
        return
    for rule in policy.own_rules:
        check_facts(rule)
    produced: set[str] = set()
    for _, example in examples or [("", pb.Example(request=_EMPTY_RUN))]:
        decision = run_example(engine(), policy, example.request)
        for reason in decision.reasons:
            if reason.code == "POLICY_ERROR" and reason.code not in example.reasons:
                raise InvalidInput(reason.message + (f" (on the example {example.name!r})" if example.name else ""))
        if examples:
            produced.update(reason.code for reason in (*decision.reasons, *decision.warnings))
    for rule in policy.own_rules:
        for code in rule.codes:
            if code not in produced:
                cause = f"no example in {EXAMPLES_FILE} produces {code}, so the rule may never fire"
                raise rule.metadata.error(["custom", "codes", code], f"{cause}. {suspicion(rule)}")


def stored_policy(store: Store, digest: str) -> pb.PolicyVersion:
    pointer = store.state("").policy_files.find(digest.replace("\0", " "))
    if not pointer:
        raise NotFound(f"the ledger has no policy with the digest {shorten(digest)!r}")
    return store.entry(pointer.to).body.request.policy


def policy_as_it_was(store: Store, ref: pb.PolicyRef) -> Policy:
    return Policy(ref.name, stored_policy(store, ref.digest).files)


def get_policy(call: Call, request: pb.GetPolicyRequest) -> pb.GetPolicyResponse:
    with call.gate.ledger.reading() as store:
        version = stored_policy(store, request.digest)
    if not call.caller.sees_everything and not _visible(call, Policy(version.policy.name, version.files).spec):
        raise NotFound(f"the caller's services have no policy with the digest {request.digest!r}")
    return pb.GetPolicyResponse(version=version)


def _visible(call: Call, spec: pb.PolicySpec) -> bool:
    return any(overlap(bound, mine) for bound in spec.services or ["*"] for mine in call.caller.services)


def list_policies(call: Call, request: pb.ListPoliciesRequest) -> pb.ListPoliciesResponse:
    response = pb.ListPoliciesResponse()
    for name in call.catalog.names():
        policy = call.catalog.get(name)
        spec = policy.spec if policy else pb.PolicySpec()
        if _visible(call, spec):
            response.policies.add(
                policy=policy.ref if policy else pb.PolicyRef(name=name),
                description=spec.description,
                services=spec.services,
                error=call.catalog.errors.get(name),
                warnings=doubts(policy, call.gate.engine) if policy else (),
            )
    return response
