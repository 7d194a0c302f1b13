"""The compiled loops and the paper's search, against the definitions written out plainly."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sylbus.search import parse_query, sieve
from sylbus.search.columns import phone_ids, to_columns
from sylbus.search.costs import GAP, load_costs
from sylbus.search.distance import edit_table
from sylbus.search.matcher import match_each, to_pattern
from sylbus.search.reference import ReferenceSearch, phone_costs

phrases = st.lists(st.sampled_from(["a", "car", "card", "art", "target", "market"]), min_size=1)


def plain_cost(columns, pattern, costs):
    codes, words = [*columns["code"].tolist(), 0], columns["word"].tolist()
    deleted = np.cumsum(pattern[:, 3]).tolist()
    cells, best = [np.inf] * len(pattern), np.inf
    for j, word in enumerate(words):
        table, opening = costs.table[codes[j] >> 2].tolist(), costs.edges[codes[j] & 3]
        diagonals = [opening, *(min(c, opening + d) for c, d in zip(cells, deleted, strict=True))]
        for i, (phone, own, following, deletion) in enumerate(pattern.tolist()):
            cells[i] = min(
                diagonals[i] + table[word == own][phone],
                cells[i] + table[word == following][GAP],
                cells[i - 1] + deletion if i else np.inf,
            )
        best = min(best, cells[-1] + costs.edges[3 + (codes[j + 1] & 3)])
    return best


@given(phrases, phrases, phrases, st.integers(0, 400))
def test_cutting_off_rows_loses_no_match(heard, words, sounds, query, bound):
    costs = load_costs()
    columns = to_columns(heard(" ".join(words), " ".join(sounds)))
    pattern = to_pattern(parse_query(" ".join(query[:3])), costs)
    job = np.array([[0, len(pattern), 0, len(columns), bound]])
    found = match_each(columns, job, pattern, costs.table, costs.edges)
    cost = plain_cost(columns, pattern, costs)
    assert found[:, 1].tolist() == [cost] * int(cost <= bound)


def test_the_sieve_counts_edits():
    random = np.random.default_rng(0)
    text, query = random.integers(4, size=sieve.DEPTH), random.integers(4, size=9)
    bitmaps = sieve.new_bitmaps()
    bitmaps[text, np.arange(-sieve.DEPTH, 0), 0] = 1
    distances = edit_table(1 - np.eye(GAP + 1), query, text, True)[-1, 1:]
    distances = distances.reshape(-1, sieve.GROUP).min(axis=1)
    found = sieve.sift(bitmaps, query, 6)
    for level in range(6):
        assert sieve.groups_at(found, level).tolist() == np.flatnonzero(distances == level).tolist()


def test_the_reference_is_the_two_level_distance():
    costs = phone_costs(load_costs().sounds)
    documents = [["IH N", "B EH S", "L AA N"], ["B EH S T", "L AA N"], ["B EH S"], [], ["#", "#"]]
    extra_t = costs[GAP, phone_ids("T")[0]] / 4
    scores = ReferenceSearch(documents).scores(["B EH S", "L AA N"])
    assert scores == pytest.approx([1, 1 - extra_t / 2, 0.5, 0, 0])


def test_the_reference_prefers_likely_confusions():
    near, far = ReferenceSearch([["M AY N"], ["S AY N"]]).scores(["N AY N"])
    assert near > far
