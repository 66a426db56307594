"""The frozen vectors that a tagger reads, looked up once for all the corpora of an experiment."""

from collections.abc import Callable, Iterable, Mapping
from typing import NoReturn

import numpy as np
import pandas as pd

from compound_lib.errors import InputError
from compound_lib.lexical.job import Lookup
from compound_lib.vectors.contextual import contextual_vectors
from compound_lib.vectors.lookup import lookup_vectors


def standardised(matrix: np.ndarray) -> np.ndarray:
    """Each row at mean 0 and variance 1, so that any source of vectors suits one learning rate."""
    result = np.empty(matrix.shape, "float16")
    for start in range(0, len(matrix), 10_000):
        rows = matrix[start : start + 10_000].astype("float32")
        rows -= rows.mean(axis=1, keepdims=True)
        result[start : start + 10_000] = rows / rows.std(axis=1, keepdims=True).clip(1e-6)
    return result


def _lookup(matrix: np.ndarray, find: Callable[[pd.DataFrame], np.ndarray]) -> Lookup:
    def lookup(corpus: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
        used, rows = np.unique(find(corpus), return_inverse=True)
        return standardised(matrix[used]), rows

    return lookup


def type_vectors(source: str | Mapping[str, str], corpora: Iterable[pd.DataFrame]) -> Lookup:
    """One vector for a word, wherever it stands. `source` may be aligned ones, by language."""
    types = pd.concat(corpus[["language", "word"]] for corpus in corpora).drop_duplicates()
    types = types.sort_values(["language", "word"])
    sources = dict.fromkeys(types.language, source) if isinstance(source, str) else source
    for language in sorted(set(types.language) - set(sources)):
        raise InputError(f"vectors has no file for {language}. Add {language}=FILE to it.")
    parts = {
        n: lookup_vectors(sources[n], words).matrix for n, words in types.groupby("language").word
    }
    if len(set((sizes := {n: part.shape[1] for n, part in parts.items()}).values())) > 1:
        raise InputError(f"Aligned vectors must have one size, and these have {sizes}.")
    index = pd.MultiIndex.from_frame(types)

    def find(corpus: pd.DataFrame) -> np.ndarray:
        return index.get_indexer(pd.MultiIndex.from_frame(corpus[["language", "word"]]))

    return _lookup(np.concatenate(list(parts.values())), find)


def _sentences(corpus: pd.DataFrame) -> list[tuple[str, ...]]:
    starts = np.flatnonzero(corpus.sentence != corpus.sentence.shift())
    return [tuple(words) for words in np.split(corpus.word.to_numpy(), starts)[1:]]


def token_vectors(encoder: str, corpora: Iterable[pd.DataFrame]) -> Lookup:
    """A vector for each word in its sentence."""
    sentences = sorted(set().union(*map(_sentences, corpora)))
    starts = dict(zip(sentences, np.cumsum([0, *map(len, sentences)]), strict=False))

    def find(corpus: pd.DataFrame) -> np.ndarray:
        return np.concatenate([starts[s] + np.arange(len(s)) for s in _sentences(corpus)])

    return _lookup(contextual_vectors(encoder, sentences), find)


def no_vectors(corpus: pd.DataFrame) -> NoReturn:
    raise InputError("This tagger reads pretrained vectors: pass type_vectors or token_vectors.")
