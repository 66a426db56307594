"""A fair trial in one call: its arms and controls, their runs, and the verdicts."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import pandas as pd

from compound_lib.errors import InputError, counted
from compound_lib.resampling import allowing_for_few_seeds
from compound_lib.stats import mean_bootstrap, multi_bootstrap, seed_scores
from compound_lib.study.advice import Advice, Arm
from compound_lib.study.results import Results
from compound_lib.verdicts import ENOUGH_SEEDS

POOLED = "fold", "turn"  # keys of a grid whose values are parts of one trial


class Design(NamedTuple):
    """`controls` may list the only candidates that get one."""

    folds: int | None
    seeds: int
    controls: bool | Collection[str]
    grid: Mapping[str, Any]

    def arms(self, candidates: Iterable[str]) -> dict[str, Arm]:
        names = list(candidates)
        controlled = names if self.controls is True else list(self.controls or [])
        if unknown := sorted(set(controlled) - set(names)):
            raise InputError(f"controls names {unknown[0]!r}, which is no candidate.")
        arms = Advice.arms(names).items()
        return {name: arm for name, arm in arms if not arm.shuffled or arm.candidate in controlled}


@dataclass(frozen=True, repr=False)
class Trial(Advice):
    """The advice on each candidate, with the `results` that it rests on."""

    results: Results = field(kw_only=True)

    @classmethod
    def of(
        cls,
        results: Results,
        seeds: int,
        keys: list[str],
        over: str | None,
        split: str,
        metric: Any,
    ) -> Self:
        """The intervals resample the values of the key `over`, or else seeds and items."""
        given = results.parameters
        metric = metric or results.metric
        by = [key for key in keys if key not in POOLED] + ["arm"]
        rows = results.scored(split, by_text=True)
        if rows.empty:
            raise InputError(f"The data has no {split} split to score. Give folds.")
        by_seed = seed_scores(rows, metric, by)
        groups = rows[over].nunique() if over else None
        if over:
            others = [name for name in by_seed.columns.names if name != over]
            draws = mean_bootstrap(by_seed.mean().unstack(others, sort=False))
        else:
            draws = allowing_for_few_seeds(multi_bootstrap(rows, metric, by), by_seed)
        matters = getattr(given, "smallest_gain", cls.matters)
        return cls(draws, seeds, given.quick, matters, groups, results=results)

    @cached_property
    def table(self) -> pd.DataFrame:
        repeats = counted(self.groups, "language") if self.groups else counted(self.seeds, "seed")
        is_provisional = (self.groups or self.seeds) < ENOUGH_SEEDS
        return super().table.rename_axis(
            columns=f"provisional: {repeats}" if is_provisional else None
        )

    @property
    def verdicts(self) -> pd.Series:
        """By the candidate, and then by the grid's keys."""
        keys = self.table.index.names[:-1]
        return self.table.reset_index().set_index(["candidate", *keys]).verdict.sort_index()

    def mean_over(self, *keys: str) -> Self:
        """The trial of each arm's mean score over these keys."""
        others = [name for name in self.draws.columns.names if name not in keys]
        return replace(self, draws=self.draws.T.groupby(others, sort=False).mean().T)

    def answer(self, *keys: Any) -> str:
        """In words, for these values of the grid's keys."""
        has_measures = self.draws.columns.names[0] == "measure"
        return self.in_words(keys[0] if has_measures else self.results.measure, *keys)

    def __repr__(self) -> str:
        return self.table.round(2).to_string()
