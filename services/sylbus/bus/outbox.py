"""Alerts that wait for a webhook's receiver.

They lie in one hash for each call, apart from their RQ jobs, so that erasing the call is one step
and a job that RQ writes back after a failure brings back nothing.
"""

import hashlib


def key(call: str) -> str:
    """The hash from alert id to Alert."""
    return f"sylbus:outbox:{hashlib.sha256(call.encode()).hexdigest()[:32]}"
