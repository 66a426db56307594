"""Intervals and verdicts, by the Multi-Bootstrap (Sellam et al. 2022).

The Multi-Bootstrap resamples seeds and test items together.
A predictions table has `gold`, `predicted`, `seed`, columns that say which system a row belongs
to (`by`), and columns that name the item, or the group of items, to resample (`unit`). By default
the unit is the `sentence`, or the compound (`left` and `right`), or else the row.

A table of *draws* has a column for each quantity. Its row 0 is what was observed, and the others
are resamples. So arithmetic on its columns gives the draws of any gain, mean or ratio.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtri

from compound_lib.errors import counted
from compound_lib.metrics import Metric
from compound_lib.resampling import (
    Columns,
    allowing_for_few_seeds,
    correlation_bootstrap,
    group_bootstrap,
    mean_bootstrap,
    multi_bootstrap,
    seed_scores,
)
from compound_lib.verdicts import ENOUGH_SEEDS, LEVEL, verdict

__all__ = [
    "compare",
    "correlation_bootstrap",
    "detectable",
    "gains_over",
    "group_bootstrap",
    "in_points",
    "interval",
    "mean_bootstrap",
    "multi_bootstrap",
    "score_table",
    "seed_scores",
    "shuffled",
    "side_by_side",
    "summarise",
    "verdict",
]


def holm(p: pd.Series) -> pd.Series:
    """p-values corrected for their number (Holm 1979). Missing ones stay missing."""
    order = np.argsort(p.to_numpy())
    corrected = np.maximum.accumulate(p.to_numpy()[order] * (p.count() - np.arange(len(p))))
    return pd.Series(corrected.clip(max=1)[np.argsort(order)], p.index)


def interval(draws: pd.DataFrame, name: str = "mean") -> pd.DataFrame:
    """A row per column of `draws`: the observed value, under `name`, and its 95% interval."""
    low = draws.iloc[1:].quantile(LEVEL / 2)
    high = draws.iloc[1:].quantile(1 - LEVEL / 2)
    known = draws.iloc[0].isna() | draws.iloc[1:].notna().any()  # one group bounds nothing
    low = low.where(known, -np.inf)
    high = high.where(known, np.inf)
    return pd.DataFrame({name: draws.iloc[0], "low": low, "high": high})


def raw_p(differences: pd.DataFrame) -> pd.Series:
    """Two-sided, against zero."""
    draws = differences.iloc[1:].round(9)
    tail = np.minimum((draws <= 0).sum(), (draws >= 0).sum())
    return (2 * (tail + 1) / (draws.count() + 1)).where(differences.iloc[0].notna())


def summarise(differences: pd.DataFrame) -> pd.DataFrame:
    """`interval`, and the p-value against zero, Holm-corrected over the columns."""
    return interval(differences, "gain").assign(p=holm(raw_p(differences)))


def score_table(
    predictions: pd.DataFrame,
    metric: Metric | Mapping[str, Metric],
    by: Columns = ("task", "model"),
    unit: Columns | None = None,
) -> pd.DataFrame:
    """Each system's mean, its standard deviation over seeds, and its 95% interval."""
    table = interval(multi_bootstrap(predictions, metric, by, unit, rivals=()))
    table.insert(1, "sd", seed_scores(predictions, metric, by).std())
    return table


def gains_over(draws: pd.DataFrame, baseline: str) -> pd.DataFrame:
    """Each column minus the one that differs from it only in having `baseline` as last level."""
    gains = {}
    for name in draws:
        *context, system = name if isinstance(name, tuple) else (name,)
        if system != baseline:
            gains[name] = draws[name] - draws[(*context, baseline) if context else baseline]
    return pd.DataFrame(gains).rename_axis(columns=draws.columns.names)


def compare(
    predictions: pd.DataFrame,
    metric: Metric | Mapping[str, Metric],
    baseline: str = "STL",
    by: Columns = ("task", "model"),
    unit: Columns | None = None,
) -> pd.DataFrame:
    """Each system's gain over the one whose last `by` column is `baseline`.

    With fewer than ten seeds the intervals are wider, and the table is headed as provisional.
    """
    by_seed = seed_scores(predictions, metric, by)
    draws = multi_bootstrap(predictions, metric, by, unit, rivals=by[-1:])
    table = summarise(gains_over(allowing_for_few_seeds(draws, by_seed), baseline))
    seeds = by_seed.count()
    fewest = min(seeds[seeds > 1], default=1)  # one seed beside many is a rule with no luck in it
    if fewest < ENOUGH_SEEDS:
        table.columns.name = f"provisional: {counted(fewest, 'seed')}"
    return table


def detectable(differences: pd.DataFrame, comparisons: int = 1) -> pd.Series:
    """The true gain that would be found four times in five, among so many comparisons."""
    return (ndtri(1 - LEVEL / 2 / comparisons) + ndtri(0.8)) * differences.std()


def in_points(row: Any) -> str:
    """A row with `gain`, `low` and `high`, as "+2.4 points (+1.2 to +3.6)"."""
    return f"{row.gain:+z.1f} points ({row.low:+z.1f} to {row.high:+z.1f})"


def side_by_side(table: pd.DataFrame, levels: list[str]) -> pd.DataFrame:
    """A score table for reading: `levels` across, and `mean [low, high]` in each cell."""
    ours = [f"{row.mean:.1f} [{row.low:.0f}, {row.high:.0f}]" for row in table.itertuples()]
    cells = pd.Series(ours, table.index)
    if "paper" in table:
        published = table.paper.map("{:.1f}".format, na_action="ignore")
        both = pd.DataFrame({"ours": cells, "paper": published})
        cells = both.rename_axis(columns="source").stack()
    columns = cells.reset_index().set_index(levels).index.unique()
    return cells.unstack(levels).reindex(cells.index.droplevel(levels).unique(), columns=columns)


def shuffled(
    labels: pd.Series, seed: int | np.random.Generator, within: pd.Series | None = None
) -> pd.Series:
    """The labels in a random order: a control that keeps their frequencies and not their meaning.

    A missing label stays where it is. Labels move only among rows that agree in `within`.
    """
    rng = np.random.default_rng(seed)
    values = labels.to_numpy(object, copy=True)
    rows = np.flatnonzero(labels.notna())
    groups = np.zeros(len(rows)) if within is None else within.to_numpy()[rows]
    for members in pd.Series(rows).groupby(groups, dropna=False).indices.values():
        values[rows[members]] = rng.permutation(values[rows[members]])
    return pd.Series(values, labels.index, labels.dtype, labels.name)
