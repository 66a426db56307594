"""Adam at tiny batch sizes: the same steps as `fit`, an epoch compiled as one XLA loop.

Plain Adam moves every row of the embedding at every step, although a batch reads ten. An unread
row has no gradient: its moments only decay, so what it owes can be paid when it is next read.
With r = β₁/√β₂, α(t) the step size and C(s) = Σ_{j≥1} α(s+j) r^j, a row last touched at step s
needs, at step t = s + k,

    w ← w − m / (√v + ε) · (C(s) − r^k C(t)),    m ← β₁^k m,    v ← β₂^k v.

This is exact but for ε, which it lets decay with √v.
"""

from collections.abc import Callable
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from scipy.signal import lfilter

RATE, BETA_1, BETA_2, EPSILON = 0.001, 0.9, 0.999, 1e-7
RATIO = BETA_1 / BETA_2**0.5
STEP_BLOCK = 2048  # epochs are padded to a multiple of this, so that most sizes share one program

Moving = tuple[tf.Tensor, tf.Tensor, tf.Tensor]  # a weight and Adam's two moments for it
_compiled: dict[str, Callable[..., Any]] = {}


def can_catch_up(network: keras.Model) -> bool:
    """True if the words go through one plain embedding, and the loss is the labels' alone."""
    first = network.layers[1]
    return (
        type(first) is keras.layers.Embedding
        and len(network.layers[0]._outbound_nodes) == 1
        and not first.mask_zero
        and not network.losses
        and not any(weight.constraint for weight in network.weights)
        and not any(w.path != first.embeddings.path for w in network.non_trainable_weights)
        and not any(getattr(layer, "activity_regularizer", None) for layer in network.layers)
    )


def _adam(state: Moving, gradient: tf.Tensor, alpha: tf.Tensor) -> Moving:
    w, m, v = state
    m += (gradient - m) * (1 - BETA_1)
    v += (tf.square(gradient) - v) * (1 - BETA_2)
    return w - m * alpha / (tf.sqrt(v) + EPSILON), m, v


def _settle(rows: Moving, since: tf.Tensor, now: tf.Tensor, owed: tf.Tensor) -> Moving:
    w, m, v = rows
    k = tf.cast(now - since, tf.float32)[:, None]
    distance = tf.gather(owed, since)[:, None] - RATIO**k * owed[now]
    return w - m / (tf.sqrt(v) + EPSILON) * distance, BETA_1**k * m, BETA_2**k * v


def _compile(top: keras.Model, tune_words: bool) -> Callable[..., Any]:
    """The epoch of a network whose layers above the embedding are `top`, as a pure function."""

    def gradients(rows: Any, dense: Any, other: Any, labels: Any, shares: Any) -> Any:
        with tf.GradientTape() as tape:
            tape.watch([rows, dense])
            pairs = tf.reshape(rows, (-1, 2, rows.shape[-1]))
            outputs, other = top.stateless_call(dense, other, pairs, training=True)
            loss = sum(
                tf.reduce_sum(
                    keras.losses.sparse_categorical_crossentropy(labels[:, task], output)
                    * shares[:, task]
                )
                for task, output in enumerate(keras.tree.flatten(outputs))
            )
        return loss, other, *tape.gradient(loss, [rows, dense], unconnected_gradients="zero")

    @tf.function(jit_compile=True, autograph=False)
    def epoch(state: Any, batches: Any, steps: Any, alphas: Any, owed: Any) -> Any:
        def step(t: Any, total: Any, table: Any, dense: Any, other: Any) -> Any:
            ids, since, labels, shares = (part[t] for part in batches)
            rows = tuple(tf.gather(part, ids) for part in table)
            if tune_words:
                rows = _settle(rows, since, t, owed)
            weights = [moving[0] for moving in dense]
            loss, other, to_rows, to_dense = gradients(rows[0], weights, other, labels, shares)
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
            return t + 1, total + loss, table, dense, other

        return tf.while_loop(lambda t, *_: t < steps, step, (0, 0.0, *state))[1:]

    return epoch


def _last_touched(ids: np.ndarray, n_rows: int) -> tuple[np.ndarray, np.ndarray]:
    """For each word of each batch, and for each row at the end: steps done at its last update."""
    since, last = np.empty_like(ids), np.zeros(n_rows, "int32")
    for step, batch in enumerate(ids):
        since[step] = last[batch]
        last[batch] = step + 1
    return since, last


class CatchUpAdam:
    """Trains `network` in place. Networks with the same `architecture` share compiled code."""

    def __init__(self, network: keras.Model, batch_size: int, architecture: str) -> None:
        self.embedding, self.batch_size, self.steps_done = network.layers[1], batch_size, 0
        self.top = keras.Model(self.embedding.output, network.outputs)
        if architecture not in _compiled:
            _compiled[architecture] = _compile(self.top, self.embedding.trainable)
        self.epoch = _compiled[architecture]

        def at_rest(weight: keras.Variable) -> Moving:
            return tf.identity(weight.value), tf.zeros(weight.shape), tf.zeros(weight.shape)

        self.state = (
            at_rest(self.embedding.embeddings),
            [at_rest(weight) for weight in self.top.trainable_variables],
            [tf.identity(other.value) for other in self.top.non_trainable_variables],
        )

    def __call__(self, words: np.ndarray, labels: np.ndarray) -> float:
        """One epoch over the rows, in order. A label of -1 is missing. Returns the mean loss."""
        steps = -(-len(words) // self.batch_size)
        room = -(-steps // STEP_BLOCK) * STEP_BLOCK

        def batched(rows: np.ndarray, dtype: str) -> np.ndarray:
            padded = np.pad(rows, ((0, room * self.batch_size - len(rows)), (0, 0)))
            return padded.reshape(room, self.batch_size, -1).astype(dtype)

        batch_of = np.arange(len(words)) // self.batch_size
        shares = (labels >= 0) / np.bincount(batch_of)[batch_of, None]
        ids = batched(words, "int32").reshape(room, -1)
        since = np.zeros_like(ids)
        since[:steps], last = _last_touched(ids[:steps], self.embedding.input_dim)
        batches = ids, since, batched(labels.clip(0), "int32"), batched(shares, "float32")

        t = self.steps_done + np.arange(1, room + 2)
        alphas = RATE * np.sqrt(1 - BETA_2**t) / (1 - BETA_1**t)
        owed = lfilter([RATIO], [1, -RATIO], alphas[::-1])[::-1].astype("float32")
        total, table, dense, other = self.epoch(
            self.state, batches, tf.constant(steps), alphas.astype("float32"), owed
        )
        if self.embedding.trainable:
            table = _settle(table, last, steps, owed)
        self.state, self.steps_done = (table, dense, other), self.steps_done + steps

        self.embedding.embeddings.assign(table[0])
        for weight, moving in zip(self.top.trainable_variables, dense, strict=True):
            weight.assign(moving[0])
        return float(total) / steps
