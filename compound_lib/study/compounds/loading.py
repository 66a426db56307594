"""The parameters of a notebook on compounds, and the data and vectors that they name."""

from dataclasses import fields, replace
from functools import cached_property
from typing import Any, ClassVar, Literal, Self

import numpy as np
import pandas as pd
from pydantic.dataclasses import dataclass

from compound_lib.compounds import paper
from compound_lib.compounds.builders import MODELS, Settings
from compound_lib.compounds.data import SAMPLE_FILES, SAMPLE_NOTICE, read_compounds, with_a_split
from compound_lib.compounds.splits import (
    common_labels,
    compound_ids,
    held_out,
    require_labels,
    task_names,
    training_rows,
    vocabulary,
    with_dev,
)
from compound_lib.encoders.lookup import (
    Vectors,
    is_encoder,
    lookup_vectors,
    training_vectors,
)
from compound_lib.errors import InputError, UnavailableError, warn
from compound_lib.files.tables import SPLITS
from compound_lib.jobs.keys import digest
from compound_lib.metrics import accuracy, macro_f1
from compound_lib.study.base import Study
from compound_lib.study.parameters import Count, Folds, RunParameters


@dataclass(frozen=True)
class CompoundParameters(RunParameters, Settings):
    seeds: Count = 10
    data: str | None = None
    tasks: str | None = None
    word_form: str = "form"
    split_by: Literal["random", "lexical"] = "random"
    extended: bool = False
    encoder: str | None = None
    full: bool = False
    folds: Folds = 5
    aux: str | None = None

    locating: ClassVar = frozenset({"data", "tasks", "word_form", "vectors", "aux"})

    def shortened(self) -> Self:
        return replace(self, seeds=1, folds=2, epochs=min(self.epochs, 2))

    @classmethod
    def training(cls) -> set[str]:
        return {field.name for field in fields(Settings)} | {"vectors", "seeds", "quick"}

    @property
    def settings(self) -> Settings:
        return Settings(**{field.name: getattr(self, field.name) for field in fields(Settings)})


def _load(given: CompoundParameters, cross_validates: bool) -> tuple[str, pd.DataFrame]:
    """Without the rows that the user has marked as unused."""
    name = given.data or "fares2016"
    try:
        compounds = read_compounds(name, given.word_form)
    except UnavailableError as error:
        if given.data:
            raise
        warn(f"The paper's data could not be had, so the sample is used. {error}")
        name = "sample"
        compounds = read_compounds(name, given.word_form)
    split_by: str = given.split_by
    if "split" in compounds:
        compounds = compounds[compounds.split != "unused"].reset_index(drop=True)
        if cross_validates:  # then the parameter is for the folds
            split_by = "random"
    return name, with_a_split(compounds, name, split_by, seed=0)


def _choose_tasks(compounds: pd.DataFrame, wanted: str | None, most: int) -> list[str]:
    known = task_names(compounds)
    if not wanted:
        if len(known) > most:
            used = " and ".join(known[:most])
            warn(f"Of {', '.join(known)}, only {used} will be used. Choose others with `tasks`.")
        return known[:most]
    tasks = list(dict.fromkeys(name.strip().lower() for name in wanted.split(",")))
    if len(tasks) > most or set(tasks) - set(known):
        some = "one or two" if most == 2 else "one, beside aux,"
        raise InputError(f"tasks must be {some} of {', '.join(known)}, not {wanted!r}")
    return tasks


def _with_aux(compounds: pd.DataFrame, aux: str, scored: pd.DataFrame) -> pd.DataFrame:
    """With the training compounds of another table and its first label set, but none `scored`."""
    table = read_compounds(aux, "form")
    task = task_names(table)[0]
    table = (training_rows(table) if "split" in table else table).dropna(subset=task)
    table = table[~compound_ids(table).isin(compound_ids(scored))]
    if table[task].nunique() < 2:
        raise InputError(f"{aux} needs two labels or more on compounds that are not scored.")
    name = f"aux {task}" if task in compounds else task
    lent = table[["left", "right"]].assign(split="train", **{name: table[task]})
    return pd.concat([compounds, lent], ignore_index=True)


class LoadedCompounds(Study):
    """The compounds that the parameters name, with at most two `label_sets`, and their vectors.

    The `tasks` are those that are scored. One with labels only in train, or from `aux`, only helps.
    `scored` lists, for each task, the relations that "paper macro-F1" averages over. A notebook
    that `cross_validates` sets the split aside, so it needs no labels in dev or test.
    """

    parameters: CompoundParameters

    def __init__(
        self, parameters: CompoundParameters, cross_validates: bool = False, name: str | None = None
    ) -> None:
        self.question = name
        self.data, compounds = _load(parameters, cross_validates)
        self.tasks = _choose_tasks(compounds, parameters.tasks, 1 if parameters.aux else 2)
        self.compounds = compounds.filter(["left", "right", "split", *self.tasks, "id"])
        lacks_dev = set(self.compounds.split) - {"unused"} == {"train", "test"}
        if lacks_dev:
            self.compounds = with_dev(self.compounds, training_rows(self.compounds))
        labelled = self.compounds[self.tasks].groupby(self.compounds.split).count()
        if cross_validates and not labelled.reindex(SPLITS, fill_value=0).all(axis=None):
            self.compounds["split"] = "train"
        held = self.compounds if cross_validates else self.compounds[held_out(self.compounds)]
        if parameters.aux:
            self.compounds = _with_aux(self.compounds, parameters.aux, held)
        self.label_sets = task_names(self.compounds)
        tested = held if cross_validates else held[held.split == "test"]
        self.tasks = [task for task in self.tasks if tested[task].count()] or self.tasks
        require_labels(self.compounds, self.label_sets, ["train"])
        require_labels(self.compounds, self.tasks, [] if cross_validates else list(SPLITS))
        self.words = vocabulary(self.compounds)
        self.models = list(MODELS if len(self.label_sets) == 2 else MODELS[:1])
        self.has_paper = self.data == "fares2016" and self.tasks == list(paper.SCORED)
        common = {task: common_labels(self.compounds, task) for task in self.tasks}
        self.scored = paper.SCORED if self.has_paper else common
        self.metrics = {"accuracy": accuracy, "paper macro-F1": macro_f1(self.scored)}
        notice = SAMPLE_NOTICE if self.data in SAMPLE_FILES else ""
        summary = (
            f"Data: {notice or self.data} ({len(self.compounds):,} compounds; labels: "
            f"{' and '.join(self.tasks)}). Vectors: {parameters.vectors}."
        )
        for helper in set(self.label_sets) - set(self.tasks):
            summary += f" The {self.compounds[helper].count():,} labels in {helper} only help."
        if lacks_dev and not cross_validates:
            summary += " It has no dev split, so an eighth of train serves as one."
        super().__init__(parameters, notice, summary)

    @cached_property
    def vectors(self) -> Vectors:
        return training_vectors(self.parameters.vectors, self.words)

    def vectors_for(self, data: pd.DataFrame) -> Vectors:
        """Ours, followed by those of any words that a variant brought in."""
        new = pd.Index(vocabulary(data)).difference(self.words)
        if new.empty:
            return self.vectors
        ours = self.vectors
        more = lookup_vectors(self.parameters.vectors, new)
        found_by = pd.concat([ours.found_by, more.found_by])
        return Vectors(np.vstack([ours.matrix, more.matrix]), found_by)

    def describe(self) -> dict[str, Any]:
        source = self.parameters.vectors
        hashes = {"data": digest(self.compounds.to_csv()), "vectors": digest(self.vectors.matrix)}
        encoders = [source] if is_encoder(source) else []
        return {"data": self.data, "hashes": hashes, "encoders": encoders}

    def need_two_label_sets(self, scored: bool = True) -> None:
        """Ends the notebook here if the data has only one; or only one that can be `scored`."""
        if len(self.tasks if scored else self.label_sets) < 2:
            which = "two label sets" if len(self.label_sets) < 2 else "both label sets in test"
            self.stop(f"What follows needs {which}, and there is only {self.tasks[0]}.")

    def beside(self, table: pd.DataFrame, published: pd.Series) -> pd.DataFrame:
        """The table with the paper's values as a column, if the data is the paper's."""
        if not self.has_paper:
            return table
        return table.assign(paper=published.reorder_levels(table.index.names).reindex(table.index))
