import os
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import softmax

from sylbus.recognizers.whisper.layers import Linear, Memory, pack
from tests.whisper.plain import gelu


def normal(seed, *shape):
    return np.random.default_rng(seed).standard_normal(shape, np.float32)


def error(got, wanted):
    return np.linalg.norm(got - wanted) / np.linalg.norm(wanted)


@settings(max_examples=30)
@given(st.integers(1, 110), st.integers(1, 5), st.integers(1, 4), st.booleans())
def test_a_product_is_close_and_rows_are_independent(rows, blocks, panels, bend):
    x, matrix = normal(1, rows, 64 * blocks), normal(2, 32 * panels, 64 * blocks) / 8
    layer = Linear(pack(matrix), normal(3, 32 * panels))
    got, wanted = layer(x, gelu=bend), x @ matrix.T + layer.bias
    assert error(got, gelu(wanted) if bend else wanted) < 0.03
    assert np.array_equal(got, np.concatenate([layer(row[None], gelu=bend) for row in x]))


@given(st.lists(st.sampled_from([0, 1, -1, 0.51, -0.49, 3, -7]), min_size=64, max_size=64))
def test_sums_do_not_overflow_when_inputs_and_weights_align(pattern):
    x = np.float32([pattern, np.negative(pattern), np.ones(64), np.eye(64)[0] + np.eye(64)[1]])
    got = Linear(pack(x), np.zeros(32, np.float32))(x)[:, :4]
    norms = np.linalg.norm(x, axis=1)
    assert np.all(np.abs(got - x @ x.T) <= 0.05 * np.outer(norms, norms) + 1e-6)


def test_outputs_that_do_not_fill_a_panel_are_widened_and_wrong_shapes_refused():
    x, layer = normal(1, 3, 64), Linear(pack(normal(2, 80, 64)), normal(3, 80))
    assert layer(x).shape == (3, 96)
    assert not layer(x)[:, 80:].any()
    for wrong in (normal(4, 3, 80), normal(4, 2, 96), normal(4, 96, 3).T, np.zeros((3, 96))):
        with pytest.raises(ValueError, match="expected contiguous float32"):
            layer(x, onto=wrong)


@settings(max_examples=20)
@given(st.integers(1, 30), st.integers(1, 200))
def test_attention_is_close(rows, places):
    queries, pairs, bias = normal(1, rows, 128) / 8, normal(2, places, 256), normal(3, places)
    got = Memory(pairs, bias).attend(queries)
    for head in (slice(0, 64), slice(64, 128)):
        weights = softmax(queries[:, head] @ pairs[:, head].T + bias, axis=1)
        assert error(got[:, head], weights @ pairs[:, 128:][:, head]) < 0.05


def test_a_processor_without_avx2_gives_the_same_products(tmp_path):
    script = (
        "import sys, numpy as np; from sylbus.recognizers.whisper.layers import Linear, pack;"
        "x = np.load(sys.argv[1]); np.save(sys.argv[1], Linear(pack(x), x[0, :32])(x))"
    )
    x = normal(1, 13, 128)
    np.save(tmp_path / "x.npy", x)
    plain = {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": ""}
    subprocess.run([sys.executable, "-c", script, tmp_path / "x.npy"], env=os.environ | plain)
    assert error(np.load(tmp_path / "x.npy"), Linear(pack(x), x[0, :32])(x)) < 1e-3
