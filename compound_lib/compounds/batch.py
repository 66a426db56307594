"""`compound-study run`: check everything, execute the notebooks, write the report."""

import sys
import time
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path

from compound_lib.compounds.parameters import Parameters
from compound_lib.compounds.study import Study
from compound_lib.errors import InputError
from compound_lib.study.folder import ResultFolder
from compound_lib.study.notebooks import declared_parameters, execute, find_notebooks
from compound_lib.study.presenter import plain_warnings
from compound_lib.study.report import write_report
from compound_lib.study.workers import open_executor
from compound_lib.vectors import lookup_vectors


def _fetch_vectors(source: str, words: list[str]) -> None:
    """In a process that ends, so that TensorFlow does not stay in this one's memory."""
    with open_executor(1) as (executor, _), executor:
        executor.submit(lookup_vectors, source, words).result()


def run_study(names: Sequence[str], given: Mapping[str, object]) -> Path:
    plain_warnings()
    notebooks, ours = find_notebooks(names), asdict(Parameters())
    declared = set().union(*map(declared_parameters, notebooks))
    theirs = {name: given[name] for name in declared & given.keys() - ours.keys()}
    parameters = Parameters.read({name: given[name] for name in given.keys() - theirs.keys()})
    for name in sorted(given.keys() - declared - {"out"}):
        raise InputError(f"None of the chosen notebooks has the parameter {name!r}.")
    out = parameters.out or "results"
    folder = ResultFolder(out)
    folder.refuse_if_foreign()
    if parameters.scheduler:
        with open_executor(None, parameters.scheduler):
            pass

    study = Study(parameters)
    print(f"Data: {study.notice or study.data}. Vectors: {parameters.vectors}.", file=sys.stderr)
    _fetch_vectors(parameters.vectors, study.words)
    study.open_folder(out)
    values = asdict(parameters) | theirs | {"data": study.data, "out": out}
    try:
        for number, notebook in enumerate(notebooks, 1):
            start = time.perf_counter()
            print(f"[{number}/{len(notebooks)}] {notebook.stem}", file=sys.stderr)
            execute(notebook, folder.path / "notebooks" / notebook.name, values)
            print(f"      done in {time.perf_counter() - start:.0f} s", file=sys.stderr)
    finally:
        write_report(folder)
    return folder.path / "index.html"
