"""A GRU whose state restarts at every gap, so that sentences can share a row.

Its loops over time are compiled apart from the rest of the network, once for all taggers. The
gradient is written out, which leaves one small product in the loop. Arrays are time × row × units.
"""

from functools import partial
from typing import Any

from compound_lib.backend import keras, tf

compiled = partial(tf.function, jit_compile=True, autograph=False)


def _gates(incoming: Any, recurrent: Any) -> tuple[Any, Any, Any, Any]:
    (z, r, new), (hz, hr, hnew) = tf.split(incoming, 3, -1), tf.split(recurrent, 3, -1)
    reset = tf.sigmoid(r + hr)
    return tf.sigmoid(z + hz), reset, tf.tanh(new + reset * hnew), hnew


@compiled
def _forward(incoming: Any, kernel: Any, present: Any, backwards: bool) -> Any:
    def step(state: Any, now: Any) -> Any:
        keep, _, candidate, _ = _gates(now[0], state @ kernel)
        return now[1] * (keep * state + (1 - keep) * candidate)

    start = tf.zeros((incoming.shape[1], kernel.shape[0]))
    return tf.scan(step, (incoming, present), start, reverse=backwards)


@compiled
def _backward(
    incoming: Any, recurrent: Any, kernel: Any, present: Any, before: Any, upstream: Any, back: bool
) -> tuple[Any, Any]:
    """The gradients of `incoming` and of `recurrent`, which is `before @ kernel`."""
    transposed = tf.transpose(kernel)

    def step(carried: Any, now: Any) -> Any:
        keep, reset, candidate, hnew = _gates(*now[:2])
        total = (carried[0] + now[4]) * now[2]
        new = total * (1 - keep) * (1 - candidate**2)
        z, r = total * (now[3] - candidate) * keep * (1 - keep), new * hnew * reset * (1 - reset)
        through = tf.concat([z, r, new * reset], -1)
        return total * keep + through @ transposed, tf.concat([z, r, new], -1), through

    start = tf.zeros(before.shape[1:]), *[tf.zeros(incoming.shape[1:])] * 2
    steps = incoming, recurrent, present, before, upstream
    return tf.scan(step, steps, start, reverse=not back)[1:]


class GRU(keras.layers.Layer):
    """Takes and returns a matrix with a row for each cell of `present`, which is time × row."""

    def __init__(self, units: int, backwards: bool) -> None:
        super().__init__()
        self.backwards, self.incoming = backwards, keras.layers.Dense(3 * units)
        self.kernel = self.add_weight((units, 3 * units), "glorot_uniform")

    def call(self, inputs: Any, present: Any) -> Any:
        rows, mask = present.shape[1], present[..., None]

        def by_time(matrix: Any) -> Any:
            return tf.reshape(matrix, (*present.shape, -1))

        def flat(array: Any) -> Any:
            return tf.reshape(array, (-1, array.shape[-1]))

        @tf.custom_gradient
        def recur(incoming: Any, kernel: Any) -> Any:
            states = flat(_forward(by_time(incoming), kernel, mask, self.backwards))

            def gradient(upstream: Any) -> Any:
                zero = tf.zeros_like(states[:rows])
                before = tf.concat(
                    [states[rows:], zero] if self.backwards else [zero, states[:-rows]], 0
                )
                a, b, c, d = map(by_time, (incoming, before @ kernel, before, upstream))
                outer, inner = map(flat, _backward(a, b, kernel, mask, c, d, self.backwards))
                return outer, tf.matmul(before, inner, transpose_a=True)

            return states, gradient

        return recur(self.incoming(inputs), tf.identity(self.kernel))
