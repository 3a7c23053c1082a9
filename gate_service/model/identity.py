"""When two spellings are the same case, digest, candidate or person."""

import hashlib
import json
import re
import unicodedata
from collections.abc import Iterable
from itertools import chain

from releasegate import v1 as pb


def normal_id(text: str) -> str:
    return text.strip() if text.isascii() else unicodedata.normalize("NFC", text.strip())


def normal_ids(texts: Iterable[str]) -> list[str]:
    ids = list(map(str.strip, texts))
    return ids if all(map(str.isascii, ids)) else list(map(normal_id, ids))


def unique_ids(*lists: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(normal_ids(chain(*lists))))


def components_of(candidate: pb.Candidate) -> dict[str, str]:
    """Trimmed, and without those that have no version, as an unset variable leaves them."""
    return {normal_id(name): normal_id(version) for name, version in candidate.components.items() if version.strip()}


def key_of(text: str) -> str:
    """An ID may be too long for an index, or hold a NUL."""
    return hashlib.sha256(text.encode()).hexdigest()[:32]


def digest_key(digest: str) -> str:
    """sha256:X, X and registry/app@sha256:X name the same bytes."""
    bare = digest.rpartition("@sha256:")[2].removeprefix("sha256:")
    return bare.lower() if re.fullmatch(r"[0-9a-fA-F]{40,}", bare) else bare


def identity(candidate: pb.Candidate) -> str:
    """Another spelling of the same candidate must not have a clean past."""
    return key_of(json.dumps([digest_key(candidate.digest), sorted(components_of(candidate).items())]))


def may_be_the_same(one: pb.Candidate, other: pb.Candidate) -> bool:
    """They share their bad news, so that a job which forgets a component does not get a clean past."""
    if one == other:
        return True
    mine, theirs = components_of(one), components_of(other)
    same_digest = digest_key(one.digest) == digest_key(other.digest)
    return same_digest and all(theirs.get(name, version) == version for name, version in mine.items())


def person_named(caller: str) -> str:
    """token:Ana and certificate:ana are one person."""
    return normal_id(caller.partition(":")[2]).casefold()
