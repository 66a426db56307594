"""A vector for each word in its sentence, from the inner layers of a frozen encoder."""

from collections.abc import Sequence
from itertools import chain
from pathlib import Path

import numpy as np

from compound_lib.storage import code_version, digest, recall, remember
from compound_lib.vectors import encoders
from compound_lib.vectors.lookup import stamp

WINDOW, WORD_PIECES = 80, 6  # words read together, and pieces of each: within BERT's 512


def _encode(name: str, sentences: Sequence[Sequence[str]]) -> np.ndarray:
    tokenizer, read = encoders.load_tokenizer(name), encoders.reader(name, 1, 2)
    first, last = tokenizer.encode("").ids
    words = list(dict.fromkeys(chain.from_iterable(sentences)))
    cut = tokenizer.encode_batch([f" {word}" for word in words], add_special_tokens=False)
    pieces = {word: text.ids[:WORD_PIECES] or [last] for word, text in zip(words, cut, strict=True)}
    windows = [s[at : at + WINDOW] for s in sentences for at in range(0, len(s), WINDOW)]
    ids = [[first, *(id for word in window for id in pieces[word]), last] for window in windows]
    starts = np.cumsum([0, *map(len, windows)])
    matrix = np.empty((starts[-1], encoders.frozen_backbone(name).hidden_dim), "float16")
    for rows in encoders.equal_lengths([len(row) for row in ids], 64):
        batch = np.array([ids[row] for row in rows], "int32")
        for row, output in zip(rows, read(batch).mean(axis=0), strict=True):
            sizes = np.array([len(pieces[word]) for word in windows[row]])
            sums = np.add.reduceat(output[1:-1], sizes.cumsum() - sizes)
            matrix[starts[row] : starts[row + 1]] = sums / sizes[:, None]
    return matrix


def contextual_vectors(name: str, sentences: Sequence[Sequence[str]]) -> np.ndarray:
    """A row per word, in order: the mean of its pieces, one and two thirds up. Cached."""
    code = code_version("vectors/contextual", "vectors/encoders")
    key = digest(code, name, stamp(Path(name)), sentences)
    if (stored := recall("vectors", key)) is None:
        remember("vectors", key, stored := {"matrix": _encode(name, sentences)})
    return stored["matrix"]
