"""Makes the word vectors that training on short phrases uses: python -m recipes.meaning.build

Each common English word is passed alone through all-MiniLM-L6-v2 (Sentence Transformers,
Apache 2.0), and the result is filed under the word's syllables.
"""

import numpy as np
import onnxruntime
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray
from safetensors import safe_open

from sylbus.phonetics import load_lexicon
from sylbus.progress import track
from sylbus.topics.features import Floats, Sounds, ngram_keys
from sylbus.topics.meaning import VECTORS_PATH
from sylbus.topics.weights import Weights

MODEL, ONNX_MODEL = "sentence-transformers/all-MiniLM-L6-v2", "Xenova/all-MiniLM-L6-v2"
DIMENSIONS = 128
LONGEST = 3  # syllables; a longer word is filed under its first three
CLS, SEP = 101, 102


def common_words() -> dict[Sounds, int]:
    """Token ids by sound. The vocabulary is in order of frequency, so the commoner word wins."""
    lexicon = load_lexicon()
    words: dict[Sounds, int] = {}
    with open(hf_hub_download(MODEL, "vocab.txt"), encoding="utf-8") as file:
        for token, word in enumerate(file.read().split("\n")):
            if word.isascii() and word.isalpha() and len(word) > 1 and word in lexicon:
                words.setdefault(lexicon.syllables(word)[:LONGEST], token)
    return words


def embed(tokens: NDArray[np.int64]) -> Floats:
    session = onnxruntime.InferenceSession(hf_hub_download(ONNX_MODEL, "onnx/model.onnx"))
    batches = []
    for batch in track(np.array_split(tokens, 80), "Embedding"):
        ids = np.column_stack((np.full_like(batch, CLS), batch, np.full_like(batch, SEP)))
        inputs = {"input_ids": ids, "attention_mask": ids * 0 + 1, "token_type_ids": ids * 0}
        batches.append(session.run(None, inputs)[0].mean(axis=1))
    vectors = np.concatenate(batches)
    vectors = _unit_length(vectors - vectors.mean(axis=0))
    axes = np.linalg.eigh(vectors[:8000].T @ vectors[:8000])[1][:, -DIMENSIONS:]
    # The model's own input vectors are short for words, such as "the", that mean little.
    table = safe_open(hf_hub_download(MODEL, "model.safetensors"), "np")
    lengths = np.linalg.norm(table.get_tensor("embeddings.word_embeddings.weight")[tokens], axis=1)
    weighted: Floats = _unit_length(vectors @ axes) * (lengths[:, None] / lengths.mean()) ** 2
    return weighted


def _unit_length(vectors: Floats) -> Floats:
    scaled: Floats = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
    return scaled


def main() -> None:
    words = common_words()
    vectors = dict(zip(words, embed(np.array(list(words.values()))), strict=True))
    # Every n-gram of an utterance counts, so "cancel" must take back what "can" has added.
    for word in sorted(vectors, key=len):
        for n in range(1, len(word)):
            for at in range(len(word) - n + 1):
                vectors[word] = vectors[word] - vectors.get(word[at : at + n], 0)
    keys = [ngram_keys("syllables", w, np.arange(len(w), dtype=np.int32)[None])[0] for w in vectors]
    unique, first = np.unique(keys, return_index=True)
    table = Weights.pack(unique, np.array(list(vectors.values()))[first])
    # Six bits lose nothing measurable, and compress far better than eight.
    steps = np.rint(table.steps / 4).astype(np.int8)
    np.savez_compressed(VECTORS_PATH, keys=table.keys, steps=steps, scales=table.scales * 4)


if __name__ == "__main__":
    main()
