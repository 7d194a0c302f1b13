"""Failures that a user can act on. Each message is one line that names the cause."""


class SylbusError(Exception):
    """The base: the command line prints it without a traceback, and gRPC maps it to a status."""


class InputError(SylbusError):
    """A file, argument or request is wrong; trying again will not help."""


class NotFoundError(SylbusError):
    """No call, model, rule or job has that name."""


class ConflictError(SylbusError):
    """The call belongs to another client, or has ended."""


class DeniedError(SylbusError):
    """The token is missing or wrong."""


class LimitError(SylbusError):
    """A stated limit of size, rate or load was reached."""


class UnavailableError(SylbusError):
    """Something that Sylbus depends on cannot be reached; trying again may help."""
