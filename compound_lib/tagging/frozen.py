"""The default learner: a light network on the vectors of a frozen encoder."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.special import expit, log_softmax, ndtr

from compound_lib.engine.backend import keras, tf
from compound_lib.engine.keys import digest
from compound_lib.engine.training import Recipe, compiled_graph, seeded, train_epochs
from compound_lib.errors import InputError
from compound_lib.io.archives import Arrays
from compound_lib.tagging.batches import round_up
from compound_lib.tagging.corpora import sentences_of
from compound_lib.tagging.model import Model
from compound_lib.tagging.networks import shared_layer
from compound_lib.tagging.setup import Setup
from compound_lib.tagging.vectors import ContextVectors, encode

BATCH, WARM_UP = 128, 0.05
RATE = 0.1  # the peak learning rate, times the root of the steps
CHUNK, LEAST_CHUNKS = 40, 10  # steps in one compiled loop, and the loops of the shortest training
PASSES = 10  # over the main corpus
LARGE = 25_000  # words
ACTIVATIONS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "linear": lambda x: x,
    "relu": lambda x: x.clip(0),
    "tanh": np.tanh,
    "sigmoid": expit,
    "gelu": lambda x: x * ndtr(x),
    "softmax": lambda x: log_softmax(x, axis=1),
}


def is_large(corpus: pd.DataFrame) -> bool:
    return (corpus.split == "train").sum() > LARGE


def steps_for(words: int) -> int:
    least = CHUNK * LEAST_CHUNKS
    return least * max(1, round(PASSES * words / (BATCH * least)))


class Graph:
    """A network with its steps compiled. `restart` makes it new."""

    def __init__(self, build: Callable[[], Any], n_labels: Sequence[int]) -> None:
        self.build = build
        with seeded(0):
            self.network = build()
        if [output.shape[-1] for output in getattr(self.network, "outputs", [])] != [*n_labels]:
            raise InputError(f"A builder must return a model with outputs of sizes {n_labels}.")
        self.recipe = Recipe.of(self.network, np.ones((2, self.network.input_shape[-1]), "float32"))
        self.optimizer = self.recipe.optimizer or keras.optimizers.Adam(beta_2=0.99)
        self.optimizer.build(self.network.trainable_variables)
        self.unused = [variable.numpy() for variable in self.optimizer.variables]
        self.steps = tf.function(self._steps, jit_compile=True, autograph=False)
        path = keras.Model(self.network.inputs, self.network.outputs[0]).layers
        self.dense = [layer for layer in path if isinstance(layer, keras.layers.Dense)]

    def restart(self, seed: int) -> None:
        with seeded(seed):
            fresh = self.build().variables
        ours = [*self.network.variables, *self.optimizer.variables]
        for variable, value in zip(ours, [*fresh, *self.unused], strict=True):
            variable.assign(value)

    def _steps(self, x: Any, gold: Any, shares: Any, rates: Any, centre: Any, scale: Any) -> Any:
        """`x` is step × word × width, `gold` step × word, and `shares` head × word."""
        trained, recipe = self.network.trainable_variables, self.recipe

        def step(at: Any, total: Any) -> Any:
            with tf.GradientTape() as tape:
                found = self.network((tf.cast(x[at], "float32") - centre) / scale, training=True)
                losses = [
                    weight * share * loss(tf.where(share > 0, gold[at], 0), output)
                    for weight, share, loss, output in zip(
                        recipe.weights,
                        tf.unstack(shares),
                        recipe.losses,
                        keras.tree.flatten(found),
                        strict=True,
                    )
                ]
                loss = sum(self.network.losses, tf.reduce_sum(losses))
            if not recipe.optimizer:
                self.optimizer.learning_rate = rates[at]
            self.optimizer.apply(tape.gradient(loss, trained, unconnected_gradients="zero"))
            return at + 1, total + loss / CHUNK

        return tf.while_loop(lambda at, _: at < CHUNK, step, (0, 0.0))[1]

    def logits(self, x: np.ndarray) -> np.ndarray:
        """Those of the first head."""
        scores = np.asarray(keras.tree.flatten(self.network(x))[0])
        return scores if self.recipe.logits[0] else np.log(scores.clip(1e-30))


def _dense_logits(activations: Sequence[str], arrays: Arrays, x: np.ndarray) -> np.ndarray:
    for at, name in enumerate(activations):
        x = ACTIVATIONS[name](x @ arrays[f"kernel/{at}"] + arrays[f"bias/{at}"])
    return x


def _export(graph: Graph, sample: np.ndarray) -> tuple[list[str], Arrays] | None:
    """The dense layers up to the first head, if they alone give what Keras gives for a sample."""
    activations, arrays = [], {}
    for at, layer in enumerate(graph.dense):
        activations.append(layer.activation.__name__)
        arrays[f"kernel/{at}"] = layer.kernel.numpy()
        arrays[f"bias/{at}"] = layer.bias.numpy() if layer.use_bias else np.zeros(1, "float32")
    try:
        ours, theirs = _dense_logits(activations, arrays, sample), graph.logits(sample)
        same = np.allclose(ours.clip(-50), theirs.clip(-50), atol=0.01)
    except (KeyError, ValueError):
        same = False
    return (activations, arrays) if same else None


@dataclass(frozen=True)
class FrozenModel(Model):
    """It tags in NumPy. A network that is no chain of dense layers tags through `in_keras`."""

    in_keras: Callable[[np.ndarray], np.ndarray] | None = field(default=None, repr=False)
    network = "frozen"

    def scores(self, words: pd.DataFrame) -> np.ndarray:
        vectors = self.vectors(words) if self.vectors else encode(self.encoder, sentences_of(words))
        x = (vectors - self.arrays["centre"]) / self.arrays["scale"]
        if self.in_keras:
            return self.in_keras(x)
        return _dense_logits(self.details["activations"], self.arrays, x)

    def standalone(self) -> Self:
        if self.in_keras:
            raise InputError(
                "This network can be compared but not saved: a saved tagger holds a chain of Dense "
                f"and Dropout layers, with the activations {', '.join(ACTIVATIONS)}."
            )
        return super().standalone()


def _draw(rows: np.ndarray, weights: np.ndarray, n: int, rng: np.random.Generator) -> np.ndarray:
    """`n` of the rows: each in turn, or in proportion to their weights if they have any."""
    if not np.isnan(weights).all():
        return rng.choice(rows, n, p=weights / weights.sum())
    passes = np.tile(rows, (math.ceil(n / len(rows)), 1))
    return rng.permuted(passes, axis=1).ravel()[:n]


@dataclass(frozen=True)
class Frozen:
    """Each step takes a batch from the main corpus, and one from each source.

    So the main task trains alike with any sources. One that is smaller than the main corpus counts
    for as much less. The last step is kept, so dev chooses nothing.
    """

    vectors: ContextVectors
    builder: Callable[..., Any] = shared_layer
    learning_rate: float | None = None
    large: bool = False
    name = "frozen encoder"

    def _graph(self, width: int, n_labels: list[int]) -> Graph:
        builder, large = self.builder, self.large
        key = digest(builder, width, n_labels, large)
        return compiled_graph(key, lambda: Graph(lambda: builder(width, n_labels, large), n_labels))

    def fit(self, setup: Setup, seed: int = 0) -> FrozenModel:
        vectors, ids, source = self.vectors(setup.train), setup.label_ids(), setup.train.source
        # Rounded up, so that corpora can share a compiled graph. The spare outputs are never read.
        n_labels = [round_up(len(setup.labels(task).names), 32) for task in setup.tasks]
        graph = self._graph(vectors.shape[1], n_labels)
        graph.restart(seed)

        streams = [
            (head, rows)
            for number in source.unique()
            for head in range(len(setup.tasks))
            if len(rows := np.flatnonzero((source == number) & (ids[:, head] >= 0)))
        ]
        main_rows = streams[0][1]
        steps = steps_for(len(main_rows))
        sample = vectors[main_rows[:: len(main_rows) // 2000 + 1]].astype("float32")
        centre, variance = sample.mean(axis=0), sample.var(axis=0)
        scale = np.sqrt(variance + 0.01 * variance.mean() + 1e-6)

        weights = setup.train.reindex(columns=["weight"]).weight.to_numpy(float)
        drawn = np.empty((steps, len(streams), BATCH), int)
        gold = np.empty_like(drawn, "int32")
        shares = np.zeros((len(setup.tasks), len(streams), BATCH), "float32")
        for at, (head, rows) in enumerate(streams):
            rng = np.random.default_rng([seed, at])
            drawn[:, at] = _draw(rows, weights[rows], steps * BATCH, rng).reshape(steps, BATCH)
            gold[:, at] = ids[drawn[:, at], head]
            shares[head, at] = min(1, len(rows) / len(main_rows)) / BATCH
        done = (np.arange(steps) + 0.5) / steps
        peak = self.learning_rate or RATE / np.sqrt(steps)
        rates = (peak * np.minimum(done / WARM_UP, 1 - done)).astype("float32")

        def chunk(number: int) -> float:
            now = slice(number * CHUNK, (number + 1) * CHUNK)
            x, y = vectors[drawn[now].reshape(CHUNK, -1)], gold[now].reshape(CHUNK, -1)
            by_head = shares.reshape(len(shares), -1)
            return float(graph.steps(x, y, by_head, rates[now], centre, scale))

        (progress,) = train_epochs(chunk, [lambda: np.nan], list, steps // CHUNK)
        exported = _export(graph, (sample[:200] - centre) / scale)
        activations, arrays = exported or ([], {})
        return FrozenModel(
            source=self.vectors.encoder.name,
            labels=setup.labels(setup.task),
            details={"activations": activations},
            arrays=arrays | {"centre": centre, "scale": scale},
            column=setup.task,
            parameters={"encoder": self.vectors.encoder.name},
            record=progress.record(),
            vectors=self.vectors,
            in_keras=None if exported else graph.logits,
        )
