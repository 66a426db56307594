"""The training of one tagger, as a job that carries all it needs to another process."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from importlib.metadata import version
from typing import Any

import numpy as np
import pandas as pd

from compound_lib.lexical.batches import FIRST_ID, Text, Vocabulary
from compound_lib.lexical.settings import Settings, Setup
from compound_lib.storage import Arrays, code_version, digest

Lookup = Callable[[pd.DataFrame], tuple[np.ndarray, np.ndarray]]


@dataclass(frozen=True)
class TaggerJob:
    """Tags the dev and test words. Of their labels, only dev's for the main task come here."""

    corpus: pd.DataFrame
    weights: dict[str, float]
    settings: Settings
    vectors: tuple[np.ndarray, np.ndarray] | None
    seed: int = 0
    source = None

    @classmethod
    def of(cls, setup: Setup, lookup: Lookup) -> "TaggerJob":
        """`lookup` gives a matrix of vectors, and each word's row in it."""
        corpus = setup.rows.copy()
        for task in setup.weights:
            visible = ["train", "dev"] if task == setup.task else ["train"]
            corpus[task] = corpus[task].where(corpus.split.isin(visible))
        vectors = lookup(corpus) if setup.settings.words in ("pretrained", "contextual") else None
        return cls(corpus, dict(setup.weights), setup.settings, vectors)

    @staticmethod
    def code() -> str:
        modules = "job", "settings", "batches", "recurrence", "network", "training"
        libraries = version("keras"), version("tensorflow")
        return digest(code_version(*(f"lexical/{module}" for module in modules)), libraries)

    @cached_property
    def key(self) -> str:
        rows = pd.util.hash_pandas_object(self.corpus, index=False).to_numpy()
        how = self.weights, self.settings, self.seed
        return digest(self.code(), rows, how, *(self.vectors or ()))

    @cached_property
    def vocabulary(self) -> Vocabulary:
        return Vocabulary.of(self.corpus[self.corpus.split == "train"], list(self.weights))

    @property
    def vector_size(self) -> int:
        return self.vectors[0].shape[1] if self.vectors else 0

    def _text(self, chosen: pd.Series) -> Text:
        vectors = self.vectors and (self.vectors[0], self.vectors[1][chosen.to_numpy()])
        return Text(self.corpus[chosen], self.vocabulary, vectors)

    def _labelled(self, split: str) -> Any:
        from compound_lib.lexical.training import Labelled

        rows, ids = self.corpus[chosen := self.corpus.split == split], []
        for task, labels in self.vocabulary.labels.items():
            found = pd.Index(labels).get_indexer(rows[task])
            ids.append(np.where((found < 0) & rows[task].notna(), len(labels), found))  # new in dev
        return Labelled(self._text(chosen), np.stack(ids, axis=1))

    def fit(self, **options: Any) -> tuple[Any, Arrays]:
        """The trained graphs, and the record of their training."""
        from compound_lib.lexical.training import fit, graphs_for

        graphs = graphs_for(self.settings, self.vocabulary, self.vector_size)
        graphs.restart(self.vocabulary, self.seed)
        data = self._labelled("train"), self._labelled("dev"), tuple(self.weights.values())
        return graphs, fit(graphs, *data, self.settings, self.seed, **options)

    def run(self, source: Arrays | None) -> Arrays:
        start = time.perf_counter()
        graphs, record = self.fit()
        if self.settings.language_vectors:
            known = np.arange(len(self.vocabulary.languages)) + FIRST_ID
            record["language_vectors"] = graphs.network.languages.get_weights()[0][known]
        return record | {
            "predicted": graphs.tag(self._text(self.corpus.split != "train")),
            "labels": np.array(next(iter(self.vocabulary.labels.values()))),
            "seconds": np.array(time.perf_counter() - start),
        }
