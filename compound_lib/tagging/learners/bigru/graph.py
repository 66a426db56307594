"""The paper's network as graphs, which are traced once for each shape of network."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any

import numpy as np

from compound_lib.errors import InputError
from compound_lib.files.archives import Arrays
from compound_lib.jobs.backend import keras, tf
from compound_lib.jobs.compiled import Compiled, compiled_graph
from compound_lib.jobs.keys import digest
from compound_lib.jobs.training import Recipe, seeded
from compound_lib.tagging.learners.bigru.batches import ROWS, WIDTH, Text, Vocabulary, tagging_grids
from compound_lib.tagging.learners.own_step import has_own_step, own_step
from compound_lib.tagging.networks import BiGRUSettings, Sizes


def _batch_types(vector: int, width: int | None, rows: int | None) -> dict[str, Any]:
    cells = width and rows and width * rows
    ids = tf.TensorSpec([cells], "int32")
    strip = tf.TensorSpec([None], "int32")
    return {
        "present": tf.TensorSpec((width, rows)),
        "vectors": tf.TensorSpec((cells, vector)),
        **dict.fromkeys(["words", "languages", "spelling"], ids),
        **dict.fromkeys(["strip", "owner"], strip),
    }


@dataclass(frozen=True)
class Design:
    """What it takes to build a network. `source` is the design of the one that it starts from."""

    builder: Callable[..., Any]
    vocabulary: Vocabulary
    settings: BiGRUSettings
    vector_size: int
    source: "Design | None" = None

    @property
    def sizes(self) -> Sizes:
        return self.vocabulary.sizes(self.vector_size, self.settings.words == "learnt")

    def build(self, seed: int, source_weights: list[np.ndarray] | None = None) -> Any:
        more = {"source": self.source.build(seed)} if self.source else {}
        if source_weights:
            more["source"].set_weights(source_weights)
        types = _batch_types(self.vector_size, None, None).items()
        inputs = {n: keras.Input(batch_shape=t.shape, dtype=t.dtype, name=n) for n, t in types}
        with seeded(seed):
            network = self.builder(inputs, self.sizes, self.settings, **more)
        found = tuple(output.shape[-1] for output in getattr(network, "outputs", []))
        if found not in (self.sizes.labels, self.sizes.labels[:1]):
            raise InputError(
                "A builder must return a Keras model with an output for each of `sizes.labels`, "
                f"{self.sizes.labels}, or only for the first, not {found}."
            )
        return network


class BiGRUGraph(Compiled):
    """It serves every network of one shape."""

    def __init__(self, design: Design) -> None:
        network = design.build(0)
        self.sizes = design.sizes
        types = _batch_types(design.vector_size, WIDTH, ROWS)
        example = {
            name: tf.zeros([1 if size is None else size for size in kind.shape], kind.dtype)
            for name, kind in types.items()
        }
        self.recipe = Recipe.of(network, example)
        optimizer = self.recipe.optimizer or keras.optimizers.Adam(beta_2=0.99, global_clipnorm=1.0)
        super().__init__(network, optimizer)
        self.apply = tf.function(self._apply, jit_compile=True, autograph=False)
        self.known = [tf.Variable(tf.ones(out.shape[-1])) for out in self.network.outputs]
        labels = tf.TensorSpec((WIDTH * ROWS, len(self.known)), "int32")
        signature = [types, tf.TensorSpec([len(self.known)]), tf.TensorSpec(None), labels]
        self.step: Callable[..., Any] = tf.function(self._step, signature, autograph=False)
        if has_own_step(self.network):
            self.step = self._own_step(signature)
        self.scores = cache(self._trace)

    def _outputs(self, batch: Arrays, training: bool = False) -> list[Any]:
        """Without those that only round a softmax up."""
        found = keras.tree.flatten(self.network(batch, training=training))
        return [self._without_spare(output, task) for task, output in enumerate(found)]

    def _without_spare(self, output: Any, task: int) -> Any:
        if self.recipe.logits[task]:
            return output - 1e4 * (1 - self.known[task])
        return keras.ops.normalize(output * self.known[task], order=1)

    def _trace(self, width: int, rows: int) -> Any:
        types = [_batch_types(self.sizes.vector, width, rows)]
        return tf.function(lambda batch: self._outputs(batch)[0], types, autograph=False)

    def _apply(self, gradients: list[Any], rate: Any) -> None:
        if not self.recipe.optimizer:
            self.optimizer.learning_rate = tf.reshape(rate, ())
        self.optimizer.apply(gradients)

    def _step(self, batch: Arrays, weights: Any, rate: Any, labels: Any) -> Any:
        shares = tf.cast(labels >= 0, "float32") * weights / (ROWS * WIDTH)
        golds = tf.unstack(tf.maximum(labels, 0), axis=-1)
        trained = self.network.trainable_variables
        with tf.GradientTape() as tape:
            heads = zip(self.recipe.losses, golds, self._outputs(batch, True), strict=True)
            losses = tf.stack([loss(gold, output) for loss, gold, output in heads], -1)
            loss = sum(self.network.losses, tf.reduce_sum(losses * shares))
        gradients = tape.gradient(loss, trained, unconnected_gradients="zero")
        self.apply([tf.convert_to_tensor(gradient) for gradient in gradients], rate)
        return loss

    def _own_step(self, signature: list[Any]) -> Callable[..., Any]:
        """A function like `_step`, for a network that has its own `train_step`."""

        def loss_of(task: int, gold: Any, output: Any) -> Any:
            return self.recipe.losses[task](gold, self._without_spare(output, task))

        tasks = range(len(self.known))
        losses: list[Any] = [partial(loss_of, task) for task in tasks]
        recipe = replace(self.recipe, losses=losses, weights=[1.0 for _ in tasks])
        take_step = own_step(self.network, recipe, self.optimizer, self.optimizer.apply)

        def step(batch: Arrays, weights: Any, rate: Any, labels: Any) -> Any:
            if not self.recipe.optimizer:
                self.optimizer.learning_rate = tf.reshape(rate, ())
            shares = tf.cast(labels >= 0, "float32") * weights / (ROWS * WIDTH)
            golds = tf.unstack(tf.maximum(labels, 0), axis=-1)
            return take_step(batch, golds, tf.unstack(shares, len(tasks), axis=-1))

        return step if self.network.run_eagerly else tf.function(step, signature)

    def read(self, text: Text) -> np.ndarray:
        """The main task's output: a row per word."""
        found = np.zeros((text.length, self.sizes.labels[0]), "float32")
        for grid in tagging_grids(text.sentences):
            scores = self.scores(*grid.shape)(text.batch(grid)).numpy()
            found[grid[grid >= 0]] = scores[grid.ravel() >= 0]
        return found


def graph_for(design: Design) -> BiGRUGraph:
    shape = replace(design.settings, epochs=1, learning_rate=None)
    key = digest(design.builder, design.sizes, shape, design.source)
    graph = compiled_graph(key, lambda: BiGRUGraph(design))
    for known, labels in zip(graph.known, design.vocabulary.labels.values(), strict=False):
        known.assign(np.float32(np.arange(known.shape[0]) < len(labels)))
    return graph
