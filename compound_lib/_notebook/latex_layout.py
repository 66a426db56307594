"""How a table is laid out on a page of LaTeX, in type that is never smaller than footnotesize.

A table that is too wide takes these steps until it
fits: a column of one value becomes a note, outer labels become headings between the rows, and the
columns are dealt out over several parts. One that is too long goes on in another float.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from string import ascii_uppercase
from textwrap import wrap

import pandas as pd

from compound_lib._notebook.tables import is_prose, rounded

HEADINGS = {"sd": "SD", "p": "p"}
LONGEST_WORD = 24  # characters. A longer one, such as a path, may be broken
# Widths are in ems of the table's type.
PAGE = 38.5  # a line of the article class, at any of its sizes
GAP = 1.0  # between columns
NARROWEST_TEXT = 6  # text is wrapped no further
EMS = (
    dict.fromkeys(" .,:;'[]fijl-", 0.34)
    | dict.fromkeys("()rst", 0.4)
    | dict.fromkeys("bdhknpquvxy", 0.56)
    | dict.fromkeys(f"{ascii_uppercase}w&<>=+−±×", 0.8)
    | dict.fromkeys("m%#@", 0.85)
    | dict.fromkeys("MW", 1.04)
)


def breakable(text: str, longest: int = LONGEST_WORD) -> str:
    long_word = rf"[^\s\u200b]{{{longest + 1},}}"
    return re.sub(long_word, lambda word: "\u200b".join(wrap(word[0], 10)), text)


def width_of(text: str) -> float:
    """A little more than the text takes in Computer Modern."""
    return sum(EMS.get(character, 0.52) for character in text)


def _words(text: str) -> list[str]:
    return re.split(r"[ \u200b]", breakable(text))


def height_of(text: str, width: float) -> int:
    lines = 1
    used = 0.0
    for word in _words(text):
        if used and used + width_of(word) > width:
            lines += 1
            used = 0.0
        used += width_of(f"{word} ")
    return lines


@dataclass(frozen=True)
class Column:
    heading: str
    cells: list[str]
    is_text: bool
    group: str = ""  # the heading above it and its neighbours
    width: float = 0.0

    @property
    def widest(self) -> float:
        return max(map(width_of, [self.heading, *self.cells]))

    @property
    def narrowest(self) -> float:
        """Headings and text may wrap. Numbers may not."""
        texts = (
            [self.heading, self.group, *self.cells] if self.is_text else [self.heading, self.group]
        )
        longest_word = max(width_of(word) for text in texts for word in _words(text))
        longest_cell = max(map(width_of, self.cells), default=0)
        return max(
            longest_word, min(longest_cell, NARROWEST_TEXT) if self.is_text else longest_cell
        )


def _readable(name: object) -> str:
    """One of our names, such as `control_gain`, as a heading. Any other stays as it is."""
    text = "" if name is None else str(name)
    if not re.fullmatch(r"[a-z][a-z_0-9']*( .*)?", text):
        return text
    first, space, rest = text.partition(" ")
    return HEADINGS.get(text, first.replace("_", " ").capitalize() + space + rest)


def _as_text(table: pd.DataFrame, digits: int) -> pd.DataFrame:
    """The cells. An interval joins the value that it is of, as "gain [low, high]"."""
    cells = rounded(table, digits)
    for at, (name, values) in enumerate(table.items()):
        if pd.api.types.is_numeric_dtype(values):
            cells.isetitem(at, cells.iloc[:, at].astype("str").str.replace("-", "−"))
        if name == "p":
            cells["p"] = cells["p"].mask(values < 0.001, "<0.001")
    if table.columns.name or not {"low", "high"} <= set(table.columns):
        return cells
    before = [name for name in table.columns[: table.columns.get_loc("low")] if name != "sd"]
    if not before:
        return cells
    centre = before[-1]
    joined = cells[centre] + " [" + cells["low"] + ", " + cells["high"] + "]"
    cells[centre] = joined.where(table["low"].notna(), cells[centre])
    return cells.drop(columns=["low", "high"]).rename(columns={centre: f"{centre} [95% CI]"})


def columns_of(table: pd.DataFrame, digits: int) -> tuple[list[Column], list[Column]]:
    """Those that name the rows, and the others."""
    cells = _as_text(table, digits)
    labels = []
    if any(cells.index.names) or not isinstance(cells.index, pd.RangeIndex):
        for at, name in enumerate(cells.index.names):
            values = [str(value) for value in cells.index.get_level_values(at)]
            labels.append(Column(_readable(name), values, is_text=True))
    are_our_names = cells.columns.names == [None]  # else they are values, such as a user's labels
    others = []
    for name, values in cells.items():
        *above, heading = name if isinstance(name, tuple) else [name]
        heading = _readable(heading) if are_our_names else str(heading)
        is_text = is_prose(values) or any(len(cell) > LONGEST_WORD for cell in values)
        others.append(Column(heading, values.tolist(), is_text, ", ".join(map(str, above))))
    return labels, others


def span(widths: Sequence[float]) -> float:
    return sum(widths) + GAP * (len(widths) - 1)


def _fitted(columns: list[Column]) -> list[Column]:
    """Each at its narrowest, and then with its share of what is left of the page."""
    spare = max(0.0, PAGE - span([column.narrowest for column in columns]))
    wanted = [max(0.0, column.widest - column.narrowest) for column in columns]
    share = min(1.0, spare / sum(wanted)) if any(wanted) else 0.0
    widths = [c.narrowest + share * more + 1e-6 for c, more in zip(columns, wanted, strict=True)]
    return [replace(c, width=width) for c, width in zip(columns, widths, strict=True)]


def _fits(columns: list[Column]) -> bool:
    return span([column.narrowest for column in columns]) <= PAGE


@dataclass(frozen=True)
class Layout:
    """The columns that name the rows, the others, each row's heading if any, and notes."""

    labels: list[Column]
    others: list[Column]
    sections: Sequence[str] = ()
    notes: Sequence[str] = ()

    @property
    def is_roomy(self) -> bool:
        """Whether it fits with no text wrapped over more than two lines."""
        columns = self.labels + self.others
        return span([max(c.narrowest, c.widest / 2) for c in columns]) <= PAGE

    def with_notes(self) -> "Layout":
        def is_noted(column: Column) -> bool:
            if len(column.cells) < 2 or len(set(column.cells)) > 1:
                return False
            is_score = column in self.others and re.match(r"[−<]?\d+\.\d", column.cells[0])
            return bool(column.heading) and not (column.group or is_score)

        labels = [column for column in self.labels if not is_noted(column)]
        others = [column for column in self.others if not is_noted(column)]
        notes = [f"{c.heading}: {c.cells[0]}." for c in self.labels + self.others if is_noted(c)]
        return replace(self, labels=labels, others=others, notes=notes) if others else self

    def with_sections(self) -> "Layout":
        if len(self.labels) < 2:
            return self
        *outer, inner = self.labels
        named = [[f"{c.heading}: {cell}".removeprefix(": ") for cell in c.cells] for c in outer]
        return replace(
            self, labels=[inner], sections=["; ".join(row) for row in zip(*named, strict=True)]
        )

    def parts(self) -> Iterator[list[Column]]:
        """As many columns at a time as fit the page, each time after the labels."""
        taken: list[Column] = []
        for column in self.others:
            if taken and not _fits([*self.labels, *taken, column]):
                yield _fitted(self.labels + taken)
                taken = []
            taken.append(column)
        if self.labels or taken:
            yield _fitted(self.labels + taken)
