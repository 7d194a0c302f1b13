"""Sylbus's errors as gRPC status codes, and back."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, cast

import grpc

from sylbus import errors

_CODES: dict[type[errors.SylbusError], grpc.StatusCode] = {
    errors.InputError: grpc.StatusCode.INVALID_ARGUMENT,
    errors.NotFoundError: grpc.StatusCode.NOT_FOUND,
    errors.ConflictError: grpc.StatusCode.FAILED_PRECONDITION,
    errors.DeniedError: grpc.StatusCode.UNAUTHENTICATED,
    errors.LimitError: grpc.StatusCode.RESOURCE_EXHAUSTED,
    errors.UnavailableError: grpc.StatusCode.UNAVAILABLE,
}
_KINDS = {code: kind for kind, code in _CODES.items()}

# Marks a status as a service's own words, rather than the transport's.
OWN = ("sylbus-error", "1")


def code_of(error: errors.SylbusError) -> grpc.StatusCode:
    codes = (code for kind, code in _CODES.items() if isinstance(error, kind))
    return next(codes, grpc.StatusCode.UNKNOWN)


@contextmanager
def plain_errors(address: str) -> Iterator[None]:
    """Raises a failed call, sync or async, as the error that the service raised."""
    try:
        yield
    except grpc.RpcError as error:
        code, details = error.code(), error.details() or ""
        own = OWN in map(tuple, cast(Any, error.trailing_metadata()) or ())
        if code is grpc.StatusCode.DEADLINE_EXCEEDED:
            raise errors.UnavailableError(f"no answer in time from {address}") from None
        if not own and code in (grpc.StatusCode.UNAVAILABLE, grpc.StatusCode.CANCELLED):
            cause = details.rpartition("last error: ")[2].rpartition(": ")[2]
            message = f"cannot reach {address} ({cause}); is `sylbus up` running?"
            raise errors.UnavailableError(message) from None
        raise _KINDS.get(code, errors.SylbusError)(details) from None
