"""False alarms and coverage on every route to a verdict: python -m benchmarks.verdicts

Each trial makes up data in which the true effect is zero, with so many independent groups.
"""

from collections.abc import Callable

import numpy as np
import pandas as pd

from benchmarks.pages import definitions
from compound_lib.metrics import accuracy, macro_f1
from compound_lib.stats import (
    compare,
    correlation_bootstrap,
    interval,
    multi_bootstrap,
    seed_scores,
    summarise,
)
from compound_lib.verdicts import LEVEL, judge

Rng = np.random.Generator
SEEDS = 10
FEW = 499  # resamples of a correlation, which are slow
auxiliary_tasks = definitions("12")
transfer = definitions("14")


def mean_over_languages(rng: Rng, n: int) -> pd.DataFrame:
    gains = pd.DataFrame({"language": range(n), "grain": "any", "gain": rng.normal(size=n)})
    return judge(summarise(auxiliary_tasks.mean_draws(gains, ["grain"])), SEEDS, groups=n)


def correlation_over_languages(rng: Rng, n: int) -> pd.DataFrame:
    """Four points a language, which lie near each other."""
    values = rng.normal(size=(n, 1, 4)) + rng.normal(size=(n, 4, 4))
    points = pd.DataFrame(values.reshape(-1, 4), columns=["gain", *auxiliary_tasks.MEASURES])
    points = points.assign(language=points.index // 4, overlap="none")
    return judge(summarise(auxiliary_tasks.correlation_draws(points, FEW)), SEEDS, groups=n)


def correlation_over_pairs(rng: Rng, n: int) -> pd.DataFrame:
    """Of languages, each with its own level as a source and as a target."""
    values = sum(rng.normal(size=shape) for shape in ((n, 1, 2), (1, n, 2), (n, n, 2)))
    pairs = pd.MultiIndex.from_product([range(n)] * 2, names=["source", "target"])
    points = pd.DataFrame(np.reshape(values, (-1, 2)), pairs, ["likeness", "score"])
    return judge(summarise(transfer.likeness_draws(points, "score", FEW)), SEEDS, groups=n)


def accuracy_over_sentences(rng: Rng, n: int) -> pd.DataFrame:
    """Of 20 words. Each model suits some sentences better than others."""
    right = rng.random((2, SEEDS, n, 20)) < rng.uniform(0.6, 1, (2, 1, n, 1))
    model, seed, sentence, _ = np.indices(right.shape).reshape(4, -1)
    table = pd.DataFrame({"model": model.astype(str), "seed": seed, "sentence": sentence})
    table = table.assign(gold=True, predicted=right.ravel())
    return judge(compare(table, accuracy, "0", ["model"], ["sentence"]), SEEDS)


def similarity_over_pairs(rng: Rng, n: int) -> pd.DataFrame:
    gold = rng.normal(size=n)
    table = pd.concat(
        pd.DataFrame({"model": model, "seed": 0, "gold": gold, "predicted": gold + noise})
        for model, noise in enumerate(rng.normal(size=(2, n)))
    )
    draws = correlation_bootstrap(table, ["model"], FEW)["Pearson"]
    return judge(summarise((draws[0] - draws[1]).to_frame()), SEEDS)


ROUTES: list[Callable[[Rng, int], pd.DataFrame]] = [
    mean_over_languages,
    correlation_over_languages,
    correlation_over_pairs,
    accuracy_over_sentences,
    similarity_over_pairs,
]


def error_rates(route: Callable[[Rng, int], pd.DataFrame], n: int, trials: int) -> pd.Series:
    """Percent of tables with any false alarm, and of intervals that do not rule zero out."""
    rng = np.random.default_rng(n)
    tables = [route(rng, n) for _ in range(trials)]
    alarms = np.mean([(table.p < LEVEL).any() for table in tables])
    missed = pd.concat(tables).eval("low > 0 or high < 0").mean()
    return pd.Series({"false alarms": 100 * alarms, "covered": 100 * (1 - missed)})


def rare_labels(rng: Rng) -> pd.DataFrame:
    """30 labels with 400 to 1 test items each. The rarer a label, the less often it is found."""
    counts = np.ceil(400 / np.arange(1, 31) ** 2).astype(int)
    gold = np.repeat(np.arange(30), counts)
    found = rng.random(len(gold)) < 0.8 / (1 + gold / 4)
    return pd.DataFrame({"gold": gold, "predicted": gold * found, "seed": 0, "model": "A"})


def all_label_macro_f1(trials: int) -> pd.Series:
    """How often its interval covers, and how far the resamples' mean lies above the score."""
    rng = np.random.default_rng(0)
    metric = macro_f1()
    tables = [rare_labels(rng).reset_index() for _ in range(trials)]
    truth = np.mean([seed_scores(table, metric, ["model"]).iloc[0, 0] for table in tables])
    draws = [multi_bootstrap(table, metric, ["model"], ["index"], 499) for table in tables]
    covered = pd.concat(map(interval, draws)).eval(f"low <= {truth} <= high").mean()
    lift = np.mean([each.iloc[1:, 0].mean() - each.iloc[0, 0] for each in draws])
    return pd.Series({"covered": 100 * covered, "lift": lift})


if __name__ == "__main__":
    print(all_label_macro_f1(300).round(1).to_string())
    for route in ROUTES:
        rates = {n: error_rates(route, n, 200).round(1).tolist() for n in (1, 3, 30)}
        print(route.__name__, rates, flush=True)
