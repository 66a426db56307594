"""The scores of a tagger's tags: by word, and for entities by span."""

from typing import Any

import numpy as np
import pandas as pd

from compound_lib.errors import InputError
from compound_lib.metrics import accuracy, span_f1, span_precision, span_recall
from compound_lib.stats import interval, multi_bootstrap, seed_scores
from compound_lib.tagging.formats.entity_tags import are_entities, normalised
from compound_lib.tagging.labels.spans import in_scheme, scheme_of, sentence_starts, span_rows

SPAN_METRICS = {"precision": span_precision, "recall": span_recall, "span_f1": span_f1}


def as_read(tags: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """An older tagger may spell its entities in a way that the reader of files now changes."""
    try:
        return normalised(pd.Series(tags, dtype="str"), pd.Series(starts), "").to_numpy(object)
    except InputError:
        return tags


class Scores:
    """In percent, over the words that have a `gold` tag. `was_learnt` marks any that flatter it."""

    def __init__(
        self, words: pd.DataFrame, gold: pd.Series, tags: np.ndarray, was_learnt: Any = False
    ) -> None:
        starts = sentence_starts(words)
        if scheme := scheme_of(gold, starts):
            tags = as_read(tags, starts)
        self.has_entities = are_entities([*gold.unique(), *set(tags)])
        self.measure = "span F1" if self.has_entities else "accuracy"
        self.metric = span_f1 if self.has_entities else accuracy
        if self.has_entities and scheme and scheme != scheme_of(tags, starts):
            tags = in_scheme(tags, starts, scheme)
        rows = words[["sentence"]].assign(gold=gold.to_numpy(), predicted=tags, learnt=was_learnt)
        self.words = rows.assign(seed=0, model="").reset_index(drop=True).dropna(subset="gold")
        self.rows = span_rows(self.words) if self.has_entities else self.words

    @property
    def value(self) -> float:
        """The score that counts."""
        return float(seed_scores(self.rows, self.metric, ["model"]).iloc[0, 0])

    def each(self) -> dict[str, float]:
        tables = [seed_scores(self.words, {"accuracy": accuracy}, ["model"])]
        if self.has_entities:
            tables.append(seed_scores(self.rows, SPAN_METRICS, ["model"]))
        return {name: float(own.iloc[0]) for table in tables for (name, _), own in table.items()}

    def in_words(self) -> str:
        """The score that counts, with an interval that resamples sentences."""
        draws = multi_bootstrap(self.rows, self.metric, ["model"])
        score, low, high = interval(draws).iloc[0].clip(0, 100)
        return f"{self.measure} {score:.2f}% (95% interval {low:.1f} to {high:.1f})"

    def caution(self) -> str:
        """What to say if the tagger learnt any of these sentences, or else an empty text."""
        if not self.words.learnt.any():
            return ""
        said = (
            f"{self.words.learnt.sum():,} of the {len(self.words):,} words scored are in "
            "sentences that the tagger learnt, which flatters it."
        )
        if not self.words.learnt.all():
            others = seed_scores(self.rows[~self.rows.learnt], self.metric, ["model"])
            said += f" On the others, its {self.measure} is {others.iloc[0, 0]:.2f}%."
        return said
