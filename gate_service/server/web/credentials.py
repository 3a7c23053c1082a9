"""Credentials and errors in HTTP's terms."""

import base64

from starlette.requests import Request

from gate_service.access.authenticator import Credentials, bearer
from releasegate.errors import GateError

_STATUSES = {
    "INVALID_ARGUMENT": 400,
    "UNAUTHENTICATED": 401,
    "PERMISSION_DENIED": 403,
    "NOT_FOUND": 404,
    "FAILED_PRECONDITION": 409,
    "RESOURCE_EXHAUSTED": 429,
    "UNAVAILABLE": 503,
}


def status_of(error: GateError) -> int:
    return _STATUSES.get(error.status, 500)


def credentials_of(request: Request, token: str = "") -> Credentials:
    """A browser sends its token as the password of Basic authentication. Flagger's comes as `token`."""
    header = request.headers.get("authorization", "")
    if header.lower().startswith("basic "):
        try:
            token = base64.b64decode(header[6:]).decode().partition(":")[2]
        except ValueError:
            token = ""
    return Credentials(token=bearer(header) or token, common_name=getattr(request.state, "common_name", ""))
