"""`compound-study run`: check everything, execute the notebooks, write the report."""

import sys
import time
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path

from compound_lib.compounds.parameters import Parameters as PartOne
from compound_lib.compounds.study import Study
from compound_lib.errors import InputError
from compound_lib.lexical.parameters import Parameters as PartTwo
from compound_lib.lexical.question import Question
from compound_lib.study.folder import ResultFolder
from compound_lib.study.notebooks import default_parameters, execute, find_notebooks, question_of
from compound_lib.study.parameters import RunParameters, refuse_unknown
from compound_lib.study.presenter import plain_warnings
from compound_lib.study.report import write_report
from compound_lib.study.workers import open_executor
from compound_lib.vectors.lookup import lookup_vectors

Values = Mapping[str, object]


def _open_part_one(given: Values) -> Study:
    study = Study(PartOne.read(given))
    vectors = study.parameters.vectors
    print(f"Data: {study.notice or study.data}. Vectors: {vectors}.", file=sys.stderr)
    with open_executor(1) as (executor, _), executor:  # so that TensorFlow does not stay in memory
        executor.submit(lookup_vectors, vectors, study.words).result()
    return study


def _prepare(defaults: Mapping[Path, Values], given: Values, out: str) -> dict[Path, Values]:
    """Each notebook's parameters. The folder is touched only once all of them have passed."""
    values: dict[Path, Values] = {}
    opened: list[Study | Question] = []
    for notebook, own in defaults.items():
        if name := question_of(notebook):
            chosen = {key: given.get(key, default) for key, default in own.items()}
            opened.append(Question(name, PartTwo.read(chosen)))
            values[notebook] = {**given, **asdict(opened[-1].parameters), "out": out}
    if part_one := [notebook for notebook in defaults if notebook not in values]:
        opened.insert(0, study := _open_part_one(given))
        ours = {**given, **asdict(study.parameters), "data": study.data, "out": out}
        values |= dict.fromkeys(part_one, ours)
    for part in opened:
        part.open_folder(out)
    return values


def run_study(names: Sequence[str], given: Values) -> Path:
    plain_warnings()
    defaults = {notebook: default_parameters(notebook) for notebook in find_notebooks(names)}
    declared = {"out"}.union(*defaults.values())
    ours = PartOne.names() | PartTwo.names()
    refuse_unknown(set(given), declared | ours)
    for name in sorted(given.keys() - declared):
        raise InputError(f"None of the chosen notebooks has the parameter {name!r}.")
    common = RunParameters.read(given)
    folder = ResultFolder(out := common.out or "results")
    folder.refuse_if_foreign()
    if common.scheduler:
        with open_executor(None, common.scheduler):
            pass

    values = _prepare(defaults, given, out)
    try:
        for number, notebook in enumerate(defaults, 1):
            start = time.perf_counter()
            print(f"[{number}/{len(defaults)}] {notebook.stem}", file=sys.stderr)
            execute(notebook, folder.path / "notebooks" / notebook.name, values[notebook])
            print(f"      done in {time.perf_counter() - start:.0f} s", file=sys.stderr)
    finally:
        write_report(folder)
    return folder.path / "index.html"
