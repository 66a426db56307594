"""Draws: the values that a score takes in the data, and in resamples of it. `stats` explains."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import ndtri, stdtrit

from compound_lib.errors import InputError
from compound_lib.metrics import Counts, Metric, correlation
from compound_lib.verdicts import ENOUGH_SEEDS, LEVEL

RESAMPLES = 4000
MANY = 200  # groups. With fewer, resamples vary too little, and are spread out
COMPOUND = ("left", "right")
Columns = Sequence[str]


class _System:
    """The runs of one system, as a matrix that turns weights on units into counts."""

    def __init__(self, rows: pd.DataFrame, units: np.ndarray, n_units: int) -> None:
        self.task = rows.task.iloc[0] if "task" in rows else None
        seed, seeds = pd.factorize(rows.seed, sort=True)
        codes, self.labels = pd.factorize(pd.concat([rows.gold, rows.predicted]), sort=True)
        gold, predicted = codes.reshape(2, -1)
        self.seeds = tuple(seeds)
        self.shape = (3, len(seeds), len(self.labels))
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


def item_names(predictions: pd.DataFrame) -> pd.DataFrame:
    """The columns that name what is resampled: a sentence or a compound, if there is either."""
    return predictions.filter(["sentence"] if "sentence" in predictions else COMPOUND)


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


def refuse_other_items(predictions: pd.DataFrame, by: Columns, units: Any, level: str) -> None:
    """Systems that differ only in `level` must have been scored on the same items and labels."""
    items = pd.DataFrame({"unit": units, "gold": predictions.gold.astype("str").to_numpy()})
    hashes = pd.util.hash_pandas_object(items, index=False)
    hashes[items.gold == "O"] = 0  # among spans, such a row depends on the predictions
    names = [name for name in by if name != level] + [level]
    runs = [predictions[name].to_numpy() for name in [*names, "seed"]]
    scored: dict[tuple[Any, ...], set[int]] = {}
    for (*system, _), total in hashes.groupby(runs, sort=False, dropna=False).sum().items():
        scored.setdefault(tuple(system), set()).add(total)
    firsts: dict[tuple[Any, ...], tuple[Any, ...]] = {}
    for system, own in scored.items():
        first = firsts.setdefault(system[:-1], system)
        if own != scored[first]:
            raise InputError(
                f"{system[-1]} and {first[-1]} were scored on different items or gold labels, so "
                "neither can be said to gain on the other. Are some of these results from other "
                "data? Run their cells again."
            )


def widened(draws: pd.DataFrame, n: int, least: float, most: float) -> pd.DataFrame:
    """Resamples of `n` groups, made as wide as Student's t asks. One group gives none."""
    if n >= MANY:
        return draws
    scale = stdtrit(n - 1, 1 - LEVEL / 2) / ndtri(1 - LEVEL / 2) * (n / max(1, n - 1)) ** 0.5
    observed = draws.iloc[0]
    spread = (observed + (draws.iloc[1:] - observed) * scale).clip(least, most)
    return pd.concat([draws.iloc[:1], spread])


def _systems(predictions: pd.DataFrame, by: Columns, units: np.ndarray) -> dict[Any, _System]:
    _refuse_pooling(predictions, by)
    table = predictions.reset_index(drop=True)
    n_units = units.max() + 1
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
    rivals: Columns = ("model", "arm"),
) -> pd.DataFrame:
    """Columns as in `seed_scores`. Row 0 is the observed mean over seeds, the rest are resamples.

    All systems see the same resampled units, and those with the same seeds the same resampled
    seeds. So any arithmetic on columns is a paired comparison, ready for `summarise`.
    Systems that differ only in one of the columns `rivals` must have the same items.
    """
    metrics = metric if isinstance(metric, Mapping) else {"": metric}
    unit = unit or list(item_names(predictions))
    if unit:
        units = predictions.groupby(list(unit), dropna=False).ngroup().to_numpy()
    else:  # every system then lists the same items in the same order
        units = predictions.groupby([*by, "seed"], dropna=False).cumcount().to_numpy()
    systems = _systems(predictions, by, units)
    for level in set(rivals) & set(by):
        refuse_other_items(predictions, by, units, level)
    n_units = units.max() + 1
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


def allowing_for_few_seeds(draws: pd.DataFrame, by_seed: pd.DataFrame) -> pd.DataFrame:
    """Adds the luck that resampling a few seeds cannot show, as Student's t has it.

    Resamples of n seeds have (n - 1) / n of the variance that those seeds suggest, and the true
    variance may be many times that. Systems with the same seeds get the same luck, and stay paired.
    """
    draws = draws.copy()
    for name, scores in by_seed.items():
        scores = scores.dropna()
        n = len(scores)
        if 1 < n < ENOUGH_SEEDS:
            rng = np.random.default_rng([2, *scores.index])
            deviations = (scores - scores.mean()).to_numpy() / np.sqrt(n * (n - 1))
            luck = rng.normal(size=(len(draws) - 1, n)) @ deviations
            missed = (n - 1) / rng.chisquare(n - 1, len(luck)) - (n - 1) / n
            draws[name] += np.r_[0, luck * np.sqrt(missed.clip(0))]
    return draws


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
