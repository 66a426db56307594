"""The tagger's own layers: a quick dropout, two for spelling, and a GRU that restarts at every gap.

The GRU's loops over time are compiled apart from the rest of the network, once for all taggers. The
gradient is written out, which leaves one small product in the loop. Arrays are time × row × units.
"""

from functools import partial
from typing import Any, NamedTuple

import numpy as np

from compound_lib.jobs.backend import keras, tf

compiled = partial(tf.function, jit_compile=True, autograph=False)


class _Gates(NamedTuple):
    keep: Any  # the share of the old state that stays
    reset: Any  # the share of the old state that the candidate sees
    candidate: Any  # what takes the place of the rest
    from_state: Any  # what the old state offers the candidate


def _gates(incoming: Any, recurrent: Any) -> _Gates:
    """One step's gates, from what the word and the old state add to each (Cho et al. 2014)."""
    word_to_keep, word_to_reset, word_to_candidate = tf.split(incoming, 3, -1)
    state_to_keep, state_to_reset, state_to_candidate = tf.split(recurrent, 3, -1)
    reset = tf.sigmoid(word_to_reset + state_to_reset)
    keep = tf.sigmoid(word_to_keep + state_to_keep)
    candidate = tf.tanh(word_to_candidate + reset * state_to_candidate)
    return _Gates(keep, reset, candidate, state_to_candidate)


@compiled
def _forward(incoming: Any, kernel: Any, present: Any, backwards: bool) -> Any:
    """The state after each step. It is zero wherever no word is present."""

    def step(state: Any, now: Any) -> Any:
        from_word, is_present = now
        gates = _gates(from_word, state @ kernel)
        return is_present * (gates.keep * state + (1 - gates.keep) * gates.candidate)

    start = tf.zeros((incoming.shape[1], kernel.shape[0]))
    return tf.scan(step, (incoming, present), start, reverse=backwards)


@compiled
def _backward(
    incoming: Any, recurrent: Any, kernel: Any, present: Any, before: Any, upstream: Any, back: bool
) -> tuple[Any, Any]:
    """The gradients of `incoming` and of `recurrent`, by the chain rule through `_forward`.

    `before` has the state before each step, and `recurrent` is `before @ kernel`. `upstream` is
    the gradient of the states. A name such as `of_keep` is the gradient of that gate's input.
    """
    transposed = tf.transpose(kernel)

    def step(carried: Any, now: Any) -> Any:
        from_next_step, _, _ = carried
        from_word, from_state, is_present, old_state, from_output = now
        keep, reset, candidate, state_to_candidate = _gates(from_word, from_state)

        of_state = (from_next_step + from_output) * is_present
        of_candidate = of_state * (1 - keep) * (1 - candidate**2)
        of_keep = of_state * (old_state - candidate) * keep * (1 - keep)
        of_reset = of_candidate * state_to_candidate * reset * (1 - reset)

        of_incoming = tf.concat([of_keep, of_reset, of_candidate], -1)
        of_recurrent = tf.concat([of_keep, of_reset, of_candidate * reset], -1)
        of_old_state = of_state * keep + of_recurrent @ transposed
        return of_old_state, of_incoming, of_recurrent

    no_gradient = tf.zeros(incoming.shape[1:])
    start = tf.zeros(before.shape[1:]), no_gradient, no_gradient
    steps = incoming, recurrent, present, before, upstream
    _, of_incoming, of_recurrent = tf.scan(step, steps, start, reverse=not back)
    return of_incoming, of_recurrent


class QuickDropout(keras.layers.Layer):
    """Dropout that picks each row's mask from a fixed stock, and so draws one number a row.

    On a processor, Keras's own takes nine tenths of the time of a small network.
    """

    STOCK = 2048

    def __init__(self, rate: float, **options: Any) -> None:
        super().__init__(**options)
        self.rate = rate
        self.seeds = keras.random.SeedGenerator()

    def compute_output_shape(self, shape: Any) -> Any:
        return shape

    def call(self, inputs: Any, training: bool = False) -> Any:
        if not training:
            return inputs
        kept = np.random.default_rng(0).random((self.STOCK, inputs.shape[-1])) >= self.rate
        stock = kept.astype("uint8")  # TensorFlow would copy booleans into its graph one by one
        chosen = keras.random.randint(inputs.shape[:1], 0, self.STOCK, seed=self.seeds)
        return tf.where(tf.gather(stock, chosen) > 0, inputs * (1 / (1 - self.rate)), 0)


class FeatureSum(keras.layers.Layer):
    """The sum of a learnt vector for each feature id but 0. In training, some are left out.

    The vectors start at zero, so a feature that training never met counts for nothing.
    """

    def __init__(self, features: int, width: int, dropout: float, **options: Any) -> None:
        super().__init__(**options)
        self.table = self.add_weight((features, width), "zeros", name="table")
        self.bias = self.add_weight((width,), keras.initializers.Constant(0.1))
        self.dropout = QuickDropout(dropout)

    def compute_output_spec(self, ids: Any, training: bool = False) -> Any:
        return keras.KerasTensor((ids.shape[0], self.table.shape[1]))

    def call(self, ids: Any, training: bool = False) -> Any:
        counted = self.dropout(tf.cast(ids > 0, "float32"), training=training)
        return tf.reduce_sum(tf.gather(self.table.value, ids) * counted[..., None], 1) + self.bias


class GivenVectors(keras.layers.Layer):
    """`inputs["vectors"]`. It takes all inputs, since Keras 3.13 refuses one that leads nowhere."""

    def compute_output_spec(self, inputs: Any) -> Any:
        return keras.KerasTensor(inputs["vectors"].shape)

    def call(self, inputs: Any) -> Any:
        return inputs["vectors"]


class Spelling(keras.layers.Layer):
    """Two blocks of two convolutions over characters, then each word's maximum per filter.

    In a ResNet, a block's output is added to its input. In a plain CNN it takes its place.
    """

    def __init__(self, characters: int, residual: bool, width: int = 64, **options: Any) -> None:
        super().__init__(**options)
        self.residual = residual
        self.width = width
        start = keras.initializers.RandomNormal(0, 0.5)
        self.embedding = keras.layers.Embedding(characters, width, start)
        same = {"padding": "same", "activation": "relu", "kernel_initializer": "he_normal"}
        self.convolutions = [keras.layers.Conv1D(width, 3, **same) for _ in range(4)]

    def build(self, strip_shape: Any) -> None:
        for layer in self.embedding, *self.convolutions:
            layer.build((1, None, self.width))

    def compute_output_spec(self, *inputs: Any) -> Any:
        return keras.KerasTensor((None, self.width))

    def call(self, strip: Any, owner: Any, spelling: Any) -> Any:
        inside = tf.cast(owner >= 0, "float32")[None, :, None]
        x = self.embedding(strip)[None]  # a gap's embedding marks the ends of words
        for first, second in self.convolutions[:2], self.convolutions[2:]:
            block = second(first(x) * inside) * inside
            x = x + block if self.residual else block
        pooled = tf.math.unsorted_segment_max(x[0], owner, tf.reduce_max(owner) + 1)
        return tf.gather(keras.ops.layer_normalization(pooled, axis=-1), spelling)


class GRU(keras.layers.Layer):
    """Takes and returns a matrix with a row for each cell of `present`, which is time × row."""

    def __init__(self, units: int, direction: str, **options: Any) -> None:
        super().__init__(**options)
        self.backwards = {"forwards": False, "backwards": True}[direction]
        self.incoming = keras.layers.Dense(3 * units)
        self.kernel = self.add_weight((units, 3 * units), "glorot_uniform")

    def build(self, inputs_shape: Any) -> None:
        self.incoming.build(inputs_shape)

    def compute_output_spec(self, *inputs: Any) -> Any:
        return keras.KerasTensor((None, self.kernel.shape[0]))

    def call(self, inputs: Any, present: Any) -> Any:
        rows = present.shape[1]
        mask = present[..., None]

        def by_time(matrix: Any) -> Any:
            return tf.reshape(matrix, (*present.shape, -1))

        def flat(array: Any) -> Any:
            return tf.reshape(array, (-1, array.shape[-1]))

        @tf.custom_gradient
        def recur(incoming: Any, kernel: Any) -> Any:
            states = flat(_forward(by_time(incoming), kernel, mask, self.backwards))

            def gradient(upstream: Any) -> Any:
                zero = tf.zeros_like(states[:rows])
                if self.backwards:
                    before = tf.concat([states[rows:], zero], 0)
                else:
                    before = tf.concat([zero, states[:-rows]], 0)
                of_incoming, of_recurrent = _backward(
                    by_time(incoming),
                    by_time(before @ kernel),
                    kernel,
                    mask,
                    by_time(before),
                    by_time(upstream),
                    self.backwards,
                )
                of_kernel = tf.matmul(before, flat(of_recurrent), transpose_a=True)
                return flat(of_incoming), of_kernel

            return states, gradient

        return recur(self.incoming(inputs), tf.identity(self.kernel))
