"""The fine-tuning of an encoder, as a job that carries all it needs to another process."""

from dataclasses import dataclass
from functools import cached_property
from importlib.metadata import version
from pathlib import Path
from time import perf_counter

import numpy as np

from compound_lib.compounds.reading import Pairs, Pieces
from compound_lib.storage import Arrays, code_version, digest
from compound_lib.vectors.lookup import stamp


@dataclass(frozen=True)
class TuningJob:
    """Only the scores are kept: the weights would fill the cache."""

    encoder: str
    train: Pairs
    labels: np.ndarray
    n_labels: tuple[int, ...]
    to_predict: Pairs
    epochs: int
    seed: int
    source = None

    @staticmethod
    def code() -> str:
        ours = (f"compounds/{name}" for name in ("tuning_job", "fine_tuning", "reading"))
        libraries = [version(name) for name in ("keras", "keras-hub", "tensorflow")]
        return digest(code_version(*ours, "vectors/encoders"), libraries)

    @cached_property
    def key(self) -> str:
        data = self.train, self.labels, self.n_labels, self.to_predict
        encoder = self.encoder, stamp(Path(self.encoder))
        return digest(self.code(), encoder, *data, self.epochs, self.seed)

    def run(self, source: Arrays | None) -> Arrays:
        from compound_lib.compounds.fine_tuning import Tuned

        start, tuned = perf_counter(), Tuned(self.encoder, self.n_labels, self.seed)
        epochs = tuned.fit(Pieces.cut(self.encoder, self.train), self.labels, self.epochs)
        return {
            "scores": tuned.scores(Pieces.cut(self.encoder, self.to_predict)),
            "epoch_seconds": np.array(epochs),
            "seconds": np.array(perf_counter() - start),
        }
