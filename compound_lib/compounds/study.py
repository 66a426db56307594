"""What every notebook of part one starts from: its parameters, data, vectors and result folder."""

import warnings
from collections.abc import Iterable, Mapping
from dataclasses import asdict
from functools import cached_property

import pandas as pd

from compound_lib.compounds import paper
from compound_lib.compounds.data import SAMPLE_NOTICE, load_compounds
from compound_lib.compounds.describe import common_labels
from compound_lib.compounds.experiment import run_networks
from compound_lib.compounds.frozen import choose_encoder
from compound_lib.compounds.jobs import Builder
from compound_lib.compounds.parameters import Parameters
from compound_lib.compounds.planning import Planner, require_labels, vocabulary
from compound_lib.compounds.settings import MODELS
from compound_lib.compounds.splits import SPLITS, task_names
from compound_lib.compounds.variants import Variant, unchanged
from compound_lib.errors import DataWarning, InputError, UnavailableError
from compound_lib.significance import LEVEL, qualified
from compound_lib.storage import digest
from compound_lib.study.export import paragraph
from compound_lib.study.presenter import Presenter, plain_warnings
from compound_lib.study.results import Results
from compound_lib.vectors import Vectors, lookup_vectors


def _load(given: Parameters) -> tuple[str, pd.DataFrame]:
    name = given.data or "fares2016"
    try:
        return name, load_compounds(name, word_form=given.word_form, split_by=given.split_by)
    except UnavailableError as error:
        if given.data:
            raise
        message = f"The paper's data could not be had, so the sample is used. {error}"
        warnings.warn(message, DataWarning, stacklevel=2)
        return "sample", load_compounds("sample", word_form=given.word_form)


def _choose_tasks(compounds: pd.DataFrame, wanted: str | None) -> list[str]:
    known = task_names(compounds)
    if not wanted:
        if len(known) > 2:
            message = f"Using the first two of {', '.join(known)}. Choose others with `tasks`."
            warnings.warn(message, DataWarning, stacklevel=2)
        return known[:2]
    tasks = list(dict.fromkeys(name.strip().lower() for name in wanted.split(",")))
    if len(tasks) > 2 or set(tasks) - set(known):
        raise InputError(f"tasks must be one or two of {', '.join(known)}, not {wanted!r}")
    return tasks


class Study(Presenter):
    def __init__(self, parameters: Parameters) -> None:
        self.parameters = parameters
        self.data, compounds = _load(parameters)
        self.tasks = _choose_tasks(compounds, parameters.tasks)
        self.compounds = compounds[["left", "right", "split", *self.tasks]]
        require_labels(self.compounds, self.tasks, list(SPLITS))
        self.words = vocabulary(self.compounds)
        self.notice = SAMPLE_NOTICE if self.data == "sample" else ""
        self.models = list(MODELS if len(self.tasks) == 2 else MODELS[:1])
        self.has_paper = self.data == "fares2016" and self.tasks == list(paper.SCORED)
        # The relations that "paper macro-F1" averages over.
        self.scored = paper.SCORED if self.has_paper else common_labels(self.compounds)

    @cached_property
    def vectors(self) -> Vectors:
        return lookup_vectors(self.parameters.vectors, self.words)

    @property
    def planner(self) -> Planner:
        return Planner(pd.Index(self.words), self.vectors.matrix, self.parameters.settings)

    @property
    def encoder(self) -> str:
        given = self.parameters
        small = "minilm" if given.quick and not given.vectors.startswith("hf:") else None
        return choose_encoder(given.encoder or small, given.vectors)

    def open_folder(self, out: str) -> None:
        given = self.parameters
        hashes = {"data": digest(self.compounds.to_csv()), "vectors": digest(self.vectors.matrix)}
        identity = digest(hashes, given.settings, given.seeds, given.quick)[:12]
        described = {"data": self.data, "notice": self.notice, "parameters": asdict(given)}
        self.keep_in(out, {"study": identity, **described, "hashes": hashes})

    def _repr_html_(self) -> str:
        given = self.parameters
        return paragraph(
            f"Data: {self.notice or self.data} ({len(self.compounds):,} compounds; labels: "
            f"{' and '.join(self.tasks)}). Vectors: {given.vectors}. Seeds: {given.seeds}."
            + " This is a quick run: it shows that things work, and nothing more."
            * given.quick
        )

    def need_two_label_sets(self) -> None:
        if len(self.tasks) < 2:
            self.stop(f"What follows needs two label sets, and there is only {self.tasks[0]}.")

    def say_which_differ(self, gains: pd.DataFrame, baseline: str) -> None:
        """A sentence on the table that `compare` returns."""
        clear = [
            f"{model} is {'better' if gain > 0 else 'worse'} on {' '.join(reversed(where))}"
            for (*where, model), gain in gains.gain[gains.p < LEVEL].items()
        ]
        found = "; ".join(clear) or "no difference is distinguishable from noise"
        given = self.parameters
        self.say(f"Against {baseline}: {qualified(found, given.seeds, given.quick)}.")

    def train(
        self,
        models: Iterable[str | Builder],
        variants: Mapping[str, Variant] | None = None,
        seeds: int | None = None,
    ) -> Results:
        """Each model on each task, variant and seed. Finished runs come from the cache."""
        given = self.parameters
        work = models, variants or {"": unchanged}, seeds or given.seeds
        return self.record(
            run_networks(self.compounds, self.planner, *work, given.jobs, given.scheduler)
        )

    def record(self, results: Results) -> Results:
        if self.folder:
            listed = results.predictions.drop(columns="confidence", errors="ignore")
            self.folder.add_runs(results.runs, listed)
        return results

    def beside(self, table: pd.DataFrame, published: pd.Series) -> pd.DataFrame:
        """Adds the paper's values as a column, if the data is the paper's."""
        if not self.has_paper:
            return table
        return table.assign(paper=published.reorder_levels(table.index.names).reindex(table.index))


def open_study(namespace: Mapping[str, object] | None = None, **changes: object) -> Study:
    """From the parameters among a notebook's `globals()`, or from keywords, or from both."""
    plain_warnings()
    study = Study(Parameters.read(namespace or {}, **changes))
    if study.parameters.out:
        study.open_folder(study.parameters.out)
    return study
