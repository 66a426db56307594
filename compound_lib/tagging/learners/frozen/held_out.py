"""Folds of the main corpus, each tagged by a network that did not learn it.

They serve twice: the trust is fitted on them, and they give the estimate of a tagger's score.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from compound_lib.holding_out import assign_folds
from compound_lib.tagging.labels.head import Labels
from compound_lib.tagging.labels.spans import sentence_batches
from compound_lib.tagging.learners.frozen import trust
from compound_lib.tagging.learners.frozen.model import FrozenModel
from compound_lib.tagging.lexicon.lexicon import tells_of
from compound_lib.tagging.sentences import sentence_texts
from compound_lib.tagging.setup import Setup

FOLDS = 3
FOR_TRUST = 1500  # folds are held out in turn until so many words were
FOR_ESTIMATE = 5000
LARGEST_FOLD = 15_000  # words
WITH_NO_LABELS = 0.6, 1.4  # the weights of a source's network, and of one that has a list too
ONLY_SAY = 3  # the weight of a list that no network has learnt
PIECE = 2000  # words whose evidence is in memory at once


class Words(NamedTuple):
    """The training words as arrays. `gold` has a column for each task that the tagger fills in."""

    vectors: np.ndarray
    ids: np.ndarray
    gold: np.ndarray
    is_labelled: Any


class Piece(NamedTuple):
    """Some whole sentences of a fold, and each task's evidence on them."""

    rows: np.ndarray
    scored: list[trust.Evidence]


class Fold(NamedTuple):
    is_held_out: np.ndarray
    model: FrozenModel
    pieces: list[Piece]


class HeldOut:
    """`train` gives a model of the words that it is told to use. It is called once for a fold."""

    def __init__(
        self,
        setup: Setup,
        tasks: Sequence[Labels],
        words: Words,
        train: Callable[[np.ndarray], FrozenModel],
        readers: int,
        seed: int,
    ) -> None:
        self.setup = setup
        self.words = words
        self.train = train
        self.readers = readers
        self.is_main = (setup.train.source == 0).to_numpy()
        self.texts = sentence_texts(setup.train)
        labelled = self.texts[self.is_main & words.is_labelled]
        self.has_folds = labelled.nunique() >= FOLDS and not setup.is_zero_shot
        self.fold_of = (assign_folds(labelled, FOLDS, seed=None) + seed) % FOLDS
        self.folds: list[Fold] = []

        self.listed = [tells_of(setup.lexicon, task) for task in setup.outputs]
        self.usual = [trust.usual_weights(readers, tasks, *task) for task in enumerate(self.listed)]
        if setup.alone:
            self.usual[0][:, :readers] *= np.repeat(WITH_NO_LABELS, readers // 2)
        elif setup.is_zero_shot and self.listed[0] and "text/forms" not in setup.lexicon:
            self.usual[0][:, -1] *= ONLY_SAY

    def _hold_out(self, number: int) -> Fold:
        """A held-out sentence leaves the sources too."""
        chosen = self.fold_of.index[self.fold_of == number][:LARGEST_FOLD]
        is_held_out = self.texts.isin(self.texts[chosen]).to_numpy()
        model = self.train(~is_held_out)
        held_out = np.flatnonzero(is_held_out & self.is_main)
        batches = sentence_batches(self.setup.train.iloc[held_out], PIECE)
        pieces = []
        for batch in np.unique(batches):
            rows = held_out[batches == batch]
            words = self.setup.train.iloc[rows]
            evidence = model.evidence(self.words.vectors[rows], self.words.ids[rows], words)
            scored = []
            for at, (found, seen) in enumerate(evidence):
                whole = trust.Evidence(found, seen, self.words.gold[rows, at])
                scored.append(whole.of_likeliest(self.usual[at]))
            pieces.append(Piece(rows, scored))
        return Fold(is_held_out, model, pieces)

    def _enough_for(self, words: int) -> list[Fold]:
        if not self.has_folds:
            return []
        needed = min(FOLDS, math.ceil(words * FOLDS / len(self.fold_of)))
        while len(self.folds) < needed:
            self.folds.append(self._hold_out(len(self.folds)))
        return self.folds[:needed]

    def _fitted_on(self, pieces: Sequence[Piece]) -> list[np.ndarray]:
        if not pieces:
            return self.usual
        weights = []
        for at, usual in enumerate(self.usual):
            found, seen, gold = trust.Evidence.joined([piece.scored[at] for piece in pieces])
            if "list/forms" in self.setup.lexicon:
                usual = trust.with_list_judged(found, gold, usual, self.readers, self.listed[at])
            weights.append(trust.fit_trust(found, seen, gold, usual))
        return weights

    def trust_weights(self) -> list[np.ndarray]:
        """For each task."""
        return self._fitted_on([p for fold in self._enough_for(FOR_TRUST) for p in fold.pieces])

    def tags(self) -> pd.DataFrame:
        """A column for each task, indexed by the words' places in the setup's training words.

        No word has had a say in its own tag: the trust for each is fitted on other pieces.
        """
        folds = self._enough_for(FOR_ESTIMATE)
        pieces = [(fold, piece) for fold in folds for piece in fold.pieces]
        parts = []
        for turn in range(min(FOLDS, len(pieces))):
            others = [piece for at, (_, piece) in enumerate(pieces) if at % FOLDS != turn]
            weights = self._fitted_on(others)
            parts += [self._tag(fold, piece.rows, weights) for fold, piece in pieces[turn::FOLDS]]
        return pd.concat(parts).sort_index() if parts else pd.DataFrame()

    def _tag(self, fold: Fold, rows: np.ndarray, weights: list[np.ndarray]) -> pd.DataFrame:
        """A fold's network has a place for every label. One that it never learnt is wrong."""
        learnt = replace(self.setup, train=self.setup.train[~fold.is_held_out])
        model = fold.model.trusting(weights).having_learnt(learnt)
        found = model.annotate(self.setup.train.iloc[rows])
        tags = pd.DataFrame({task: found[task][0] for task in found}, rows)
        for at, (task, scheme) in enumerate(self.setup.outputs.items()):
            gold = self.words.gold[:, at]
            if not scheme:
                tags[task] = tags[task].where(np.isin(gold[rows], gold[~fold.is_held_out]), "")
        return tags
