"""Weighted edit distance."""

import numpy as np
from numba import njit
from numpy.typing import NDArray


@njit(cache=True, nogil=True)
def edit_table(
    costs: NDArray[np.float64], said: NDArray[np.int64], heard: NDArray[np.int64], anywhere: bool
) -> NDArray[np.float64]:
    """The distance between every two prefixes; with `anywhere`, `heard` may start late for free.

    `costs` is [said, heard]. Its last row holds the insertions and its last column the deletions.
    """
    table = np.zeros((len(said) + 1, len(heard) + 1))
    if not anywhere:
        for j in range(len(heard)):
            table[0, j + 1] = table[0, j] + costs[-1, heard[j]]
    for i in range(len(said)):
        row = costs[said[i]]
        table[i + 1, 0] = table[i, 0] + row[-1]
        for j in range(len(heard)):
            table[i + 1, j + 1] = min(
                table[i, j] + row[heard[j]],
                table[i, j + 1] + row[-1],
                table[i + 1, j] + costs[-1, heard[j]],
            )
    return table


@njit(cache=True, nogil=True)
def align(
    costs: NDArray[np.float64], said: NDArray[np.int64], heard: NDArray[np.int64]
) -> NDArray[np.int64]:
    """The cheapest alignment, as pairs of indexes in which -1 is a gap."""
    table = edit_table(costs, said, heard, False)
    i, j = len(said), len(heard)
    pairs = np.empty((i + j, 2), np.int64)
    n = len(pairs)
    while i or j:
        n -= 1
        pairs[n, 0] = pairs[n, 1] = -1
        both = i and j and table[i, j] == table[i - 1, j - 1] + costs[said[i - 1], heard[j - 1]]
        if both or (i and (not j or table[i, j] == table[i - 1, j] + costs[said[i - 1], -1])):
            i -= 1
            pairs[n, 0] = i
        if both or pairs[n, 0] < 0:
            j -= 1
            pairs[n, 1] = j
    return pairs[n:]
