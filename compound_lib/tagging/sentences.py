"""A corpus's sentences, and when two of them are the same."""

import unicodedata
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import pandas as pd

from compound_lib.holding_out import assign_folds
from compound_lib.tagging.labels.spans import sentence_starts


def sentences_of(corpus: pd.DataFrame, column: str = "word") -> list[tuple[str, ...]]:
    words = corpus[column].tolist()
    bounds = [*np.flatnonzero(sentence_starts(corpus)), len(corpus)]
    return [tuple(words[start:stop]) for start, stop in pairwise(bounds)]


def plain_text(text: str) -> str:
    """Two sentences are the same if this is: it ignores case, spacing and the coding of accents."""
    return unicodedata.normalize("NFC", "".join(text.split()).casefold())


def sentence_texts(words: pd.DataFrame) -> pd.Series:
    """For each word, the `plain_text` of its sentence."""
    plain = np.array([plain_text("".join(sentence)) for sentence in sentences_of(words)], object)
    return pd.Series(plain[sentence_starts(words).cumsum() - 1], words.index, object)


def sentence_folds(
    words: pd.DataFrame, task: str, folds: int, seed: int | None = None
) -> pd.Series:
    """The fold of each word. Equal sentences share one, and one with no label is in none.

    With no seed, each fold is one stretch of the corpus. That is the honest way to score a tagger:
    neighbouring sentences share names and topics, so random folds flatter it.
    """
    texts = sentence_texts(words)
    labelled = texts[words[task].notna()]
    return texts.map(assign_folds(labelled, folds, seed).groupby(labelled).first())


def without_sentences(words: pd.DataFrame, others: pd.DataFrame) -> pd.DataFrame:
    return words[~sentence_texts(words).isin(set(sentence_texts(others)))]


def labelled_sentences(words: pd.DataFrame, tasks: Sequence[str]) -> pd.DataFrame:
    """The sentences that have a label for any of the tasks."""
    sentence = sentence_starts(words).cumsum()
    return words[np.isin(sentence, sentence[words[list(tasks)].notna().any(axis=1)])]
