"""Tests that every recognizer must pass. They need pytest.

    SYLBUS_RECOGNIZER=NAME pytest --pyargs sylbus.recognizers.contract

Or subclass RecognizerContract in your own tests, and give it a `recognizer` fixture.
"""

import pytest

pytest.register_assert_rewrite("sylbus.recognizers.contract.suite")

from sylbus.recognizers.contract.suite import RecognizerContract  # noqa: E402

__all__ = ["RecognizerContract"]
