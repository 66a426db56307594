"""Adam at tiny batch sizes: the same steps as `fit`, an epoch compiled as one XLA loop.

Plain Adam moves every row of the embedding at every step, although a batch reads ten. An unread
row has no gradient: its moments only decay, so what it owes can be paid when it is next read.
With r = β₁/√β₂, α(t) the step size and C(s) = Σ_{j≥1} α(s+j) r^j, a row last touched at step s
needs, at step t = s + k,

    w ← w − m / (√v + ε) · (C(s) − r^k C(t)),    m ← β₁^k m,    v ← β₂^k v.

This is exact but for ε, which it lets decay with √v.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from compound_lib.compounds.training.operations import STEP_BLOCK, operations_key
from compound_lib.compounds.training.step_loop import keras_batch
from compound_lib.jobs.backend import keras, tf
from compound_lib.jobs.compiled import compiled_graph
from compound_lib.jobs.keys import digest
from compound_lib.jobs.training import Logs, Recipe, own_methods

BETA_1 = 0.9
BETA_2 = 0.999
EPSILON = 1e-7
RATIO = BETA_1 / BETA_2**0.5
KERAS_TRAINING = "fit", "make_train_function", "train_step", "compute_loss", "call", "__call__"

Moving = tuple[Any, Any, Any]  # a weight and Adam's two moments for it


def _is_plain_adam(optimizer: Any) -> bool:
    if type(optimizer) is not keras.optimizers.Adam:
        return False
    asked = optimizer.get_config()
    usual = keras.optimizers.Adam().get_config()
    usual |= {"name": asked["name"], "learning_rate": asked["learning_rate"]}
    return asked == usual and isinstance(asked["learning_rate"], float)


def _starts_with_one_embedding(network: Any) -> bool:
    """Whether the words go through one plain embedding, whose table no other layer reads."""
    words, first, *others = network.layers
    if type(first) is not keras.layers.Embedding or first.mask_zero:
        return False
    is_tied = any(weight is first.embeddings for layer in others for weight in layer.weights)
    others_frozen = any(w is not first.embeddings for w in network.non_trainable_weights)
    return len(words._outbound_nodes) == 1 and not is_tied and not others_frozen


def _adds_losses(network: Any, example: np.ndarray) -> bool:
    """Whether a layer adds one in training. This changes no weight, and draws no number."""
    variables = network.trainable_variables, network.non_trainable_variables
    *_, losses = network.stateless_call(*variables, example, training=True, return_losses=True)
    return bool(losses)


def can_catch_up(network: Any, optimizer: Any, example: np.ndarray) -> bool:
    """Whether this gives the steps of Keras's `fit`, which anything unusual is left to."""
    return (
        _is_plain_adam(optimizer)
        and not own_methods(network, *KERAS_TRAINING)
        and _starts_with_one_embedding(network)
        and not any(weight.constraint for weight in network.weights)
        and not _adds_losses(network, example)
    )


def _adam(state: Moving, gradient: Any, alpha: Any) -> Moving:
    w, m, v = state
    m += (gradient - m) * (1 - BETA_1)
    v += (tf.square(gradient) - v) * (1 - BETA_2)
    return w - m * alpha / (tf.sqrt(v) + EPSILON), m, v


def _settle(rows: Moving, since: Any, now: Any, owed: Any) -> Moving:
    w, m, v = rows
    k = tf.cast(now - since, tf.float32)[:, None]
    distance = tf.gather(owed, since)[:, None] - RATIO**k * owed[now]
    return w - m / (tf.sqrt(v) + EPSILON) * distance, BETA_1**k * m, BETA_2**k * v


def _loss(top: Any, recipe: Recipe) -> Callable[..., Any]:
    """Of a network whose layers above the embedding are `top`, as a pure function."""

    def loss(rows: Any, dense: Any, other: Any, labels: Any, shares: Any) -> Any:
        pairs = tf.reshape(rows, (-1, 2, rows.shape[-1]))
        outputs, other = top.stateless_call(dense, other, pairs, training=True)
        parts = enumerate(zip(recipe.losses, keras.tree.flatten(outputs), strict=True))
        each = (of(labels[:, at], output) * shares[:, at] for at, (of, output) in parts)
        return sum(map(tf.reduce_sum, each)), other, keras.tree.flatten(outputs)

    return loss


def _compile(loss_of: Callable[..., Any], tune_words: bool) -> Callable[..., Any]:
    def gradients(rows: Any, dense: Any, *rest: Any) -> Any:
        with tf.GradientTape() as tape:
            tape.watch([rows, dense])
            loss, *found = loss_of(rows, dense, *rest)
        return loss, *found, *tape.gradient(loss, [rows, dense], unconnected_gradients="zero")

    @tf.function(jit_compile=True, autograph=False)
    def epoch(state: Any, batches: Any, steps: Any, alphas: Any, owed: Any, seen: Any) -> Any:
        """`seen` has room for each output at each step, or is empty if no metric needs them."""

        def step(t: Any, total: Any, seen: Any, table: Any, dense: Any, other: Any) -> Any:
            ids, since, labels, shares = (part[t] for part in batches)
            rows = tuple(tf.gather(part, ids) for part in table)
            if tune_words:
                rows = _settle(rows, since, t, owed)
            weights = [moving[0] for moving in dense]
            found = gradients(rows[0], weights, other, labels, shares)
            loss, other, outputs, to_rows, to_dense = found
            seen = [
                tf.tensor_scatter_nd_update(kept, [[t]], output[None])
                for kept, output in zip(seen, outputs, strict=False)
            ]
            # Waiting for the backward pass lets XLA update the kernels in place, with no copy.
            alpha = alphas[t] + 0 * to_rows[0, 0]
            dense = [_adam(*pair, alpha) for pair in zip(dense, to_dense, strict=True)]
            if tune_words:  # a word that occurs twice gets the summed gradient in both places
                same = tf.cast(ids[:, None] == ids[None], tf.float32)
                rows = _adam(rows, same @ to_rows, alpha)
                table = tuple(
                    tf.tensor_scatter_nd_update(part, ids[:, None], new)
                    for part, new in zip(table, rows, strict=True)
                )
            return t + 1, total + loss, seen, table, dense, other

        return tf.while_loop(lambda t, *_: t < steps, step, (0, 0.0, seen, *state))[1:]

    return epoch


def _last_touched(ids: np.ndarray, n_rows: int) -> tuple[np.ndarray, np.ndarray]:
    """For each word of each batch, and for each row at the end: steps done at its last update."""
    since = np.empty_like(ids)
    last = np.zeros(n_rows, "int32")
    for step, batch in enumerate(ids):
        since[step] = last[batch]
        last[batch] = step + 1
    return since, last


class CatchUpAdam:
    """Trains `network` in place. Networks that compute alike share compiled code."""

    def __init__(self, network: Any, recipe: Recipe, optimizer: Any, batch_size: int) -> None:
        self.embedding = network.layers[1]
        self.batch_size = batch_size
        self.steps_done = 0
        self.top = keras.Model(self.embedding.output, network.outputs)
        self.rate = float(str(optimizer.learning_rate.numpy()))  # 0.001, not its float32 neighbour
        self.loss_weights = recipe.weights
        self.network = network
        self.measured = network.outputs if network._compile_metrics else []
        if self.measured:
            recipe.compile(network, optimizer)

        def at_rest(weight: Any) -> Moving:
            return tf.identity(weight.value), tf.zeros(weight.shape), tf.zeros(weight.shape)

        self.state = (
            at_rest(self.embedding.embeddings),
            [at_rest(weight) for weight in self.top.trainable_variables],
            [tf.identity(other.value) for other in self.top.non_trainable_variables],
        )
        loss = _loss(self.top, recipe)
        tuned = self.embedding.trainable
        rows = tf.zeros((2 * batch_size, self.embedding.output_dim))
        labels = [tf.zeros((batch_size, len(network.outputs)), t) for t in ("int32", "float32")]
        dense = [moving[0] for moving in self.state[1]]
        function = tf.function(loss, autograph=False)
        traced = function.get_concrete_function(rows, dense, self.state[2], *labels)
        outside = [id(captured) for captured in traced.captured_inputs]
        key = digest(operations_key(traced), outside, tuned)
        self.epoch = compiled_graph(key, lambda: _compile(loss, tuned))

    def __call__(self, words: np.ndarray, labels: np.ndarray, weights: np.ndarray) -> Logs:
        """One epoch over the rows, in order. A label of -1 is missing."""
        from scipy.signal import lfilter  # slow to import, and only workers need it

        steps = math.ceil(len(words) / self.batch_size)
        room = math.ceil(steps / STEP_BLOCK) * STEP_BLOCK

        def batched(rows: np.ndarray, dtype: str) -> np.ndarray:
            padded = np.pad(rows, ((0, room * self.batch_size - len(rows)), (0, 0)))
            return padded.reshape(room, self.batch_size, -1).astype(dtype)

        batch_of = np.arange(len(words)) // self.batch_size
        shares = np.where(labels >= 0, weights[:, None], 0) * self.loss_weights
        shares /= np.bincount(batch_of)[batch_of, None]
        ids = batched(words, "int32").reshape(room, -1)
        since = np.zeros_like(ids)
        since[:steps], last = _last_touched(ids[:steps], self.embedding.input_dim)
        batches = ids, since, batched(labels.clip(0), "int32"), batched(shares, "float32")

        t = self.steps_done + np.arange(1, room + 2)
        alphas = self.rate * np.sqrt(1 - BETA_2**t) / (1 - BETA_1**t)
        owed = lfilter([RATIO], [1, -RATIO], alphas[::-1])[::-1].astype("float32")
        seen = [tf.zeros((room, self.batch_size, output.shape[-1])) for output in self.measured]
        total, seen, table, dense, other = self.epoch(
            self.state, batches, tf.constant(steps), alphas.astype("float32"), owed, seen
        )
        if self.embedding.trainable:
            table = _settle(table, last, steps, owed)
        self.state = (table, dense, other)
        self.steps_done = self.steps_done + steps

        self.embedding.embeddings.assign(table[0])
        for weight, moving in zip(self.top.trainable_variables, dense, strict=True):
            weight.assign(moving[0])
        logs = self._metrics(keras_batch(words, labels, weights), seen) if seen else {}
        return logs | {"loss": float(total) / steps}

    def _metrics(self, rows: Any, seen: list[Any]) -> Logs:
        """Those of `compile`, on the outputs that each row had at its step, as in `fit`."""
        words, labels, shares = keras.utils.unpack_x_y_sample_weight(rows)
        outputs = [tf.reshape(kept, (-1, kept.shape[-1]))[: len(words)] for kept in seen]
        self.network.reset_metrics()
        predicted = keras.tree.pack_sequence_as(labels, outputs)
        found = self.network.compute_metrics(words, labels, predicted, shares)
        return {name: float(np.mean(value)) for name, value in found.items()}
