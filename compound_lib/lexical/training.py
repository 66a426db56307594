"""Trains a tagger and tags with it, on graphs that are traced once for each shape of network."""

import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import chain
from typing import Any

import numpy as np

from compound_lib.backend import keras, tf
from compound_lib.lexical.batches import (
    FIRST_ID,
    ROWS,
    UNKNOWN,
    WIDTH,
    Text,
    Vocabulary,
    tagging_grids,
    training_grids,
)
from compound_lib.lexical.network import Network, Shape, batch_types
from compound_lib.lexical.settings import Settings
from compound_lib.storage import Arrays

EPOCH_WORDS = 4000  # an epoch repeats a language's smaller main corpus, to about this size
FORGET = 0.25  # a word or character seen n times is shown as unknown FORGET / (FORGET + n) of them
FORGET_LANGUAGE = 0.2


@dataclass(frozen=True)
class Labelled:
    """`labels` has a row per word and a column per task, with -1 where there is none."""

    text: Text
    labels: np.ndarray


def _build(shape: Shape, seed: int) -> Any:
    keras.utils.set_random_seed(seed)
    network, types = Network(shape), batch_types(shape, WIDTH, ROWS)
    network(
        {n: tf.zeros([1 if d is None else d for d in t.shape], t.dtype) for n, t in types.items()}
    )
    return network


class Graphs:
    def __init__(self, shape: Shape) -> None:
        self.shape, self.network = shape, _build(shape, 0)
        self.optimizer = keras.optimizers.Adam(beta_2=0.99, global_clipnorm=1.0)
        self.optimizer.build(self.network.trainable_variables)
        self.apply = tf.function(self._apply, jit_compile=True, autograph=False)
        types = [batch_types(shape, WIDTH, ROWS), *[tf.TensorSpec(None)] * 2]
        labels = tf.TensorSpec((WIDTH * ROWS, len(shape.labels)), "int32")
        self.step = tf.function(self._step, [*types, labels], autograph=False)
        self.logits = lru_cache(None)(self._trace)

    def _trace(self, width: int, rows: int) -> Any:
        types = [batch_types(self.shape, width, rows)]
        return tf.function(lambda batch: self.network(batch)[0], types, autograph=False)

    def _apply(self, gradients: list[Any], rate: Any) -> None:
        self.optimizer.learning_rate = tf.reshape(rate, ())
        self.optimizer.apply(gradients)

    def _step(self, batch: Arrays, weights: Any, rate: Any, labels: Any) -> Any:
        shares = tf.cast(labels >= 0, "float32") * weights / (ROWS * WIDTH)
        with tf.GradientTape() as tape:
            losses = [
                tf.nn.sparse_softmax_cross_entropy_with_logits(tf.maximum(gold, 0), logits)
                for gold, logits in zip(
                    tf.unstack(labels, axis=-1), self.network(batch, training=True), strict=True
                )
            ]
            loss = tf.reduce_sum(tf.stack(losses, -1) * shares)
        gradients = tape.gradient(loss, self.network.trainable_variables)
        self.apply([tf.convert_to_tensor(gradient) for gradient in gradients], rate)
        return loss

    def restart(self, known: Vocabulary, seed: int) -> None:
        """As if newly built. The outputs that only round a softmax up are switched off."""
        fresh = _build(self.shape, seed)
        for head, labels in zip(fresh.heads, known.labels.values(), strict=True):
            head.bias.assign(-1e4 * (np.arange(head.units) >= len(labels)))
        for ours, new in zip(self.network.variables, fresh.variables, strict=True):
            ours.assign(new)
        for variable in self.optimizer.variables:
            variable.assign(tf.zeros_like(variable))

    def tag(self, text: Text) -> np.ndarray:
        """The id of each word's likeliest label in the main task."""
        predicted = np.zeros(text.length, "int16")
        for grid in tagging_grids(text.sentences):
            logits = self.logits(*grid.shape)(text.batch(grid)).numpy()
            predicted[grid[grid >= 0]] = logits[grid.ravel() >= 0].argmax(axis=-1)
        return predicted


_graphs = lru_cache(8)(Graphs)


def graphs_for(settings: Settings, known: Vocabulary, vector_size: int) -> Graphs:
    return _graphs(Shape.of(replace(settings, epochs=1, learning_rate=None), known, vector_size))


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


def _epoch_sentences(train: Labelled) -> list[np.ndarray]:
    """The main task gets as much training with another task or language as without."""
    main: dict[int, list[np.ndarray]] = {}
    for sentence in train.text.sentences:
        if (train.labels[sentence, 0] >= 0).any():
            main.setdefault(train.text.languages[sentence[0]], []).append(sentence)
    repeats = (own * (round(EPOCH_WORDS / sum(map(len, own))) - 1) for own in main.values())
    return list(chain(train.text.sentences, *repeats))


def _peak_rate(train: Labelled, settings: Settings) -> float:
    words = max(EPOCH_WORDS, (train.labels[:, 0] >= 0).sum())
    return settings.learning_rate or 0.1 / np.sqrt(settings.epochs * words / (ROWS * WIDTH))


def fit(
    graphs: Graphs,
    train: Labelled,
    dev: Labelled,
    weights: tuple[float, ...],
    settings: Settings,
    seed: int,
    report: Callable[[int, float], object] = lambda epoch, accuracy: None,
) -> Arrays:
    """Leaves the network at its best epoch on dev, or at the last if dev is empty."""
    rng, sentences, history = np.random.default_rng(seed), _epoch_sentences(train), []
    forget, best, known = _forgetter(train.text, rng), -1.0, dev.labels[:, 0] != -1
    peak = _peak_rate(train, settings)
    for epoch in range(settings.epochs):
        start, grids, losses = time.perf_counter(), training_grids(sentences, rng), []
        for number, grid in enumerate(grids):
            done = (epoch + (number + 0.5) / len(grids)) / settings.epochs
            rate = peak * min(done / 0.03, 1 - done)  # warm up, then decay
            labels = np.where(grid.reshape(-1, 1) >= 0, train.labels[grid.ravel()], -1)
            batch = forget(train.text.batch(grid))
            losses.append(
                graphs.step(
                    batch, np.array(weights, "float32"), np.float32(rate), labels.astype("int32")
                )
            )
        seconds = time.perf_counter() - start
        right = (graphs.tag(dev.text) == dev.labels[:, 0])[known]
        accuracy = 100 * right.mean() if known.any() else np.nan
        history.append((np.mean(losses), accuracy, seconds))
        if not accuracy < best:
            best, best_epoch, kept = accuracy, epoch + 1, graphs.network.get_weights()
        report(epoch + 1, accuracy)
    graphs.network.set_weights(kept)
    return {"history": np.array(history), "best_epoch": np.array(best_epoch)}
