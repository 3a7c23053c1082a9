"""From a credential to a caller. gRPC, the hooks and the console all ask here."""

import hmac
import re
from dataclasses import dataclass, field
from pathlib import Path

from gate_service.access.callers import Caller
from gate_service.access.grants import TOKEN_PREFIX, read_grants, token_hash
from gate_service.access.oidc import Issuers
from gate_service.output.logs import Log
from releasegate.errors import InvalidInput, Unauthenticated
from releasegate.wire import local_user


@dataclass(frozen=True)
class Credentials:
    token: str = field(default="", repr=False)
    # Of a client certificate that TLS has verified.
    common_name: str = ""
    # What the client says of itself. It counts only where there is no access file.
    user: str = ""

    @property
    def is_jwt(self) -> bool:
        """A JSON Web Token has dots, and ours have none. Checking one may have to wait for its issuer."""
        return "." in self.token


class Authenticator:
    def __init__(self, access_file: Path | None, log: Log) -> None:
        self._path = access_file
        self._log = log
        self._grants = read_grants(access_file) if access_file else None
        self._error = ""
        self._issuers = Issuers()

    def refresh(self) -> None:
        """Picks up an edit, so that deleting an entry revokes it. A broken edit keeps the last good file."""
        if self._path:
            try:
                self._grants, self._error = read_grants(self._path), ""
            except InvalidInput as error:
                if str(error) != self._error:
                    self._error = str(error)
                    # The cause may quote a token that was pasted in the wrong place.
                    self._log.error(
                        "access_file_refused", cause=re.sub(rf"{TOKEN_PREFIX}[\w-]+", "(a token)", self._error)
                    )

    def identify(self, credentials: Credentials, operation: str) -> Caller:
        try:
            return self._identify(credentials)
        except Unauthenticated as error:
            self._log.warning("refused", operation=operation, cause=str(error))
            raise

    def _identify(self, credentials: Credentials) -> Caller:
        grants = self._grants
        if grants is None:
            return Caller.unverified(credentials.user or local_user())
        if credentials.token and not credentials.is_jwt:
            presented = token_hash(credentials.token)
            for token in grants.tokens:
                if hmac.compare_digest(token.sha256, presented):
                    return Caller.known_by("token", token.name, token)
            raise Unauthenticated("the token is not in the access file")
        if credentials.token:
            return self._issuers.identify(credentials.token, grants.oidc)
        for grant in grants.certificates:
            if grant.common_name == credentials.common_name:
                return Caller.known_by("certificate", grant.common_name, grant)
        raise Unauthenticated("send a token (GATE_TOKEN), or a client certificate that the access file names")


def bearer(authorization: str) -> str:
    scheme, _, token = authorization.partition(" ")
    return token.strip() if scheme.lower() == "bearer" else ""
