"""The result folder. docs/reference.md lists the files."""

import json
import os
import platform
import re
import time
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import Any
from uuid import uuid4

import pandas as pd
from filelock import FileLock, Timeout
from matplotlib.figure import Figure

from compound_lib.errors import InputError
from compound_lib.files.tables import for_spreadsheet
from compound_lib.files.text import FOR_EXCEL, replacing, write_text
from compound_lib.jobs.keys import digest
from compound_lib.study.output.latex import latex_table

FORMAT = 2
FOLDERS = "notebooks", "pages", "tables", "figures", "taggers", "predictions"
LISTS = "runs.csv", "predictions.csv"
LIBRARIES = "compound-lib", "keras", "keras-hub", "tensorflow", "numpy", "pandas", "scikit-learn"
SHARED = {
    "format",
    "versions",
    "revisions",
    "tables",
}  # the keys of run.json that are no one study's
RUN = ["model", "variant", "task", "seed"]


def file_name(name: str) -> str:
    """A name that is safe on any system. One that had to change gets a hash, to stay distinct."""
    plain = re.sub(r"[^a-z0-9_]+", "_", name.lower())[:80]
    return name if plain == name else f"{plain}_{digest(name)[:4]}"


def run_file(run_id: str) -> str:
    return f"predictions/{file_name(run_id)}.npz"


def _was_executed(notebook: Path) -> bool:
    try:
        return "papermill" in json.loads(notebook.read_bytes())["metadata"]
    except (ValueError, KeyError, TypeError, OSError):
        return False


def _in_csv(number: float) -> str:
    """To four places; or to four digits, if it is as small as a learning rate."""
    return str(round(number, 4) if abs(number) >= 0.01 else float(f"{round(number, 12):.4g}"))


def _read_list(path: Path) -> pd.DataFrame:
    return pd.read_csv(path, dtype="str", keep_default_na=False)


def _entry_in(record: dict[str, Any], question: str | None) -> dict[str, Any]:
    return record.get("questions", {}).get(question, {}) if question else record


def _conflicts(before: Mapping[str, Any], now: Mapping[str, Any], ignored: Collection[str]) -> bool:
    """Whether two entries of run.json disagree on the data, or on a parameter that both have."""
    if "parameters" not in before:
        return False
    old = before["parameters"]
    new = now["parameters"]
    compared = (old.keys() & new.keys()) - {*ignored}
    return before.get("hashes", {}) != now["hashes"] or any(old[n] != new[n] for n in compared)


class ResultFolder:
    """When a study's data or a parameter differs from run.json, its results move aside."""

    def __init__(self, path: str | Path) -> None:
        self.path = Path(path).expanduser()
        self.lock = FileLock(self.path / ".lock")  # notebooks side by side take turns to write
        self._started: tuple[dict[str, Any], Collection[str], str | None] | None = None

    def write(self, name: str, text: str) -> None:
        write_text(self.path / name, [text], FOR_EXCEL if name.endswith(".csv") else "utf-8")

    def description(self) -> dict[str, Any] | None:
        """What run.json says, if there is one."""
        file = self.path / "run.json"
        if not file.exists():
            return None
        try:
            description = json.loads(file.read_bytes())
            newer = description["format"] > FORMAT
            _ = description["versions"]
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise InputError(f"{file} is not a study's run.json. Choose another folder.") from error
        if newer:
            raise InputError(f"{self.path} was written by a later release. Upgrade to use it.")
        return description

    def _files(self) -> list[Path]:
        """Those under the names that a study writes."""
        inside = (file for name in FOLDERS for file in sorted((self.path / name).rglob("*")))
        named = (self.path / name for name in ("index.html", "report.html", *LISTS))
        return list(filter(Path.is_file, [*named, *inside]))

    def refuse_if_foreign(self, notebooks: Iterable[str] = ()) -> None:
        """`notebooks` names those that are about to be written, which must replace no source."""
        sources = (self.path / "notebooks" / name for name in notebooks)
        taken = [file for file in sources if file.exists() and not _was_executed(file)]
        if not self.description():
            taken += [f for f in self._files() if not f.is_relative_to(self.path / "notebooks")]
        if taken:
            raise InputError(
                f"{self.path} holds {taken[0].relative_to(self.path)}, which no study wrote, so it "
                "is no result folder. Choose another as `out`."
            )

    def refuse_inputs_inside(self, parameters: Iterable[object]) -> None:
        """A file among the results would be moved aside or written over."""
        ours = [(self.path / name).resolve() for name in FOLDERS]
        for name in (part for text in parameters for part in re.split("[,#]", str(text))):
            if os.path.isfile(name) and Path(name).resolve().parent in ours:  # noqa: PTH113
                raise InputError(f"{name} is among the results, which are replaced. Copy it out.")

    @contextmanager
    def reserved(self) -> Iterator[None]:
        """For one `compound-study run` at a time."""
        self.path.mkdir(parents=True, exist_ok=True)
        try:
            held = FileLock(self.path / ".running").acquire(timeout=0)
        except Timeout:
            raise InputError(
                f"Another run is writing to {self.path}. Wait for it, or choose another --out."
            ) from None
        with held:
            yield

    def is_reserved(self) -> bool:
        try:
            with self.reserved():
                return False
        except InputError:
            return True

    @contextmanager
    def _editing(self) -> Iterator[dict[str, Any]]:
        """Yields the content of run.json, and saves it again."""
        self.path.mkdir(parents=True, exist_ok=True)
        with self.lock:
            record = self.description() or {}
            yield record
            self.write("run.json", json.dumps(record, indent=2) + "\n")

    def _move_aside(self, record: dict[str, Any], question: str | None) -> Path | None:
        """Moves a study's results to a new folder under `earlier`, and takes it out of `record`.

        A question lists its `results`. All others count as one study's, since we cannot tell.
        """
        questions = record.get("questions", {})
        is_alone = "results" in _entry_in(record, question)
        staying = {n: own for n, own in questions.items() if is_alone or "results" in own}
        staying.pop(question, None)
        theirs = {name for own in staying.values() for name in own.get("results", [])}
        ours = {"index.html", "report.html", *questions.get(question, {}).get("results", [])}

        def moves(name: str) -> bool:
            return name not in theirs and (name in ours or not is_alone)

        shared = {key: record[key] for key in record.keys() & SHARED}
        leaving = {name: own for name, own in questions.items() if name not in staying}
        earlier = (shared if is_alone else record) | {"questions": leaving}
        if not is_alone:
            record.clear()
        record |= shared | {"questions": staying}

        notebooks = self.path / "notebooks"
        files = [f for f in self._files() if notebooks not in f.parents or _was_executed(f)]
        names = [file.relative_to(self.path).as_posix() for file in files]
        names = [name for name in names if name != "runs.csv" and moves(name)]
        if not names:
            return None
        aside = f"earlier/{time.strftime('%Y-%m-%d-%H%M%S')}-{uuid4().hex[:4]}"
        self.write(f"{aside}/run.json", json.dumps(earlier, indent=2) + "\n")
        for name in names:
            (self.path / aside / name).parent.mkdir(exist_ok=True, parents=True)
            (self.path / name).replace(self.path / aside / name)
        if (self.path / "runs.csv").exists():
            runs = _read_list(self.path / "runs.csv")
            goes = runs.run_id.map(run_file).map(moves).astype(bool)
            for name, rows in (f"{aside}/runs.csv", runs[goes]), ("runs.csv", runs[~goes]):
                self.write(name, rows.to_csv(index=False, lineterminator="\n"))
                if rows.empty:
                    (self.path / name).unlink()
        return self.path / aside

    def start(
        self, entry: dict[str, Any], ignored: Collection[str], question: str | None = None
    ) -> Path | None:
        """Notes the `hashes` and `parameters` of part one, or of a question of part two.

        Returns where earlier results went, if they had to move.
        """
        self.refuse_if_foreign()
        entry = json.loads(json.dumps(entry))
        self._started = dict(entry), ignored, question
        aside = None
        with self._editing() as record:
            before = _entry_in(record, question)
            if _conflicts(before, entry, ignored):
                aside = self._move_aside(record, question)
                before = {}
            entry["parameters"] = before.get("parameters", {}) | entry["parameters"]
            record["format"] = FORMAT
            if question:
                entry["results"] = before.get("results", [])
                record.setdefault("questions", {})[question] = entry
            else:
                record.update(entry)
            record["versions"] = {"python": platform.python_version()}
            record["versions"] |= {name: version(name) for name in LIBRARIES}
        return aside

    @contextmanager
    def adding(self) -> Iterator[None]:
        """For the study that called `start` to add results, unless another has taken its place."""
        assert self._started
        entry, ignored, question = self._started
        self.path.mkdir(parents=True, exist_ok=True)
        with self.lock:
            listed = _entry_in(self.description() or {}, question)
            if _conflicts(listed, entry, ignored):
                raise InputError(
                    f"A study with other data or parameters now has the result folder "
                    f"{self.path.name}. Give each its own `out`. Finished runs are kept."
                )
            if "parameters" not in listed:
                self.start(entry, ignored, question)
            yield

    def note(self, key: str, entries: Mapping[str, object]) -> None:
        """Adds entries under a key of run.json."""
        with self._editing() as record:
            record.setdefault(key, {}).update(entries)

    def claim(self, *names: str) -> list[Path]:
        """The paths of some results, which now move aside only with this study's."""
        if question := self._started and self._started[2]:
            with self._editing() as record:
                entry = _entry_in(record, question)
                entry["results"] = sorted({*entry.get("results", []), *names})
        return [self.path / name for name in names]

    def lists(self, runs: pd.DataFrame) -> bool:
        """Whether these very runs are listed. One that was trained again took another time."""
        if not (self.path / "runs.csv").exists():
            return False
        with self.lock:
            listed = _read_list(self.path / "runs.csv")
        known = set(zip(listed.run_id, pd.to_numeric(listed.seconds), strict=True))
        return known.issuperset(zip(runs.run_id, runs.seconds, strict=True))

    def add_to_list(self, name: str, rows: pd.DataFrame) -> None:
        """A run's rows take the place of those of the same model, variant, task and seed."""
        rows = rows.reset_index(drop=True)
        rows = for_spreadsheet(rows).astype({"seed": "str"})
        with self.lock:
            if (self.path / name).exists():
                old = _read_list(self.path / name)
                replaced = old.set_index(RUN).index.isin(rows.set_index(RUN).index.unique())
                rows = pd.concat([old[~replaced], rows.astype(object)])
            id_last = sorted(rows, key=lambda column: column == "id")
            rows = rows.sort_values(RUN, kind="stable")[id_last]
            self.write(name, rows.to_csv(index=False, lineterminator="\n"))

    def add_table(
        self, table: pd.DataFrame, name: str, caption: str, digits: int, rows: int | None
    ) -> None:
        """The LaTeX has only so many `rows`."""
        name = file_name(name)
        self.note("tables", {name: [table.index.nlevels, table.columns.nlevels]})
        self.claim(f"tables/{name}.csv", f"tables/{name}.tex")
        text = for_spreadsheet(table).to_csv(lineterminator="\n", float_format=_in_csv)
        self.write(f"tables/{name}.csv", text)
        latex = latex_table(table.iloc[:rows], caption, f"tab:{name}", digits)
        self.write(f"tables/{name}.tex", latex)

    def add_figure(self, figure: Figure, name: str) -> None:
        for path in self.claim(f"figures/{file_name(name)}.png", f"figures/{file_name(name)}.pdf"):
            with replacing(path) as draft:
                figure.savefig(draft, format=path.suffix[1:], dpi=150)

    def add_notebook(self, name: str) -> Path:
        """Where an executed notebook is to go."""
        self.refuse_if_foreign([name])
        return self.claim(f"notebooks/{name}", f"pages/{Path(name).stem}.html")[0]
