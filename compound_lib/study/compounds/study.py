"""What a notebook on compounds opens: its parameters, its data and vectors, and its runs."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import fields, replace
from functools import cached_property
from itertools import count
from typing import Any, ClassVar, Literal, Self

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from pydantic.dataclasses import dataclass

from compound_lib.compounds import paper
from compound_lib.compounds.builders import MODELS, Builder, Settings, build, name_of
from compound_lib.compounds.data import SAMPLE_FILES, SAMPLE_NOTICE, read_compounds, with_a_split
from compound_lib.compounds.splits import (
    label_names,
    require_labels,
    scored_items,
    split_around,
    task_names,
    training_rows,
    vocabulary,
)
from compound_lib.compounds.training.network_job import builder_of, network_job
from compound_lib.encoders.lookup import (
    Vectors,
    is_encoder,
    lookup_vectors,
    training_vectors,
)
from compound_lib.errors import InputError, UnavailableError, plain_warnings, warn
from compound_lib.files.tables import SPLITS
from compound_lib.jobs.keys import as_defined_now, digest
from compound_lib.metrics import accuracy, macro_f1
from compound_lib.study.base import Study
from compound_lib.study.compounds.diagram import sharing_diagram
from compound_lib.study.compounds.steps import Steps
from compound_lib.study.compounds.trained_networks import TrainedNetworks
from compound_lib.study.namespace import find_parameters
from compound_lib.study.parameters import Count, Folds, RunParameters
from compound_lib.study.results import Results, Run, cells

Models = Iterable[str | Builder] | Mapping[str, str | Builder]
Variant = Callable[[pd.DataFrame, str, int], pd.DataFrame]  # the data for a main task and a seed
COMMON = 0.01  # the share of train from which a relation counts in "paper macro-F1"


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

    locating: ClassVar = frozenset({"data", "tasks", "word_form", "vectors"})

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


def _choose_tasks(compounds: pd.DataFrame, wanted: str | None) -> list[str]:
    known = task_names(compounds)
    if not wanted:
        if len(known) > 2:
            warn(f"Using the first two of {', '.join(known)}. Choose others with `tasks`.")
        return known[:2]
    tasks = list(dict.fromkeys(name.strip().lower() for name in wanted.split(",")))
    if len(tasks) > 2 or set(tasks) - set(known):
        raise InputError(f"tasks must be one or two of {', '.join(known)}, not {wanted!r}")
    return tasks


def _with_dev(compounds: pd.DataFrame) -> pd.Series:
    """The split, with an eighth of train as dev."""
    train = training_rows(compounds)
    divided = split_around(train, pd.Series(False, train.index), seed=0)
    return divided.reindex(compounds.index).fillna(compounds.split)


def _common_labels(compounds: pd.DataFrame, task: str) -> list[str]:
    shares = training_rows(compounds)[task].value_counts(normalize=True)
    return shares.index[shares >= min(COMMON, shares.max())].tolist()


def _named(models: Models) -> dict[str, Builder]:
    """The builders by name. Two of one name are numbered, so that their runs are never pooled."""
    if isinstance(models, Mapping):
        return {name: builder_of(model) for name, model in models.items()}
    found: dict[str, Builder] = {}
    for builder in dict.fromkeys(map(builder_of, models)):
        name = name_of(builder)
        if name in found:
            free = next(f"{name} {n}" for n in count(2) if f"{name} {n}" not in found)
            warn(f"Two models are named {name!r}, so the later one is listed as {free!r}.")
            name = free
        found[name] = builder
    return found


class CompoundStudy(Study):
    """The compounds that the parameters name, with at most two `tasks`, and their vectors.

    `scored` lists, for each task, the relations that "paper macro-F1" averages over. A notebook
    that `cross_validates` sets the split aside, so it needs no labels in dev or test.
    """

    def __init__(
        self, parameters: CompoundParameters, cross_validates: bool = False, name: str | None = None
    ) -> None:
        self.question = name
        self.data, compounds = _load(parameters, cross_validates)
        self.tasks = _choose_tasks(compounds, parameters.tasks)
        self.compounds = compounds.filter(["left", "right", "split", *self.tasks, "id"])
        lacks_dev = set(self.compounds.split) - {"unused"} == {"train", "test"}
        if lacks_dev:
            self.compounds["split"] = _with_dev(self.compounds)
        labelled = self.compounds[self.tasks].groupby(self.compounds.split).count()
        if cross_validates and not labelled.reindex(SPLITS, fill_value=0).all(axis=None):
            self.compounds["split"] = "train"
        require_labels(self.compounds, self.tasks, ["train"] if cross_validates else list(SPLITS))
        self.words = vocabulary(self.compounds)
        self.models = list(MODELS if len(self.tasks) == 2 else MODELS[:1])
        self.has_paper = self.data == "fares2016" and self.tasks == list(paper.SCORED)
        common = {task: _common_labels(self.compounds, task) for task in self.tasks}
        self.scored = paper.SCORED if self.has_paper else common
        self.metrics = {"accuracy": accuracy, "paper macro-F1": macro_f1(self.scored)}
        notice = SAMPLE_NOTICE if self.data in SAMPLE_FILES else ""
        summary = (
            f"Data: {notice or self.data} ({len(self.compounds):,} compounds; labels: "
            f"{' and '.join(self.tasks)}). Vectors: {parameters.vectors}."
        )
        if lacks_dev and not cross_validates:
            summary += " It has no dev split, so an eighth of train serves as one."
        super().__init__(parameters, notice, summary)

    @cached_property
    def vectors(self) -> Vectors:
        return training_vectors(self.parameters.vectors, self.words)

    def _vectors_for(self, data: pd.DataFrame) -> Vectors:
        """Ours, followed by those of any words that a variant brought in."""
        new = pd.Index(vocabulary(data)).difference(self.words)
        if new.empty:
            return self.vectors
        ours = self.vectors
        more = lookup_vectors(self.parameters.vectors, new)
        found_by = pd.concat([ours.found_by, more.found_by])
        return Vectors(np.vstack([ours.matrix, more.matrix]), found_by)

    def _items(self, data: pd.DataFrame, task: str) -> pd.DataFrame:
        """What a variant's run is scored on: its own dev and test rows, with their own labels.

        If those are still our rows, they keep our words as their names. So a variant that hides a
        word is compared with the others compound by compound.
        """
        items = scored_items(data, task)
        ours = self.compounds.reindex(items.index)
        if ours.left.notna().all() and ours[task].equals(items.gold):
            items[["left", "right"]] = ours[["left", "right"]].to_numpy()
        return items.reset_index(drop=True)

    def describe(self) -> dict[str, Any]:
        source = self.parameters.vectors
        hashes = {"data": digest(self.compounds.to_csv()), "vectors": digest(self.vectors.matrix)}
        encoders = [source] if is_encoder(source) else []
        return {"data": self.data, "hashes": hashes, "encoders": encoders}

    def need_two_label_sets(self) -> None:
        """Ends the notebook here if the data has only one."""
        if len(self.tasks) < 2:
            self.stop(f"What follows needs two label sets, and there is only {self.tasks[0]}.")

    def build(self, builder: Builder) -> Any:
        """The untrained network that a builder makes for these compounds, to look at."""
        tasks = self.tasks[:1] if getattr(builder, "learns", None) == "one" else self.tasks
        n_labels = [self.compounds[task].nunique() for task in tasks]
        source = self.build(builder_of(builder.source)) if hasattr(builder, "source") else None
        return build(builder, self.vectors.matrix, n_labels, self.parameters.settings, [0], source)

    def diagram(self, models: Sequence[str]) -> Figure:
        """A drawing of what each of these models of the paper copies or shares."""
        return sharing_diagram(models, self.tasks)

    def steps(self) -> Steps:
        """The steps from the paper's network to `fast` and `best`, on these compounds."""
        return Steps(self)

    def train(
        self,
        models: Models,
        variants: Mapping[str, Variant] | None = None,
        seeds: int | None = None,
        tasks: Sequence[str] | None = None,
    ) -> Results:
        """Trains each model on each task, variant and seed, unless that run is in the cache."""
        return self.finish(self.plan(models, variants, seeds, tasks))

    def model_of(self, runs: Sequence[Run]) -> TrainedNetworks:
        """Most runs keep no weights, and are trained once more to get them."""
        if "builder" not in runs[0].job.inputs:
            raise InputError("These runs are of no network. To keep one, use CompoundClassifier.")
        results = self.run([run.job.but(keep_weights=True) for run in runs])
        return TrainedNetworks.of(
            runs, results, self.compounds, self.vectors, self.parameters.vectors
        )

    def beside(self, table: pd.DataFrame, published: pd.Series) -> pd.DataFrame:
        """The table with the paper's values as a column, if the data is the paper's."""
        if not self.has_paper:
            return table
        return table.assign(paper=published.reorder_levels(table.index.names).reindex(table.index))

    def plan(
        self,
        models: Models,
        variants: Mapping[str, Variant] | None = None,
        seeds: int | None = None,
        tasks: Sequence[str] | None = None,
    ) -> Iterator[Run]:
        """The runs of `train`. A model is a name or a builder, and `tasks` are the main tasks."""
        tasks = tasks or self.tasks
        if not set(tasks) <= set(self.tasks):
            raise InputError(f"tasks must be a list out of {self.tasks}, not {tasks!r}.")
        variants = variants or {"": lambda compounds, task, seed: compounds}
        settings = self.parameters.settings
        unsplit = self.compounds.drop(columns="split")
        builders = {name: as_defined_now(builder) for name, builder in _named(models).items()}
        for cell, seed in cells(seeds or self.parameters.seeds, model=builders, variant=variants):
            model, variant = cell.values()
            builder = builders[model]
            learns = getattr(builder, "learns", None)
            change = variants[variant]
            seen = {task: change(self.compounds.copy(), task, seed) for task in tasks}
            for task, data in seen.items():
                # One multi-task job serves all the tasks that see the same data.
                main = [t for t in tasks if seen[t].equals(data)]
                main = main if learns == "all" else [task]
                # These runs are the ones that transfer is likely to start from.
                keep = learns == "one" and data.drop(columns="split").equals(unsplit)
                vectors = self._vectors_for(data)
                job, outputs = network_job(data, vectors, settings, builder, main, seed, keep)
                items = self._items(data, task)
                labels = label_names(data, task)
                prefix = f"{outputs.index(task)}/"
                yield Run(job, model, task, seed, items, variant, labels, prefix)


def open_study(
    namespace: Mapping[str, object] | None = None, name: str | None = None, **changes: object
) -> CompoundStudy:
    """A study of compounds, from the parameters among a notebook's `globals()` and keywords.

    With a `name`, it may share a result folder with studies that have other parameters.
    """
    plain_warnings()
    found = find_parameters(namespace or {}, CompoundParameters.names())
    parameters = CompoundParameters.read(found.values, **changes)
    study = CompoundStudy(parameters, "folds" in {*found.values, *changes}, name)
    return study.start(found, changes)
