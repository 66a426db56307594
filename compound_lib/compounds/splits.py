"""The columns of a table of compounds, and seeded ways to divide it into train, dev and test."""

import numpy as np
import pandas as pd

from compound_lib._errors import InputError
from compound_lib._files.tables import SPLITS
from compound_lib._shuffles import places


def task_names(compounds: pd.DataFrame) -> list[str]:
    return [column for column in compounds if column not in ("left", "right", "split", "id")]


def auxiliary_task(compounds: pd.DataFrame, task: str) -> str:
    return next(other for other in task_names(compounds) if other != task)


def training_rows(compounds: pd.DataFrame) -> pd.DataFrame:
    return compounds[compounds.split == "train"]


def vocabulary(compounds: pd.DataFrame) -> list[str]:
    return sorted({*compounds.left, *compounds.right})


def label_names(compounds: pd.DataFrame, task: str) -> pd.Index:
    return pd.Index(sorted(compounds[task].dropna().unique()))


def label_ids(compounds: pd.DataFrame, tasks: list[str]) -> np.ndarray:
    """A column per task, with -1 where a compound has no label."""
    return np.column_stack([label_names(compounds, t).get_indexer(compounds[t]) for t in tasks])


def word_ids(compounds: pd.DataFrame, words: pd.Index) -> np.ndarray:
    ids = np.column_stack([words.get_indexer(compounds.left), words.get_indexer(compounds.right)])
    if (ids < 0).any():
        raise InputError(f"{compounds[['left', 'right']].to_numpy()[ids < 0][0]!r} has no vector.")
    return ids.astype("int32")


def held_out(compounds: pd.DataFrame) -> np.ndarray:
    return compounds.split.isin(["dev", "test"]).to_numpy()


def scored_items(compounds: pd.DataFrame, task: str) -> pd.DataFrame:
    """The compounds of dev and test, with their label for `task` as `gold`."""
    rows = compounds[held_out(compounds)]
    return rows.filter(["split", "left", "right", "id"]).assign(gold=rows[task])


def require_labels(compounds: pd.DataFrame, tasks: list[str], splits: list[str]) -> None:
    for task in tasks:
        for split in splits:
            if not compounds[task][compounds.split == split].count():
                raise InputError(f"No compound in the {split} split has a `{task}` label.")


def compound_ids(compounds: pd.DataFrame) -> pd.Series:
    """A text that is equal for rows that hold the same compound, whatever its letter case."""
    return (compounds.left + " " + compounds.right).str.casefold().str.normalize("NFC")


def make_split(compounds: pd.DataFrame, split_by: str = "random", seed: int = 0) -> pd.Series:
    """Random: 70% train, 10% dev, 20% test. No compound is in two splits.

    Lexical: the words are divided, and a compound goes where both its words went. One whose
    words went different ways is marked "unused".
    """
    if split_by == "random":
        place = places(compound_ids(compounds), seed)
        return pd.cut(place, [0, 0.7, 0.8, 1], labels=SPLITS).astype("str")
    words = pd.concat([compounds.left, compounds.right]).str.casefold().str.normalize("NFC")
    # Both words must agree, so these shares, squared, come out near 70:10:20.
    side = pd.cut(places(words, seed), [0, 0.52, 0.72, 1], labels=SPLITS).astype("str")
    left, right = side.iloc[: len(compounds)], side.iloc[len(compounds) :]
    return left.where(left == right, "unused")
