"""Runs the contract on the recognizer that SYLBUS_RECOGNIZER names."""

from collections.abc import Iterator

import pytest

from sylbus.recognizers.base import Recognizer
from sylbus.recognizers.contract import RecognizerContract
from sylbus.recognizers.registry import load_recognizer
from sylbus.settings import Settings


class TestChosen(RecognizerContract):
    @pytest.fixture(scope="class")
    @classmethod
    def recognizer(cls) -> Iterator[Recognizer]:
        settings = Settings.load()
        with load_recognizer(
            settings.recognizer, language=settings.language, lexicon=settings.lexicon, isolated=True
        ) as chosen:
            yield chosen
