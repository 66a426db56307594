"""How often the Multi-Bootstrap's intervals cover, by simulation: python -m benchmarks.intervals

Each simulated model scores the labels of an item as the sum of a log prior, a signal for the gold
label that varies by item, its own quirk for the item, a leaning per seed, and noise. Label skew,
test size, scores and their spread over seeds are near those of STL on PCEDT.
"""

import numpy as np
import pandas as pd

from compound_lib.metrics import Metric, accuracy, macro_f1
from compound_lib.resampling import allowing_for_few_seeds
from compound_lib.stats import interval, multi_bootstrap, seed_scores, summarise
from compound_lib.verdicts import LEVEL

COUNTS = np.array([900, 326, 216, 118, 89, 14, 96])  # the last stands for all unscored relations
PRIOR = COUNTS / COUNTS.sum()
SIGNAL = np.array([0.6, 1.0, 0.6, 0.8, 2.2, 4.0, -2.0])
METRICS: dict[str, Metric] = {"accuracy": accuracy, "macro-F1": macro_f1(list("012345"))}


def simulate(rng: np.random.Generator, seeds: int, items: int, models: str = "AB") -> pd.DataFrame:
    """Predictions of models that are equally good, though they differ on any one item."""
    gold = rng.choice(len(PRIOR), items, p=PRIOR)
    shared = np.log(PRIOR) + rng.normal(0, 0.6, (items, len(PRIOR)))
    shared[np.arange(items), gold] += SIGNAL[gold] + rng.normal(0, 1, items)
    tables = []
    for model in models:
        quirk = rng.normal(0, 0.15, shared.shape)
        leaning = rng.normal(0, 0.3, (seeds, 1, len(PRIOR)))
        scores = shared + quirk + leaning + rng.normal(0, 0.2, (seeds, *shared.shape))
        seed, item = np.indices((seeds, items)).reshape(2, -1)
        labels = {"gold": gold[item].astype(str), "predicted": scores.argmax(2).ravel().astype(str)}
        tables.append(pd.DataFrame({"model": model, "seed": seed, "item": item} | labels))
    return pd.concat(tables)


def true_scores(rng: np.random.Generator) -> pd.Series:
    runs = [seed_scores(simulate(rng, 4, 8000, "A"), METRICS, ["model"]) for _ in range(100)]
    return pd.concat(runs).mean().droplevel("model")


def error_rates(
    truth: pd.Series, seeds: int, trials: int, rng: np.random.Generator
) -> pd.DataFrame:
    """Percent of trials in which the interval covers, and in which equal models "differ"."""
    rows = []
    for trial in range(trials):
        table = simulate(rng, seeds, COUNTS.sum())
        draws = multi_bootstrap(table, METRICS, ["model"], ["item"], resamples=499, seed=trial)
        by_seed = seed_scores(table, METRICS, ["model"])
        for name in METRICS:
            _, low, high = interval(draws[name]).loc["A"]
            p = summarise((draws[name].A - draws[name].B).to_frame()).p.iloc[0]
            wider = allowing_for_few_seeds(draws[name], by_seed[name])
            of_compare = summarise((wider.A - wider.B).to_frame()).p.iloc[0]
            rows.append((name, low <= truth[name] <= high, p < LEVEL, of_compare < LEVEL))
    found = pd.DataFrame(rows, columns=["metric", "covered", "called different", "by compare"])
    return 100 * found.groupby("metric").mean()


if __name__ == "__main__":
    rng = np.random.default_rng(0)
    truth = true_scores(rng)
    spread = seed_scores(simulate(rng, 50, COUNTS.sum(), "A"), METRICS, ["model"]).std()
    print(pd.DataFrame({"true score": truth, "sd over seeds": spread.droplevel(1)}).round(1))
    rates = {seeds: error_rates(truth, seeds, 500, rng) for seeds in (1, 2, 3, 5, 10)}
    print(pd.concat(rates, names=["seeds"]).unstack().round(1).to_string())
