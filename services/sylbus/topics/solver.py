"""One-against-the-rest support vector machines, all topics in one pass over the data."""

import numba
import numpy as np
from numpy.typing import NDArray

from sylbus.topics.corpus import Indexes, Matrix
from sylbus.topics.features import Floats


def solve(rows: Matrix, labels: Indexes, costs: Floats, start: Floats, epochs: int) -> Floats:
    """Weights that move each row's scores from `start` to 1 for its topic, and 0 for the rest.

    There is no intercept, so speech with no telling n-gram scores 0 for every topic. This is dual
    coordinate descent on the squared hinge loss (Hsieh and others, 2008).
    """
    weights = np.zeros((rows.shape[1], start.shape[1]), np.float32)
    duals = np.zeros_like(start)
    random = np.random.default_rng(0)
    matrix = rows.indptr.astype(np.int64), rows.indices.astype(np.int32, copy=False), rows.data
    for _ in range(epochs):
        _epoch(*matrix, labels, costs, start, random.permutation(len(labels)), weights, duals)
    return weights


@numba.njit(cache=True, fastmath=True, nogil=True)
def _epoch(
    bounds: NDArray[np.int64],
    columns: NDArray[np.int32],
    values: Floats,
    labels: Indexes,
    costs: Floats,
    start: Floats,
    order: Indexes,
    weights: Floats,
    duals: Floats,
) -> None:
    topics = weights.shape[1]
    for row in order:
        scores = start[row].copy()
        softness = 0.5 / costs[row]
        curvature = softness
        for at in range(bounds[row], bounds[row + 1]):
            value, own = values[at], weights[columns[at]]
            curvature += value * value
            for topic in range(topics):
                scores[topic] += value * own[topic]
        changes = scores
        for topic in range(topics):
            right = topic == labels[row]
            shortfall = 1 - scores[topic] if right else scores[topic]
            dual = duals[row, topic]
            change = max((shortfall - softness * dual) / curvature, -dual)
            duals[row, topic] += change
            changes[topic] = change if right else -change
        for at in range(bounds[row], bounds[row + 1]):
            value, own = values[at], weights[columns[at]]
            for topic in range(topics):
                own[topic] += value * changes[topic]
