"""Fine-tunes an encoder on compounds, with a softmax per label set."""

from collections.abc import Callable, Sequence
from time import perf_counter
from typing import Any

import numpy as np
from tqdm import tqdm

from compound_lib.backend import keras
from compound_lib.compounds.reading import Pieces
from compound_lib.storage import Arrays
from compound_lib.vectors.encoders import backbone_inputs, load_backbone, piece_vectors

BATCH_SIZE, DROPOUT, WARM_UP = 32, 0.1, 0.1
RATE_TIMES_WIDTH = 0.046  # a peak learning rate of 6e-5 for BERT base, twice that for MiniLM


class Tuned:
    """The encoder, its word pieces frozen, under one dense layer that holds every task's head."""

    def __init__(self, encoder: str, n_labels: Sequence[int], seed: int = 0) -> None:
        keras.utils.set_random_seed(seed)
        self.n_labels, self.seed = list(n_labels), seed
        self.backbone = load_backbone(encoder, dropout=DROPOUT)
        self.backbone.token_embedding.trainable = False
        self.dropout, self.heads = keras.layers.Dropout(DROPOUT), keras.layers.Dense(sum(n_labels))
        self.heads.build((None, 2 * self.backbone.hidden_dim))
        self.weights = self.backbone.trainable_weights + self.heads.trainable_weights

    def _logits(self, ids: Any, shares: Any, training: bool = False) -> Any:
        output = self.backbone(backbone_inputs(self.backbone, ids), training=training)
        words = keras.ops.matmul(shares, piece_vectors(output))
        pair = keras.ops.reshape(words, (-1, 2 * self.backbone.hidden_dim))
        return self.heads(self.dropout(pair, training=training))

    def scores(self, pieces: Pieces) -> np.ndarray:
        """Logits, with the tasks' labels side by side."""
        scores = np.empty((len(pieces.ids), sum(self.n_labels)), "float32")
        for rows in pieces.groups(256):
            scores[rows] = self._logits(*pieces.batch(rows))
        return scores

    def _training_step(self, steps: int) -> Callable[..., None]:
        import tensorflow as tf

        warm, peak = int(WARM_UP * steps) + 1, RATE_TIMES_WIDTH / self.backbone.hidden_dim
        rate = keras.optimizers.schedules.CosineDecay(
            0.0, max(1, steps - warm), warmup_target=peak, warmup_steps=warm
        )
        optimizer, values = keras.optimizers.Adam(rate), [weight.value for weight in self.weights]
        optimizer.build(self.weights)

        # Only the update goes through XLA: it fuses well, and does not depend on a batch's shape.
        @tf.function(jit_compile=True, autograph=False)
        def update(gradients: list[Any]) -> None:
            optimizer.apply(gradients, self.weights)

        shapes = ([None, None], "int32"), ([None, 2, None], "float32"), ([None, None], "int32")

        @tf.function(input_signature=[tf.TensorSpec(*shape) for shape in shapes], autograph=False)
        def step(ids: Any, shares: Any, gold: Any) -> None:
            with tf.GradientTape() as tape:
                heads = tf.split(self._logits(ids, shares, training=True), self.n_labels, axis=1)
                losses = [
                    keras.losses.sparse_categorical_crossentropy(
                        gold[:, task], head, from_logits=True, ignore_class=-1
                    )
                    for task, head in enumerate(heads)
                ]
                loss = tf.reduce_sum(losses) / BATCH_SIZE
            gradients = tape.gradient(loss, values, unconnected_gradients="zero")
            update([tf.convert_to_tensor(gradient) for gradient in gradients])

        return step

    def fit(
        self, pieces: Pieces, labels: np.ndarray, epochs: int, show: bool = False
    ) -> list[float]:
        """`labels` has a column per task, -1 where there is none. Returns each epoch's seconds."""
        rng, usable = np.random.default_rng(self.seed), np.flatnonzero((labels >= 0).any(axis=1))
        step = self._training_step(epochs * len(list(pieces.groups(BATCH_SIZE, usable))))
        seconds = []
        for epoch in range(1, epochs + 1):
            start, batches = (
                perf_counter(),
                list(pieces.groups(BATCH_SIZE, rng.permutation(usable))),
            )
            order = rng.permutation(len(batches))
            for at in tqdm(order, f"Epoch {epoch} of {epochs}", ncols=70, disable=not show):
                step(*pieces.batch(batches[at]), labels[batches[at]].astype("int32"))
            seconds.append(perf_counter() - start)
        self.load(self.export())  # so that a saved model scores exactly as this one does
        return seconds

    def export(self) -> Arrays:
        return {str(at): weight.numpy().astype("float16") for at, weight in enumerate(self.weights)}

    def load(self, arrays: Arrays) -> None:
        for at, weight in enumerate(self.weights):
            weight.assign(arrays[str(at)].astype("float32"))
