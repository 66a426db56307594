"""Does it help? The arms, correction and answer of a trial, for compounds and taggers alike.

A trial has an arm for the model alone. Each candidate adds two: the model with it, and a control
with its labels shuffled.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from compound_lib.stats import detectable, holm, in_points, interval, raw_p
from compound_lib.verdicts import (
    ENOUGH_SEEDS,
    OF_A_CANDIDATE,
    UNCLEAR,
    at_least_luck,
    qualified,
    verdicts_on,
)

ALONE = "alone"
HELPS = OF_A_CANDIDATE["gain"]
HURTS = OF_A_CANDIDATE["loss"]
SMALL = "too small to matter"
SMALLEST_GAIN = 0.5  # points


@dataclass(frozen=True)
class Arm:
    candidate: str | None = None
    shuffled: bool = False

    @property
    def name(self) -> str:
        if self.candidate is None:
            return ALONE
        return f"{'shuffled' if self.shuffled else 'with'} {self.candidate}"


def _of_trial(table: pd.DataFrame, trial: tuple[Any, ...]) -> pd.DataFrame:
    """The rows of one trial. Unlike `loc`, this does not need the trials in alphabetical order."""
    for name in trial:
        table = table.xs(name, level=0)  # type: ignore[assignment]
    return table


@dataclass(frozen=True)
class Advice:
    """Verdicts from `draws`: resampled scores, with the arm as the last level of the columns.

    Any levels before it, such as the task, set trials apart. `p` is corrected over all of them.
    An effect under `matters` points is too small to matter, however sure it is. `groups` counts
    the languages, if those were resampled.
    """

    draws: pd.DataFrame
    seeds: int
    quick: bool = False
    matters: float = SMALLEST_GAIN
    groups: int | None = None

    @staticmethod
    def arms(candidates: Iterable[str]) -> dict[str, Arm]:
        """The arms of a trial, by name: `alone`, and `with` and `shuffled` for each candidate."""
        arms = [Arm(), *(Arm(name, shuffled) for name in candidates for shuffled in (False, True))]
        return {arm.name: arm for arm in arms}

    def _of_arm(self, arm: Callable[[str], Arm]) -> pd.DataFrame:
        """The draws of each candidate's arm, in a column for each. NaN if it was not run."""
        labels = self.draws.columns.to_frame().to_numpy().tolist()
        column = {tuple(label): self.draws.iloc[:, at] for at, label in enumerate(labels)}
        tried = [(*trial, name[5:]) for *trial, name in labels if name.startswith("with ")]
        names = [*self.draws.columns.names[:-1], "candidate"]
        index = pd.DataFrame(tried, columns=names).set_index(names).index
        missing = pd.Series(np.nan, self.draws.index)
        found = [column.get((*trial, arm(candidate).name), missing) for *trial, candidate in tried]
        return pd.DataFrame(found, index, self.draws.index, dtype=float).T

    @cached_property
    def scores(self) -> pd.DataFrame:
        return self._of_arm(Arm)

    @cached_property
    def controls(self) -> pd.DataFrame:
        return self._of_arm(lambda candidate: Arm(candidate, shuffled=True))

    @cached_property
    def gains(self) -> pd.DataFrame:
        return self.scores - self._of_arm(lambda candidate: Arm())

    @cached_property
    def table(self) -> pd.DataFrame:
        """A row per candidate. To help, it must beat both the model alone and any control."""
        table = interval(self.gains, "gain")
        table.insert(0, "score", self.scores.iloc[0])
        lead = self.scores - self.controls
        against_alone = raw_p(self.gains)
        against_both = np.fmax(against_alone, raw_p(lead).mask(lead.iloc[0] <= 0, 1))
        table["p"] = at_least_luck(
            holm(against_both.where(table.gain > 0, against_alone)), self.groups
        )
        table["control_gain"] = table.gain - lead.iloc[0]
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
        table = self.table.assign(detectable=detectable(self.gains, len(self.table)))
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
        if (self.groups or self.seeds) < ENOUGH_SEEDS:
            repeats = "languages" if self.groups else "seeds"
            said.append(f"This is provisional: it takes {ENOUGH_SEEDS} {repeats} to be sure.")
        return " ".join(said)
