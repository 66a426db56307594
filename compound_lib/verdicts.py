"""The words for a finding, and the rule that chooses them."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

LEVEL = 0.05
ENOUGH_SEEDS = 10  # with fewer, equal models are called different too often: docs/method.md
UNCLEAR = "no clear effect"
OF_A_CLAIM = {"gain": "holds", "loss": "reversed"}  # the words for a clear effect
OF_A_CANDIDATE = {"gain": "helps", "loss": "hurts"}


def qualified(finding: str, seeds: int, quick: bool = False) -> str:
    if quick:
        return "no verdict (quick)"
    return finding if seeds >= ENOUGH_SEEDS else f"{finding} (provisional)"


def verdict(
    gain: float,
    high: float,
    p: float,
    claimed: float = np.nan,
    words: Mapping[str, str] = OF_A_CLAIM,
) -> str:
    """The verdict on a gain, from the high end of its interval, its `p`, and any claimed size."""
    if np.isnan(p):
        return "cannot be tested on this data"
    if p >= LEVEL:
        return UNCLEAR
    if gain < 0:
        return words["loss"]
    return "smaller than claimed" if high < claimed else words["gain"]


def verdicts_on(gains: pd.DataFrame, words: Mapping[str, str]) -> pd.Series:
    """The verdict on each row of `summarise`, as a claim of a gain as large as any `paper`."""
    rows = gains.reindex(columns=["gain", "high", "p", "paper"]).itertuples()
    found = [verdict(row.gain, row.high, row.p, row.paper, words) for row in rows]
    return pd.Series(found, gains.index, object)


def at_least_luck(p: pd.Series, groups: int | None) -> pd.Series:
    """So few groups may all agree on a sign by luck, in any row. Resampling cannot show that."""
    return p.clip(lower=min(1, p.count() * 2 * 0.5**groups)) if groups else p


def judge(
    gains: pd.DataFrame,
    seeds: int,
    quick: bool = False,
    groups: int | None = None,
    words: Mapping[str, str] = OF_A_CLAIM,
) -> pd.DataFrame:
    """Adds the `verdicts_on` the gains. `groups` counts the languages, if those were resampled."""
    gains = gains.assign(p=at_least_luck(gains.p, groups))
    found = verdicts_on(gains, words)
    return gains.assign(verdict=[qualified(said, groups or seeds, quick) for said in found])
