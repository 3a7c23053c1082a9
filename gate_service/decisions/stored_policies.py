"""Finding the policy of an earlier record: as it was then, or as it is today."""

from pathlib import Path

from gate_service.calls.gate import Call, Gate
from gate_service.ledger.store import Store
from gate_service.model.identity import key_of
from gate_service.output.words import shorten
from gate_service.policy.policy import Policy
from releasegate import v1 as pb
from releasegate.errors import InvalidInput, NotFound, Refused

_MOST_PARSED = 32


def stored_policy(store: Store, digest: str) -> pb.PolicyVersion:
    pointer = store.state("").policy_files.find(digest.replace("\0", " "))
    if not pointer:
        raise NotFound(f"the ledger has no policy with the digest {shorten(digest)!r}")
    return store.entry(pointer.to).body.request.policy


def policy_as_it_was(gate: Gate, store: Store, ref: pb.PolicyRef) -> Policy:
    parsed, key = gate.parsed_policies, (ref.name, ref.digest)
    if not (policy := parsed.get(key)):
        if len(parsed) >= _MOST_PARSED:
            parsed.clear()
        policy = parsed[key] = Policy.stored(ref, stored_policy(store, ref.digest).files)
    return policy


def todays_policy(call: Call, name: str, folder: str) -> Policy:
    """`folder` is where that policy was read from then. It is empty for a shipped one."""
    catalog, load = call.catalog, call.gate.load_policy
    if catalog.bound:
        return catalog.choose(call.service, "")
    if not folder or name in catalog.policies:
        return catalog.choose(call.service, name)
    if load and Path(folder).is_dir():
        return call.loaded.get(folder) or call.loaded.setdefault(folder, load(Path(folder)))
    raise Refused(f"the policy {name!r} is needed to run the rules again; give its folder with --policy or --policies")


def latest_known_policy(call: Call, store: Store, name: str, folder: str) -> Policy:
    """Today's, or if that cannot be had, the ledger's last activation of it."""
    try:
        return todays_policy(call, name, folder)
    except (Refused, InvalidInput):
        digest = store.state("").activations[key_of(name)].to
        if not digest:
            raise
        return policy_as_it_was(call.gate, store, pb.PolicyRef(name=name, digest=digest))


def newer_on_another_replica(call: Call, store: Store, policy: Policy) -> pb.PolicyRef | None:
    """The version that a server last put in force, if this server has not loaded it."""
    served = store.state("").served[key_of(policy.name)].to
    behind = not call.gate.load_policy and policy.name in call.catalog.policies and served not in ("", policy.digest)
    return pb.PolicyRef(name=policy.name, digest=served) if behind else None
