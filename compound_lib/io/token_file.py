"""A file of words as it was read, and its columns of labels by number or name."""

import re
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import pandas as pd

from compound_lib.errors import InputError
from compound_lib.io.entity_tags import are_entities, normalised

FIELDS = "id", "form", "lemma", "upos", "xpos", "feats", "head", "deprel", "deps", "misc"
NOTHING = "_"
NEVER_LABELS = "suggested", "confidence", "context", "misc:suggested"  # notebook 18 writes these
Lines = list[tuple[int, str]]
Rows = list[tuple[int, list[str]]]  # a row with no cells ends a sentence


def cell_table(path: Path, rows: Rows) -> tuple[pd.DataFrame, pd.Series]:
    """The cells by line and by column from 1, and where a sentence starts."""
    if not (filled := [at for at, (_, cells) in enumerate(rows) if cells]):
        raise InputError(f"{path} holds no words.")
    table = pd.DataFrame(
        [rows[at][1] for at in filled], [rows[at][0] for at in filled], dtype="str"
    )
    starts = pd.Series([not at or not rows[at - 1][1] for at in filled], table.index)
    return table.rename(columns=lambda at: at + 1), starts


@dataclass(frozen=True)
class TokenFile:
    """`words`, `starts` (of sentences), `cells` and `splits` are by line. Columns count from 1.

    `names` has the columns that can be labels, and `usual` is the one meant if none is named.
    """

    path: Path
    format: str
    cells: pd.DataFrame
    starts: pd.Series
    word_column: int = 1
    names: dict[int, str] = field(default_factory=dict)
    usual: int | None = None
    comments: Lines = field(default_factory=list)
    splits: pd.Series | None = None
    conllu: dict[int, str] | None = None  # the file's lines, if it is CoNLL-U

    @property
    def words(self) -> pd.Series:
        return self.cells[self.word_column]

    @property
    def sentences(self) -> pd.Series:
        """For each word, the first line of its sentence."""
        return self.words.index.to_series().where(self.starts).ffill().astype(int)

    @cached_property
    def columns(self) -> list[str]:
        """The names of those that hold any label. Each key of FEATS and MISC counts as one."""
        names, keys = [], set()
        for at, name in self.names.items():
            values = set(self.cells[at].unique()) - {NOTHING, ""}
            if values and not (self.conllu and name == "misc"):
                names.append(name)
            if self.conllu and name in ("feats", "misc"):
                entries = (entry for value in values for entry in value.split("|") if "=" in entry)
                keys |= {f"{name}:{entry.partition('=')[0]}" for entry in entries}
        return [name for name in names + sorted(keys) if name.lower() not in NEVER_LABELS]

    def find(self, column: str) -> str | None:
        """The column's own name, from a number or a name in any letter case."""
        if re.fullmatch("[0-9]{1,9}", column := column.strip()):
            return self.names.get(int(column))
        known = [*self.names.values(), *(n for n in self.columns if n not in self.names.values())]
        alike = [name for name in known if name.lower() == column.lower()]
        found = [name for name in alike if name == column] or alike
        if len(found) > 1:
            raise InputError(f"{self.path} has several columns named {column!r}. Give a number.")
        return next(iter(found), None)

    def listed(self) -> str:
        shown = {name: name for name in self.columns}
        for at, name in self.names.items():
            hint = f"such as {self.cells[at].iloc[0]}" if name.isdigit() else at
            shown |= {name: f"{name} ({hint})"} if name in shown else {}
        return f"Its columns of labels are {', '.join(shown.values()) or 'none'}."

    def choose(self, column: str | None = None, like: str | None = None) -> str:
        """The column named, or else one `like` another file's, or else the usual one."""
        if column and not self.find(column):
            raise InputError(f"{self.path} has no column of labels {column!r}. {self.listed()}")
        if found := self.find(column or like or ""):
            return found
        filled = [name for name in self.columns if name != "misc:SpaceAfter"]
        if len(filled) == 1 or self.usual:
            return filled[0] if len(filled) == 1 else self.names[self.usual or 0]
        choose = " Choose one as the task, or as FILE#COLUMN." if self.columns else ""
        raise InputError(f"{self.path}: which column has the tags? {self.listed()}{choose}")

    def labels(self, name: str) -> pd.Series:
        """NaN where a word has no label. That a word has no such feature is the label `_`."""
        whole, _, key = (name, "", "") if name in self.names.values() else name.partition(":")
        cells = self.cells[next(at for at, own in self.names.items() if own == whole)]
        if key:
            cells = cells.str.extract(rf"(?:^|\|){re.escape(key)}=([^|]+)", expand=False)
            cells = cells.str.replace(r"\p", "|")  # as CoNLL-U escapes a bar
        tags = normalised(cells.mask(cells.isin([NOTHING, ""])), self.starts, f"{self.path}, line")
        if re.match("(?i)ner", name) and tags.count() and tags.dropna().str.isdigit().all():
            raise InputError(f"{self.path} has numbers in {name}. Write tags such as B-PER and O.")
        if self.conllu and (key or name in ("feats", "misc")) and not are_entities(tags.unique()):
            fields = [at for at, own in self.names.items() if own != "misc"]
            annotated = (self.cells[fields] != NOTHING).any(axis=1)
            return tags.mask(tags.isna() & annotated, NOTHING) if tags.count() else tags
        return tags

    def summary(self, *columns: str) -> str:
        """What was read, in one line, so that a wrong reading shows at once."""
        first = zip(self.words[:5], *(self.labels(name)[:5] for name in columns), strict=True)
        pairs = " ".join("/".join(map(str, pd.Series(row).fillna(NOTHING))) for row in first)
        labels = f", labels from {' and '.join(columns)}" if columns else ""
        sentences = "1 sentence" if self.starts.sum() == 1 else f"{self.starts.sum():,} sentences"
        return (
            f"Read {self.path.name} as {self.format}: {sentences}, "
            f"{len(self.words):,} words from column {self.word_column}{labels}: {pairs} …"
        )
