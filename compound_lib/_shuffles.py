"""Seeded random orders: of items, to split them, and of labels, for a control."""

import numpy as np
import pandas as pd


def places(items: pd.Series, seed: int) -> pd.Series:
    """A random place between 0 and 1 for each distinct item, evenly spaced."""
    codes, distinct = pd.factorize(items, sort=True)
    order = np.random.default_rng(seed).permutation(len(distinct))
    return pd.Series((order[codes] + 0.5) / len(distinct), items.index)


def shuffled(
    labels: pd.Series, seed: int | np.random.Generator, within: pd.Series | None = None
) -> pd.Series:
    """The labels in a random order: a control that keeps their frequencies and not their meaning.

    A missing label stays where it is. Labels move only among rows that agree in `within`.
    """
    rng, values = np.random.default_rng(seed), labels.to_numpy(object, copy=True)
    rows = np.flatnonzero(labels.notna())
    groups = np.zeros(len(rows)) if within is None else within.to_numpy()[rows]
    for members in pd.Series(rows).groupby(groups, dropna=False).indices.values():
        values[rows[members]] = rng.permutation(values[rows[members]])
    return pd.Series(values, labels.index, labels.dtype, labels.name)
