"""What training returns to a notebook."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from compound_lib.storage import digest


@dataclass(frozen=True)
class Results:
    """A row per run; per dev and test item of each run; and per epoch of each run."""

    runs: pd.DataFrame
    predictions: pd.DataFrame
    history: pd.DataFrame

    @property
    def dev(self) -> pd.DataFrame:
        return self.predictions[self.predictions.split == "dev"]

    @property
    def test(self) -> pd.DataFrame:
        return self.predictions[self.predictions.split == "test"]


def describe_run(key: str, model: str, variant: str, task: str, seed: int) -> dict[str, object]:
    run = {"model": model, "variant": variant, "task": task, "seed": seed}
    return {"run_id": digest(key, run)[:12]} | run


def describe_training(
    history: np.ndarray, best_epoch: np.ndarray, seconds: np.ndarray
) -> dict[str, object]:
    """`history` has a row per epoch: its training loss, dev score and seconds."""
    return {
        "epochs": len(history),
        "best_epoch": int(best_epoch),
        "seconds": round(float(seconds), 2),
        "epoch_seconds": round(float(np.median(history[:, 2])), 4),
    }


def history_rows(run: dict[str, object], history: np.ndarray) -> pd.DataFrame:
    curve = {"training loss": history[:, 0], "dev accuracy": history[:, 1]}
    return pd.DataFrame(run | {"epoch": np.arange(len(history)) + 1} | curve)
