"""Does notebook 17 praise the best of fifty useless sources? python -m benchmarks.picking

No source has a true gain. Each has its own luck on each word, and the zero-shot score sees all of
that luck, which is the worst case. In a second trial, one source has a true gain.
"""

import numpy as np
import pandas as pd

from benchmarks.pages import definitions
from compound_lib.metrics import accuracy
from compound_lib.stats import multi_bootstrap
from compound_lib.study.advice import HELPS, Advice

TRIALS = 200
SOURCES = 50
SEEDS = 10
# The corpus is as large as the walk-through's.
SENTENCES = 25
LENGTH = 20
FOLDS = 5
ROUNDS = 2
RIGHT = 0.75  # the tagger's accuracy
SWAYED = 0.2  # the share of words that a source sways


def as_rows(is_right: np.ndarray) -> pd.DataFrame:
    sentences = np.arange(len(is_right)) // LENGTH
    return pd.DataFrame(
        {"sentence": sentences, "gold": "X", "predicted": np.where(is_right, "X", "Y")}
    )


def trial(rng: np.random.Generator, true_gain: float) -> dict[str, tuple[float, bool]]:
    """For each way to pick: the gain that it reports, and whether it says that the pick helps."""
    words = SENTENCES * LENGTH
    alone = rng.random(words) < RIGHT

    def swayed(gain: float) -> pd.DataFrame:
        anew = rng.random(words) < RIGHT + gain / 100 / SWAYED
        return as_rows(np.where(rng.random(words) < SWAYED, anew, alone))

    sources = {number: swayed(0 if number else true_gain) for number in range(SOURCES)}
    control = swayed(0)
    guesses = pd.concat(sources, names=["source"]).reset_index("source").assign(seed=0)
    folds = pd.Series(np.arange(SENTENCES) * FOLDS // SENTENCES)
    ways = {
        "on all words": [PAGE.pick_without(None, guesses, folds, accuracy)] * FOLDS,
        "without the fold": [
            PAGE.pick_without(fold, guesses, folds, accuracy) for fold in range(FOLDS)
        ],
    }
    found = {}
    for way, picks in ways.items():
        runs = []
        for number in range(SEEDS * ROUNDS):
            fold = number % FOLDS
            arms = {
                "alone": as_rows(alone),
                "with it": sources[picks[fold]],
                "shuffled it": control,
            }
            for arm, rows in arms.items():
                scored = rows[rows.sentence.map(folds) == fold]
                runs.append(scored.assign(arm=arm, seed=number // ROUNDS))
        draws = multi_bootstrap(pd.concat(runs), accuracy, ["arm"], resamples=1000)
        row = Advice(draws, SEEDS).table.iloc[0]
        found[way] = row.gain, row.verdict == HELPS
    return found


if __name__ == "__main__":
    PAGE = definitions("17")
    for true_gain in 0, 5:
        trials = pd.DataFrame(trial(np.random.default_rng(n), true_gain) for n in range(TRIALS))
        for way, results in trials.items():
            gain, helps = np.mean(results.tolist(), axis=0)
            print(f"True gain {true_gain}, picked {way}: gain {gain:+.2f}, helps {helps:.1%}")
