"""Every way in which there is no answer, by what the caller should do next."""


class GateError(Exception):
    """There is no decision. Never read this as a pass."""

    status = "UNKNOWN"
    exit_code = 3


class InvalidInput(GateError):
    """Correct the request, file or policy that the message names."""

    status = "INVALID_ARGUMENT"
    exit_code = 2


class NotFound(InvalidInput):
    """The ledger has no such thing."""

    status = "NOT_FOUND"


class Refused(GateError):
    """The step is not legal now. The message says what to do instead."""

    status = "FAILED_PRECONDITION"
    exit_code = 2


class Unauthenticated(GateError):
    """Send a credential that the server accepts."""

    status = "UNAUTHENTICATED"
    exit_code = 2


class Forbidden(GateError):
    """The caller's role or services do not allow this."""

    status = "PERMISSION_DENIED"
    exit_code = 2


class Unavailable(GateError):
    """The server, its engine or its ledger is out of reach. Try again with the same request ID."""

    status = "UNAVAILABLE"


class Overloaded(Unavailable):
    """The server is full. Try again shortly."""

    status = "RESOURCE_EXHAUSTED"


class VerificationFailed(GateError):
    """A chain, checkpoint or attestation is not what it claims to be."""

    status = "DATA_LOSS"
    exit_code = 1


BY_STATUS: dict[str, type[GateError]] = {
    error.status: error
    for error in (
        InvalidInput,
        NotFound,
        Refused,
        Unauthenticated,
        Forbidden,
        Unavailable,
        Overloaded,
        VerificationFailed,
    )
}
