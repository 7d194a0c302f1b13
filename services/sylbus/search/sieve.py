"""A bitmap index that says, for every place at once, how many of a query's phones miss there.

There is a bitmap for each phone, with a bit for each position where that phone is plausible. The
positions of a segment are cut into 4,096 lanes that lie side by side, one bit each, so that Myers's
edit distance advances all of them with a few vector instructions for each query phone.
"""

import numpy as np
from numba import njit
from numpy.typing import NDArray

from sylbus.search.columns import Columns
from sylbus.search.costs import GAP, GRADES, OPINIONS, UNIT, Costs

WIDTH = 64  # machine words in a row of a bitmap
DEPTH = 512  # positions in a lane
POSITIONS = 64 * WIDTH * DEPTH
GROUP = 8  # positions that are reported together
LONGEST = 24  # phones of a query that are sifted
_LEAD = 32  # a lane starts with a copy of the end of the one before, for matches that cross over
PLAUSIBLE = int(2.5 * UNIT)

Bits = NDArray[np.uint64]


def new_bitmaps() -> Bits:
    return np.zeros((GAP, _LEAD + DEPTH, WIDTH), np.uint64)


def plausible_phones(costs: Costs) -> NDArray[np.int8]:
    """For each symbol, the phones whose bits it sets, then -1."""
    cost = costs.table[:, :, :GAP].min(axis=1)
    phones = np.argsort(cost, axis=1, kind="stable")[:, :8]
    good = np.take_along_axis(cost, phones, axis=1) <= PLAUSIBLE
    good[1:, 0], good[:, -1] = True, False
    return np.where(good, phones, -1).astype(np.int8)


@njit(cache=True, nogil=True)
def toggle(
    bitmaps: Bits,
    group_ends: NDArray[np.int32],
    plausible: NDArray[np.int8],
    columns: Columns,
    bounds: NDArray[np.int32],
    positions: NDArray[np.int32],
) -> None:
    """Sets the bits of the utterances between `bounds`, or clears them if they were set.

    They start at positions[0], and the rest of `positions` is filled in.
    """
    position = np.int64(positions[0])
    for utterance in range(len(bounds) - 1):
        for j in range(bounds[utterance] + 1, bounds[utterance + 1]):
            symbol = columns[j].code >> 2
            # A slip of the second opinion gets no position, so that the very words never miss.
            if (symbol - 1) // (OPINIONS * GRADES) == GAP and columns[j].word:
                continue
            lane, row = position // DEPTH, position % DEPTH + _LEAD
            for phone in plausible[symbol]:
                if phone < 0:
                    break
                bitmaps[phone, row, lane >> 6] ^= np.uint64(1 << (lane & 63))
                if row >= DEPTH and lane + 1 < 64 * WIDTH:
                    bitmaps[phone, row - DEPTH, (lane + 1) >> 6] ^= np.uint64(
                        1 << ((lane + 1) & 63)
                    )
            group_ends[position // GROUP] = max(group_ends[position // GROUP], j + 1)
            position += 1
        positions[utterance + 1] = position


@njit(cache=True, nogil=True)
def sift(bitmaps: Bits, phones: NDArray[np.int64], levels: int) -> Bits:
    """[k, group in its lane, lanes]: whether a match with at most k misses ends in the group."""
    m = len(phones)
    ones = ~np.uint64(0)
    # Whether the distance rises or falls, down the query and along the text.
    down_up, down_less = np.full((m, WIDTH), ones), np.zeros((m, WIDTH), np.uint64)
    up, less = np.zeros(WIDTH, np.uint64), np.zeros(WIDTH, np.uint64)
    within = np.zeros((m + 1, WIDTH), np.uint64)  # whether the whole query's distance is at most k
    within[m] = ones
    below = np.zeros(WIDTH, np.uint64)
    found = np.zeros((levels, DEPTH // GROUP, WIDTH), np.uint64)
    for row in range(_LEAD + DEPTH):
        for w in range(WIDTH):
            up[w] = less[w] = below[w] = 0
        for i in range(m):
            phone = phones[i]
            for w in range(WIDTH):
                rise, fall, right_up, right_less = down_up[i, w], down_less[i, w], up[w], less[w]
                same = bitmaps[phone, row, w] | fall | right_less
                up[w], less[w] = fall | ~(same | rise), rise & same
                down_up[i, w], down_less[i, w] = right_less | ~(same | right_up), right_up & same
        for k in range(m):
            for w in range(WIDTH):
                was = within[k, w]
                within[k, w] = below[w] | (was & ~up[w]) | (within[k + 1, w] & less[w])
                below[w] = was
        if row >= _LEAD:
            for k in range(levels):
                for w in range(WIDTH):
                    found[k, (row - _LEAD) // GROUP, w] |= within[k, w]
    return found


@njit(cache=True, nogil=True)
def groups_of(positions: NDArray[np.int32], wanted: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """For each group, whether it holds a part of a wanted utterance."""
    touched = np.zeros(POSITIONS // GROUP, np.bool_)
    for n in np.flatnonzero(wanted):
        touched[positions[n] // GROUP : (positions[n + 1] + GROUP - 1) // GROUP] = True
    return touched


@njit(cache=True, nogil=True)
def groups_at(found: Bits, level: int) -> NDArray[np.int64]:
    """The groups whose best match has exactly so many misses, roughly in order."""
    groups = np.empty(POSITIONS // GROUP, np.int64)
    count = 0
    for w in range(WIDTH):
        for group in range(DEPTH // GROUP):
            bits = found[level, group, w]
            if level:
                bits &= ~found[level - 1, group, w]
            while bits:
                rest = bits & (bits - np.uint64(1))
                lane = w * 64 + (np.float64(bits ^ rest).view(np.int64) >> 52) - 1023
                groups[count] = lane * (DEPTH // GROUP) + group
                count += 1
                bits = rest
    return groups[:count]
