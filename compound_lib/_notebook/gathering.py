"""Several result folders as one DataFrame."""

import json
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import pandas as pd

from compound_lib._errors import InputError
from compound_lib._files.tables import from_spreadsheet
from compound_lib._notebook.folder import ResultFolder, file_name
from compound_lib._notebook.parameters import NO_SETTING
from compound_lib.metrics import accuracy, macro_f1
from compound_lib.stats import seed_scores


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


def _read(path: Path, **options: Any) -> pd.DataFrame:
    return from_spreadsheet(pd.read_csv(path, keep_default_na=False, **options))


def _runs(folder: Path) -> pd.DataFrame:
    if not (folder / "runs.csv").exists():
        raise InputError(f"{folder} holds no runs. Name one of its tables instead.")
    text = dict.fromkeys(["run_id", "model", "variant", "task"], "str")
    runs = _read(folder / "runs.csv", dtype=text)
    if not (folder / "predictions.csv").exists():
        return runs
    predictions = _read(folder / "predictions.csv", dtype="str").assign(seed=0)
    metrics = {"accuracy": accuracy, "macro_f1": macro_f1()}
    scores = seed_scores(predictions, metrics, ["split", "run_id"]).iloc[0].unstack([1, 0])
    return runs.join(scores.set_axis(scores.columns.map("_".join), axis=1), on="run_id")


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


def gather_results(folders: Iterable[str | Path], table: str | None = None) -> pd.DataFrame:
    """The runs of several result folders with their scores, or the rows of one of their tables.

    The first columns are `folder`, and each parameter in which the folders differ.
    """
    listed = [folders] if isinstance(folders, str | Path) else folders
    if not (opened := {str(path): ResultFolder(path) for path in listed}):
        raise InputError("No result folder was given.")
    settings = pd.DataFrame([_settings(folder) for folder in opened.values()], list(opened))
    settings = settings.loc[:, settings.nunique(dropna=False) > 1].rename_axis("folder")
    parts = {n: _table(f.path, table) if table else _runs(f.path) for n, f in opened.items()}
    rows = pd.concat(parts, names=["folder", None]).droplevel(1)
    settings = settings.rename(columns={name: f"{name}_parameter" for name in rows})
    return settings.join(rows).reset_index()
