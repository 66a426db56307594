"""The steps from the paper's network to `fast` and `best`, as runs of a study."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from compound_lib.compounds.splits import (
    held_out,
    label_ids,
    label_names,
    scored_items,
    training_rows,
    word_ids,
)
from compound_lib.compounds.training.ensemble import (
    TUNING_EPOCHS,
    Ensembles,
    Member,
    choose_encoder,
)
from compound_lib.encoders.encoder import Encoder
from compound_lib.study.grids import cells
from compound_lib.study.results import Results, Run

Members = Callable[[Ensembles, int, int], Sequence[Member]]  # for a task's number and a seed
QUICK_ROWS = 500


def encoder_for(given: Any, is_small: bool) -> str:
    """The one that the parameters ask for. Where a small one will do, that stands in for BERT."""
    is_small = is_small and not given.vectors.startswith("hf:")
    return choose_encoder(given.encoder or ("minilm" if is_small else None), given.vectors)


def ensembles_on(study: Any, data: pd.DataFrame, encoder: str) -> tuple[Ensembles, pd.DataFrame]:
    """What makes the jobs, and its rows: those of train, and then those that are held out."""
    given = study.parameters
    train = training_rows(data).dropna(subset=study.tasks, how="all")
    if given.quick:
        train = train.sample(min(QUICK_ROWS, len(train)), random_state=0)
    rows = pd.concat([train, data[held_out(data)]])
    labels = label_ids(data, study.tasks)[data.index.get_indexer(rows.index)]
    labels[rows.split == "test"] = -1  # no label
    vectors = study.vectors_for(data)
    ensembles = Ensembles(
        encoder=Encoder.of(study.uses(encoder)),
        pairs=list(zip(rows.left, rows.right, strict=True)),
        vectors=vectors.matrix[word_ids(rows, vectors.words)],
        labels=labels,
        weights=np.ones(len(rows)),
        n_labels=[data[task].nunique() for task in study.tasks],
        n_train=len(train),
        epochs=1 if given.quick else min(given.epochs, TUNING_EPOCHS),
    )
    return ensembles, rows


class Steps:
    """Trains ensembles on the `compounds` of train, with the `encoder` that the study asks for."""

    def __init__(self, study: Any) -> None:
        given = study.parameters
        self._study = study
        self.encoder = encoder_for(given, is_small=given.quick or not given.full)
        self._ensembles, self._rows = ensembles_on(study, study.compounds, self.encoder)
        self.compounds = training_rows(self._rows)

    def train(
        self,
        name: str,
        members: Members,
        lift_rare: bool = False,
        seeds: int = 1,
        scored_on: Mapping[str, pd.Series] | None = None,
    ) -> Results:
        """One step, on each task. It makes its choices on dev.

        `scored_on` adds variants: each marks some compounds of dev, which then make no choice and
        are the only ones scored.
        """
        compounds = self._study.compounds
        variants = {"": None, **(scored_on or {})}
        runs = []
        for cell, seed in cells(seeds, variant=variants, task=self._study.tasks):
            variant, task = cell.values()
            ensembles = self._ensembles
            items = scored_items(compounds, task)
            if (is_scored := variants[variant]) is not None:
                is_hidden = is_scored[self._rows.index].to_numpy()[:, None]
                ensembles = replace(ensembles, labels=np.where(is_hidden, -1, ensembles.labels))
                items["gold"] = items.gold.where(is_scored)
            number = self._study.tasks.index(task)
            job = ensembles.join(members(ensembles, number, seed), number, lift_rare)
            runs.append(Run(job, name, task, seed, items, variant, label_names(compounds, task)))
        return self._study.finish(runs)
