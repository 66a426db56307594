"""The default learner: a light network that reads a frozen encoder's vectors, and spelling."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from compound_lib.files.archives import with_prefix
from compound_lib.jobs.backend import tf
from compound_lib.jobs.compiled import recently_made
from compound_lib.jobs.keys import digest
from compound_lib.jobs.training import train_epochs
from compound_lib.tagging.learners.bigru.batches import round_up
from compound_lib.tagging.learners.frozen import trust
from compound_lib.tagging.learners.frozen.graph import CHUNK, FrozenGraph, Trained
from compound_lib.tagging.learners.frozen.held_out import FOLDS, HeldOut, Words
from compound_lib.tagging.learners.frozen.model import FrozenModel
from compound_lib.tagging.learners.frozen.spelling import (
    choose_features,
    feature_ids,
    spelling_features,
)
from compound_lib.tagging.learners.learner import Learner
from compound_lib.tagging.learners.vectors import ContextVectors
from compound_lib.tagging.lexicon import lexicon
from compound_lib.tagging.networks import three_readers
from compound_lib.tagging.setup import Setup

BATCH = 128
WARM_UP = 0.05
RATE = 0.1  # Adam's peak learning rate, times the root of the steps
LEAST_STEPS = 100
PASSES = 5  # over the main corpus
MANY_LABELS = 50  # with more, most are rare, and training is three times as long


def steps_for(words: int, labels: int) -> int:
    steps = max(LEAST_STEPS, round_up(math.ceil(PASSES * words / BATCH), CHUNK))
    return 3 * steps if labels > MANY_LABELS else steps


def _draw(rows: np.ndarray, n: int, rng: np.random.Generator) -> np.ndarray:
    """`n` of the rows, in passes over them all."""
    passes = np.tile(rows, (math.ceil(n / len(rows)), 1))
    return rng.permuted(passes, axis=1).ravel()[:n]


class _Lesson(NamedTuple):
    """All that decides a graph's training. `_train` sees nothing else, so it is the whole key."""

    vectors: np.ndarray
    ids: np.ndarray
    gold: np.ndarray
    source: np.ndarray
    centre: np.ndarray
    scale: np.ndarray
    most_labels: int
    task_weights: np.ndarray
    learning_rate: float | None
    seed: int


def _train(graph: FrozenGraph, lesson: _Lesson) -> Trained:
    sources = [np.flatnonzero(lesson.source == number) for number in np.unique(lesson.source)]
    steps = steps_for(len(sources[0]), lesson.most_labels)
    batches = []
    shares = []
    for at, rows in enumerate(sources):
        rng = np.random.default_rng([lesson.seed, at])
        batches.append(_draw(rows, steps * BATCH, rng).reshape(steps, BATCH))
        shares += [min(1, len(rows) / len(sources[0])) / BATCH] * BATCH
    drawn = np.hstack(batches)
    weights = np.outer(shares, lesson.task_weights).astype("float32")
    done = (np.arange(steps) + 0.5) / steps
    pace = np.minimum(done / WARM_UP, 1 - done).astype("float32")
    peak = tf.constant(lesson.learning_rate or RATE / np.sqrt(steps), "float32")

    def chunk(number: int) -> float:
        now = slice(number * CHUNK, (number + 1) * CHUNK)
        rows = drawn[now]
        words = lesson.vectors[rows], lesson.ids[rows], lesson.gold[rows]
        scaling = lesson.centre, lesson.scale
        return graph.steps(*words, weights, pace[now], peak, *scaling)

    graph.start(lesson.seed)
    (progress,) = train_epochs(chunk, [lambda: np.nan], list, steps // CHUNK)
    return graph.as_trained(lesson.ids.max(), progress.record())


class _Training:
    """A setup as arrays, to train on all of its words or on some."""

    def __init__(self, learner: "Frozen", setup: Setup, seed: int) -> None:
        self.learner = learner
        self.setup = setup
        self.seed = seed
        self.vectors = learner.vectors(setup.train)
        self.gold = setup.label_ids()
        self.source = setup.train.source.to_numpy()
        self.tasks = {task: setup.labels(task) for task in setup.outputs}
        self.heads = [setup.tasks.index(task) for task in setup.outputs]
        self.most_labels = setup.train[self.source == 0][[*setup.outputs]].nunique().max()
        features = spelling_features(setup.train)
        labelled = (self.gold >= 0).any(axis=1)
        is_main = self.source == 0
        yours = features[labelled & is_main]
        borrowed = features[labelled & ~is_main]
        self.known, n_features = choose_features(yours, borrowed)
        self.ids = feature_ids(features, self.known)

        main = self.vectors[self.source == 0]
        sample = main[:: len(main) // 2000 + 1].astype("float32")
        variance = sample.var(axis=0)
        self.centre = sample.mean(axis=0)
        self.scale = np.sqrt(variance + 0.01 * variance.mean() + 1e-6)
        if lexicon.has_numbers(setup.lexicon):
            self._add_lexicon()
        has_list = "list/forms" in setup.lexicon
        self.blind = lexicon.WIDTH if setup.alone else lexicon.FROM_LISTS * has_list

        # Rounded up, so that corpora can share a compiled graph. The spare outputs are never read.
        n_labels = [round_up(len(setup.labels(task).names), 32) for task in setup.tasks]
        own_tasks = np.flatnonzero((self.gold[is_main] >= 0).any(axis=0))
        heads_alone = max([*own_tasks, *self.heads]) + 1

        def graph_with(heads: int) -> FrozenGraph:
            width = self.vectors.shape[1]
            return FrozenGraph.shared(learner.builder, width, n_features, n_labels[:heads])

        self.alone = graph_with(heads_alone)
        self.with_sources = graph_with(len(n_labels)) if self.source.any() or has_list else None

    def _add_lexicon(self) -> None:
        """Its numbers are scaled already. It knows nothing of a source in another language."""
        train = self.setup.train
        numbers = lexicon.numbers_of(self.setup.lexicon, train.word)
        if self.source.any():
            numbers[~lexicon.in_same_language(train, self.setup.lexicon)] = 0
        self.vectors = np.hstack([self.vectors, numbers])
        self.centre = np.pad(self.centre, (0, lexicon.WIDTH))
        self.scale = np.pad(self.scale, (0, lexicon.WIDTH), constant_values=1)

    def _lesson(self, graph: FrozenGraph, vectors: np.ndarray, usable: np.ndarray) -> _Lesson:
        """For the graph, on the `usable` words."""
        gold = self.gold[:, : graph.tasks]
        rows = usable & (gold >= 0).any(axis=1)
        is_output = np.isin(np.arange(graph.tasks), self.heads)
        return _Lesson(
            vectors=vectors[rows],
            ids=self.ids[rows],
            gold=gold[rows],
            source=self.source[rows],
            centre=self.centre,
            scale=self.scale,
            most_labels=self.most_labels,
            task_weights=np.where(is_output, 1.0, self.learner.auxiliary_weight),
            learning_rate=self.learner.learning_rate,
            seed=self.seed,
        )

    def _train_alone(self, usable: np.ndarray) -> Trained:
        """On the main corpus. That comes out the same in each arm of a trial, so it is kept."""
        vectors = lexicon.without_last(self.vectors, self.blind)
        lesson = self._lesson(self.alone, vectors, usable & (self.source == self.setup.alone))
        train = partial(_train, self.alone, lesson)
        return recently_made(self.alone.trained, digest(lesson), train, most=FOLDS + 1)

    def model(self, usable: np.ndarray) -> FrozenModel:
        """Trained on the `usable` words, and with no trust yet."""
        networks = [self._train_alone(usable)]
        if self.with_sources:
            lesson = self._lesson(self.with_sources, self.vectors, usable)
            networks.append(_train(self.with_sources, lesson))
        arrays = {"centre": self.centre, "scale": self.scale, "features": self.known}
        arrays |= with_prefix("lexicon", self.setup.lexicon)
        for number, network in enumerate(networks):
            arrays |= with_prefix(f"network/{number}", network.weights)
        is_main = self.source == 0
        gold = np.where(usable[:, None], self.gold[:, self.heads], -1)[is_main]
        for at in range(len(self.tasks)):
            memory = trust.memory_of(self.setup.train[is_main], gold, [*self.tasks.values()], at)
            arrays |= with_prefix(f"task/{at}", memory)
        encoder = self.learner.vectors.encoder
        return FrozenModel(
            source=encoder.name,
            tasks=self.tasks,
            details={
                "programs": [network.program for network in networks],
                "readers": self.alone.readers,
                "first_outputs": [head * self.alone.readers for head in self.heads],
                "bits": encoder.bits,
                "blind": self.blind,
            },
            arrays=arrays,
            parameters={"encoder": encoder.name},
            record=networks[-1].record,
            vectors=self.learner.vectors,
            in_keras=[network.in_keras for network in networks],
        )

    def held_out(self) -> HeldOut:
        readers = self.alone.readers * (2 if self.with_sources else 1)
        words = Words(
            self.vectors, self.ids, self.gold[:, self.heads], (self.gold >= 0).any(axis=1)
        )
        return HeldOut(self.setup, [*self.tasks.values()], words, self.model, readers, self.seed)

    def trusting(self, held_out: HeldOut) -> FrozenModel:
        """Trained on all the words, with the trust that the held-out ones show."""
        weights = held_out.trust_weights()
        model = self.model(np.ones(len(self.setup.train), bool))
        return model.trusting(weights).having_learnt(self.setup)


@dataclass(frozen=True)
class Frozen(Learner):
    """Each step takes a batch from the main corpus, and one from each source.

    So the main task trains alike with any sources. One that is smaller than the main corpus counts
    for as much less. A source or a word list can also mislead, so a second network learns without
    them, and the tagger weighs the readers of both. The last step is kept: dev chooses nothing.
    """

    vectors: ContextVectors
    builder: Callable[..., Any] = three_readers
    learning_rate: float | None = None
    auxiliary_weight: float = 1.0  # of the loss of any task that only helps
    name = "frozen encoder"

    def fit(self, setup: Setup, seed: int = 0) -> FrozenModel:
        training = _Training(self, setup, seed)
        return training.trusting(training.held_out())

    def fit_and_estimate(self, setup: Setup, seed: int = 0) -> tuple[FrozenModel, pd.DataFrame]:
        """The tagger of `fit`, and held-out tags for some words of the main corpus."""
        training = _Training(self, setup, seed)
        held_out = training.held_out()
        return training.trusting(held_out), held_out.tags()
