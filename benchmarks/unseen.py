"""How many unseen compounds does a verdict need? python -m benchmarks.unseen

There is no true effect. Each compound has its own chance of being right, which all seeds share, as
they mostly do. The table has the percent of trials with a p below 0.05, before any correction.
"""

import numpy as np
import pandas as pd

from compound_lib.metrics import error
from compound_lib.stats import multi_bootstrap, raw_p
from compound_lib.verdicts import LEVEL

TRIALS = 200
SEEDS = 5
COMPOUNDS = 400


def false_alarms(unseen: int, accuracy: float, rng: np.random.Generator) -> pd.Series:
    chance = rng.beta(accuracy / 2, (1 - accuracy) / 2, COMPOUNDS)
    grid = [["STL", "sharing"], range(SEEDS), range(COMPOUNDS)]
    rows = pd.MultiIndex.from_product(grid, names=["model", "seed", "item"]).to_frame(index=False)
    rows = rows.assign(gold=1, predicted=(rng.random(len(rows)) < chance[rows["item"]]).astype(int))
    rows = pd.concat([rows.assign(new=False), rows[rows["item"] < unseen].assign(new=True)])
    errors = multi_bootstrap(rows, error, ["new", "model"], ["item"], resamples=399)
    claims = {
        "claim 6": errors[True, "STL"] - errors[True, "sharing"],
        "claim 8": errors[True].mean(axis=1) - errors[False].mean(axis=1),
    }
    return raw_p(pd.DataFrame(claims)) < LEVEL


if __name__ == "__main__":
    generator = np.random.default_rng(0)
    rates = {
        unseen: 100
        * pd.DataFrame(false_alarms(unseen, 0.78, generator) for _ in range(TRIALS)).mean()
        for unseen in (10, 20, 50, 72)
    }
    print(pd.DataFrame(rates).rename_axis(columns="unseen compounds").round(1).to_string())
