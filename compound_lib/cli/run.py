"""`compound-study run` and `fetch`: the commands that take a group of notebooks."""

import sys
import textwrap
import time
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import redirect_stdout
from dataclasses import asdict
from itertools import chain
from pathlib import Path
from typing import Any

from compound_lib.encoders import hub
from compound_lib.errors import InputError
from compound_lib.files.downloads import fetch, pinned
from compound_lib.jobs.cache import cache_folder
from compound_lib.jobs.workers import open_executor, usual_jobs
from compound_lib.study.base import Study
from compound_lib.study.compounds.loading import CompoundParameters
from compound_lib.study.compounds.study import CompoundStudy
from compound_lib.study.notebooks import (
    default_parameters,
    execute,
    find_notebooks,
    is_on_taggers,
    models_of,
    question_of,
)
from compound_lib.study.output.folder import ResultFolder
from compound_lib.study.output.report import Page, write_report
from compound_lib.study.parameters import NO_SETTING, RunParameters, like, refuse_unknown
from compound_lib.study.tagging.parameters import TaggingParameters
from compound_lib.study.tagging.question import Question

# What the notebooks read. Any other pinned file is part two's.
PAPERS_FILES = ("ltgoslo/fun-nom/",)
COMPOUND_FILES = *PAPERS_FILES, "vered1986/"
MODELS = {
    "": [hub.MINILM],
    "compounds": [hub.MINILM, hub.MULTILINGUAL_MINILM, hub.BERT],
    "lexical": [hub.MINILM, hub.MULTILINGUAL_MINILM, hub.CASED_BERT, hub.XLM_R],
    "all": list(hub.PINS),
}
Values = dict[str, object]


def _agreed(chosen: Mapping[Path, Values]) -> Values:
    """The parameters of notebooks that share an entry in the result folder, and so must agree."""
    together: Values = {}
    for notebook, values in chosen.items():
        for name in values.keys() - NO_SETTING:
            if together.setdefault(name, values[name]) != values[name]:
                first = next(other for other in chosen if name in chosen[other])
                raise InputError(
                    f"{first.name} has {name} = {together[name]!r}, and {notebook.name} has "
                    f"{values[name]!r}. Give both one value with -p {name}, or run them into "
                    "separate folders."
                )
    if together.get("aux") and not all("aux" in values for values in chosen.values()):
        raise InputError("Not all of these notebooks take aux. Run that one into its own folder.")
    return together


def _open_studies(chosen: Mapping[Path, Values], given: Values) -> dict[Path, Study]:
    """Reads each notebook's data, and so refuses what is wrong before any work."""
    unnamed = {notebook: own for notebook, own in chosen.items() if not question_of(notebook)}
    opened: dict[Path, Study] = {}
    if unnamed:
        where = {name: given[name] for name in NO_SETTING & given.keys()}
        parameters = CompoundParameters.read(where | _agreed(unnamed))
        study = CompoundStudy(parameters, all("folds" in own for own in unnamed.values()))
        print(
            f"Data: {study.notice or study.data}. Vectors: {parameters.vectors}.", file=sys.stderr
        )
        study.describe()  # which reads the vectors
        opened = dict.fromkeys(unnamed, study)
    for notebook, values in chosen.items():
        name = question_of(notebook)
        if name and is_on_taggers(notebook):
            opened[notebook] = Question(name, TaggingParameters.read(values), values)
        elif name:
            opened[notebook] = CompoundStudy(
                CompoundParameters.read(values), "folds" in values, name
            )
    return opened


def _to_pass(study: Study, chosen: Values, given: Values, out: str) -> Values:
    """The values that were given, and any that reading them has changed."""
    read = asdict(study.parameters)
    passed = {name: read.get(name, value) for name, value in chosen.items()}
    passed = {n: value for n, value in passed.items() if n in given or value != chosen[n]}
    if isinstance(study, CompoundStudy):
        passed["data"] = study.data  # the sample, if it has to stand in
    return passed | {"out": out}


def _train_ahead(study: Any, models: Iterable[str]) -> None:
    """All at once, the runs keep every worker busy, and one progress bar covers the study."""
    if wanted := sorted(set(models) & set(study.models), key=study.models.index):
        with redirect_stdout(sys.stderr):
            study.train(wanted)


def _execute_all(
    values: Mapping[Path, Values], targets: Mapping[Path, Path], at_once: int
) -> dict[Path, list[str]]:
    """Each one's answers. After a failure, those that are running may finish, and none starts."""
    answers = {}
    failures: list[Exception] = []

    def one(notebook: Path) -> None:
        if failures:
            return
        start = time.perf_counter()
        if at_once == 1:
            print(f"{notebook.stem} ...", file=sys.stderr)
        try:
            executed = execute(notebook, targets[notebook], values[notebook])
            answers[notebook] = Page(notebook.stem, executed).answers
            sys.stderr.write(f"{notebook.stem} done in {time.perf_counter() - start:.0f} s\n")
        except Exception as error:
            failures.append(error)

    with ThreadPoolExecutor(at_once) as pool:  # never in this thread, which answers Ctrl-C
        list(pool.map(one, values))
    if failures:
        raise failures[0]
    return answers


def run_study(names: Sequence[str], given: Values) -> Path:
    defaults = {notebook: default_parameters(notebook) for notebook in find_notebooks(names)}
    declared = {"out"}.union(*defaults.values())
    if not all(map(is_on_taggers, defaults)):  # a sweep may pass these to one that trains nothing
        declared |= CompoundParameters.training() | NO_SETTING
    refuse_unknown(set(given), declared | CompoundParameters.names() | TaggingParameters.names())
    if unused := sorted(given.keys() - declared):
        raise InputError(f"None of the chosen notebooks has the parameter {unused[0]!r}.")
    common = RunParameters.read(given)
    own_out = (own["out"] for own in defaults.values() if isinstance(own.get("out"), str))
    out = common.out or str(next(own_out, "") or "results")
    folder = ResultFolder(out)
    folder.refuse_if_foreign(notebook.name for notebook in defaults)
    if common.scheduler:
        with open_executor(None, common.scheduler):
            pass

    chosen = {}
    for notebook, own in defaults.items():
        chosen[notebook] = {name: value for name, value in own.items() if value is not ...}
        chosen[notebook] |= {name: like(own[name], given[name]) for name in own.keys() & given}
    studies = _open_studies(chosen, given)
    with folder.reserved():
        targets = {}
        answers = {}
        for notebook, study in studies.items():
            targets[notebook] = study.open_folder(out, chosen[notebook]).add_notebook(notebook.name)
        values = {each: _to_pass(studies[each], chosen[each], given, out) for each in defaults}
        ahead = {each: models for each in values if (models := models_of(each)) is not None}
        try:
            if ahead:  # these then only read their runs, and can do so side by side
                _train_ahead(studies[next(iter(ahead))], chain(*ahead.values()))
                latest_first = {notebook: values.pop(notebook) for notebook in reversed(ahead)}
                at_once = min(len(ahead), common.jobs or usual_jobs())
                answers = _execute_all(latest_first, targets, at_once)
            answers |= _execute_all(values, targets, 1)
        finally:
            write_report(folder)
    for answer in chain(*map(answers.__getitem__, defaults)):
        print(f"\n{textwrap.fill(answer, 100, break_long_words=False, break_on_hyphens=False)}")
    return folder.path / "index.html"


def fetch_group(group: str) -> None:
    """Gets now what a group would download later. The empty name stands for notebooks 01 to 07."""
    names = list(pinned())
    if group == "lexical":
        names = [name for name in names if not name.startswith(COMPOUND_FILES)]
    elif group != "all":
        names = [
            name for name in names if name.startswith(COMPOUND_FILES if group else PAPERS_FILES)
        ]
    print(f"Getting {len(names)} data files", file=sys.stderr)
    folders = {fetch(name, pinned()[name]).parents[name.count("/")] for name in names}
    for model in MODELS[group]:
        print(f"Getting {model}", file=sys.stderr)
        hub.keep_model(model)
    if group != "lexical":
        print("Computing the compounds' word vectors", file=sys.stderr)
        CompoundStudy(CompoundParameters(data="fares2016")).vectors.counts()
    print(f"Data:  {' and '.join(sorted(map(str, folders)))}\nCache: {cache_folder().absolute()}")
