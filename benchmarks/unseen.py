"""How many compounds do claims 6 and 8 need? python -m benchmarks.unseen

There is no true effect. Each compound has its own chance of being right, which all seeds share, as
they mostly do. The table has the percent of trials with a p below 0.05, before any correction.
"""

from functools import partial

import numpy as np
import pandas as pd

from compound_lib.metrics import error
from compound_lib.stats import multi_bootstrap, raw_p
from compound_lib.verdicts import LEVEL

TRIALS = 200
SEEDS = 10
ACCURACY = 0.78
rng = np.random.default_rng(0)


def is_false_alarm(compounds: int, in_word_folds: bool) -> bool:
    """With folds, each seed scores the compounds of which both words are in its third."""
    chance = rng.beta(ACCURACY / 2, (1 - ACCURACY) / 2, compounds)
    grid = [["one", "other"], range(SEEDS), range(compounds)]
    rows = pd.MultiIndex.from_product(grid, names=["model", "seed", "item"]).to_frame(index=False)
    rows = rows.assign(gold=1, predicted=(rng.random(len(rows)) < chance[rows["item"]]).astype(int))
    if in_word_folds:
        third = rng.integers(3, size=(SEEDS // 3 + 1, compounds, 2))[rows.seed // 3, rows["item"]]
        rows = rows[(rows.seed.to_numpy() % 3 == third.T).all(axis=0)]
    errors = multi_bootstrap(rows, error, ["model"], ["item"], resamples=399)
    return bool(raw_p(errors.diff(axis=1))["other"] < LEVEL)


if __name__ == "__main__":
    for claim, sizes in {6: (10, 20, 50, 72), 8: (200, 1000, 9600)}.items():
        trial = partial(is_false_alarm, in_word_folds=claim == 8)
        rates = {size: 100 * np.mean([trial(size) for _ in range(TRIALS)]) for size in sizes}
        print(f"Claim {claim}", pd.Series(rates).round(1).to_string(), sep="\n", flush=True)
