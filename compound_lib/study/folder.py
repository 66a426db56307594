"""The result folder. docs/reference.md describes its files."""

import json
import platform
import re
import time
from importlib.metadata import version
from pathlib import Path
from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from compound_lib.errors import InputError
from compound_lib.storage import digest, replacing
from compound_lib.study.export import for_spreadsheet, to_latex

FORMAT = 1
FOLDERS = "notebooks", "pages", "tables", "figures"
CONTENTS = "index.html", *FOLDERS, "runs.csv", "predictions.csv", "run.json"
LIBRARIES = "compound-lib", "keras", "keras-hub", "tensorflow", "numpy", "pandas", "scikit-learn"
RUN = ["model", "variant", "task", "seed"]


def file_name(name: str) -> str:
    """Safe on any system. Names that had to change get a hash, so that they stay distinct."""
    plain = re.sub(r"[^a-z0-9_]+", "_", name.lower())[:80]
    return name if plain == name else f"{plain}_{digest(name)[:4]}"


class ResultFolder:
    def __init__(self, path: str | Path) -> None:
        self.path = Path(path).expanduser()

    def write(self, name: str, text: str) -> None:
        with replacing(self.path / name) as draft:
            draft.write_text(text, "utf-8", newline="")

    def description(self) -> dict[str, Any] | None:
        """What run.json says, if there is one."""
        file = self.path / "run.json"
        if not file.exists():
            return None
        try:
            description = json.loads(file.read_bytes())
            newer, _ = description["format"] > FORMAT, description["versions"]
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise InputError(f"{file} is not a study's run.json. Choose another folder.") from error
        if newer:
            raise InputError(f"{self.path} was written by a later release. Upgrade to use it.")
        return description

    def refuse_if_foreign(self) -> None:
        taken = [name for name in CONTENTS if (self.path / name).exists()]
        if taken and not self.description():
            raise InputError(
                f"{self.path} holds {taken[0]} but is no result folder. Choose another with --out."
            )

    def _move_aside(self, study: str) -> Path:
        aside = self.path / "earlier" / f"{time.strftime('%Y-%m-%d-%H%M%S')}-{study}"
        aside.mkdir(parents=True, exist_ok=True)
        for file in filter(Path.exists, (self.path / name for name in CONTENTS)):
            file.replace(aside / file.name)
            if (aside / file.name).is_dir():
                file.mkdir()  # papermill may be writing there
        return aside

    def start(self, description: dict[str, Any], question: str | None = None) -> Path | None:
        """Describes part one, or a question of part two, in run.json.

        If that was here with another `study`, all results move aside first. Returns where to.
        """
        record, aside = self.description() or {}, None
        before = record.get("questions", {}).get(question, {}) if question else record
        if before.get("study", description["study"]) != description["study"]:
            record, aside = {}, self._move_aside(before["study"])
        if question:
            description = {"questions": record.get("questions", {}) | {question: description}}
        versions = {"python": platform.python_version()} | {n: version(n) for n in LIBRARIES}
        record = {"format": FORMAT} | record | description | {"versions": versions}
        self.write("run.json", json.dumps(record, indent=2) + "\n")
        return aside

    def add_runs(self, runs: pd.DataFrame, predictions: pd.DataFrame | None = None) -> None:
        """A run takes the place of an earlier one of the same model, variant, task and seed."""
        for name, table in ("predictions.csv", predictions), ("runs.csv", runs):
            if table is None:
                continue
            table = for_spreadsheet(table.reset_index(drop=True)).astype({"seed": "str"})
            if (self.path / name).exists():
                old = pd.read_csv(self.path / name, dtype="str", keep_default_na=False)
                replaced = old.set_index(RUN).index.isin(table.set_index(RUN).index.unique())
                table = pd.concat([old[~replaced], table.astype(object)])
            table = table.sort_values(RUN, kind="stable")
            self.write(name, table.to_csv(index=False, lineterminator="\n"))

    def add_table(self, table: pd.DataFrame, name: str, caption: str, digits: int) -> None:
        stem = f"tables/{file_name(name)}"
        self.write(f"{stem}.csv", for_spreadsheet(table.round(4)).to_csv(lineterminator="\n"))
        self.write(f"{stem}.tex", to_latex(table, caption, digits))

    def add_figure(self, figure: Figure, name: str) -> None:
        for kind in "png", "pdf":
            with replacing(self.path / "figures" / f"{file_name(name)}.{kind}") as draft:
                figure.savefig(draft, format=kind, dpi=150)
