"""Scores of a predictions table, in percent. Each is a function of three counts per label."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
import scipy  # which loads `scipy.stats` at its first use: that takes half a second

__all__ = [
    "accuracy",
    "calibration_error",
    "correlation",
    "entropy",
    "error",
    "macro_f1",
    "span_f1",
    "weighted_f1",
]


@dataclass(frozen=True)
class Counts:
    """How often each label was right, was gold and was predicted. Labels are the last axis.

    If these are the counts of resamples, `whole` has those of the data that they were drawn from.
    """

    task: str | None
    labels: pd.Index
    right: np.ndarray
    gold: np.ndarray
    predicted: np.ndarray
    whole: "Counts | None" = None

    def f1(self) -> np.ndarray:
        return _percent(2 * self.right, self.gold + self.predicted, empty=0)


Metric = Callable[[Counts], np.ndarray]


def _percent(part: np.ndarray, whole: np.ndarray, empty: float = np.nan) -> np.ndarray:
    return np.where(whole > 0, 100 * part / np.where(whole > 0, whole, 1), empty)


def accuracy(counts: Counts) -> np.ndarray:
    return _percent(counts.right.sum(-1), counts.gold.sum(-1))


def error(counts: Counts) -> np.ndarray:
    return 100 - accuracy(counts)


def weighted_f1(counts: Counts) -> np.ndarray:
    return _percent((counts.f1() * counts.gold).sum(-1), counts.gold.sum(-1)) / 100


def _every_label(counts: Counts, whole: Counts) -> np.ndarray:
    """Mean F1 over all gold labels of the `whole` data, as it would be with these `counts`.

    The plain mean is no use in a resample. That loses a label of one item a third of the time, and
    as rare labels score worst, the mean of the rest is too high. So we keep every label, and
    linearise: F1 is the ratio 2 × right / (gold + predicted), and we follow its tangent at the
    whole data. That is the usual way to get the variance of a ratio (Woodruff 1971).

    A bootstrap of n items also misses 1/n of their variance, which is all of it if n is 1. A last
    term, which is our own, puts that back. It takes the label's distance from the mean F1 as the
    spread of one item. benchmarks/verdicts.py checks the coverage by simulation.

    For the whole data itself both changes are zero, and this is the plain mean.
    """
    f1 = whole.f1()
    is_gold = whole.gold > 0
    shares = np.where(is_gold, 1 / is_gold.sum(-1, keepdims=True), 0)
    mean_f1 = (shares * f1).sum(-1, keepdims=True)

    denominator = (whole.gold + whole.predicted).clip(1)
    along_tangent = (200 * counts.right - f1 * (counts.gold + counts.predicted)) / denominator

    n = whole.gold.clip(1)
    times_drawn_more = counts.gold - n  # its variance is about n
    missed_variance = (f1 - mean_f1) * times_drawn_more / n**1.5
    return (shares * (f1 + along_tangent + missed_variance)).sum(-1)


def macro_f1(labels: Mapping[str, Sequence[str]] | Sequence[str] | None = None) -> Metric:
    """Mean F1 over fixed labels, which may be given per task; or over every gold label.

    A label that no item has as its gold label has no F1, and is left out.
    """

    def metric(counts: Counts) -> np.ndarray:
        if labels is None:
            return _every_label(counts, counts.whole or counts)
        chosen = labels[str(counts.task)] if isinstance(labels, Mapping) else labels
        is_scored = counts.labels.isin(chosen) & ((counts.whole or counts).gold > 0)
        return _percent((counts.f1() * is_scored).sum(-1), is_scored.sum(-1)) / 100

    return metric


def _spans(counts: Counts) -> list[np.ndarray]:
    """How many were right, gold and predicted, in the rows of `tagging.spans.span_rows`."""
    sides = counts.right, counts.gold, counts.predicted
    return [side[..., counts.labels != "O"].sum(-1) for side in sides]


def span_precision(counts: Counts) -> np.ndarray:
    right, _, predicted = _spans(counts)
    return _percent(right, predicted, empty=0)


def span_recall(counts: Counts) -> np.ndarray:
    right, gold, _ = _spans(counts)
    return _percent(right, gold, empty=0)


def span_f1(counts: Counts) -> np.ndarray:
    right, gold, predicted = _spans(counts)
    return _percent(2 * right, gold + predicted, empty=0)


def calibration_error(confidence: np.ndarray, right: np.ndarray, bins: int = 10) -> float:
    """The mean gap between confidence and accuracy, over bins of equal width, in points."""
    which = np.minimum((np.asarray(confidence) * bins).astype(int), bins - 1)
    gaps = np.bincount(which, np.asarray(confidence) - np.asarray(right, float))
    return float(100 * np.abs(gaps).sum() / len(which))


def entropy(*columns: pd.Series) -> float:
    """Of one label set, or of several together, in bits."""
    counts = pd.concat(columns, axis=1, ignore_index=True).value_counts()
    return float(scipy.stats.entropy(counts, base=2))


def mutual_information(first: pd.Series, second: pd.Series) -> float:
    """What one label set tells about the other, in bits, over the rows that have both."""
    both = first.notna() & second.notna()
    first = first[both]
    second = second[both]
    return max(0.0, entropy(first) + entropy(second) - entropy(first, second))


def label_information(main: Iterable[object], auxiliary: Iterable[object]) -> pd.Series:
    """Bjerva's measures of an auxiliary label set, in bits, over the items that have both labels.

    Warning: they did not predict gains when both label sets were on the same items, which is the
    case for the compounds. Train with and without the second set to find out.
    """
    both = pd.DataFrame(zip(main, auxiliary, strict=True), columns=["x", "y"]).dropna()
    if both.empty:
        raise ValueError("No item has both labels.")
    alone = entropy(both.y)
    shared = mutual_information(both.x, both.y)
    measures = alone, max(0.0, alone - shared), shared
    return pd.Series(measures, ["entropy", "conditional entropy", "mutual information"])


def _centred(values: np.ndarray, ranks: bool) -> np.ndarray:
    values = scipy.stats.rankdata(values, axis=-1) if ranks else np.asarray(values, float)
    return values - values.mean(axis=-1, keepdims=True)


def correlation(x: np.ndarray, y: np.ndarray, ranks: bool = False) -> np.ndarray:
    """Pearson's r along the last axis; with `ranks`, Spearman's ρ. NaN where one is constant."""
    x = _centred(x, ranks)
    y = _centred(y, ranks)
    spread = np.sqrt((x * x).sum(axis=-1) * (y * y).sum(axis=-1))
    return (x * y).sum(axis=-1) / np.where(spread > 0, spread, np.nan)
