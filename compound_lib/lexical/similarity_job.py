"""The training of a model that scores two sentences from their words' vectors."""

import time
from dataclasses import dataclass
from functools import cached_property
from importlib.metadata import version
from typing import Any

import numpy as np

from compound_lib.metrics import correlation
from compound_lib.storage import Arrays, code_version, digest

BATCH, HIDDEN, RATE = 64, 64, 0.001


def _network(size: int) -> Any:
    """A weighted sum of each side's words, one linear map, and the cosine.

    All words start with one weight and the map as the identity: the untrained cosine.
    """
    from compound_lib.backend import keras

    layers, ops = keras.layers, keras.ops
    words = keras.Input((2, None, size))
    hidden = layers.Dense(HIDDEN, "relu")(words)
    weights = ops.exp(layers.Dense(1, kernel_initializer="zeros")(hidden))
    sums = ops.sum(weights * words, axis=2)  # padding is zero
    sides = ops.normalize(layers.Dense(size, use_bias=False, kernel_initializer="identity")(sums))
    return keras.Model(words, ops.sum(sides[:, 0] * sides[:, 1], axis=-1))


@dataclass(frozen=True)
class SimilarityJob:
    """`words` is pair × side × place, with rows of `matrix`, whose row 0 is zeros for padding.

    The pairs are train, dev and test in that order, and `gold` has the scores of the first two.
    """

    matrix: np.ndarray
    words: np.ndarray
    gold: np.ndarray
    training: int
    epochs: int
    seed: int = 0
    source = None

    @staticmethod
    def code() -> str:
        libraries = version("keras"), version("tensorflow")
        return digest(code_version("lexical/similarity_job", "metrics"), libraries)

    @cached_property
    def key(self) -> str:
        data = self.matrix, self.words, self.gold
        return digest(self.code(), *data, self.training, self.epochs, self.seed)

    def _batch(self, pairs: np.ndarray) -> np.ndarray:
        words = self.words[pairs]
        return self.matrix[words[..., : words.any(axis=(0, 1)).sum()]].astype("float32")

    def _score(self, network: Any, start: int, stop: int) -> np.ndarray:
        batches = np.split(np.arange(start, stop), range(BATCH, stop - start, BATCH))
        return 5 * np.concatenate([network.predict_on_batch(self._batch(b)) for b in batches])

    def run(self, source: Arrays | None) -> Arrays:
        from compound_lib.backend import keras

        began, rng, history = time.perf_counter(), np.random.default_rng(self.seed), []
        keras.utils.set_random_seed(self.seed)
        network, best = _network(self.matrix.shape[1]), -np.inf
        network.compile(keras.optimizers.Adam(RATE), "mse", jit_compile=False)
        for epoch in range(self.epochs):
            start = time.perf_counter()
            network.reset_metrics()
            for pairs in np.array_split(rng.permutation(self.training), -(-self.training // BATCH)):
                loss = network.train_on_batch(self._batch(pairs), self.gold[pairs] / 5)
            seconds = time.perf_counter() - start
            dev = self._score(network, self.training, len(self.gold))
            history.append(
                (loss, score := 100 * correlation(dev, self.gold[self.training :]), seconds)
            )
            if not score < best:
                best, best_epoch, kept = score, epoch + 1, network.get_weights()
        network.set_weights(kept)
        return {
            "predicted": self._score(network, len(self.gold), len(self.words)),
            "history": np.array(history),
            "best_epoch": np.array(best_epoch),
            "seconds": np.array(time.perf_counter() - began),
        }
