"""Joins neighbouring frames that are alike, so that silence and long vowels cost less.

A joined row is the mean of its frames, and attention counts it once for each. The rule is Ward's:
join the pair that adds the least squared error, while that stays under a limit. So fast speech
keeps more of its frames than slow speech does.
"""

import numpy as np

from sylbus.recognizers.whisper.kernels import Floats, Integers, compiled, f32

_NEVER = 1e30


@compiled
def merge(x: Floats, spans: Integers, features: Floats, limit: float) -> tuple[Floats, Integers]:
    """The rows that remain and their spans. `limit` is a share of the features' variance.

    It overwrites its arguments.
    """
    rows, width = x.shape
    most = limit * _variance(features)
    after, before = np.arange(1, rows + 1), np.arange(-1, rows - 1)
    costs = np.array([_cost(features, spans, row, row + 1) for row in range(rows)])
    while True:
        row = int(costs.argmin())
        other = after[row]
        if other == rows or costs[row] > most:
            return x[spans > 0], spans[spans > 0]
        share = f32(spans[other] / (spans[row] + spans[other]))
        for array in (x, features):
            kept, gone = array[row], array[other]
            for i in range(width):
                kept[i] += share * (gone[i] - kept[i])
        spans[row] += spans[other]
        spans[other], costs[other], after[row] = 0, _NEVER, after[other]
        if after[row] < rows:
            before[after[row]] = row
        costs[row] = _cost(features, spans, row, after[row])
        if before[row] >= 0:
            costs[before[row]] = _cost(features, spans, before[row], row)


@compiled
def _cost(features: Floats, spans: Integers, row: int, other: int) -> float:
    if other == len(features):
        return _NEVER
    one, two, distance = features[row], features[other], f32(0)
    for i in range(len(one)):
        distance += (one[i] - two[i]) * (one[i] - two[i])
    return float(distance * spans[row] * spans[other] / (spans[row] + spans[other]))


@compiled
def _variance(features: Floats) -> float:
    sums, squares = np.zeros(features.shape[1], f32), f32(0)
    for row in range(len(features)):
        for i in range(len(sums)):
            step = features[row, i] - features[0, i]
            sums[i] += step
            squares += step * step
    return float((squares - (sums * sums).sum() / len(features)) / len(features))
