"""The search and the alignment, against sums and paths worked out the slow way."""

import itertools
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sylbus.errors import SylbusError
from sylbus.ngram import BOS, EOS, load_model, train
from sylbus.recognizers.syllable.align import align
from sylbus.recognizers.syllable.beam import Beam, advance
from sylbus.recognizers.syllable.head import CLASSES, COLUMNS
from sylbus.recognizers.syllable.language import flatten, lexicon
from sylbus.recognizers.syllable.search import SyllableSearch

SYLLABLES = ["AH", "AH N", "N AH", "N AH N"]
sentence = st.lists(st.sampled_from(SYLLABLES), min_size=1, max_size=6)
corpora = st.lists(sentence, min_size=1, max_size=8).map(lambda text: [*text, SYLLABLES])


def frames(script):
    """A frame for each item: `-` is the blank, and `T|D` leans slightly toward T."""
    rows = np.full((len(script.split()), CLASSES), 1e-7)
    for row, item in zip(rows, script.split(), strict=True):
        for rank, phone in enumerate(item.split("|")):
            row[COLUMNS.get(phone, 0)] = 1 - rank / 10
    return np.log(rows / rows.sum(axis=1, keepdims=True)).astype(np.float32)


def random_frames(seed, count):
    log_probs = np.full((count, CLASSES), -1000, np.float32)
    shares = np.random.default_rng(seed).dirichlet([0.5] * 3, count)
    log_probs[:, [0, COLUMNS["AH"], COLUMNS["N"]]] = np.log(shares + 1e-4)
    return log_probs


def best_paths(log_probs):
    """The best score of each phone string, by trying every path."""
    best = {}
    for path in itertools.product(["-", "AH", "N"], repeat=len(log_probs)):
        score = sum(float(log_probs[t, COLUMNS.get(phone, 0)]) for t, phone in enumerate(path))
        phones = tuple(phone for phone, _ in itertools.groupby(path) if phone != "-")
        best[phones] = max(best.get(phones, -math.inf), score)
    return best


def cuts(phones):
    if not phones:
        yield []
    for size in range(1, len(phones) + 1):
        if (first := " ".join(phones[:size])) in SYLLABLES:
            yield from ([first, *rest] for rest in cuts(phones[size:]))


def heard(search, script):
    return [syllable.phones for syllable in search.decode(frames(script), 10)]


@given(corpora, sentence, st.integers(1, 5), st.integers(1, 2))
def test_the_flattened_model_scores_as_the_toolkit_does(text, said, order, min_count):
    model = train(text, order, "witten-bell", min_count=min_count)
    grams = flatten(model, 1)
    total, context = 0, advance(grams, 0, BOS)[1]
    for token in [*map(model.vocabulary.index, said), EOS]:
        score, context = advance(grams, context, token)
        total += score
    assert total == pytest.approx(model.score(said) * math.log(10), abs=1e-3)


@given(corpora, st.integers(0, 10**6), st.integers(1, 6), st.integers(1, 3))
def test_a_wide_beam_finds_the_best_path(text, seed, count, order):
    model, log_probs = train(text, order, "witten-bell"), random_frames(seed, count)
    beam = Beam(0.7, phone_bonus=0.8, syllable_bonus=0.3, width=200.0, size=500, floor=100.0)
    totals = {
        tuple(cut): score
        + 0.7 * math.log(10) * model.score(cut)
        + 0.8 * len(phones)
        + 0.3 * len(cut)
        for phones, score in best_paths(log_probs).items()
        for cut in cuts(phones)
    }
    found = tuple(s.phones for s in SyllableSearch(model, beam).decode(log_probs, 1))
    assert totals[found] == pytest.approx(max(totals.values()), abs=1e-3)


@given(st.integers(0, 10**6), st.integers(1, 6), st.lists(st.sampled_from(["AH", "N"]), max_size=5))
def test_alignment_takes_the_best_path_or_says_there_is_none(seed, count, phones):
    log_probs = random_frames(seed, count)
    best, found = best_paths(log_probs), align(log_probs, phones)
    if not phones or tuple(phones) not in best:
        assert found is None
        return
    gap = best[tuple(phones)] - max(best.values())
    assert found.fit == pytest.approx(gap / len(phones), abs=1e-4)
    assert (found.starts < found.ends).all() and (found.ends[:-1] <= found.starts[1:]).all()
    assert found.starts[0] >= 0 and found.ends[-1] <= count * 0.02 + 1e-9


def test_syllables_meet_in_speech_and_leave_pauses_empty():
    script = "- " * 20 + "K - AE - N - S - AH - L " + "- " * 50 + "N - OW " + "- " * 20
    can, cel, no = SyllableSearch().decode(frames(script), 10)
    assert (can.phones, cel.phones, no.phones) == ("K AE N", "S AH L", "N OW")
    assert 0.3 < can.start <= 0.4 and can.end == cel.start
    assert 0.62 <= cel.end < 0.8 and 1.5 < no.start <= 1.62


def test_doubt_lowers_confidence():
    (sure,), (unsure,) = (SyllableSearch().decode(frames(s), 1) for s in ("N OW -", "N|M OW -"))
    assert unsure.confidence < 0.8 < sure.confidence <= 1


def test_a_users_own_model_settles_doubts(tmp_path):
    for liked, other in (("T AY M", "D AY M"), ("D AY M", "T AY M")):
        train([[liked]] * 20 + [[other]], 3, "witten-bell").save(tmp_path / "own.arpa")
        assert heard(SyllableSearch(tmp_path / "own.arpa"), "- T|D AY - M -") == [liked]


@given(st.lists(st.sampled_from(["-", *COLUMNS]), min_size=1, max_size=60))
def test_any_sounds_give_ordered_syllables_of_the_vocabulary(script):
    search = SyllableSearch(train([SYLLABLES], 2, "witten-bell"))
    found = search.decode(frames(" ".join(script)), 0.5)
    times = [0, *(time for s in found for time in (s.start, s.end)), 0.5]
    assert times == sorted(times) and {s.phones for s in found} <= set(SYLLABLES)


def test_speech_goes_on_after_sounds_that_are_no_syllable():
    found = heard(SyllableSearch(), "- ZH - NG - ZH - HH - - TH - AE - NG - K - Y - UW -")
    assert found[-2:] == ["TH AE NG K", "Y UW"]


@pytest.mark.parametrize("tokens", [["hello", "there"], ["HH", "AH", "L", "OW"], ["K AA1 R"]])
def test_a_model_of_other_units_is_refused(tmp_path, tokens):
    train([tokens], 2, "witten-bell").save(tmp_path / "other.arpa")
    with pytest.raises(SylbusError, match=r"other\.arpa.*--unit syllables"):
        SyllableSearch(tmp_path / "other.arpa")


def test_a_missing_model_is_named(tmp_path):
    with pytest.raises(SylbusError, match=r"absent\.arpa"):
        SyllableSearch(tmp_path / "absent.arpa")


def test_the_lexicon_spells_syllables_as_arpa_files_do(tmp_path):
    train([SYLLABLES], 2, "witten-bell").save(tmp_path / "own.arpa")
    spellings = lexicon(load_model(tmp_path / "own.arpa"))
    assert len(spellings) == 4 and set(spellings) <= set(
        (tmp_path / "own.arpa").read_text().split()
    )
    assert lexicon()["K_AA_R"] == ("K", "AA", "R")
