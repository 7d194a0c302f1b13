import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sylbus.errors import InputError
from sylbus.ngram import BOS, EOS, SMOOTHINGS, build_vocabulary, encode, tokenize, train
from sylbus.ngram.model import sort_order

corpora = st.lists(st.lists(st.sampled_from(["a", "b", "c", "K AA R"]), max_size=12), min_size=1)


def probability(model, *tokens):
    ids = np.array([model.vocabulary.index(token) for token in tokens], np.int32)
    return 10 ** model.score_ids(ids)[-1]


def totals(model, histories):
    """For each history, the probabilities of all possible next tokens, added up."""
    following = [i for i in range(len(model.vocabulary)) if i != BOS]
    rows = np.array([[BOS, *history, i] for history in histories for i in following], np.int32)
    last = model.score_ids(rows.ravel()).reshape(rows.shape)[:, -1]
    assert np.isfinite(last).all()
    return (10**last).reshape(-1, len(following)).sum(axis=1)


@pytest.mark.parametrize("smoothing", SMOOTHINGS)
@given(corpora, st.integers(1, 5), st.integers(1, 3), st.integers(1, 4))
def test_every_context_sums_to_one(smoothing, corpus, order, min_count, size):
    vocabulary = build_vocabulary(corpus, size)
    model = train(corpus, order, smoothing, vocabulary=vocabulary, min_count=min_count)
    inner = [i for i in range(len(vocabulary)) if i not in (BOS, EOS)]
    for length in range(order):
        assert totals(model, itertools.product(inner, repeat=length)) == pytest.approx(1, abs=1e-5)


@pytest.mark.parametrize("smoothing", SMOOTHINGS)
def test_a_larger_text_sums_to_one_and_gains_from_context(smoothing, chain_text):
    seen, unseen = chain_text[:-200], chain_text[-200:]
    unigram, trigram = (train(seen, order, smoothing) for order in (1, 3))
    histories = [trigram.index.encode([s])[1:3] for s in unseen if len(s) > 1]
    assert totals(trigram, histories) == pytest.approx(1, abs=1e-5)
    assert trigram.perplexity(unseen).perplexity < 0.6 * unigram.perplexity(unseen).perplexity


def test_witten_bell_worked_out():
    model = train([["a", "b"], ["a", "a"]], 2, "witten-bell")
    # Six tokens of three kinds: a third is spread over a, b, </s> and <unk>.
    a = 3 / 9 + 1 / 3 / 4
    assert probability(model, "a") == pytest.approx(a)
    assert probability(model, "<s>", "a") == pytest.approx(2 / 3 + a / 3)
    assert probability(model, "b", "a") == pytest.approx(a / 2)


def test_kneser_ney_counts_contexts_not_occurrences():
    model = train([["san", "francisco"]] * 9 + [["a", "cat"], ["the", "cat"]], 2)
    # Eight kinds of bigram. With discounts of 0.5 and 1, half is spread over seven tokens.
    assert probability(model, "francisco") == pytest.approx(0.5 / 8 + 0.5 / 7)
    assert probability(model, "cat") == pytest.approx(1 / 8 + 0.5 / 7)


def test_good_turing_follows_katz(chain_text):
    model = train(chain_text, 2, "good-turing")
    pairs = [p for s in chain_text for p in itertools.pairwise(["<s>", *s, "</s>"])]
    kinds, counts = np.unique(pairs, axis=0, return_counts=True)
    n = np.bincount(counts)
    common = 6 * n[6] / n[1]
    first, second = kinds[counts == 1][-1]
    expected = (2 * n[2] / n[1] - common) / (1 - common) / sum(a == first for a, _ in pairs)
    assert probability(model, first, second) == pytest.approx(expected, rel=1e-5)


def test_the_vocabulary_is_cut_by_frequency():
    corpus = [["b", "a", "b", "c", "c", "c", "<s>"]]
    vocabulary = build_vocabulary(corpus, 2)
    assert vocabulary == ("<unk>", "<s>", "</s>", "c", "b")
    assert build_vocabulary(corpus, min_count=3)[3:] == ("c",)
    assert encode([["a", "b", "<s>"], []], vocabulary).tolist() == [1, 0, 4, 0, 2, 1, 2]


def test_units():
    assert tokenize("2 cars", "words") == ["two", "cars"]
    assert tokenize("2 cars", "syllables") == ["T UW", "K AA R Z"]
    assert tokenize("2 cars", "phones") == ["T", "UW", "K", "AA", "R", "Z"]


@given(st.lists(st.integers(0, 2**63 - 1)) | st.lists(st.integers(0, 9)))
def test_sort_order_is_a_stable_argsort(keys):
    keys = np.array(keys, np.int64)
    assert sort_order(keys).tolist() == keys.argsort(kind="stable").tolist()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [(([],), "no text"), (([["a"]], 0), "order"), (([["a"]], 2, "laplace"), "kneser-ney")],
)
def test_bad_requests_name_their_cause(arguments, cause):
    with pytest.raises(InputError, match=cause):
        train(*arguments)
