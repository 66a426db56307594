"""Intervals and verdicts, by the Multi-Bootstrap (Sellam et al. 2022).

The Multi-Bootstrap resamples seeds and test items together.
A predictions table has `gold`, `predicted`, `seed`, columns that say which system a row belongs
to (`by`), and columns that name the item, or the group of items, to resample (`unit`). By default
the unit is the `sentence`, or else the compound: `left` and `right`.

A table of *draws* has a column for each quantity. Its row 0 is what was observed, and the others
are resamples. So arithmetic on its columns gives the draws of any gain, mean or ratio.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import ndtri, stdtrit

from compound_lib._errors import InputError, refuse_if_outdated
from compound_lib.metrics import Counts, Metric, correlation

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

LEVEL = 0.05
ENOUGH_SEEDS = 10  # with fewer, equal models are called different too often: docs/method.md
RESAMPLES = 4000
MANY = 200  # groups. With fewer, resamples vary too little, and are spread out
COMPOUND = ("left", "right")
UNCLEAR = "no clear effect"
OF_A_CLAIM = {"gain": "holds", "loss": "reversed"}  # the words for a clear effect
OF_A_CANDIDATE = {"gain": "helps", "loss": "hurts"}
Columns = Sequence[str]


class _System:
    """The runs of one system, as a matrix that turns weights on units into counts."""

    def __init__(self, rows: pd.DataFrame, units: np.ndarray, n_units: int) -> None:
        self.task = rows.task.iloc[0] if "task" in rows else None
        seed, seeds = pd.factorize(rows.seed, sort=True)
        codes, self.labels = pd.factorize(pd.concat([rows.gold, rows.predicted]), sort=True)
        gold, predicted = codes.reshape(2, -1)
        self.seeds, self.shape = tuple(seeds), (3, len(seeds), len(self.labels))
        cells = [
            np.ravel_multi_index((kind, seed, label), self.shape)
            for kind, label in enumerate([gold, gold, predicted])
        ]
        ones = np.r_[gold == predicted, np.ones(2 * len(rows))].astype("float32")
        size = np.prod(self.shape), n_units
        self.matrix = sparse.csr_array((ones, (np.concatenate(cells), np.tile(units, 3))), size)
        self.whole: Counts | None = None
        self.whole = self.counts(np.ones((n_units, 1)))

    def counts(self, weights: np.ndarray) -> Counts:
        """`weights` is units × resamples; the counts are seeds × resamples × labels."""
        totals = (self.matrix @ weights).reshape(*self.shape, -1).swapaxes(2, 3)
        right, gold, predicted = totals.astype("float64")
        return Counts(self.task, self.labels, right, gold, predicted, self.whole)


def _refuse_pooling(predictions: pd.DataFrame, by: Columns) -> None:
    """Two runs that give the same item under one name would count as a single model."""
    if not {"run_id", "model", *COMPOUND} <= set(predictions):
        return
    names = [
        c for c in dict.fromkeys([*by, "model", "variant", "task", "seed"]) if c in predictions
    ]
    if predictions.drop_duplicates([*names, "run_id"]).duplicated(names).any():
        items = predictions.drop_duplicates([*names, *COMPOUND, "run_id"])
        twice = items.model[items.duplicated([*names, *COMPOUND])]
        if len(twice):
            raise InputError(f"Two different models are named {twice.iloc[0]!r}. Rename one.")


def widened(draws: pd.DataFrame, n: int, least: float, most: float) -> pd.DataFrame:
    """Resamples of `n` groups, made as wide as Student's t asks. One group gives none."""
    if n >= MANY:
        return draws
    scale = stdtrit(n - 1, 1 - LEVEL / 2) / ndtri(1 - LEVEL / 2) * (n / max(1, n - 1)) ** 0.5
    observed = draws.iloc[0]
    spread = (observed + (draws.iloc[1:] - observed) * scale).clip(least, most)
    return pd.concat([draws.iloc[:1], spread])


def _systems(predictions: pd.DataFrame, by: Columns, units: np.ndarray) -> dict[Any, _System]:
    refuse_if_outdated(predictions)
    _refuse_pooling(predictions, by)
    table, n_units = predictions.reset_index(drop=True), units.max() + 1
    return {
        name: _System(rows, units[rows.index], n_units)
        for name, rows in table.groupby(list(by), sort=False, dropna=False)
    }


def _frame(columns: dict[tuple[Any, ...], Any], by: Columns, measured: bool) -> pd.DataFrame:
    """Columns are grouped level by level, each in the order in which its values first came."""
    frame = pd.DataFrame(columns).rename_axis(columns=["measure", *by])
    ranks = [pd.factorize(frame.columns.get_level_values(name))[0] for name in ("measure", *by)]
    frame = frame.iloc[:, np.lexsort(ranks[::-1])]
    return frame if measured else frame.droplevel("measure", axis=1)


def seed_scores(
    predictions: pd.DataFrame, metric: Metric | Mapping[str, Metric], by: Columns
) -> pd.DataFrame:
    """A row per seed and a column per system. Several metrics add a first column level."""
    metrics = metric if isinstance(metric, Mapping) else {"": metric}
    systems = _systems(predictions, by, np.zeros(len(predictions), int))
    columns = {
        (measure, *name): pd.Series(score(system.counts(np.ones((1, 1))))[:, 0], system.seeds)
        for measure, score in metrics.items()
        for name, system in systems.items()
    }
    return _frame(columns, by, metrics is metric).rename_axis("seed")


def _weights(n: int, resamples: int, rng: np.random.Generator, chunk: int) -> Iterator[np.ndarray]:
    """How often each of `n` things is drawn, a column per resample. Column 0 is all once."""
    for start in range(0, resamples + 1, chunk):
        size = min(chunk, resamples + 1 - start)
        drawn = rng.integers(n, size=(size, n)) * size + np.arange(size)[:, None]
        weights = np.bincount(drawn.ravel(), minlength=n * size).reshape(n, size)
        if not start:
            weights[:, 0] = 1
        yield weights.astype("float32")


def multi_bootstrap(
    predictions: pd.DataFrame,
    metric: Metric | Mapping[str, Metric],
    by: Columns,
    unit: Columns | None = None,
    resamples: int = RESAMPLES,
    seed: int = 0,
) -> pd.DataFrame:
    """Columns as in `seed_scores`. Row 0 is the observed mean over seeds, the rest are resamples.

    All systems see the same resampled units, and those with the same seeds the same resampled
    seeds. So any arithmetic on columns is a paired comparison, ready for `summarise`.
    """
    metrics = metric if isinstance(metric, Mapping) else {"": metric}
    unit = unit or (["sentence"] if "sentence" in predictions else COMPOUND)
    units = predictions.groupby(list(unit), dropna=False).ngroup().to_numpy()
    systems, n_units = _systems(predictions, by, units), units.max() + 1
    chunk = max(1, min(500, 10**7 // n_units))
    parts: dict[tuple[Any, ...], list[np.ndarray]] = {(m, *n): [] for m in metrics for n in systems}
    of_seeds = {
        seeds: _weights(len(seeds), resamples, np.random.default_rng([seed, 1, *seeds]), chunk)
        for seeds in {system.seeds for system in systems.values()}
    }
    for weights in _weights(n_units, resamples, np.random.default_rng([seed, 0]), chunk):
        shares = {seeds: next(drawn) / np.float64(len(seeds)) for seeds, drawn in of_seeds.items()}
        for name, system in systems.items():
            counts = system.counts(weights)
            for measure, score in metrics.items():
                parts[measure, *name].append((score(counts) * shares[system.seeds]).sum(axis=0))
    draws = _frame({k: np.concatenate(part) for k, part in parts.items()}, by, metrics is metric)
    return widened(draws, n_units, 0, 100).clip(0, 100)


def group_bootstrap(
    groups: pd.Series,
    statistic: Callable[[np.ndarray], Mapping[Any, float] | np.ndarray],
    resamples: int = RESAMPLES,
    seed: int = 0,
    bound: float = np.inf,
) -> pd.DataFrame:
    """For rows that are independent only between groups: resamples whole groups.

    `statistic` gets the positions of the rows drawn. Row 0 is the data as observed. A statistic
    that cannot pass ±`bound`, as a correlation cannot pass 1, is kept within it.
    """
    codes, names = pd.factorize(groups)
    (weights,) = _weights(len(names), resamples, np.random.default_rng(seed), resamples + 1)
    drawn = (np.repeat(np.arange(len(codes)), times[codes]) for times in weights.T.astype(int))
    return widened(pd.DataFrame(map(statistic, drawn)), len(names), -bound, bound)


def mean_bootstrap(table: pd.DataFrame, resamples: int = RESAMPLES) -> pd.DataFrame:
    """Draws of each column's mean, from resampling the rows, such as languages."""
    values = table.to_numpy(float)
    groups = pd.Series(range(len(table)))
    draws = group_bootstrap(groups, lambda rows: np.nanmean(values[rows], axis=0), resamples)
    return draws.set_axis(table.columns, axis=1)


def correlation_bootstrap(
    predictions: pd.DataFrame, by: Columns, resamples: int = 1000
) -> pd.DataFrame:
    """Draws of Pearson's and Spearman's correlation of `predicted` with `gold`, times 100.

    The index names the items, which are resampled together with the seeds. Systems that have as
    many items see the same resamples, so differences between their columns are paired.
    """

    def drawn(count: int, stream: int) -> np.ndarray:
        rng = np.random.default_rng([0, stream])
        return np.vstack([np.arange(count), rng.integers(count, size=(resamples, count))])

    columns = {}
    for measure, ranks in {"Pearson": False, "Spearman": True}.items():
        for system, rows in predictions.groupby(list(by), sort=False):
            runs = rows.pivot(columns="seed", values="predicted")
            items = drawn(len(runs), stream=0)
            seeds = drawn(len(runs.columns), stream=1)
            gold = rows.gold.groupby(level=0).first().to_numpy()[items]
            each_run = [correlation(run[items], gold, ranks) for run in runs.to_numpy().T]
            means = np.take_along_axis(np.column_stack(each_run), seeds, 1).mean(axis=1)
            columns[measure, *system] = widened(pd.DataFrame(100 * means), len(runs), -100, 100)[0]
    return _frame(columns, by, measured=True)


def holm(p: pd.Series) -> pd.Series:
    """p-values corrected for their number (Holm 1979). Missing ones stay missing."""
    order = np.argsort(p.to_numpy())
    corrected = np.maximum.accumulate(p.to_numpy()[order] * (p.count() - np.arange(len(p))))
    return pd.Series(corrected.clip(max=1)[np.argsort(order)], p.index)


def interval(draws: pd.DataFrame, name: str = "mean") -> pd.DataFrame:
    """A row per column of `draws`: the observed value, under `name`, and its 95% interval."""
    refuse_if_outdated(draws)
    low, high = (draws.iloc[1:].quantile(q) for q in (LEVEL / 2, 1 - LEVEL / 2))
    known = draws.iloc[0].isna() | draws.iloc[1:].notna().any()  # one group bounds nothing
    low, high = low.where(known, -np.inf), high.where(known, np.inf)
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
    table = interval(multi_bootstrap(predictions, metric, by, unit))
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
    """Each system's gain over the one whose last `by` column is `baseline`."""
    return summarise(gains_over(multi_bootstrap(predictions, metric, by, unit), baseline))


def detectable(differences: pd.DataFrame, comparisons: int = 1) -> pd.Series:
    """The true gain that would be found four times in five, among so many comparisons."""
    return (ndtri(1 - LEVEL / 2 / comparisons) + ndtri(0.8)) * differences.std()


def qualified(finding: str, seeds: int, quick: bool = False) -> str:
    if quick:
        return "no verdict from a quick run"
    return finding if seeds >= ENOUGH_SEEDS else f"{finding} (provisional)"


def verdict(
    gain: float,
    high: float,
    p: float,
    claimed: float = np.nan,
    words: Mapping[str, str] = OF_A_CLAIM,
) -> str:
    """The verdict on a gain, from the high end of its interval, its `p`, and any claimed size."""
    if np.isnan(p):
        return "cannot be tested on this data"
    if p >= LEVEL:
        return UNCLEAR
    if gain < 0:
        return words["loss"]
    return "smaller than claimed" if high < claimed else words["gain"]


def judge(
    gains: pd.DataFrame,
    seeds: int,
    quick: bool = False,
    groups: int | None = None,
    words: Mapping[str, str] = OF_A_CLAIM,
) -> pd.DataFrame:
    """Adds a verdict on each row of `summarise`, as a claim of a gain as large as `paper`.

    `groups` counts the languages, if those were resampled. `p` is then at least the chance that
    so many agree on a sign by luck in any row, which resampling a few of them cannot show.
    """
    if groups:
        gains = gains.assign(p=gains.p.clip(lower=min(1, gains.p.count() * 2 * 0.5**groups)))
    rows = gains.reindex(columns=["gain", "high", "p", "paper"]).itertuples()
    found = [verdict(row.gain, row.high, row.p, row.paper, words) for row in rows]
    return gains.assign(verdict=[qualified(said, groups or seeds, quick) for said in found])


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
    rng, values = np.random.default_rng(seed), labels.to_numpy(object, copy=True)
    rows = np.flatnonzero(labels.notna())
    groups = np.zeros(len(rows)) if within is None else within.to_numpy()[rows]
    for members in pd.Series(rows).groupby(groups, dropna=False).indices.values():
        values[rows[members]] = rng.permutation(values[rows[members]])
    return pd.Series(values, labels.index, labels.dtype, labels.name)
