"""JSON Web Tokens such as GitHub Actions and GitLab issue."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import jwt

from gate_service.access.callers import PREVIEW, Caller
from gate_service.access.issuer_keys import IssuerKeys
from gate_service.policy.patterns import Patterns
from releasegate import v1 as pb
from releasegate.errors import Unauthenticated

_ALGORITHMS = ["RS256", "RS384", "RS512", "PS256", "ES256", "ES384", "EdDSA"]
_CLOCK_SKEW_SECONDS = 30
# GitHub gives this event's token the base branch as its `ref`, for a fork's pull request too.
_FOR_FORKS = "pull_request_target"


class Issuers:
    def __init__(self) -> None:
        self._keys: dict[str, IssuerKeys] = {}

    def identify(self, token: str, grants: Sequence[pb.OidcGrant]) -> Caller:
        try:
            # Unverified, this only picks among the configured issuers. No other URL is ever fetched.
            issuer = jwt.decode(token, options={"verify_signature": False}).get("iss")
        except jwt.PyJWTError as error:
            raise Unauthenticated(f"the token is not accepted ({type(error).__name__})") from None
        grants = [grant for grant in grants if grant.issuer == issuer and grant.audience]
        if not grants:
            raise Unauthenticated("the token's issuer is not in the access file")
        claims = self.verified(token, grants[0].issuer, [grant.audience for grant in grants])
        if caller := caller_with(claims, [grant for grant in grants if grant.audience in values_of(claims, "aud")]):
            return caller
        raise Unauthenticated("the token's claims match no entry of the access file")

    def verified(self, token: str, issuer: str, audiences: list[str]) -> dict[str, Any]:
        keys = self._keys.get(issuer) or self._keys.setdefault(issuer, IssuerKeys(issuer))
        try:
            return jwt.decode(
                token,
                keys.get(jwt.get_unverified_header(token).get("kid")),
                algorithms=_ALGORITHMS,
                issuer=issuer,
                audience=audiences,
                leeway=_CLOCK_SKEW_SECONDS,
                options={"require": ["exp", "iss", "aud", "sub"]},
            )
        except jwt.PyJWTError as error:
            raise Unauthenticated(f"the token is not accepted ({type(error).__name__})") from None


def caller_with(claims: dict[str, Any], grants: Sequence[pb.OidcGrant]) -> Caller | None:
    """By the first grant whose patterns the claims match."""
    for grant in grants:
        if all(matching(claims, name, pattern) for name, pattern in grant.claims.items()):
            caller = Caller.known_by("oidc", f"{claims['sub']} at {grant.issuer}", grant, _person(grant, claims))
            unnamed = claims.get("event_name") == _FOR_FORKS != grant.claims.get("event_name")
            return replace(caller, role=PREVIEW) if unnamed else caller
    return None


def _person(grant: pb.OidcGrant, claims: dict[str, Any]) -> str:
    names = [grant.person_claim] if grant.person_claim else ["actor", "user_login"]
    return next((claims[name] for name in names if isinstance(claims.get(name), str)), "")


def values_of(claims: dict[str, Any], name: str) -> list[str]:
    items = claims[name] if isinstance(claims.get(name), list) else [claims.get(name)]
    return [str(item).lower() if isinstance(item, bool) else str(item) for item in items if item is not None]


def matching(claims: dict[str, Any], name: str, pattern: str) -> list[str]:
    return list(filter(Patterns([pattern]).__contains__, values_of(claims, name)))
