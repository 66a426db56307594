"""Does it help? The arms, correction and answer of a trial, for compounds and taggers alike.

A trial has an arm for the model alone. Each candidate adds two: the model with it, and a control
with its labels shuffled.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from compound_lib.stats import detectable, holm, in_points, interval, raw_p
from compound_lib.verdicts import ENOUGH_SEEDS, OF_A_CANDIDATE, UNCLEAR, qualified, verdicts_on

ALONE = "alone"
HELPS = OF_A_CANDIDATE["gain"]
HURTS = OF_A_CANDIDATE["loss"]
SMALL = "too small to matter"
SMALLEST_GAIN = 0.5  # points


@dataclass(frozen=True)
class Arm:
    candidate: str | None = None
    shuffled: bool = False


def _of_trial(table: pd.DataFrame, trial: tuple[Any, ...]) -> pd.DataFrame:
    """The rows of one trial. Unlike `loc`, this does not need the trials in alphabetical order."""
    for name in trial:
        table = table.xs(name, level=0)  # type: ignore[assignment]
    return table


@dataclass(frozen=True)
class Advice:
    """Verdicts from `draws`: resampled scores, with the arm as the last level of the columns.

    Any levels before it, such as the task, set trials apart. `p` is corrected over all of them.
    An effect under `matters` points is too small to matter, however sure it is.
    """

    draws: pd.DataFrame
    seeds: int
    quick: bool = False
    matters: float = SMALLEST_GAIN

    @staticmethod
    def arms(candidates: Iterable[str]) -> dict[str, Arm]:
        """The arms of a trial, by name: `alone`, and `with` and `shuffled` for each candidate."""
        arms = {ALONE: Arm()}
        for name in candidates:
            arms[f"with {name}"] = Arm(name)
            arms[f"shuffled {name}"] = Arm(name, shuffled=True)
        return arms

    @cached_property
    def _scores(self) -> tuple[pd.DataFrame, ...]:
        """The scores with each candidate, with its control, and alone: a column per candidate."""
        labels = self.draws.columns.to_frame().to_numpy().tolist()
        column = {tuple(label): self.draws.iloc[:, at] for at, label in enumerate(labels)}
        tried = [(*trial, arm[5:]) for *trial, arm in labels if arm.startswith("with ")]
        names = [*self.draws.columns.names[:-1], "candidate"]
        index = pd.DataFrame(tried, columns=names).set_index(names).index

        def scores(arm: str) -> pd.DataFrame:
            found = [column[*trial, arm.format(candidate)] for *trial, candidate in tried]
            return pd.DataFrame(found, index, self.draws.index, dtype=float).T

        return scores("with {}"), scores("shuffled {}"), scores(ALONE)

    @cached_property
    def table(self) -> pd.DataFrame:
        """A row per candidate. To help, it must beat both the model alone and its own control."""
        real, control, alone = self._scores
        table = interval(real - alone, "gain")
        table.insert(0, "score", real.iloc[0])
        against_alone = raw_p(real - alone)
        against_control = raw_p(real - control).where(real.iloc[0] > control.iloc[0], 1)
        against_both = np.maximum(against_alone, against_control)
        table["p"] = holm(against_both.where(table.gain > 0, against_alone))
        table["control_gain"] = control.iloc[0] - alone.iloc[0]
        found = verdicts_on(table.fillna({"p": 1}), OF_A_CANDIDATE)
        reach = np.maximum(-table.low, table.high)
        is_sure = (found != UNCLEAR) | reach.between(1e-9, self.matters)
        table["verdict"] = found.mask(is_sure & (table.gain.abs() < self.matters), SMALL)
        if self.quick:
            table["verdict"] = qualified("", self.seeds, quick=True)
        return table

    def winner(self, *trial: Any) -> str | None:
        """The candidate that helps most, if any does."""
        table = _of_trial(self.table, trial)
        gains = table.gain[table.verdict == HELPS]
        return gains.idxmax() if len(gains) else None

    def smallest(self, *trial: Any) -> float:
        """The true gain that would be found four times in five, among so many candidates.

        It holds for each candidate with no clear effect. One that hardly changes a prediction has
        a narrow interval, which says nothing of what the data can show.
        """
        real, _, alone = self._scores
        table = self.table.assign(detectable=detectable(real - alone, len(self.table)))
        table = _of_trial(table, trial)
        unclear = table[table.verdict == UNCLEAR]
        return float((table if unclear.empty else unclear).detectable.max())

    def in_words(self, measure: str, *trial: Any) -> str:
        if self.quick:
            return "A quick run draws no verdicts."
        table = _of_trial(self.table, trial)
        table = table.sort_values("gain", ascending=False)
        winner = self.winner(*trial)
        said = [f"Yes: use {winner}." if winner else "No: nothing here clearly helps."]
        said += [
            f"Adding {name} changes {measure} by {in_points(row)}."
            for name, row in table[table.verdict.isin([HELPS, HURTS])].iterrows()
        ]
        for verdict in SMALL, UNCLEAR:
            rows = table[table.verdict == verdict].iterrows()
            if figures := [f"{name}, {in_points(row)}" for name, row in rows]:
                said.append(f"{verdict.capitalize()}: {'; '.join(figures)}.")
        smallest = self.smallest(*trial)  # it is 0 if the models always agree, which shows nothing
        if (table.verdict == UNCLEAR).any() and 0.05 <= smallest < np.inf:
            said.append(
                f"With this much data, the test can miss a gain of less than {smallest:.1f} points."
            )
        if self.seeds < ENOUGH_SEEDS:
            said.append(f"This is provisional: it takes {ENOUGH_SEEDS} seeds to be sure.")
        return " ".join(said)
