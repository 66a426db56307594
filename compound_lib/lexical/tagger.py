"""A trained tagger that can be saved, loaded and run on new text."""

from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from compound_lib.errors import InputError
from compound_lib.lexical.batches import Text, Vocabulary
from compound_lib.lexical.job import TaggerJob
from compound_lib.lexical.settings import Settings, Setup
from compound_lib.lexical.word_vectors import no_vectors, standardised, type_vectors
from compound_lib.model_files import load_model, save_model
from compound_lib.storage import Arrays
from compound_lib.vectors.lookup import find_vectors
from compound_lib.vectors.names import absolute

KIND, FORMAT = "tagger", 1


@dataclass(frozen=True)
class Tagger:
    """`vectors` names the source of word vectors, if it reads any."""

    settings: Settings
    vocabulary: Vocabulary
    vectors: str | None
    vector_size: int
    weights: list[np.ndarray]

    @classmethod
    def train(
        cls, setup: Setup, vectors: str | None, report: Callable[[int, float], object]
    ) -> "Tagger":
        """`report` gets each epoch's number and dev accuracy."""
        job = TaggerJob.of(setup, type_vectors(vectors, [setup.rows]) if vectors else no_vectors)
        weights = job.fit(report=report)[0].network.get_weights()
        source = vectors and absolute(vectors)
        return cls(job.settings, job.vocabulary, source, job.vector_size, weights)

    @property
    def tags(self) -> list[str]:
        return next(iter(self.vocabulary.labels.values()))

    def _vectors(self, words: pd.Series) -> tuple[np.ndarray, np.ndarray] | None:
        if not self.vectors:
            return None
        rows, forms = pd.factorize(words)
        matrix = find_vectors(self.vectors, list(forms))["matrix"]
        if matrix.shape[1] != self.vector_size:
            raise InputError(
                f"{self.vectors} has vectors of size {matrix.shape[1]}, "
                f"and this tagger was trained on size {self.vector_size}."
            )
        return standardised(matrix), rows

    def tag(self, corpus: pd.DataFrame) -> np.ndarray:
        """`corpus` needs `language`, `sentence` and `word`."""
        text = Text(corpus, self.vocabulary, self._vectors(corpus.word))
        from compound_lib.lexical.training import graphs_for

        graphs = graphs_for(self.settings, self.vocabulary, self.vector_size)
        try:
            graphs.network.set_weights(self.weights)
        except ValueError as error:
            raise InputError("This tagger is damaged: its weights do not fit it.") from error
        return np.array(self.tags, object)[graphs.tag(text)]

    def save(self, path: Path) -> None:
        about = {"settings": asdict(self.settings), "vocabulary": asdict(self.vocabulary)}
        source = {"vectors": self.vectors, "vector_size": self.vector_size}
        arrays = {f"weights/{number}": array for number, array in enumerate(self.weights)}
        save_model(path, KIND, FORMAT, about | source, arrays)

    @classmethod
    def load(cls, path: Path) -> "Tagger":
        def make(settings: Any, vocabulary: Any, arrays: Arrays, **source: Any) -> Tagger:
            weights = [arrays[f"weights/{number}"] for number in range(len(arrays))]
            return cls(Settings(**settings), Vocabulary(**vocabulary), **source, weights=weights)

        return load_model(path, KIND, FORMAT, make)
