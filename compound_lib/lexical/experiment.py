"""Trains a tagger for each cell of a grid and each seed, and returns DataFrames."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from inspect import signature
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from compound_lib.lexical.corpora import WORDS
from compound_lib.lexical.job import Lookup, TaggerJob
from compound_lib.lexical.settings import Setup
from compound_lib.storage import Arrays
from compound_lib.study.results import describe_run, describe_training

SENTENCE = ["sentence"]  # what the bootstrap resamples: words of one sentence are not independent
Cell = dict[str, Any]


def held_out(corpus: pd.DataFrame, task: str) -> pd.DataFrame:
    """The dev and test words, with `gold`. One is `seen` if it has a label for `task` in train."""
    training, rows = corpus.split == "train", corpus[corpus.split != "train"]
    seen = rows.word.isin(corpus.word[training & corpus[task].notna()].unique())
    return rows[WORDS].assign(seen=np.where(seen, "seen", "unseen"), gold=rows[task])


def usual_tags(corpus: pd.DataFrame, task: str) -> pd.Series:
    """The most frequent tag of each training word. A tie goes to the first in the alphabet."""
    counts = corpus[corpus.split == "train"].groupby(["word", task]).size()
    pairs = counts.sort_values(ascending=False, kind="stable").index.to_frame(index=False)
    return pairs.drop_duplicates("word").set_index("word")[task]


def most_frequent_tag(corpus: pd.DataFrame, task: str) -> pd.DataFrame:
    """Test predictions: a word's usual tag, or the commonest tag of all if it is unseen."""
    rows = held_out(corpus, task).query("split == 'test'").dropna(subset="gold")
    commonest = corpus[task][corpus.split == "train"].mode()[0]
    return rows.assign(seed=0, predicted=rows.word.map(usual_tags(corpus, task)).fillna(commonest))


@dataclass(frozen=True)
class Run:
    cell: Cell
    job: TaggerJob
    words: pd.DataFrame

    def tagged(self, result: Arrays) -> pd.DataFrame:
        predicted = result["labels"].astype(object)[result["predicted"]]
        return self.words.assign(predicted=predicted).dropna(subset="gold")

    def listed(self, result: Arrays) -> Cell:
        """Its row in runs.csv."""
        model, task = self.cell.get("model", self.job.settings.name), next(iter(self.job.weights))
        variant = ", ".join(f"{k}={v}" for k, v in self.cell.items() if k != "model")
        return (
            describe_run(self.job.key, model, variant, task, self.job.seed)
            | describe_training(result["history"], result["best_epoch"], result["seconds"])
            | {"language": " ".join(self.words.language.unique())}
        )


@dataclass(frozen=True)
class Taggings:
    """`scores` and `test` have a column for each dimension of the grid, and `seed`."""

    done: list[tuple[Run, Arrays]]

    @cached_property
    def runs(self) -> pd.DataFrame:
        return pd.DataFrame(run.listed(result) for run, result in self.done)

    def _each(self) -> Iterator[tuple[Cell, pd.DataFrame]]:
        for run, result in self.done:
            yield run.cell | {"seed": run.job.seed}, run.tagged(result)

    @cached_property
    def scores(self) -> pd.DataFrame:
        """A row per run, with its accuracy on `dev` and `test`."""
        return pd.DataFrame(
            cell | (100 * (words.gold == words.predicted).groupby(words.split).mean()).to_dict()
            for cell, words in self._each()
        )

    @cached_property
    def test(self) -> pd.DataFrame:
        """A row per run and test word."""
        parts = (words[words.split == "test"].assign(**cell) for cell, words in self._each())
        return pd.concat(parts, ignore_index=True)


def plan(
    setup: Callable[..., Setup], grid: Mapping[str, Iterable[Any]], seeds: int, lookup: Lookup
) -> Iterator[Run]:
    """`setup` gets a cell as keywords, and `seed` too if it has that parameter."""
    seeded = "seed" in signature(setup).parameters
    for values in product(*grid.values()):
        cell = dict(zip(grid, values, strict=True))
        for seed in range(seeds):
            if seeded or not seed:
                chosen = setup(**cell, **{"seed": seed} if seeded else {})
                job, words = TaggerJob.of(chosen, lookup), held_out(chosen.rows, chosen.task)
            yield Run(cell, replace(job, seed=seed), words)
