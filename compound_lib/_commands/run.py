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

from compound_lib._encoders.hub import (
    BERT,
    CASED_BERT,
    MINILM,
    MULTILINGUAL_MINILM,
    XLM_R,
    keep_model,
)
from compound_lib._errors import InputError
from compound_lib._files.downloads import fetch, pinned
from compound_lib._jobs.cache import cache_folder
from compound_lib._jobs.workers import open_executor, usual_jobs
from compound_lib._notebook.folder import ResultFolder
from compound_lib._notebook.notebooks import (
    default_parameters,
    execute,
    find_notebooks,
    is_on_taggers,
    models_of,
    question_of,
)
from compound_lib._notebook.parameters import NO_SETTING, RunParameters, like, refuse_unknown
from compound_lib._notebook.report import answers_of, write_report
from compound_lib._notebook.study import Study
from compound_lib.compounds._compound_study import CompoundParameters, CompoundStudy
from compound_lib.tagging._parameters import TaggingParameters
from compound_lib.tagging._question import Question

# What each group of notebooks reads: how its pinned files begin, and its models.
FILES = {
    "": ("ltgoslo/fun-nom/",),
    "compounds": ("ltgoslo/fun-nom/", "vered1986/"),
    "lexical": (
        "Universal",
        "ltgoslo/norne/",
        "RikVN/",
        "PhilipMay/",
        "eduardofv/",
        "masakhane-io/",
        "sigmorphon/",
        "dhgarrette/",
    ),
    "all": ("",),
}
MODELS = {
    "": [MINILM],
    "compounds": [MINILM, MULTILINGUAL_MINILM, BERT],
    "lexical": [MINILM, MULTILINGUAL_MINILM, CASED_BERT, XLM_R],
    "all": [MINILM, MULTILINGUAL_MINILM, BERT, CASED_BERT, XLM_R],
}
Values = dict[str, object]


def _load_part_one(chosen: Mapping[Path, Values], given: Values) -> CompoundStudy:
    """One study for its notebooks. They share a folder, so they must agree on their parameters."""
    together: dict[str, tuple[object, Path]] = {}
    for notebook, values in chosen.items():
        for name in values.keys() - NO_SETTING:
            value, first = together.setdefault(name, (values[name], notebook))
            if value != values[name]:
                raise InputError(
                    f"{first.name} has {name} = {value!r}, and {notebook.name} has "
                    f"{values[name]!r}. Give both one value with -p {name}, or run them into "
                    "separate folders."
                )
    values = {name: value for name, (value, _) in together.items()}
    all_have_folds = all("folds" in own for own in chosen.values())
    where = {name: given[name] for name in NO_SETTING & given.keys()}
    study = CompoundStudy(CompoundParameters.read(where | values), all_have_folds)
    vectors = study.parameters.vectors
    print(f"Data: {study.notice or study.data}. Vectors: {vectors}.", file=sys.stderr)
    return study


def _train_ahead(study: Any, models: Iterable[str]) -> None:
    """All at once, the runs keep every worker busy, and one progress bar covers the study."""
    if wanted := sorted(set(models) & set(study.models), key=study.models.index):
        with redirect_stdout(sys.stderr):
            study.train(wanted)


def _read_inputs(
    defaults: Mapping[Path, Values], given: Values
) -> dict[Path, tuple[Study, Values, Values]]:
    """For each notebook: its study, all of its parameters, and those that are passed to it."""
    passed = {
        notebook: {name: like(own[name], given[name]) for name in own if name in given}
        for notebook, own in defaults.items()
    }
    chosen = {
        notebook: {name: value for name, value in own.items() if value is not ...}
        | passed[notebook]
        for notebook, own in defaults.items()
    }
    opened: dict[Path, Study] = {}
    for notebook, values in chosen.items():
        name = question_of(notebook)
        if name and is_on_taggers(notebook):
            opened[notebook] = Question(name, TaggingParameters.read(values), "full" in values)
        elif name:
            opened[notebook] = CompoundStudy(
                CompoundParameters.read(values), "folds" in values, name
            )
    if part_one := {notebook: chosen[notebook] for notebook in chosen if notebook not in opened}:
        study = _load_part_one(part_one, given)
        study.describe()  # which reads the vectors
        opened = dict.fromkeys(part_one, study) | opened
    for notebook, each in opened.items():
        if isinstance(each, CompoundStudy) and "data" in chosen[notebook]:
            passed[notebook]["data"] = each.data  # the sample, if it has to stand in
        read = asdict(each.parameters)
        changed = {name for name in read if read[name] != chosen[notebook].get(name, read[name])}
        passed[notebook] |= {name: read[name] for name in changed}
    return {
        notebook: (opened[notebook], chosen[notebook], passed[notebook]) for notebook in defaults
    }


def _execute_all(values: Mapping[Path, Values], folder: ResultFolder, at_once: int) -> None:
    """After a failure, those that have started may finish, and no other starts."""
    failures: list[Exception] = []

    def one(notebook: Path) -> None:
        if failures:
            return
        start = time.perf_counter()
        if at_once == 1:
            print(f"{notebook.stem} ...", file=sys.stderr)
        try:
            execute(notebook, folder.path / "notebooks" / notebook.name, values[notebook])
            sys.stderr.write(f"{notebook.stem} done in {time.perf_counter() - start:.0f} s\n")
        except Exception as error:
            failures.append(error)

    with ThreadPoolExecutor(at_once) as pool:  # never in this thread, which answers Ctrl-C
        list(pool.map(one, values))
    if failures:
        raise failures[0]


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

    read = _read_inputs(defaults, given)
    with folder.reserved():
        for study, chosen, _ in read.values():
            study.open_folder(out, chosen)
        values = {notebook: passed | {"out": out} for notebook, (_, _, passed) in read.items()}
        ahead = {notebook: own for notebook in values if (own := models_of(notebook)) is not None}
        try:
            if ahead:  # these then only read their runs, and can do so side by side
                _train_ahead(read[next(iter(ahead))][0], chain(*ahead.values()))
                latest_first = {notebook: values.pop(notebook) for notebook in reversed(ahead)}
                _execute_all(latest_first, folder, min(len(ahead), common.jobs or usual_jobs()))
            _execute_all(values, folder, 1)
        finally:
            write_report(folder)
    for answer in answers_of(folder, [notebook.stem for notebook in defaults]):
        print(f"\n{textwrap.fill(answer, 100, break_long_words=False, break_on_hyphens=False)}")
    return folder.path / "index.html"


def fetch_group(group: str) -> None:
    """Gets now what a group would download later. The empty name stands for notebooks 01 to 07."""
    names = [name for name in pinned() if name.startswith(FILES[group])]
    print(f"Getting {len(names)} data files", file=sys.stderr)
    folders = {fetch(name, pinned()[name]).parents[name.count("/")] for name in names}
    for model in MODELS[group]:
        print(f"Getting {model}", file=sys.stderr)
        keep_model(model)
    if group != "lexical":
        print("Computing the compounds' word vectors", file=sys.stderr)
        CompoundStudy(CompoundParameters(data="fares2016")).vectors.counts()
    print(f"Data:  {' and '.join(sorted(map(str, folders)))}\nCache: {cache_folder().absolute()}")
