"""What a notebook on compounds opens, and how it plans its runs."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import count
from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from compound_lib.compounds.analysis import shuffled_labels
from compound_lib.compounds.builders import Builder, build, name_of
from compound_lib.compounds.splits import (
    compound_folds,
    label_names,
    scored_items,
    split_around,
)
from compound_lib.compounds.training.ensemble import ENSEMBLES
from compound_lib.compounds.training.network_job import builder_of, network_job
from compound_lib.errors import InputError, plain_warnings, warn
from compound_lib.jobs.job import Job
from compound_lib.jobs.keys import as_defined_now
from compound_lib.study.advice import Arm
from compound_lib.study.compounds.diagram import sharing_diagram
from compound_lib.study.compounds.loading import CompoundParameters, LoadedCompounds
from compound_lib.study.compounds.steps import Steps, encoder_for, ensembles_on
from compound_lib.study.compounds.trained_networks import TrainedNetworks
from compound_lib.study.grids import call, cells, refuse_idle_keys
from compound_lib.study.namespace import find_parameters
from compound_lib.study.results import Results, Run
from compound_lib.study.trial import Design

Models = Iterable[str | Builder] | Mapping[str, str | Builder]
Variant = Callable[[pd.DataFrame, str, int], pd.DataFrame]  # the data for a main task and a seed


def _resolved(model: str | Builder) -> Any:
    return model if model in ENSEMBLES else builder_of(model)


def _named(models: Models) -> dict[str, Any]:
    """The builders by name. Two of one name are numbered, so that their runs are never pooled."""
    if isinstance(models, Mapping):
        return {name: _resolved(model) for name, model in models.items()}
    found: dict[str, Builder] = {}
    for builder in dict.fromkeys(map(_resolved, models)):
        name = builder if builder in ENSEMBLES else name_of(builder)
        if name in found:
            free = next(f"{name} {n}" for n in count(2) if f"{name} {n}" not in found)
            warn(f"Two models are named {name!r}, so the later one is listed as {free!r}.")
            name = free
        found[name] = builder
    return found


class CompoundStudy(LoadedCompounds):
    """Trains models on the compounds that were loaded."""

    trial_keys = ("task",)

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

    def build(self, builder: Builder) -> Any:
        """The untrained network that a builder makes for these compounds, to look at."""
        tasks = self.tasks[:1] if getattr(builder, "learns", None) == "one" else self.label_sets
        n_labels = [self.compounds[task].nunique() for task in tasks]
        source = self.build(builder_of(builder.source)) if hasattr(builder, "source") else None
        return build(builder, self.vectors.matrix, n_labels, self.parameters.settings, [0], source)

    def diagram(self, models: Sequence[str]) -> Figure:
        """A drawing of what each of these models of the paper copies or shares."""
        return sharing_diagram(models, self.label_sets)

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
        builders = {name: as_defined_now(builder) for name, builder in _named(models).items()}
        for cell, seed in cells(seeds or self.parameters.seeds, model=builders, variant=variants):
            model, variant = cell.values()
            seen = {task: variants[variant](self.compounds.copy(), task, seed) for task in tasks}
            for task, data in seen.items():
                alike = [other for other in tasks if seen[other].equals(data)]
                if data.equals(self.compounds):  # the same job, whichever tasks are asked for
                    alike = list(self.tasks)
                job, prefix = self._job(builders[model], data, task, alike, seed)
                labels = label_names(data, task)
                yield Run(job, model, task, seed, self._items(data, task), variant, labels, prefix)

    def plan_trial(self, data: Any, candidates: Any, learner: Any, design: Design) -> Iterator[Run]:
        """A candidate is a model that learns the second label set too."""
        own_keys = ["task", "fold"] if design.folds else ["task"]
        grid = {key: values for key, values in design.grid.items() if key not in own_keys}
        refuse_idle_keys(grid, [own for own in (data, candidates) if callable(own)])
        # Runs on other data are a variant, or they would replace the plain ones in the folder.
        is_own = data is self.compounds
        called = [] if is_own else [getattr(data, "__name__", "other compounds")]
        for cell, _ in cells(1, **{"task": self.tasks, **design.grid}):
            models = _named(call(candidates, cell))
            for name, arm in design.arms(models).items():
                place = [f"{key}={value}" for key, value in cell.items() if key != "task"]
                variant = ", ".join(called + place + ["shuffled labels"] * arm.shuffled)
                make = partial(self._in_arm, arm, data, design.folds, cell)
                model: Models = (
                    {arm.candidate: models[arm.candidate]} if arm.candidate else [learner]
                )
                for run in self.plan(model, {variant: make}, design.seeds, [cell["task"]]):
                    yield replace(run, cell=run.about | cell | {"arm": name})

    def _in_arm(
        self,
        arm: Arm,
        data: Any,
        folds: int | None,
        cell: Any,
        compounds: Any,
        task: str,
        seed: int,
    ) -> pd.DataFrame:
        compounds = data if isinstance(data, pd.DataFrame) else compounds
        if folds:
            own = compounds.dropna(subset=self.tasks, how="all")
            split = split_around(own, compound_folds(own, folds, seed) == cell["fold"], seed)
            compounds = compounds.assign(split=split.reindex(compounds.index, fill_value="train"))
        if callable(data):
            compounds = call(data, cell | {"compounds": compounds, "task": task, "seed": seed})
        return shuffled_labels(compounds, task, seed) if arm.shuffled else compounds

    def _job(
        self, model: Any, data: pd.DataFrame, task: str, alike: list[str], seed: int
    ) -> tuple[Job, str]:
        """With the prefix of the task's arrays. One multi-task job serves all those `alike`."""
        given = self.parameters
        if model in ENSEMBLES:
            make, _ = ensembles_on(self, data, encoder_for(given, is_small=given.quick))
            return make.join(make.members_of(model, seed), self.tasks.index(task), True), ""
        learns = getattr(model, "learns", None)
        main = alike if learns == "all" else [task]
        # These runs are the ones that transfer is likely to start from.
        unsplit = self.compounds.drop(columns="split")
        keep = learns == "one" and data.drop(columns="split").equals(unsplit)
        vectors = self.vectors_for(data)
        job, outputs = network_job(
            data, vectors, given.settings, model, main, seed, keep, scored=self.scored
        )
        return job, f"{outputs.index(task)}/"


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
