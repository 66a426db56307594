"""The networks of finished runs, one for each task, to look into and to ask."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
import pandas as pd

from compound_lib.compounds.builders import build
from compound_lib.compounds.columns import split_compound
from compound_lib.compounds.fitted import Explanation, FittedClassifier, explain
from compound_lib.compounds.splits import training_rows, word_ids
from compound_lib.compounds.training.ensemble import Pairs
from compound_lib.compounds.training.network_job import probabilities, restore
from compound_lib.encoders.lookup import Vectors
from compound_lib.files.archives import Arrays
from compound_lib.study.results import Run


def _output_of(run: Run) -> int:
    return int(run.prefix.removesuffix("/"))


def _network_of(run: Run, result: Arrays, matrix: np.ndarray) -> Any:
    """`matrix` may have more rows than in training. Those words keep their vectors."""
    job = run.job
    job.refuse_if_edited()
    source = None
    for earlier in job.sources:
        source = build(
            earlier.builder, matrix, earlier.n_labels, job.settings, earlier.seed, source
        )
    network = build(job.builder, matrix, job.n_labels, job.settings, job.seed, source)
    return restore(network, result, _output_of(run))


@dataclass(frozen=True, repr=False)
class TrainedNetworks(FittedClassifier):
    runs: Sequence[tuple[Run, Arrays]] = field(default=())

    @classmethod
    def of(
        cls,
        runs: Sequence[Run],
        results: Sequence[Arrays],
        compounds: pd.DataFrame,
        vectors: Vectors,
        source: str,
    ) -> Self:
        train = training_rows(compounds)
        labels = [pd.Index(run.labels).get_indexer(train[run.task]) for run in runs]
        return cls(
            name="STL",  # any of the paper's names says that this is a network
            vectors=source,
            encoder="",
            tasks=[run.task for run in runs],
            classes=[list(pd.Index(run.labels)) for run in runs],
            one_column=False,
            parameters={},
            words=list(vectors.words),
            arrays={
                "vectors": vectors.matrix,
                "examples": word_ids(train, vectors.words),
                "labels": np.column_stack(labels),
            },
            runs=list(zip(runs, results, strict=True)),
        )

    def __repr__(self) -> str:
        return f"{self.runs[0][0].model}, trained for {' and '.join(self.tasks)}"

    def network(self, task: str) -> Any:
        """The Keras model, at the epoch that was best for this task."""
        run, result = self.runs[self.tasks.index(task)]
        return _network_of(run, result, run.job.matrix)

    def probabilities(self, pairs: Pairs) -> list[np.ndarray]:
        vectors, known_ids = self.word_vectors(pairs)
        is_new = known_ids < 0
        found = []
        for run, result in self.runs:
            matrix = np.vstack([run.job.matrix, vectors[is_new]])
            ids = known_ids.copy()
            ids[is_new] = np.arange(len(run.job.matrix), len(matrix))
            found.append(probabilities(_network_of(run, result, matrix), ids, _output_of(run)))
        return found

    def explain(self, compound: str, top: int = 3, neighbours: int = 5) -> Explanation:
        """The likeliest relations of a compound, and the training compounds most like it."""
        return explain(self, split_compound(compound, "Compound"), top, neighbours)
