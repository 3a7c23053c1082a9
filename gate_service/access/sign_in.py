"""Signing in to the console, by OpenID Connect's code flow with PKCE."""

import base64
import hashlib
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote_plus

import httpx

from gate_service.access.callers import Caller
from gate_service.access.issuer_keys import issuers_client, settings_of
from gate_service.access.oidc import Issuers, caller_with, matching
from releasegate import v1 as pb
from releasegate.errors import Forbidden, Unauthenticated, Unavailable

_VALUES_KEPT = 20


@dataclass(frozen=True)
class Session:
    issuer: str
    client_id: str
    # Only those that an entry of the access file matched or named.
    claims: dict[str, Any]


def providers_in(grants: Sequence[pb.OidcGrant]) -> list[pb.OidcGrant]:
    """One entry for each client of an issuer."""
    return list({(grant.issuer, grant.client_id): grant for grant in grants if grant.client_id}.values())


def caller_of_session(session: Session, grants: Sequence[pb.OidcGrant]) -> Caller:
    """It is asked at each request, so an edit of the access file counts at once."""
    if caller := caller_with(session.claims, _grants_of(session.issuer, session.client_id, grants)):
        return caller
    raise Unauthenticated("the access file no longer lets you in")


def _grants_of(issuer: str, client_id: str, grants: Sequence[pb.OidcGrant]) -> list[pb.OidcGrant]:
    return [grant for grant in grants if (grant.issuer, grant.client_id) == (issuer, client_id)]


def address_of_provider(provider: pb.OidcGrant, return_to: str, state: str, verifier: str) -> str:
    """The state also serves as the nonce."""
    with _asking(provider) as (_, settings):
        challenge = base64.urlsafe_b64encode(hashlib.sha256(verifier.encode()).digest()).decode().rstrip("=")
        scopes = [each for each in ("profile", "email", "groups") if each in settings.get("scopes_supported", [each])]
        query = {"response_type": "code", "client_id": provider.client_id, "redirect_uri": return_to}
        query |= {"scope": " ".join(["openid", *scopes]), "state": state, "nonce": state}
        query |= {"code_challenge": challenge, "code_challenge_method": "S256"}
        return str(httpx.URL(settings["authorization_endpoint"]).copy_merge_params(query))


def session_for(
    issuers: Issuers, grants: Sequence[pb.OidcGrant], provider: pb.OidcGrant, nonce: str, exchange: dict[str, str]
) -> Session:
    """`exchange` has the code, its verifier and the address that it was sent to."""
    if not (secret := os.environ.get(provider.client_secret_env, "")):
        raise Unavailable(f"the server has no {provider.client_secret_env}, which is the secret for signing in")
    with _asking(provider) as (client, settings):
        answer = client.post(
            settings["token_endpoint"],
            data={"grant_type": "authorization_code", **exchange},
            auth=(quote_plus(provider.client_id), quote_plus(secret)),
        )
        if answer.is_client_error:
            raise Unauthenticated("the provider did not accept that sign-in, which may have been used already")
        tokens = answer.raise_for_status().json()
        claims = issuers.verified(tokens["id_token"], provider.issuer, [provider.client_id])
        if claims.get("nonce") != nonce:
            raise Unauthenticated("that sign-in was begun in another browser")
        if "userinfo_endpoint" in settings:  # Some providers give groups only there.
            bearer = {"Authorization": f"Bearer {tokens['access_token']}"}
            more = client.get(settings["userinfo_endpoint"], headers=bearer).raise_for_status().json()
            claims = more | claims if more.get("sub") == claims["sub"] else claims
    if claims.get("email_verified") is False:  # Anyone can type an address.
        claims.pop("email", None)
    return _kept(provider, claims, _grants_of(provider.issuer, provider.client_id, grants))


def _kept(provider: pb.OidcGrant, claims: dict[str, Any], grants: Sequence[pb.OidcGrant]) -> Session:
    if not caller_with(claims, grants):
        raise Forbidden("you have signed in, but no entry of the access file matches you")
    kept: dict[str, Any] = {}
    for grant in grants:
        for name, pattern in grant.claims.items():
            kept[name] = sorted({*kept.get(name, ()), *matching(claims, name, pattern)[:_VALUES_KEPT]})
    named = ("sub", *(grant.person_claim for grant in grants))
    return Session(provider.issuer, provider.client_id, kept | {name: claims[name] for name in named if name in claims})


@contextmanager
def _asking(provider: pb.OidcGrant) -> Iterator[tuple[httpx.Client, dict[str, Any]]]:
    try:
        with issuers_client() as client:
            yield client, settings_of(client, provider.issuer)
    except (httpx.HTTPError, httpx.InvalidURL, ValueError, LookupError, TypeError, AttributeError) as error:
        raise Unavailable(f"{provider.issuer} gave no usable answer ({type(error).__name__})") from None
