import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from sylbus.errors import InputError, UnavailableError
from sylbus.recognizers.base import RecognizerError, recognize_each
from sylbus.recognizers.registry import load_recognizer
from tests.plugins.engines.fickle import AWAY, CRASH, FINE, HANG, NAN, RAISE, SKIP, clip

pytestmark = pytest.mark.usefixtures("plugins")


def engines(parent=None):
    children = psutil.Process(parent).children()
    return [c for c in children if is_running(c) and "sylbus.recognizers.child" in c.cmdline()]


def is_running(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_results_are_those_of_the_recognizer_itself(capfd):
    clips = [clip(FINE), clip(600_000)[::2], clip(5)]
    others = engines()
    # Started by a thread that then ends, as services do.
    with ThreadPoolExecutor(1) as pool:
        started = pool.submit(load_recognizer, "fickle", isolated=True)
    with started.result() as recognizer:
        assert (recognizer.sample_rate, recognizer.batch_size) == (8000, 4)
        isolated = recognizer.recognize(clips)
    assert capfd.readouterr() == ("", "chatter\n")
    assert isolated == load_recognizer("fickle").recognize(clips)
    assert engines() == others


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        (CRASH, "crashed (Killed"),
        (HANG, "hung"),
        (RAISE, "ValueError: no such sound"),
        (SKIP, "0 transcripts came for 1"),
        (NAN, "Out of range"),
    ],
)
def test_a_bad_clip_loses_no_other(monkeypatch, fault, cause):
    if fault == HANG:
        monkeypatch.setenv("SYLBUS_RECOGNIZER_TIMEOUT", "2")
    with load_recognizer("fickle", isolated=True) as recognizer:
        first, bad, last = recognize_each(recognizer, [clip(10), clip(fault), clip(20)])
    assert (first.text, last.text) == ("Clip 10", "Clip 20")
    assert isinstance(bad, RecognizerError)
    assert cause in str(bad)


def test_what_is_no_fault_of_the_clip_asks_the_caller_to_wait(tmp_path):
    (model := tmp_path / "model").touch()
    others = engines()
    with load_recognizer(f"fickle:{model}", isolated=True) as recognizer:
        with pytest.raises(UnavailableError, match="cloud"):
            recognize_each(recognizer, [clip(AWAY)])
        [engine] = set(engines()) - set(others)
        engine.kill()
        os.waitid(os.P_PID, engine.pid, os.WEXITED | os.WNOWAIT)
        model.unlink()
        with pytest.raises(UnavailableError, match="did not restart"):
            recognizer.recognize([clip(10)])
        model.touch()
        assert recognizer.recognize([clip(10)])[0].text == "Clip 10"


def test_closing_frees_a_waiting_caller_without_blaming_its_clip():
    with ThreadPoolExecutor(1) as pool, load_recognizer("fickle", isolated=True) as recognizer:
        waiting = pool.submit(recognizer.recognize, [clip(HANG)])
    assert isinstance(waiting.exception(), UnavailableError)


def test_even_a_stuck_engine_dies_with_its_light_parent():
    script = f"""
import sys, numpy
from sylbus.recognizers.registry import load_recognizer
recognizer = load_recognizer("fickle", isolated=True)
assert not {{"fickle", "grpc", "numba", "onnxruntime", "vosk"}} & set(sys.modules)
recognizer.recognize([numpy.zeros({HANG}, "f4")])
"""
    env = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    with subprocess.Popen(
        [sys.executable, "-c", script], env=env, stderr=subprocess.PIPE
    ) as parent:
        assert [parent.stderr.readline() for _ in range(2)] == [b"chatter\n", b"hanging\n"]
        [engine] = engines(parent.pid)
        parent.kill()
    give_up = time.monotonic() + 30
    while is_running(engine):
        assert time.monotonic() < give_up
        time.sleep(0.02)


@pytest.mark.parametrize("setting", ["soon", "0", "nan"])
def test_a_senseless_timeout_is_refused(monkeypatch, setting):
    monkeypatch.setenv("SYLBUS_RECOGNIZER_TIMEOUT", setting)
    with pytest.raises(InputError, match="SYLBUS_RECOGNIZER_TIMEOUT"):
        load_recognizer("fickle", isolated=True)
