"""The paper's learner, and the model that it gives."""

import sys
from collections.abc import Callable
from dataclasses import asdict, dataclass, field, replace
from itertools import chain
from typing import Any, Self

import numpy as np
import pandas as pd

from compound_lib.encoders.lookup import (
    exact_source,
    lookup_vectors,
    mean_pooled,
    probes,
    same_vectors,
)
from compound_lib.errors import InputError
from compound_lib.files.archives import Arrays
from compound_lib.jobs.keys import digest
from compound_lib.jobs.training import mean_loss, train_epochs
from compound_lib.tagging.learners.bigru.batches import (
    FIRST_ID,
    ROWS,
    UNKNOWN,
    WIDTH,
    Text,
    Vocabulary,
    training_grids,
)
from compound_lib.tagging.learners.bigru.graph import Design, graph_for
from compound_lib.tagging.learners.learner import Learner
from compound_lib.tagging.learners.model import FittedTagger, dev_score
from compound_lib.tagging.learners.vectors import Lookup, WordVectors, standardised
from compound_lib.tagging.networks import BiGRUSettings, bigru
from compound_lib.tagging.setup import Setup

EPOCH_WORDS = 4000  # an epoch repeats a language's smaller main corpus, to about this size
FORGET = 0.25  # a word or character seen n times is shown as unknown FORGET / (FORGET + n) of them
FORGET_LANGUAGE = 0.2


def _forgetter(text: Text, rng: np.random.Generator) -> Callable[[Arrays], Arrays]:
    """Teaches the network what to do with a word, character or language that it has never met."""
    characters = np.concatenate([text.spellings[form] for form in text.forms])
    counts = {"words": np.bincount(text.words), "strip": np.bincount(characters)}
    chances = {
        name: FORGET / (FORGET + n) * (np.arange(len(n)) >= FIRST_ID) for name, n in counts.items()
    }

    def forget(batch: Arrays) -> Arrays:
        for name, chance in chances.items():
            batch[name][rng.random(batch[name].shape) < chance[batch[name]]] = UNKNOWN
        batch["languages"][np.tile(rng.random(ROWS) < FORGET_LANGUAGE, WIDTH)] = UNKNOWN
        return batch

    return forget


def _epoch_sentences(text: Text, is_main: np.ndarray) -> list[np.ndarray]:
    """The main task gets as much training with another task or language as without."""
    main: dict[int, list[np.ndarray]] = {}
    for sentence in text.sentences:
        if is_main[sentence].any():
            main.setdefault(text.languages[sentence[0]], []).append(sentence)
    repeats = (own * (round(EPOCH_WORDS / sum(map(len, own))) - 1) for own in main.values())
    return list(chain(text.sentences, *repeats))


def peak_rate(languages: np.ndarray, settings: BiGRUSettings) -> float:
    """From the language of each main word. Repeats count, so that equal steps get equal rates."""
    _, counts = np.unique(languages, return_counts=True)
    words = max(EPOCH_WORDS, counts.clip(EPOCH_WORDS).sum())
    return settings.learning_rate or 0.1 / np.sqrt(settings.epochs * words / (ROWS * WIDTH))


def _composed(words: pd.DataFrame) -> pd.DataFrame:
    return words.assign(word=words.word.str.normalize("NFC"), language=words.get("language", ""))


@dataclass(frozen=True)
class BiGRUModel(FittedTagger):
    """A saved one is built by `networks.bigru`. One that was just trained has its own `design`."""

    design: Design | None = field(default=None, repr=False)
    network = "bigru"
    batch = 200_000  # a file of vectors is read for each batch

    @property
    def weights(self) -> list[np.ndarray]:
        count = sum(name.startswith("weights/") for name in self.arrays)
        return [self.arrays[f"weights/{at}"] for at in range(count)]

    def _word_vectors(self, words: pd.DataFrame) -> np.ndarray | None:
        if self.vectors or not self.source:
            return self.vectors(words) if self.vectors else None
        rows, forms = pd.factorize(_composed(words).word)
        if known := self.details.get("probes"):
            matrix = same_vectors(self.source, list(forms), known, self.arrays["probes"]).matrix
        else:
            matrix = mean_pooled(self.source, list(forms))
        size = self.details["vector_size"]
        if matrix.shape[1] != size:
            raise InputError(f"{self.source} has vectors of size {matrix.shape[1]}, not {size}.")
        return standardised(matrix)[rows]

    def scores(self, words: pd.DataFrame) -> list[np.ndarray]:
        design = self.design or Design(
            bigru,
            Vocabulary(**self.details["vocabulary"]),
            BiGRUSettings(**self.details["settings"]),
            self.details["vector_size"],
        )
        graph = graph_for(design)
        graph.network.set_weights(self.weights)
        return [graph.read(Text(_composed(words), design.vocabulary, self._word_vectors(words)))]

    @property
    def pieces(self) -> None:
        """It has no encoder."""

    def standalone(self) -> Self:
        """The tagger as it is saved, with some vectors by which to know their source again."""
        if not (design := self.design):
            return self
        source = self.vectors.source if isinstance(self.vectors, WordVectors) else self.vectors
        own_network = digest(design.builder) != digest(bigru) or design.settings.language_vectors
        if own_network or not isinstance(source, str | None):
            raise InputError("This network can be compared but not saved.")
        vocabulary = replace(design.vocabulary, languages=[])
        details = {"vector_size": design.vector_size, "settings": asdict(design.settings)}
        details["vocabulary"] = asdict(vocabulary)
        arrays = dict(self.arrays)
        if source:
            matrix = lookup_vectors(source, vocabulary.words).matrix
            details["probes"], arrays["probes"] = probes(vocabulary.words, matrix)
            source = exact_source(source)
        return replace(
            self,
            source=source,
            details=details,
            arrays=arrays,
            parameters=self.parameters or {"vectors": source or "none"},
            vectors=None,
            design=None,
        ).with_cutter()


@dataclass(frozen=True)
class BiGRU(Learner):
    """The paper's network. It keeps the epoch that is best on dev, or the last if there is no dev.

    With `start_from`, a network is first trained on that setup, and the `builder` then gets it as
    `source`. The two know the same words and characters, so their tables match.
    """

    settings: BiGRUSettings = BiGRUSettings()
    vectors: Lookup | None = None
    builder: Callable[..., Any] = bigru
    auxiliary_weight: float = 0.1
    start_from: Setup | None = None
    verbose: bool = field(default=False, compare=False)
    name = "2016 network"

    def fit(self, setup: Setup, seed: int = 0) -> BiGRUModel:
        setup.refuse_lexicon()
        if self.settings.words not in ("pretrained", "contextual") and self.vectors:
            return replace(self, vectors=None).fit(setup, seed)
        if self.settings.words in ("pretrained", "contextual") and not self.vectors:
            raise InputError("This tagger reads vectors: give it WordVectors or ContextVectors.")
        if not self.start_from:
            return self._train(setup, setup.train, seed)
        text = pd.concat([setup.train, self.start_from.train])
        return self._train(setup, text, seed, self._train(self.start_from, text, seed))

    def _train(
        self, setup: Setup, text: pd.DataFrame, seed: int, source: BiGRUModel | None = None
    ) -> BiGRUModel:
        """`text` gives the words and characters that the network knows."""
        names = {task: setup.labels(task).names for task in setup.tasks}
        known = Vocabulary.of(_composed(text), names)
        settings = self.settings

        def as_text(words: pd.DataFrame) -> Text:
            return Text(_composed(words), known, self.vectors(words) if self.vectors else None)

        train = as_text(setup.train)
        dev = as_text(setup.dev) if len(setup.dev) else None
        size = 0 if train.vectors is None else train.vectors.shape[1]
        design = Design(self.builder, known, settings, size, source.design if source else None)
        graph = graph_for(design)
        graph.restart(design.build(seed, source.weights if source else None).variables)
        network = graph.network
        labels = setup.labels(setup.task)
        ids = setup.label_ids()[:, : len(network.outputs)]
        shares = np.array(graph.recipe.weights, "float32")
        if not graph.recipe.names_weights:
            shares[1:] *= self.auxiliary_weight
        rng = np.random.default_rng(seed)
        is_main = ids[:, 0] >= 0
        sentences = _epoch_sentences(train, is_main)
        forget = _forgetter(train, rng)
        peak = peak_rate(train.languages[is_main], settings)

        def epoch(before: int) -> float | None:
            grids = training_grids(sentences, rng)
            losses = []
            for number, grid in enumerate(grids):
                done = (before + (number + 0.5) / len(grids)) / settings.epochs
                rate = np.float32(peak * min(done / 0.03, 1 - done))  # warm up, then decay
                gold = np.where(grid.reshape(-1, 1) >= 0, ids[grid.ravel()], -1)
                losses.append(graph.step(forget(train.batch(grid)), shares, rate, gold))
            return mean_loss(losses)

        def on_dev() -> float:
            return dev_score(setup.dev, labels, graph.read(dev)) if dev else np.nan

        def report(number: int, score: float) -> None:
            if self.verbose and dev:
                print(f"Epoch {number}: {score:.2f}% on dev", file=sys.stderr)

        (best,) = train_epochs(epoch, [on_dev], network.get_weights, settings.epochs, report=report)
        network.set_weights(best.weights)
        record = best.record()
        if "language_table" in (layer.name for layer in network.layers):
            table = network.get_layer("language_table").get_weights()[0]
            record["language_vectors"] = table[FIRST_ID : FIRST_ID + len(known.languages)]
            record["languages"] = np.array(known.languages)
        return BiGRUModel(
            source=None,
            tasks={setup.task: labels},
            details={},
            arrays={f"weights/{at}": array for at, array in enumerate(best.weights)},
            record=record,
            vectors=self.vectors,
            design=design,
        ).having_learnt(setup)
