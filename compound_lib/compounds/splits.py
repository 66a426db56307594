"""Seeded ways to divide compounds into train, dev and test."""

import numpy as np
import pandas as pd

SPLITS = ("train", "dev", "test")
SPLIT_NAMES = {split: split for split in SPLITS} | {
    "training": "train",
    "testing": "test",
    **dict.fromkeys(("val", "valid", "validation", "development"), "dev"),
}


def task_names(compounds: pd.DataFrame) -> list[str]:
    return [column for column in compounds if column not in ("left", "right", "split")]


def compound_ids(compounds: pd.DataFrame) -> pd.Series:
    """Equal for rows that hold the same compound, whatever its letter case."""
    return (compounds.left + " " + compounds.right).str.casefold()


def places(items: pd.Series, seed: int) -> pd.Series:
    """A random place between 0 and 1 for each distinct item, evenly spaced."""
    codes, distinct = pd.factorize(items, sort=True)
    order = np.random.default_rng(seed).permutation(len(distinct))
    return pd.Series((order[codes] + 0.5) / len(distinct), items.index)


def make_split(compounds: pd.DataFrame, split_by: str = "random", seed: int = 0) -> pd.Series:
    """Random: 70% train, 10% dev, 20% test. No compound is in two splits.

    Lexical: the words are divided, and a compound goes where both its words went. One whose
    words went different ways is marked "unused".
    """
    if split_by == "random":
        place = places(compound_ids(compounds), seed)
        return pd.cut(place, [0, 0.7, 0.8, 1], labels=SPLITS).astype("str")
    words = pd.concat([compounds.left, compounds.right]).str.casefold()
    # Both words must agree, so these shares, squared, come out near 70:10:20.
    side = pd.cut(places(words, seed), [0, 0.52, 0.72, 1], labels=SPLITS).astype("str")
    left, right = side.iloc[: len(compounds)], side.iloc[len(compounds) :]
    return left.where(left == right, "unused")
