"""A vector for each whole sentence, from a frozen encoder."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from compound_lib.storage import code_version, digest, recall, remember
from compound_lib.vectors.encoders import encode_words
from compound_lib.vectors.lookup import stamp


def sentence_vectors(name: str, sentences: Sequence[str]) -> np.ndarray:
    """A row per sentence: the mean over its first 64 pieces. Cached."""
    code = code_version("vectors/sentences", "vectors/encoders")
    key = digest(code, name, stamp(Path(name)), sentences)
    if (stored := recall("vectors", key)) is None:
        known, empty = encode_words(name, set(sentences))
        stored = {"matrix": np.array([known.get(sentence, empty) for sentence in sentences])}
        remember("vectors", key, stored)
    return stored["matrix"]
