"""What a task's head chooses from, and how its scores become tags."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.special import softmax

from compound_lib.tagging.labels.lemmas import Rules
from compound_lib.tagging.labels.spans import SCHEMES, best_legal, in_scheme, sentence_starts

IMPOSSIBLE = -1000.0  # a logit


@dataclass(frozen=True)
class Labels:
    """The names of a head's outputs.

    Entities are learnt in BIOES, and written in their `scheme`. With `edits`, the names are rules
    that make a word's lemma, and `dotless` says that I is the capital of ı.
    """

    names: list[str]
    scheme: str | None = None
    edits: bool = False
    dotless: bool = False

    @cached_property
    def rules(self) -> Rules:
        return Rules(self.names, self.dotless)

    @cached_property
    def written(self) -> np.ndarray:
        """Each name in the user's scheme."""
        marks = dict(zip("SBIE", SCHEMES[self.scheme], strict=True)) if self.scheme else {}
        return np.array([marks.get(name[0], name[0]) + name[1:] for name in self.names], object)

    def lemmas(self, words: pd.Series) -> tuple[np.ndarray, list[dict[int, str]]]:
        """Each word's number among the distinct ones; and for these, the lemma by each rule."""
        forms, distinct = pd.factorize(words)
        return forms, [dict(self.rules.lemmas(word)) for word in distinct]

    def _keeping(self, scores: np.ndarray, kept: pd.Series) -> np.ndarray:
        """Scores under which entities are completed around the tags that are there."""
        for tag in kept.dropna().unique():
            same = self.written == tag
            if self.scheme == "IOB1" or not same.any():
                same = np.array([name[1:] == tag[1:] for name in self.names])
            scores = scores + IMPOSSIBLE * np.outer(kept == tag, ~same)
        return scores

    def decode(
        self, scores: np.ndarray, words: pd.DataFrame, kept: pd.Series | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """The tag of each word, from its logits, and the probability of that tag.

        Only whole entities come out. A word keeps any tag that it has in `kept`.
        """
        scores = scores[:, : len(self.names)]
        starts = sentence_starts(words)
        if self.edits:
            tags, confidence = self._best_lemmas(scores, words.word)
        elif self.scheme:
            legal = scores if kept is None else self._keeping(scores, kept)
            chosen = best_legal(legal, self.names, starts)
            tags = in_scheme(np.array(self.names, object)[chosen], starts, self.scheme)
            alike = self.written[:, None] == self.written
            confidence = (softmax(scores, axis=1) * alike[chosen]).sum(axis=1)
        else:
            tags = self.written[scores.argmax(axis=1)]
            confidence = softmax(scores, axis=1).max(axis=1)
        if kept is None:
            return tags, confidence
        return np.where(kept.isna(), tags, kept), np.where(kept.isna(), confidence, 1.0)

    def _best_lemmas(self, scores: np.ndarray, words: pd.Series) -> tuple[np.ndarray, np.ndarray]:
        """Rules that give the same lemma add up their probabilities."""
        forms, options = self.lemmas(words)
        lemmas = np.empty(len(words), object)
        confidence = np.empty(len(words))
        for form, rows in pd.Series(forms).groupby(forms).indices.items():
            which, distinct = pd.factorize(np.array([*options[form].values()], object))
            by_rule = softmax(scores[np.ix_(rows, [*options[form]])], axis=1)
            by_lemma = by_rule @ np.eye(len(distinct))[which]
            lemmas[rows] = distinct[by_lemma.argmax(axis=1)]
            confidence[rows] = by_lemma.max(axis=1)
        return lemmas, confidence
