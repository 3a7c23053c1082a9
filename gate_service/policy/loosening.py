"""Which keys of a policy an edit loosened. A change counts unless it is plainly a tightening."""

import json
from collections.abc import Iterator
from functools import lru_cache
from itertools import product
from math import inf
from typing import Any

from gate_service.parsing.messages import to_plain
from gate_service.policy.policy import SCORE_LIMITS, Policy
from gate_service.policy.spec import trial_terms
from releasegate import v1 as pb

Key = tuple[str, ...]
Terms = dict[Key, Any]

_NO_LIMIT = {"min_scores": -inf, "max_scores": inf}
_NO_TERMS = ("description", "services")
_MORE_IS_STRICTER = ("required", "must_pass", "cases", "freeze", "suites", "closed", "critical")
_HIGHER_IS_STRICTER = ("confidence", "soak_hours", "start", "promote", "regression", "must_be_reported")
_DEFAULTS = {"min_attempts": 1, "min_attempt_rate": 1, **to_plain(trial_terms(pb.TrialTerms()), defaults=False)}


@lru_cache(maxsize=32)
def loosened(before: Policy, after: Policy) -> list[str]:
    """Keys as in policy.yaml, and then the files of own rules that were changed or removed."""
    old, new = _terms(before), _terms(after)
    keys = [key for key in sorted({*old, *new}) if _is_looser(key, _in_effect(old, key), _in_effect(new, key))]
    # The first group that matches applies, so a group that moves ahead may take another's cases.
    kept = [name for name in before.groups if name in after.groups]
    moved = ["groups"] if list(after.groups)[: len(kept)] != kept else []
    rules = [rule.path for rule in before.own_rules if after.files.get(rule.path) != before.files[rule.path]]
    return [*moved, *map(".".join, keys), *rules]


def _terms(policy: Policy) -> Terms:
    plain = {name: value for name, value in to_plain(policy.limits, defaults=False).items() if name not in _NO_TERMS}
    terms = dict(_flat(plain, ())) | {("required",): set(policy.required)}
    for key in [key for key in terms if key[-2:] == ("pass", "min_mean")]:
        terms.setdefault((*key[:-1], "min_rate"), 0)  # A mean alone turns failures into warnings.
    terms.setdefault(("pass", "min_rate"), 1)
    for key in [key for key in terms if key[-2:] == ("trial", "p95_ms")]:
        terms.setdefault((*key[:-1], "max_ms"), terms.get(("trial", "max_ms"), inf))
    for name in policy.spec.environments or [""]:
        place = ("environments", name, "trial") if name else ("trial",)
        for limit, own in policy.trial_scores(name).items():
            for score in (*getattr(policy.pass_terms, limit), *getattr(policy.spec.trial, limit)):
                terms.setdefault((*place, limit, score), own.get(score, _NO_LIMIT[limit]))
        if policy.environment(name).trial.HasField("control"):
            terms.setdefault((*place, "max_failure_rate"), policy.trial_terms(name).max_failure_rate)
    for (name, group), limit in product(policy.spec.groups.items(), SCORE_LIMITS):
        for score in getattr(policy.pass_terms, limit) if getattr(getattr(group, "pass"), limit) else ():
            terms.setdefault(("groups", name, "pass", limit, score), _NO_LIMIT[limit])  # Its list replaces all.
    return terms


def _flat(value: Any, key: Key) -> Iterator[tuple[Key, Any]]:
    if isinstance(value, dict):
        for name, member in value.items():
            yield from _flat(member, (*key, name))
    else:
        yield key, {json.dumps(item, sort_keys=True) for item in value} if isinstance(value, list) else value


def _in_effect(terms: Terms, key: Key) -> Any:
    """None if nothing is asked."""
    if key in terms:
        return terms[key]
    if key[0] in ("groups", "environments"):
        return _in_effect(terms, key[2:])
    if key in (("trial", "max_ms"), ("trial", "p95_ms")):
        return terms.get(("latency", key[1]))
    if key[0] == "trial" and key[1] in SCORE_LIMITS:
        return terms.get(("pass", *key[1:]))
    if key == ("trial", "max_false_refusal_rate"):
        return _in_effect(terms, ("trial", "max_failure_rate"))
    return _DEFAULTS.get(key[-1]) if len(key) == 2 else None


def _is_looser(key: Key, old: Any, new: Any) -> bool:
    name = key[-2] if key[-2:-1] in (("min_scores",), ("max_scores",), ("renamed",)) else key[-1]
    if old == new:
        return False
    if name in _MORE_IS_STRICTER and key[0] != "groups":
        return bool((old or set()) - (new or set()))
    if name == "waivers":
        return bool((new or set()) - (old or set()))
    if name == "verdicts":  # Without the list, every evaluation counts, and none has to be there.
        return not (old and new and old < new)
    if name == "graded":
        return bool((new or 1) < (old or 1))
    if name in ("skip", "untimed", "renamed"):
        return bool(new)
    if name in ("unlisted", "dropped"):
        return bool(old == "hold" or new == "warn")
    if name.startswith("min_") or name in _HIGHER_IS_STRICTER:
        nothing = -inf if name == "min_scores" else 0
        return bool((nothing if new is None else new) < (nothing if old is None else old))
    if name.startswith("max_") or name == "p95_ms":
        return bool((inf if new is None else new) > (inf if old is None else old))
    return old is not None or name in ("unit", "settle_seconds")
