"""Structured logs on standard error. They name calls, and never quote them."""

import sys
import traceback
from pathlib import Path

import structlog
from structlog.typing import Processor


def configure(service: str, level: str) -> None:
    """Lines for a person at a terminal, JSON for anything else."""
    renderer: Processor = (
        structlog.dev.ConsoleRenderer(exception_formatter=structlog.dev.plain_traceback)
        if sys.stderr.isatty()
        else structlog.processors.JSONRenderer()
    )
    structlog.configure(
        processors=[
            lambda _logger, _method, event: {"service": service, **event},
            structlog.processors.add_log_level,
            structlog.processors.TimeStamper("iso"),
            renderer,
        ],
        wrapper_class=structlog.make_filtering_bound_logger(level),
        logger_factory=structlog.WriteLoggerFactory(sys.stderr),
    )


def where(error: BaseException) -> str:
    """The innermost frames of a failure, without its message, which may hold a call's words."""
    frames = traceback.extract_tb(error.__traceback__)[-4:]
    return " > ".join(f"{Path(frame.filename).name}:{frame.lineno}" for frame in frames)
