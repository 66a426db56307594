"""Text with no labels, as a source for a tagger."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from compound_lib.errors import InputError
from compound_lib.files.archives import Arrays
from compound_lib.jobs.cache import cached
from compound_lib.jobs.keys import digest
from compound_lib.tagging.labels.spans import sentence_starts
from compound_lib.tagging.lexicon.methods import neighbour_vectors
from compound_lib.tagging.lexicon.running_text import is_among, sentences_written
from compound_lib.tagging.lexicon.tables import by_affixes, keys, own_rows, table_of

Method = Callable[[pd.DataFrame], pd.DataFrame]
Covering = Callable[[pd.DataFrame, pd.Series, int], pd.DataFrame]
WIDTH = 64  # of a form's vector. Its count and its share of capitals follow
BUDGET = 8000  # words that are encoded, for a list to label
MOST_FORMS = 100_000  # the commonest are kept
AFFIX_WEIGHT = 15  # of the affixes' mean vector, which is short. A form's own has 1 for each place
GAIN = 5  # the size of these numbers beside the encoder's, which are twelve times as many
FULL_GAIN_FROM = 30_000  # words. The vectors of a shorter text count for less


def _unit_rows(matrix: np.ndarray) -> np.ndarray:
    return matrix / np.linalg.norm(matrix, axis=1, keepdims=True).clip(1e-9)


def _table(words: pd.DataFrame, method: Method) -> Arrays:
    forms, distinct = pd.factorize(words.word)
    words = words.assign(word=np.array(keys(distinct), object)[forms])
    lower = words.word.str.lower()
    counts = lower.value_counts()[:MOST_FORMS]
    found = method(words).reindex(counts.index, fill_value=0)
    if found.shape[1] > WIDTH:
        raise InputError(f"A form's vector may have {WIDTH} numbers, not {found.shape[1]}.")
    vectors = np.zeros((len(found), WIDTH), "float32")
    vectors[:, : found.shape[1]] = found - np.average(found, 0, np.log1p(counts))

    inner = ~sentence_starts(words)
    capitals = (words.word != lower)[inner].groupby(lower[inner]).agg(["sum", "size"])
    capitals = capitals.reindex(counts.index, fill_value=0)
    leaning = (2 * capitals["sum"] - capitals["size"]) / (capitals["size"] + 0.5)
    rows = np.column_stack([_unit_rows(vectors), np.log1p(counts), leaning])
    gain = GAIN * min(1, len(words) / FULL_GAIN_FROM) ** 0.5
    return table_of(counts.index, rows) | {"gain": np.array(gain)}


def numbers_from_text(table: Arrays, forms: list[str]) -> np.ndarray:
    """Each form's vector, how common it is, and how often it has a capital inside a sentence."""
    own = own_rows(table, forms)
    places = np.expm1(own[:, [WIDTH]])
    vectors = places * own[:, :WIDTH] + AFFIX_WEIGHT * by_affixes(table, forms)[:, :WIDTH]
    others = own[:, [WIDTH]] / 2 - 1, 2 * own[:, [WIDTH + 1]]
    return table["gain"] * np.hstack([_unit_rows(vectors) * WIDTH**0.5, *others])


@dataclass(frozen=True)
class RawText:
    """`words` has `sentence` and `word`. `method` makes a vector for each of their forms.

    `excluded` has the sentences that were taken out, so that none is looked for twice.
    """

    words: pd.DataFrame = field(repr=False)
    name: str = "raw text"
    method: Method = neighbour_vectors
    excluded: frozenset[str] = field(default=frozenset(), repr=False, compare=False)
    _shown: dict[object, pd.DataFrame] = field(init=False, default_factory=dict, compare=False)

    def __len__(self) -> int:
        return len(self.words)

    def without(self, corpus: pd.DataFrame) -> Self:
        """The text without the corpus's sentences, however they are cut there."""
        texts = set(sentences_written(corpus)) - self.excluded
        if not texts:
            return self
        kept = self.words[~is_among(self.words, texts)]
        if kept.empty:
            raise InputError(f"Every sentence of {self.name} is in your corpus already.")
        return replace(self, words=kept, excluded=self.excluded | texts)

    @cached_property
    def table(self) -> Arrays:
        numbered = self.words[["word"]].assign(sentence=sentence_starts(self.words).cumsum())
        return cached(_table, numbered.reset_index(drop=True), self.method)

    def showing(self, listed: frozenset[str], covering: Covering) -> pd.DataFrame:
        """Sentences that show the listed forms, with each word's `form` in the list, or NaN."""
        key = listed, digest(covering)
        if key not in self._shown:
            words = self.words[["sentence", "word"]].reset_index(drop=True)
            codes, distinct = pd.factorize(words.word)
            written = pd.Series(keys(distinct))
            forms = written.where(written.isin(listed), written.str.lower())
            words["form"] = forms.where(forms.isin(listed)).to_numpy()[codes]
            self._shown[key] = covering(words, words.form, BUDGET)
        return self._shown[key]
