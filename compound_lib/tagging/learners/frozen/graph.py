"""The default tagger's network, with its training steps compiled."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from compound_lib.errors import InputError
from compound_lib.files.archives import Arrays
from compound_lib.jobs.backend import keras, tf
from compound_lib.jobs.compiled import Compiled, recently_made
from compound_lib.jobs.training import Recipe, mean_loss, own_methods, seeded
from compound_lib.tagging.learners.frozen.spelling import FEATURES
from compound_lib.tagging.learners.frozen.steps import Program, as_steps, weights_of
from compound_lib.tagging.learners.own_step import has_own_step, own_step

CHUNK = 20  # steps in one compiled loop
TABLE_RATE = 0.1  # Adagrad's, for the table of features
Reader = Callable[[list[np.ndarray]], list[np.ndarray]]  # from inputs to logits


class Trained(NamedTuple):
    """A network that has no `program` of plain steps is read `in_keras`."""

    program: Program | None
    weights: Arrays
    in_keras: Reader | None
    record: Arrays


class FrozenGraph(Compiled):
    """The network has one output for each task, or as many for each as it has readers."""

    def __init__(
        self, builder: Callable[..., Any], width: int, n_features: int, n_labels: list[int]
    ) -> None:
        self.builder = builder
        self.width = width
        self.sizes = n_features, n_labels
        network = self._build(0)
        sizes = [output.shape[-1] for output in getattr(network, "outputs", [])]
        self.tasks = len(n_labels)
        self.readers = len(sizes) // len(n_labels)
        if not sizes or sizes != np.repeat(n_labels, self.readers).tolist():
            raise InputError(f"A builder must return a model with outputs of sizes {n_labels}.")
        example = [np.ones((2, width), "float32"), np.ones((2, FEATURES), "int32")]
        self.recipe = Recipe.of(network, example)
        self.tables = [layer.table for layer in network.layers if hasattr(layer, "table")]
        self.squares = [tf.Variable(tf.zeros(table.shape[0])) for table in self.tables]
        optimizer = self.recipe.optimizer or keras.optimizers.Adam(beta_2=0.99)
        super().__init__(network, optimizer, without=self.tables)
        self.starts: dict[int, list[Any]] = {}
        self.trained: dict[str, Trained] = {}
        self.table_rate: Any = 0.0  # that of the step which is being traced
        self.steps: Callable[..., Any] = tf.function(self._steps, jit_compile=True, autograph=False)
        if has_own_step(self.network):
            self.steps = self._own_steps()
        is_plain = all(self.recipe.logits) and not own_methods(self.network, "call", "__call__")
        self.program = as_steps(self.network) if is_plain else None

    def _build(self, seed: int) -> Any:
        with seeded(seed):
            inputs = keras.Input((self.width,)), keras.Input((FEATURES,), dtype="int32")
            return self.builder(*inputs, *self.sizes)

    def start(self, seed: int) -> None:
        """Makes it the untrained network of this seed."""

        def first_values() -> list[Any]:
            return [v.numpy() for v in self._build(seed).variables if v.name != "table"]

        self.restart(recently_made(self.starts, seed, first_values, 10))
        for variable in *self.tables, *self.squares:
            variable.assign(tf.zeros(variable.shape))

    def _loss(self, inputs: list[Any], gold: Any, shares: Any) -> Any:
        """Each reader has a loss of its own, so that each learns to tag without the other."""
        outputs = keras.tree.flatten(self.network(inputs, training=True))
        recipe = self.recipe
        total = sum(self.network.losses)
        for at, output in enumerate(outputs):
            labels = gold[:, at // self.readers]
            losses = recipe.losses[at](tf.maximum(labels, 0), output)
            losses *= shares[:, at // self.readers]
            total += recipe.weights[at] * tf.reduce_sum(tf.where(labels >= 0, losses, 0))
        return total

    def _update_rows(self, table: Any, squares: Any, gradient: Any, rate: Any) -> None:
        """Adagrad, on the few rows that a batch read. Adam would touch them all."""
        if not isinstance(gradient, tf.IndexedSlices):  # a `train_step` has worked on it
            gradient = tf.IndexedSlices(gradient, tf.range(table.shape[0]))
        rows = gradient.indices
        values = gradient.values
        squares.scatter_add(tf.IndexedSlices(tf.reduce_mean(values**2, axis=1), rows))
        step = rate * tf.math.rsqrt(tf.gather(squares, rows) + 1e-8)
        table.value.scatter_sub(tf.IndexedSlices(values * step[:, None], rows))

    def _set_rates(self, peak: Any, pace: Any) -> None:
        self.table_rate = TABLE_RATE * pace
        if not self.recipe.optimizer:
            self.optimizer.learning_rate = peak * pace

    def _update(self, gradients: Sequence[Any], variables: Sequence[Any]) -> None:
        gradient_of = dict(zip(map(id, variables), gradients, strict=True))
        self.optimizer.apply([gradient_of.get(id(v)) for v in self.trainable], self.trainable)
        for table, squares in zip(self.tables, self.squares, strict=True):
            if gradient_of.get(id(table)) is not None:
                self._update_rows(table, squares, gradient_of[id(table)], self.table_rate)

    def _own_steps(self) -> Callable[..., Any]:
        """A function like `_steps`, for a network that has its own `train_step`."""
        take_step = own_step(self.network, self.recipe, self.optimizer, self._update)

        def step(vectors: Any, ids: Any, gold: Any, shares: Any, pace: Any, peak: Any) -> Any:
            self._set_rates(peak, pace)
            tasks = [at // self.readers for at in range(len(self.network.outputs))]
            labels = [tf.maximum(gold[:, task], 0) for task in tasks]
            shares = tf.where(gold >= 0, shares, 0)
            return take_step([vectors, ids], labels, [shares[:, task] for task in tasks])

        traced = step if self.network.run_eagerly else tf.function(step)

        def steps(x: Any, ids: Any, gold: Any, shares: Any, pace: Any, peak: Any, *by: Any) -> Any:
            centre, scale = by
            batches = zip((x - centre) / scale, ids, gold, tf.constant(pace), strict=True)
            return mean_loss([traced(v, i, g, shares, rate, peak) for v, i, g, rate in batches])

        return steps

    def _steps(
        self,
        x: Any,
        ids: Any,
        gold: Any,
        shares: Any,
        pace: Any,
        peak: Any,
        centre: Any,
        scale: Any,
    ) -> Any:
        """`x`, `ids` and `gold` are step × word × more. `pace` is each step's part of the peak."""

        def step(at: Any, total: Any) -> Any:
            with tf.GradientTape() as tape:
                vectors = (tf.cast(x[at], "float32") - centre) / scale
                loss = self._loss([vectors, ids[at]], gold[at], shares)
            variables = [*self.trainable, *self.tables]
            gradients = tape.gradient(loss, variables)
            self._set_rates(peak, pace[at])
            self._update(gradients, variables)
            return at + 1, total + loss / CHUNK

        return tf.while_loop(lambda at, _: at < CHUNK, step, (0, 0.0))[1]

    def as_trained(self, n_features: int, record: Arrays) -> Trained:
        """A copy of the network as it is now, which has learnt the first `n_features`."""
        in_keras = None if self.program else self._reader()
        return Trained(self.program, weights_of(self.network, n_features), in_keras, record)

    def _reader(self) -> Reader:
        network = self._build(0)
        are_logits = self.recipe.logits
        network.set_weights(self.network.get_weights())

        def read(inputs: list[np.ndarray]) -> list[np.ndarray]:
            outputs = zip(
                map(np.asarray, keras.tree.flatten(network(inputs))), are_logits, strict=True
            )
            return [x if is_logit else np.log(x.clip(1e-30)) for x, is_logit in outputs]

        return read
