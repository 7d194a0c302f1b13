"""The two ways in which few rows stand for many frames."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sylbus.recognizers.whisper.merging import merge
from sylbus.recognizers.whisper.padding import sample


@given(st.lists(st.integers(1, 9), min_size=1, max_size=30))
def test_runs_of_one_frame_become_one_row_each(lengths):
    rows = np.eye(len(lengths), 64, dtype=np.float32)
    x = rows.repeat(lengths, axis=0)
    x[:, -1] = np.linspace(0, 1e-3, len(x)) * (len(lengths) > 1)
    merged, spans = merge(x.copy(), np.ones(len(x), np.int64), x.copy(), 0.25)
    assert spans.tolist() == lengths
    assert merged == pytest.approx(rows, abs=2e-3)


@given(st.lists(st.integers(1, 4), min_size=1, max_size=60), st.floats(0, 5))
def test_a_joined_row_is_the_mean_of_its_frames(spans, limit):
    x = np.random.default_rng(0).standard_normal((len(spans), 64), np.float32)
    merged, joined = merge(x.copy(), np.array(spans), x.copy(), limit)
    assert joined.sum() == sum(spans)
    sums = np.add.reduceat(x.repeat(spans, axis=0), joined.cumsum() - joined)
    assert merged == pytest.approx(sums / joined[:, None], abs=1e-5)


@given(st.lists(st.floats(-12, 0), min_size=1, max_size=300), st.integers(1, 100))
def test_a_sample_keeps_the_whole_pull_and_the_strongest_frames(levels, count):
    pull = np.exp(levels, dtype=np.float32)
    chosen, weights = sample(pull, count)
    assert len(set(chosen)) == len(chosen) == min(count, len(pull))
    assert pull[chosen] @ weights == pytest.approx(pull.sum(), rel=1e-4)
    assert set(np.flatnonzero(pull > 1.001 * pull.sum() / count)) <= set(chosen[weights == 1])
