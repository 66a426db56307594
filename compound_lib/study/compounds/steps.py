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
from compound_lib.study.results import Results, Run, cells

Members = Callable[[Ensembles, int, int], Sequence[Member]]  # for a task's number and a seed
QUICK_ROWS = 500


class Steps:
    """Trains ensembles on the `compounds` of train, with the `encoder` that the study asks for."""

    def __init__(self, study: Any) -> None:
        given = study.parameters
        is_small = (given.quick or not given.full) and not given.vectors.startswith("hf:")
        asked = given.encoder or ("minilm" if is_small else None)
        self.encoder = study.uses(choose_encoder(asked, given.vectors))
        self.compounds = training_rows(study.compounds)
        if given.quick:
            count = min(QUICK_ROWS, len(self.compounds))
            self.compounds = self.compounds.sample(count, random_state=0)

        self._study = study
        self._rows = pd.concat([self.compounds, study.compounds[held_out(study.compounds)]])
        labels = label_ids(study.compounds, study.tasks)[self._rows.index]
        labels[self._rows.split == "test"] = -1  # no label
        self._ensembles = Ensembles(
            encoder=Encoder.of(self.encoder),
            pairs=list(zip(self._rows.left, self._rows.right, strict=True)),
            vectors=study.vectors.matrix[word_ids(self._rows, study.vectors.words)],
            labels=labels,
            weights=np.ones(len(self._rows)),
            n_labels=[study.compounds[task].nunique() for task in study.tasks],
            n_train=len(self.compounds),
            epochs=1 if given.quick else min(given.epochs, TUNING_EPOCHS),
        )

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
