"""From a DataFrame of compounds to the job that trains a named network on it."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from compound_lib.compounds.jobs import Builder, NetworkJob
from compound_lib.compounds.settings import COPIED_LAYERS, MODELS, MULTI_TASK, Settings
from compound_lib.compounds.splits import task_names
from compound_lib.compounds.variants import auxiliary_task
from compound_lib.errors import InputError


def vocabulary(compounds: pd.DataFrame) -> list[str]:
    return sorted({*compounds.left, *compounds.right})


def label_names(compounds: pd.DataFrame, task: str) -> pd.Index:
    return pd.Index(sorted(compounds[task].dropna().unique()))


def label_ids(compounds: pd.DataFrame, tasks: list[str]) -> np.ndarray:
    """A column per task, with -1 where a compound has no label."""
    return np.column_stack([label_names(compounds, t).get_indexer(compounds[t]) for t in tasks])


def word_ids(compounds: pd.DataFrame, words: pd.Index) -> np.ndarray:
    sides = words.get_indexer(compounds.left), words.get_indexer(compounds.right)
    return np.column_stack(sides).astype("int32")


def held_out(compounds: pd.DataFrame) -> np.ndarray:
    return compounds.split.isin(["dev", "test"]).to_numpy()


def require_labels(compounds: pd.DataFrame, tasks: list[str], splits: list[str]) -> None:
    for task in tasks:
        for split in splits:
            if not compounds[task][compounds.split == split].count():
                raise InputError(f"No compound in the {split} split has a `{task}` label.")


@dataclass(frozen=True)
class Planner:
    """`matrix` has a row for each of `words`."""

    words: pd.Index
    matrix: np.ndarray
    settings: Settings

    def job(
        self,
        compounds: pd.DataFrame,
        model: str | Builder,
        main: list[str],
        seed: int,
        keep_weights: bool = False,
    ) -> tuple[NetworkJob, list[str]]:
        """The job, and the task of each output. Only an MTL job has several `main` tasks."""
        everything, source = task_names(compounds), None
        if isinstance(model, str) and model not in MODELS:
            raise InputError(f"No model {model!r}. The paper's are {', '.join(MODELS)}.")
        if model in MODELS[1:] and len(everything) < 2:
            raise InputError(f"{model} needs two label sets, and there is only `{main[0]}`.")
        if callable(model):
            tasks = main + [task for task in everything if task not in main]
        else:
            tasks = everything if model in MULTI_TASK else main
        if model in COPIED_LAYERS:
            source, _ = self.job(compounds, "STL", [auxiliary_task(compounds, *main)], seed, True)
        require_labels(compounds, main, ["train", "dev"])

        words, labels = word_ids(compounds, self.words), label_ids(compounds, tasks)
        train, dev = ((compounds.split == split).to_numpy() for split in ("train", "dev"))
        job = NetworkJob(
            model if isinstance(model, str) else getattr(model, "__name__", "the builder"),
            self.matrix,
            tuple(compounds[task].nunique() for task in tasks),
            (words[train], labels[train]),
            (words[dev], labels[dev]),
            words[held_out(compounds)],
            tuple(map(tasks.index, main)),
            self.settings,
            # A source and its target start from different weights; STL and TL from the same.
            (seed, everything.index(tasks[0])),
            source,
            keep_weights,
            model if callable(model) else None,
        )
        return job, tasks
