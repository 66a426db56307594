"""The kernel model's features: word vectors, and what a frozen encoder makes of the pair."""

from dataclasses import dataclass
from functools import cached_property
from importlib.metadata import version
from pathlib import Path
from time import perf_counter

import numpy as np

from compound_lib.compounds.kernel import fit_kernel, kernel_scores
from compound_lib.compounds.reading import Pairs, Pieces
from compound_lib.storage import Arrays, code_version, digest
from compound_lib.vectors.encoders import frozen_backbone, reader
from compound_lib.vectors.lookup import stamp
from compound_lib.vectors.names import encoder_name

BERT = "google-bert/bert-base-uncased"


def choose_encoder(encoder: str | None, vectors: str) -> str:
    """BERT, which is English, unless the vectors already name another encoder."""
    return encoder_name(encoder or (vectors if vectors.startswith("hf:") else BERT))


def features(encoder: str | None, pairs: Pairs, vectors: np.ndarray) -> list[np.ndarray]:
    """`vectors`, and the layers a third and two thirds up: on dev these beat the last one."""
    if not encoder:
        return [vectors]
    read, pieces = reader(encoder, 1, 2), Pieces.cut(encoder, pairs)
    blocks = np.empty((2, len(pairs), 2, frozen_backbone(encoder).hidden_dim), "float16")
    for rows in pieces.groups(256):
        ids, shares = pieces.batch(rows)
        blocks[:, rows] = shares @ read(ids)
    return [vectors, *blocks]


@dataclass(frozen=True)
class KernelJob:
    """Trains on the rows marked `train`, and scores the others. Test labels never come here."""

    encoder: str | None
    pairs: Pairs
    vectors: np.ndarray
    labels: np.ndarray
    n_labels: tuple[int, ...]
    train: np.ndarray
    source = None

    @staticmethod
    def code() -> str:
        ours = (f"compounds/{name}" for name in ("frozen", "kernel", "calibration", "reading"))
        libraries = [version(name) for name in ("keras", "keras-hub", "tensorflow")]
        return digest(code_version(*ours, "vectors/encoders"), libraries)

    @cached_property
    def key(self) -> str:
        encoder = self.encoder and (self.encoder, stamp(Path(self.encoder)))
        data = self.pairs, self.vectors, self.labels, self.n_labels, self.train
        return digest(self.code(), encoder, *data)

    def run(self, source: Arrays | None) -> Arrays:
        start, blocks = perf_counter(), features(self.encoder, self.pairs, self.vectors)
        train, rest = ([block[rows] for block in blocks] for rows in (self.train, ~self.train))
        labels = self.labels[self.train], self.labels[~self.train]
        scores = kernel_scores(fit_kernel(train, labels[0], rest, labels[1], self.n_labels), rest)
        return {"scores": scores, "seconds": np.array(perf_counter() - start)}
