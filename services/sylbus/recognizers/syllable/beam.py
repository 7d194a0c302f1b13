"""The compiled search: hypotheses walk the syllable tree in step with the frames."""

from typing import NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray

from sylbus.ngram import BOS, EOS
from sylbus.recognizers.syllable.head import BLANK, CLASSES, Floats
from sylbus.recognizers.syllable.language import Grams, Indexes, Tree

Scores = NDArray[np.float64]


class Beam(NamedTuple):
    """Scores are natural logarithms. recipes/syllable/tune.py chooses these."""

    weight: float = 0.7  # of the language model
    phone_bonus: float = 1.0  # offsets what the language model charges for saying anything
    syllable_bonus: float = 0.0
    width: float = 10.0  # how far a hypothesis may trail the best one
    size: int = 32  # the most hypotheses that outlive a frame
    floor: float = 7.0  # how far a phone may trail its frame's best


# A hypothesis is a score and a row of these. HISTORY points at the last syllable that was written
# down; FRESH is one that has just ended, and is written down only if the hypothesis survives.
CONTEXT, NODE, LAST, HISTORY, FRESH = range(5)


@njit(cache=True, nogil=True, inline="always")
def advance(grams: Grams, context: int, token: int) -> tuple[float, int]:
    """The token's score after a context, and the context that follows."""
    contexts = len(grams.shorter)
    score, scored = 0.0, False
    while True:
        found = 1 + token
        if context:
            found, stop = grams.children[context], grams.children[context + 1]
            count = stop - found
            while count > 1:  # a binary search without branches to mispredict
                half = count // 2
                found += half * (grams.tokens[found + half] <= token)
                count -= half
            if count == 0 or grams.tokens[found] != token:
                found = 0
        if not scored:
            score += grams.scores[found] if found else grams.backoffs[context]
            scored = found > 0
        if 0 < found < contexts:
            return score, found
        if context == 0:
            return score, 0
        context = grams.shorter[context]


@njit(cache=True, nogil=True)
def search(log_probs: Floats, grams: Grams, tree: Tree, beam: Beam) -> Indexes:
    """The tokens of the best path."""
    size = beam.size + 1
    rows, scores = np.zeros((size, 5), np.int32), np.zeros(size)
    new_rows = np.empty((2 * CLASSES * size, 5), np.int32)
    new_scores = np.empty(len(new_rows))
    written = np.empty((len(log_probs) * size + 1, 2), np.int32)  # the syllable before, the token
    columns = np.empty(CLASSES, np.int64)
    rows[0, CONTEXT] = advance(grams, 0, BOS)[1]
    alive, used, was_silent = 1, 1, False

    def put(i: int, score: float, context: int, node: int, last: int, h: int, fresh: int) -> int:
        new_scores[i], new_rows[i, HISTORY], new_rows[i, FRESH] = score, rows[h, HISTORY], fresh
        new_rows[i, CONTEXT], new_rows[i, NODE], new_rows[i, LAST] = context, node, last
        return i + 1

    for frame in log_probs:
        choices, floor = 0, frame.max() - beam.floor
        for column in range(1, CLASSES):
            columns[choices] = column
            choices += frame[column] >= floor
        if choices == 0 and was_silent:  # another sure blank changes no ranking
            continue
        count, best, was_silent = 0, -np.inf, choices == 0
        for h in range(alive):
            context, node = rows[h, CONTEXT], rows[h, NODE]
            count = put(count, scores[h] + frame[BLANK], context, node, BLANK, h, 0)
            best = max(best, new_scores[count - 1])
            for column in columns[:choices]:
                score, branch = scores[h] + frame[column], tree.branches[node, column]
                if column == rows[h, LAST]:
                    count, best = put(count, score, context, node, column, h, 0), max(best, score)
                elif branch:
                    score += beam.phone_bonus - tree.outlook[node]
                    going_on = score + tree.outlook[branch]
                    if going_on > best - beam.width:
                        count = put(count, going_on, context, branch, column, h, 0)
                        best = max(best, going_on)
                    score, token = score + beam.syllable_bonus, tree.tokens[branch]
                    if token and score > best - beam.width:
                        cost, following = advance(grams, context, token)
                        count = put(count, score + cost, following, 0, column, h, token)
                        best = max(best, score + cost)
        alive = _prune(new_rows[:count], new_scores[:count], best - beam.width, rows, scores)
        for h in range(alive):
            if rows[h, FRESH]:
                written[used, 0], written[used, 1] = rows[h, HISTORY], rows[h, FRESH]
                rows[h, HISTORY] = used
                used += 1

    for h in range(alive):
        scores[h] += -np.inf if rows[h, NODE] else advance(grams, rows[h, CONTEXT], EOS)[0]
    history, tokens = rows[scores[:alive].argmax(), HISTORY], []
    while history:
        tokens.append(written[history, 1])
        history = written[history, 0]
    return np.array(tokens[::-1], np.int32)


@njit(cache=True, nogil=True)
def _prune(
    rows: Indexes, scores: Scores, least: float, kept_rows: Indexes, kept_scores: Scores
) -> int:
    """Keeps the best in order, and of those with the same future only one. Says how many."""
    size = len(kept_scores) - 1
    order, futures = np.empty(size + 1, np.int64), np.empty(size + 1, np.int64)
    kept, between = 0, -1
    for i in range(len(scores)):
        score = scores[i]
        if rows[i, NODE] == 0 and (between < 0 or score > scores[between]):
            between = i
        if score <= least:
            continue
        future = (rows[i, CONTEXT] << 32) + rows[i, NODE] * CLASSES + rows[i, LAST]
        place = 0
        while place < kept and futures[place] != future:
            place += 1
        if place < kept and kept_scores[place] >= score:
            continue
        kept, place = min(max(kept, place + 1), size), min(place, size - 1)
        while place and kept_scores[place - 1] < score:
            kept_scores[place] = kept_scores[place - 1]
            order[place], futures[place] = order[place - 1], futures[place - 1]
            place -= 1
        kept_scores[place], order[place], futures[place] = score, i, future
        if kept == size:
            least = kept_scores[size - 1]
    # One hypothesis always stands between syllables, in case the others can never finish theirs.
    if kept == 0 or scores[between] <= least:
        kept_scores[kept], order[kept] = scores[between], between
        kept += 1
    for place in range(kept):
        for field in range(5):
            kept_rows[place, field] = rows[order[place], field]
    return kept
