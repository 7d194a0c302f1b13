import numpy as np
import pytest


@pytest.fixture(scope="session")
def chain_text():
    """Sentences from a Markov chain with a long tail, as in language."""
    rng = np.random.default_rng(0)
    return [
        [f"S {token}" for token in np.cumsum(rng.zipf(1.5, rng.integers(1, 25))) % 300]
        for _ in range(5000)
    ]
