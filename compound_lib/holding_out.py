"""The one way to hold items out: put the distinct ones in an order, and cut that order in parts.

Equal items always go together. With a seed the order is random. Without one it is that of the
file, so that each part is one stretch of it.
"""

from collections.abc import Mapping

import numpy as np
import pandas as pd


def _ranks(items: pd.Series, seed: int | None) -> tuple[pd.Series, int]:
    """Each item's turn in the order, from 0, and the number of distinct items."""
    ranks, distinct = pd.factorize(items, sort=seed is not None)
    if seed is not None:
        ranks = np.random.default_rng(seed).permutation(len(distinct))[ranks]
    return pd.Series(ranks, items.index), len(distinct)


def places(items: pd.Series, seed: int | None) -> pd.Series:
    """Each item's place in the order, between 0 and 1."""
    ranks, count = _ranks(items, seed)
    return (ranks + 0.5) / count


def divide(items: pd.Series, ends: Mapping[str, float], seed: int | None) -> pd.Series:
    """The name of each item's part. `ends` has the place at which each part ends, the last at 1."""
    return pd.cut(places(items, seed), [0, *ends.values()], labels=list(ends)).astype("str")


def assign_folds(items: pd.Series, folds: int, seed: int | None) -> pd.Series:
    """The number of each item's part, among so many equal ones."""
    if seed is not None:
        return (places(items, seed) * folds).astype(int)
    ranks, count = _ranks(items, seed)
    return ranks * folds // count
