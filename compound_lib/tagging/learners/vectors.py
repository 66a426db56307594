"""The frozen vectors that a tagger reads: one for each word form, or for each word in context.

Both kinds are called with a corpus, and return a row per word.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from itertools import groupby
from typing import Self

import numpy as np
import pandas as pd

from compound_lib.encoders.encoder import NO_ENCODER, Encoder, Sentences, encoder_of_tagger
from compound_lib.encoders.lookup import identify_source, lookup_vectors, training_vectors
from compound_lib.errors import InputError
from compound_lib.jobs.cache import cached_each
from compound_lib.tagging.sentences import sentences_of

Sentence = tuple[str, ...]


def standardised(matrix: np.ndarray) -> np.ndarray:
    """Each row at mean 0 and variance 1, so that any source of vectors suits one learning rate."""
    result = np.empty(matrix.shape, "float16")
    for start in range(0, len(matrix), 10_000):
        rows = matrix[start : start + 10_000].astype("float32")
        rows -= rows.mean(axis=1, keepdims=True)
        result[start : start + 10_000] = rows / rows.std(axis=1, keepdims=True).clip(1e-6)
    return result


def encode(encoder: Encoder, sentences: Sentences) -> np.ndarray:
    """A row per word: the mean of the encoder's inner layers."""
    return standardised(encoder.in_context(sentences).mean(axis=1))


def _encode_each(encoder: Encoder, sentences: list[Sentence]) -> list[bytes]:
    ends = np.cumsum([len(sentence) for sentence in sentences])
    return [rows.tobytes() for rows in np.split(encode(encoder, sentences), ends[:-1])]


@dataclass(frozen=True)
class ContextVectors:
    """A vector for each word in its sentence. A sentence is encoded once, and then cached."""

    encoder: Encoder
    known: dict[Sentence, bytes] = field(default_factory=dict, compare=False, repr=False)

    @classmethod
    def of(cls, name: str | None, bits: int | None = None) -> Self:
        return cls(encoder_of_tagger(name, bits))

    def only(self, corpora: Iterable[pd.DataFrame]) -> Self:
        """A copy that holds the vectors of these corpora, and so needs no encoder or cache."""
        if self.encoder.name == NO_ENCODER:
            return self
        sentences = sorted({sentence for corpus in corpora for sentence in sentences_of(corpus)})
        found = {sentence: self.known.get(sentence, b"") for sentence in sentences}
        if new := [sentence for sentence in sentences if not found[sentence]]:
            found |= zip(new, cached_each(_encode_each, self.encoder, new), strict=True)
        return replace(self, known=found)

    def of_texts(self, texts: Iterable[str]) -> np.ndarray:
        """One vector for each whole text, pooled as the encoder asks."""
        return self.encoder.whole_sentences(list(texts))

    def __call__(self, corpus: pd.DataFrame) -> np.ndarray:
        if self.encoder.name == NO_ENCODER:  # there is nothing to cache
            return encode(self.encoder, sentences_of(corpus))
        known = self.only([corpus]).known
        rows = b"".join(known[sentence] for sentence in sentences_of(corpus))
        return np.frombuffer(rows, "float16").reshape(len(corpus), -1)


@dataclass(frozen=True)
class WordVectors:
    """One vector for a word, wherever it stands. `source` may give aligned ones, by language."""

    source: str | Mapping[str, str]
    content: object
    known: dict[tuple[str, str], np.ndarray] = field(
        default_factory=dict, compare=False, repr=False
    )

    @classmethod
    def of(cls, source: str | Mapping[str, str]) -> Self:
        sources = [source] if isinstance(source, str) else source.values()
        return cls(source, [identify_source(name) for name in sources])

    def _look_up(self, types: list[tuple[str, str]]) -> None:
        look_up = lookup_vectors if self.known else training_vectors  # later words may all be new
        for language, group in groupby(types, lambda pair: pair[0]):
            source = self.source if isinstance(self.source, str) else self.source.get(language)
            if not source:
                raise InputError(f"vectors has no file for {language}. Add {language}=FILE to it.")
            own = list(group)
            matrix = standardised(look_up(source, [word for _, word in own]).matrix)
            size = len(next(iter(self.known.values()), matrix[0]))
            if matrix.shape[1] != size:
                raise InputError(
                    f"Aligned vectors must have one size, and {source} has {matrix.shape[1]}, "
                    f"not {size}."
                )
            self.known.update(zip(own, matrix, strict=True))

    def only(self, corpora: Iterable[pd.DataFrame]) -> Self:
        """A copy that holds just the vectors of these corpora. This one remembers them too."""
        types = {pair for c in corpora for pair in zip(c.language, c.word, strict=True)}
        self._look_up(sorted(types - self.known.keys()))
        return replace(self, known={pair: self.known[pair] for pair in types})

    def __call__(self, corpus: pd.DataFrame) -> np.ndarray:
        known = self.only([corpus]).known
        return np.array([known[pair] for pair in zip(corpus.language, corpus.word, strict=True)])


Lookup = ContextVectors | WordVectors
