"""Fine-tunes an encoder under a softmax per task, on a GPU if TensorFlow sees one."""

from collections.abc import Callable, Iterator, Sequence
from itertools import chain
from typing import Any

import numpy as np
from tqdm import tqdm

from compound_lib.encoders.backbone import backbone_inputs, load_backbone, piece_vectors
from compound_lib.encoders.encoder import Encoder, Window
from compound_lib.files.archives import Arrays
from compound_lib.jobs.backend import keras, layers, tf
from compound_lib.jobs.training import seeded, train_epochs

DROPOUT = 0.1
WARM_UP = 0.1
BATCH = 1024  # pieces, when scoring
RATE_TIMES_WIDTH = 0.046  # a peak learning rate of 6e-5 for BERT base, twice that for MiniLM
Batches = Sequence[Sequence[int]]  # each lists the numbers of its windows


def padded(rows: Sequence[Sequence[int]]) -> tuple[np.ndarray, np.ndarray]:
    """The ids as a matrix, and 1 where one is present."""
    lengths = np.array([len(row) for row in rows])
    present = np.arange(lengths.max()) < lengths[:, None]
    ids = np.zeros(present.shape, "int32")
    ids[present] = list(chain.from_iterable(rows))
    return ids, present.astype("int32")


def like_lengths(lengths: Sequence[float], pieces: int) -> Iterator[list[int]]:
    """Batches of row numbers, of about so many pieces, that need little padding."""
    batch: list[int] = []
    for row in np.argsort(lengths, kind="stable").tolist():
        if batch and (len(batch) + 1) * lengths[row] > pieces:
            yield batch
            batch = []
        batch.append(row)
    yield from filter(None, [batch])


class Tuned:
    """The encoder, its word pieces frozen, under one dense layer that holds every task's head.

    It labels items of so many `words` in a row: one word of a sentence, or the two of a compound.
    """

    def __init__(
        self, encoder: Encoder, n_labels: Sequence[int], seed: int = 0, words: int = 1
    ) -> None:
        self.n_labels = list(n_labels)
        self.words = words
        with seeded(seed):
            self.backbone = load_backbone(encoder.name, encoder.config, dropout=DROPOUT)
            self.dropout = layers.Dropout(DROPOUT)
            self.heads = layers.Dense(sum(n_labels))
        self.backbone.token_embedding.trainable = False
        self.width = words * self.backbone.hidden_dim
        self.heads.build((None, self.width))
        self.weights = self.backbone.trainable_weights + self.heads.trainable_weights
        self.inputs = [tf.TensorSpec([None] * 2, "int32"), tf.TensorSpec([None] * 3)]
        self._read = tf.function(self._logits, self.inputs, autograph=False)

    def _logits(self, ids: Any, shares: Any, training: bool = False) -> Any:
        inputs = backbone_inputs(self.backbone, tf.maximum(ids, 0), tf.cast(ids >= 0, "int32"))
        words = keras.ops.matmul(shares, piece_vectors(self.backbone(inputs, training=training)))
        items = keras.ops.reshape(words, (-1, self.width))
        return self.heads(self.dropout(items, training=training))

    def _batch(self, windows: Sequence[Window]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Piece ids, each piece's share in each word, and the items' numbers. Padding is -1."""
        ids, present = padded([window.ids for window in windows])
        words, filled = padded([range(w.words.start, w.words.stop) for w in windows])
        shares = np.zeros((*words.shape, ids.shape[1]), "float32")
        for own, window in zip(shares, windows, strict=True):
            own[: len(window.bounds) - 1, : len(window.ids)] = window.shares()
        items = np.where(filled, words // self.words, -1)[:, :: self.words].ravel()
        return np.where(present, ids, -1), shares, items

    def scores(self, windows: Sequence[Window]) -> np.ndarray:
        """The logits of each item, with the tasks' labels side by side."""
        n_items = windows[-1].words.stop // self.words
        scores = np.empty((n_items, sum(self.n_labels)), "float32")
        for rows in like_lengths([len(window.ids) for window in windows], BATCH):
            ids, shares, items = self._batch([windows[row] for row in rows])
            scores[items[items >= 0]] = np.asarray(self._read(ids, shares))[items >= 0]
        return scores

    def _training_step(self, steps: int, peak: float) -> Callable[..., Any]:
        warm = int(WARM_UP * steps) + 1
        rate = keras.optimizers.schedules.CosineDecay(
            0.0, max(1, steps - warm), warmup_target=peak, warmup_steps=warm
        )
        optimizer = keras.optimizers.Adam(rate)
        values = [weight.value for weight in self.weights]
        optimizer.build(self.weights)

        # Only the update goes through XLA: it fuses well, and does not depend on a batch's shape.
        @tf.function(jit_compile=True, autograph=False)
        def update(gradients: list[Any]) -> None:
            optimizer.apply(gradients, self.weights)

        signature = [*self.inputs, tf.TensorSpec([None, None], "int32"), tf.TensorSpec([None])]

        @tf.function(input_signature=signature, autograph=False)
        def step(ids: Any, shares: Any, gold: Any, weights: Any) -> Any:
            with tf.GradientTape() as tape:
                heads = tf.split(self._logits(ids, shares, training=True), self.n_labels, axis=1)
                losses = [
                    keras.losses.sparse_categorical_crossentropy(
                        gold[:, task], head, from_logits=True, ignore_class=-1
                    )
                    for task, head in enumerate(heads)
                ]
                loss = tf.reduce_sum(tf.stack(losses) * weights)
            gradients = tape.gradient(loss, values, unconnected_gradients="zero")
            update([tf.convert_to_tensor(gradient) for gradient in gradients])
            return loss

        return step

    def fit(
        self,
        windows: Sequence[Window],
        labels: np.ndarray,
        weights: np.ndarray,
        epochs: Sequence[Batches],
        verbose: bool,
        on_dev: Callable[[], float] = lambda: np.nan,
        learning_rate: float | None = None,
    ) -> Arrays:
        """Trains, and returns the history.

        `labels` has a row per item and a column per task, with -1 where there is none. `weights`
        has each item's weight in the loss of its batch.
        """
        peak = learning_rate or RATE_TIMES_WIDTH / self.backbone.hidden_dim
        step = self._training_step(sum(map(len, epochs)), peak)

        def loss_of(rows: Sequence[int]) -> float:
            ids, shares, items = self._batch([windows[row] for row in rows])
            gold = np.where(items[:, None] >= 0, labels[items], -1).astype("int32")
            return step(ids, shares, gold, weights[items].astype("float32"))

        def epoch(number: int) -> float:
            title = f"Epoch {number + 1} of {len(epochs)}"
            batches = tqdm(epochs[number], title, ncols=70, disable=not verbose)
            return float(np.mean([loss_of(rows) for rows in batches]))

        (progress,) = train_epochs(epoch, [on_dev], lambda: [*self.export().values()], len(epochs))
        # At half precision, so that a saved model scores exactly as this one does.
        self.load({str(at): weights for at, weights in enumerate(progress.weights)})
        return progress.record()

    def export(self) -> Arrays:
        return {str(at): weight.numpy().astype("float16") for at, weight in enumerate(self.weights)}

    def load(self, arrays: Arrays) -> None:
        for at, weight in enumerate(self.weights):
            weight.assign(arrays[str(at)].astype("float32"))
