"""Several result folders as one DataFrame."""

import json
import re
from collections.abc import Iterable, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from compound_lib.errors import InputError
from compound_lib.files.tables import from_spreadsheet
from compound_lib.metrics import accuracy, macro_f1, span_f1
from compound_lib.stats import seed_scores
from compound_lib.study.output.folder import ResultFolder, file_name, run_file
from compound_lib.study.output.run_files import CORRELATION, Scored
from compound_lib.study.parameters import NO_SETTING

Folders = Iterable[str | Path] | str | Path


def _cell(value: object) -> object:
    return json.dumps(value) if isinstance(value, list | dict) else value


def _settings(folder: ResultFolder) -> dict[str, Any]:
    """The parameters. If the folder's notebooks disagree on one, each value is listed."""
    if not (run := folder.description()):
        raise InputError(f"{folder.path} is no result folder: it has no run.json.")
    parts = [run["parameters"] | {"data": run["data"]}] if "parameters" in run else []
    parts += [question["parameters"] for question in run.get("questions", {}).values()]
    names = dict.fromkeys(name for part in parts for name in part if name not in NO_SETTING)
    values = {n: list(dict.fromkeys(_cell(part[n]) for part in parts if n in part)) for n in names}
    return {n: v[0] if len(v) == 1 else ", ".join(map(str, v)) for n, v in values.items()}


def differing_settings(folders: Mapping[str, ResultFolder]) -> pd.DataFrame:
    """A row for each folder, with the parameters in which the folders differ."""
    settings = pd.DataFrame(
        [_settings(folder) for folder in folders.values()], list(folders), dtype=object
    )
    differs = settings.nunique(dropna=False) > 1
    return settings.loc[:, differs].infer_objects().rename_axis("folder")


def opened_folders(folders: Folders) -> dict[str, ResultFolder]:
    listed = [folders] if isinstance(folders, str | Path) else list(folders)
    if not listed:
        raise InputError("No result folder was given.")
    return {str(path): ResultFolder(path) for path in listed}


def _read(path: Path, **options: Any) -> pd.DataFrame:
    return from_spreadsheet(pd.read_csv(path, keep_default_na=False, **options))


class StoredRuns:
    """The runs that a result folder lists, and their predictions."""

    def __init__(self, folder: ResultFolder) -> None:
        if not (folder.path / "runs.csv").exists():
            raise InputError(f"{folder.path} holds no runs. Name one of its tables instead.")
        self.folder = folder
        text = dict.fromkeys(["run_id", "model", "variant", "task"], "str")
        self.runs = _read(folder.path / "runs.csv", dtype=text)

    @cached_property
    def _in_one_table(self) -> dict[Any, pd.DataFrame]:
        path = self.folder.path / "predictions.csv"
        return dict(list(_read(path, dtype="str").groupby("run_id"))) if path.exists() else {}

    def scored(self, run_id: str) -> Scored | None:
        """An older folder has only predictions.csv, and so nothing of part two."""
        if (path := self.folder.path / run_file(run_id)).exists():
            return Scored.read(path)
        return Scored.of(self._in_one_table[run_id]) if run_id in self._in_one_table else None

    def with_scores(self) -> pd.DataFrame:
        """The runs, with their scores on dev and test if they predict labels."""
        scores = {}
        for run_id in self.runs.run_id:
            scored = self.scored(run_id)
            if scored and scored.measure != CORRELATION:
                scores[run_id] = _scores_of(scored)
        return self.runs.join(pd.DataFrame.from_dict(scores, "index"), on="run_id")


def _scores_of(run: Scored) -> dict[str, float]:
    metrics = {"accuracy": accuracy, "macro_f1": macro_f1()}
    if run.measure != "accuracy":
        metrics = {"span_f1": span_f1}
    scores = seed_scores(run.rows.assign(seed=0), metrics, ["split"]).iloc[0]
    return {f"{split}_{measure}": score for (measure, split), score in scores.items()}


def _layout_in_format_1(latex: str) -> tuple[int, int]:
    """Its run.json does not say how many columns name the rows, and how many rows the columns."""
    before, head = latex.split("\\midrule")[0].split("\\toprule\n")
    levels = before.split("{tabular}")[1].count("l")
    lines = (re.split(r"(?<!\\)&", line.removesuffix("\\\\")) for line in head.splitlines())
    return levels, sum(any(map(str.strip, cells[levels:])) for cells in lines)


def _table(folder: Path, name: str) -> pd.DataFrame:
    if not (path := folder / "tables" / f"{file_name(name)}.csv").exists():
        known = ", ".join(sorted(file.stem for file in folder.glob("tables/*.csv")))
        raise InputError(f"{folder} has no table {name!r}. It has: {known or 'none'}.")
    layouts = (ResultFolder(folder).description() or {}).get("tables", {})
    latex = path.with_suffix(".tex")
    levels, depth = layouts.get(path.stem) or _layout_in_format_1(latex.read_text("utf-8"))
    header = list(range(depth)) if depth > 1 else 0
    table = _read(path, index_col=list(range(levels)), header=header, na_values=[""])
    if depth > 1:
        table.columns = table.columns.map(" ".join)
    return table.reset_index()


def gather_results(folders: Folders, table: str | None = None) -> pd.DataFrame:
    """The runs of several result folders with their scores, or the rows of one of their tables.

    The first columns are `folder`, and each parameter in which the folders differ.
    """
    opened = opened_folders(folders)
    settings = differing_settings(opened)
    parts = {}
    for name, folder in opened.items():
        parts[name] = _table(folder.path, table) if table else StoredRuns(folder).with_scores()
    rows = pd.concat(parts, names=["folder", None]).droplevel(1)
    settings = settings.rename(columns={name: f"{name}_parameter" for name in rows})
    return settings.join(rows).reset_index()
