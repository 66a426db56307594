"""A file of words as it was read, and its columns of labels by number or name."""

import re
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from compound_lib.errors import InputError
from compound_lib.io.token_rows import Lines
from compound_lib.tagging.spans import are_entities

FIELDS = "id", "form", "lemma", "upos", "xpos", "feats", "head", "deprel", "deps", "misc"
NOTHING = "_"


@dataclass(frozen=True)
class TokenFile:
    """`words`, `starts` (of sentences) and `cells` are by line, and columns count from 1.

    `names` has the columns that can be labels, and `usual` is the one meant if none is named.
    """

    path: Path
    words: pd.Series
    starts: pd.Series
    cells: pd.DataFrame
    names: dict[int, str]
    usual: int | None
    comments: Lines = field(default_factory=list)
    conllu: dict[int, str] | None = None  # the file's lines, if it is CoNLL-U

    @property
    def sentences(self) -> pd.Series:
        """For each word, the first line of its sentence."""
        return self.words.index.to_series().where(self.starts).ffill().astype(int)

    def _keys(self, at: int) -> list[str]:
        entries = (e for cell in self.cells[at].unique() for e in cell.split("|") if "=" in e)
        return sorted({f"{self.names[at]}:{entry.partition('=')[0]}" for entry in entries})

    def columns(self) -> list[str]:
        """The names of those that hold any label."""
        filled = [at for at in self.names if not self.cells[at].isin([NOTHING, ""]).all()]
        if not self.conllu:
            return [self.names[at] for at in filled]
        return [self.names[at] for at in filled if at != 10] + self._keys(6) + self._keys(10)

    def find(self, column: str) -> str | None:
        """The column's own name, from a number or a name in any letter case."""
        if re.fullmatch("[0-9]{1,9}", column := column.strip()):
            return self.names.get(int(column))
        known = [*self.names.values(), *(self.columns() if ":" in column else ())]
        found = [n for n in known if n == column] or [
            n for n in known if n.lower() == column.lower()
        ]
        if len(found) > 1:
            raise InputError(f"{self.path} has several columns named {column!r}. Give a number.")
        return next(iter(found), None)

    def listed(self) -> str:
        numbers = {name: at for at, name in self.names.items()}
        shown = [
            f"{name} ({numbers[name]})"
            if name in numbers and not name.isdigit()
            else f"{name} (such as {self.cells[int(name)].iloc[0]})"
            if name in numbers
            else name
            for name in self.columns()
        ]
        return f"Its columns of labels are {', '.join(shown)}." if shown else "It has no labels."

    def choose(self, column: str | None = None, like: str | None = None) -> str:
        """The column named, or else one `like` another file's, or else the usual one."""
        if not column and like and (self.conllu and is_field(like) or not self.usual):
            column = like if self.conllu or self.find(like) else None
        if column:
            if found := self.find(column):
                return found
            raise InputError(f"{self.path} has no column of labels {column!r}. {self.listed()}")
        if not self.usual:
            choose = " Choose one as the task, or as FILE#COLUMN." * bool(self.names)
            raise InputError(f"{self.path}: which column has the tags? {self.listed()}{choose}")
        return self.names[self.usual]

    def labels(self, name: str) -> pd.Series:
        """NaN where a word has no label. That a word has no such feature is the label `_`."""
        whole, _, key = name.partition(":") if self.conllu else (name, "", "")
        cells = self.cells[next(at for at, own in self.names.items() if own == whole)]
        if key:
            cells = cells.str.extract(rf"(?:^|\|){re.escape(key)}=([^|]+)", expand=False)
            if are_entities(cells):  # some files mark only the entities
                return cells if (cells == "O").any() else cells.fillna("O")
            return cells.fillna(NOTHING)
        if self.conllu and name in ("feats", "misc") and (cells != NOTHING).any():
            return cells
        return cells.mask(cells.isin([NOTHING, ""]))


def is_field(name: str) -> bool:
    return name in FIELDS[2:] or name.startswith(("feats:", "misc:"))
