"""Back-off n-gram models of words, syllables or phones."""

from sylbus.ngram.estimation import SMOOTHINGS, estimate, train
from sylbus.ngram.model import Level, NgramModel, Perplexity
from sylbus.ngram.storage import load_model
from sylbus.ngram.vocabulary import BOS, EOS, UNITS, UNK, build_vocabulary, encode, tokenize

__all__ = [
    "BOS",
    "EOS",
    "SMOOTHINGS",
    "UNITS",
    "UNK",
    "Level",
    "NgramModel",
    "Perplexity",
    "build_vocabulary",
    "encode",
    "estimate",
    "load_model",
    "tokenize",
    "train",
]
