"""The columns of a table of compounds, and seeded ways to divide it into train, dev and test."""

import numpy as np
import pandas as pd

from compound_lib.errors import InputError
from compound_lib.holding_out import assign_folds, divide, places

COMMON = 0.01  # the share of train from which a relation counts in "paper macro-F1"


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


def common_labels(compounds: pd.DataFrame, task: str) -> list[str]:
    """Those that "paper macro-F1" averages over, on any data but the paper's."""
    shares = training_rows(compounds)[task].value_counts(normalize=True)
    return shares.index[shares >= min(COMMON, shares.max())].tolist()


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
        return divide(compound_ids(compounds), {"train": 0.7, "dev": 0.8, "test": 1}, seed)
    if split_by != "lexical":
        raise InputError(f"split_by must be random or lexical, not {split_by!r}")
    words = compound_ids(compounds).reset_index(drop=True).str.split().explode()
    # Both words must agree, so these shares, squared, come out near 70:10:20.
    parts = divide(words, {"train": 0.52, "dev": 0.72, "test": 1}, seed).groupby(level=0)
    return parts.first().where(parts.nunique() == 1, "unused").set_axis(compounds.index)


def compound_folds(compounds: pd.DataFrame, folds: int, seed: int) -> pd.Series:
    """The number of each compound's fold, drawn at random. Equal compounds share one."""
    return assign_folds(compound_ids(compounds), folds, seed)


def split_around(compounds: pd.DataFrame, is_test: pd.Series, seed: int) -> pd.Series:
    """A split with these compounds as test. An eighth of the others is dev, and the rest train.

    Compounds with all their labels get their own eighth, since a costly label set may be rare.
    """
    ids = compound_ids(compounds)
    has_all = compounds[task_names(compounds)].notna().all(axis=1).groupby(ids).transform("any")
    place = pd.concat(places(group, seed) for _, group in ids[~is_test].groupby(has_all))
    dev_ends = place.groupby(has_all).transform("min").clip(lower=1 / 8)  # one compound at least
    is_dev = (place <= dev_ends).reindex(ids.index, fill_value=False)
    return pd.Series(np.select([is_test, is_dev], ["test", "dev"], "train"), ids.index)


def with_dev(compounds: pd.DataFrame, rows: pd.DataFrame) -> pd.DataFrame:
    """The compounds, with an eighth of these training rows as dev."""
    split = split_around(rows, pd.Series(False, rows.index), seed=0)
    return compounds.assign(split=split.reindex(compounds.index).fillna(compounds.split))
