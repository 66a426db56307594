"""Tables as LaTeX to paste into a paper. Whatever a label or a word says, it stays text.

The type is never smaller than footnotesize. So a table that is too wide has its text wrapped, and
then its columns dealt out over several parts. One that is too long goes on in another float.
"""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from string import ascii_uppercase
from textwrap import wrap

import pandas as pd

from compound_lib._errors import InputError, refuse_if_outdated
from compound_lib._notebook.tables import is_prose, rounded

ESCAPES = {character: "\\" + character for character in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",  # after a line break, [ and * would be read as its options
    "*": "{*}",
    "±": r"$\pm$",
    "−": "$-$",
    "–": "--",
    "×": r"$\times$",
    "ρ": r"$\rho$",
    "\u200b": r"\allowbreak{}",
}
HEADINGS = {"sd": "SD", "p": "p"}
LONGEST_WORD = 24  # characters. A longer one, such as a path, may be broken
# Widths are in ems of the table's type.
PAGE = 38.5  # a line of the article class, at any of its sizes
COLUMN = 23  # one of two columns, as in ACL's style
GAP = 1.0  # between columns
NARROWEST_TEXT = 7  # text is wrapped no further
PAGE_LINES = 42
EMS = (
    dict.fromkeys(" .,:;'[]fijl-", 0.34)
    | dict.fromkeys("()rst", 0.4)
    | dict.fromkeys("bdhknpquvxy", 0.56)
    | dict.fromkeys(f"{ascii_uppercase}w&<>=+−±×", 0.8)
    | dict.fromkeys("m%#@", 0.85)
    | dict.fromkeys("MW", 1.04)
)


def latex_text(text: str) -> str:
    return _breakable(text).translate(str.maketrans(ESCAPES))


def _breakable(text: str) -> str:
    long_word = rf"[^\s\u200b]{{{LONGEST_WORD + 1},}}"
    return re.sub(long_word, lambda word: "\u200b".join(wrap(word[0], 10)), text)


def _width(text: str) -> float:
    """A little more than the text takes in Computer Modern."""
    return sum(EMS.get(character, 0.52) for character in text)


def _words(text: str) -> list[str]:
    return re.split(r"[ \u200b]", _breakable(text))


def _lines(text: str, width: float) -> int:
    lines = 1
    used = 0.0
    for word in _words(text):
        if used and used + _width(word) > width:
            lines += 1
            used = 0.0
        used += _width(f"{word} ")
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
        return max(map(_width, [self.heading, *self.cells]))

    @property
    def narrowest(self) -> float:
        """Headings and text may wrap. Numbers may not."""
        texts = (
            [self.heading, self.group, *self.cells] if self.is_text else [self.heading, self.group]
        )
        longest_word = max(_width(word) for text in texts for word in _words(text))
        longest_cell = max(map(_width, self.cells), default=0)
        return max(
            longest_word, min(longest_cell, NARROWEST_TEXT) if self.is_text else longest_cell
        )

    def cell(self, text: str, place: str = "t") -> str:
        return _boxed(text, self.width, "raggedright" if self.is_text else "raggedleft", place)


def _boxed(text: str, width: float, align: str, place: str) -> str:
    if _width(text) <= width:
        return latex_text(text)
    return rf"\parbox[{place}]{{{width:.1f}em}}{{\{align}\strut {latex_text(text)}\strut}}"


def _readable(name: object) -> str:
    """One of our names, such as `control_gain`, as a heading. Any other stays as it is."""
    text = "" if name is None else str(name)
    if not re.fullmatch(r"[a-z][a-z_0-9]*( .*)?", text):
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


def _columns(table: pd.DataFrame, digits: int) -> tuple[list[Column], list[Column]]:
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


def _span(widths: Sequence[float]) -> float:
    return sum(widths) + GAP * (len(widths) - 1)


def _fitted(columns: list[Column]) -> list[Column]:
    """Each at its narrowest, and then with its share of what is left of the page."""
    spare = max(0.0, PAGE - _span([column.narrowest for column in columns]))
    wanted = [max(0.0, column.widest - column.narrowest) for column in columns]
    share = min(1.0, spare / sum(wanted)) if any(wanted) else 0.0
    widths = [c.narrowest + share * more + 1e-6 for c, more in zip(columns, wanted, strict=True)]
    return [replace(c, width=width) for c, width in zip(columns, widths, strict=True)]


def _side_by_side(labels: list[Column], others: list[Column]) -> Iterator[list[Column]]:
    """As many columns at a time as fit the page, each time after the labels."""
    taken: list[Column] = []
    for column in others:
        needed = _span([each.narrowest for each in (*labels, *taken, column)])
        if taken and needed > PAGE:
            yield _fitted(labels + taken)
            taken = []
        taken.append(column)
    yield _fitted(labels + taken)


def _head(columns: list[Column]) -> list[str]:
    lines = []
    if any(column.group for column in columns):
        groups: list[list[Column]] = []
        for column in columns:
            if not groups or groups[-1][0].group != column.group:
                groups.append([])
            groups[-1].append(column)
        spans = []
        for group in groups:
            text = _boxed(group[0].group, _span([c.width for c in group]), "centering", "b")
            spans.append(
                rf"\multicolumn{{{len(group)}}}{{c}}{{{text}}}" if text else "&" * (len(group) - 1)
            )
        lines.append(" & ".join(spans) + r" \\")
    headings = ["$p$" if c.heading == "p" else c.cell(c.heading, "b") for c in columns]
    return [*lines, " & ".join(headings) + r" \\"]


def _tabular(columns: list[Column], rows: Sequence[int], n_labels: int) -> str:
    """An outer label is written only where it changes."""
    formats = "".join("l" if column.is_text else "r" for column in columns)
    lines = [
        rf"\begin{{tabular}}{{@{{}}{formats}@{{}}}}",
        r"\toprule",
        *_head(columns),
        r"\midrule",
    ]
    previous: list[str] = []
    for row in rows:
        texts = [column.cells[row] for column in columns]
        cells = [column.cell(column.cells[row]) for column in columns]
        for at in range(n_labels - 1):
            if texts[: at + 1] == previous[: at + 1]:
                cells[at] = ""
        lines.append(" & ".join(cells) + r" \\")
        previous = texts
    return "\n".join([*lines, r"\bottomrule", r"\end{tabular}"])


def _pages(parts: list[list[Column]], n_labels: int, room: int) -> list[list[str]]:
    """The tabulars of each float, which has room for so many lines."""
    pages: list[list[str]] = [[]]
    used = 0
    for columns in parts:
        head = 3 + max(_lines(f"{c.group} {c.heading}", c.width) for c in columns)
        used += head
        rows: list[int] = []
        for row in range(len(columns[0].cells)):
            height = max(_lines(column.cells[row], column.width) for column in columns)
            if used + height > room and (rows or pages[-1]):
                if rows:
                    pages[-1].append(_tabular(columns, rows, n_labels))
                pages.append([])
                rows = []
                used = head
            rows.append(row)
            used += height
        pages[-1].append(_tabular(columns, rows, n_labels))
    return pages


def latex_table(table: pd.DataFrame, caption: str, label: str = "", digits: int = 2) -> str:
    """The table as LaTeX, with a caption and a label such as "tab:gains". It needs booktabs."""
    refuse_if_outdated(table)
    if not re.fullmatch(r"[A-Za-z0-9:._+-]*", label):
        raise InputError(f"A label has only letters, digits and any of :._+- and not {label!r}.")
    labels, others = _columns(table, digits)
    parts = list(_side_by_side(labels, others)) if labels or others else []
    width = max((_span([column.width for column in part]) for part in parts), default=0)
    kind = "table" if width <= COLUMN else "table*"  # which spans both columns of a page
    room = PAGE_LINES - math.ceil(len(caption) / 50)
    floats = []
    for number, tabulars in enumerate(_pages(parts, len(labels), room)):
        lines = [rf"\begin{{{kind}}}", r"\centering\footnotesize"]
        lines.append(rf"\setlength{{\tabcolsep}}{{{GAP / 2}em}}")
        lines.append("\\par\\medskip\n".join(tabulars))
        if number:
            lines.append(r"\addtocounter{table}{-1}\caption{(Continued.)}")
        else:
            lines.append(rf"\caption{{{latex_text(caption)}}}")
            if label:
                lines.append(rf"\label{{{label}}}")
        floats.append("\n".join([*lines, rf"\end{{{kind}}}", ""]))
    return "".join(floats)
