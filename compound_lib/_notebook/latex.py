"""Tables as LaTeX to paste into a paper. Whatever a label or a word says, it stays text."""

import math
import re
from collections.abc import Sequence
from itertools import groupby

import pandas as pd

from compound_lib._errors import InputError, refuse_if_outdated
from compound_lib._notebook.latex_layout import (
    GAP,
    LONGEST_WORD,
    PAGE,
    Column,
    Layout,
    breakable,
    columns_of,
    height_of,
    span,
    width_of,
)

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
COLUMN = 23  # ems across one of two columns, as in ACL's style
PAGE_LINES = 46


def latex_text(text: str, longest_word: int = LONGEST_WORD) -> str:
    return breakable(text, longest_word).translate(str.maketrans(ESCAPES))


def _boxed(text: str, width: float, align: str, place: str) -> str:
    if width_of(text) <= width:
        return latex_text(text)
    return rf"\parbox[{place}]{{{width:.1f}em}}{{\{align}\strut {latex_text(text)}\strut}}"


def _cell(column: Column, text: str, place: str = "t") -> str:
    return _boxed(text, column.width, "raggedright" if column.is_text else "raggedleft", place)


def _head(columns: list[Column]) -> list[str]:
    lines = []
    if any(column.group for column in columns):
        groups = [list(own) for _, own in groupby(columns, lambda column: column.group)]
        spans = []
        for group in groups:
            text = _boxed(group[0].group, span([c.width for c in group]), "centering", "b")
            spans.append(
                rf"\multicolumn{{{len(group)}}}{{c}}{{{text}}}" if text else "&" * (len(group) - 1)
            )
        lines.append(" & ".join(spans) + r" \\")
    headings = ["$p$" if c.heading == "p" else _cell(c, c.heading, "b") for c in columns]
    return [*lines, " & ".join(headings) + r" \\"]


def _tabular(columns: list[Column], rows: Sequence[int], layout: Layout) -> str:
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
        if layout.sections and (not previous or layout.sections[row] != layout.sections[row - 1]):
            heading = _boxed(layout.sections[row], PAGE - 2, "raggedright", "t")
            lines.append(rf"\multicolumn{{{len(columns)}}}{{@{{}}l@{{}}}}{{\slshape {heading}}} \\")
        texts = [column.cells[row] for column in columns]
        cells = [_cell(column, column.cells[row]) for column in columns]
        for at in range(len(layout.labels) - 1):
            if texts[: at + 1] == previous[: at + 1]:
                cells[at] = ""
        lines.append(" & ".join(cells) + r" \\")
        previous = texts
    return "\n".join([*lines, r"\bottomrule", r"\end{tabular}"])


def _pages(layout: Layout, room: int) -> list[list[str]]:
    """The tabulars of each float, which has room for so many lines."""
    pages: list[list[str]] = [[]]
    used = 0
    for columns in layout.parts():
        head = 3 + max(height_of(f"{c.group} {c.heading}", c.width) for c in columns)
        used += head
        rows: list[int] = []
        for row in range(len(columns[0].cells)):
            height = max(height_of(column.cells[row], column.width) for column in columns)
            if layout.sections and (not row or layout.sections[row] != layout.sections[row - 1]):
                height += height_of(layout.sections[row], PAGE - 2)
            if used + height > room and (rows or pages[-1]):
                if rows:
                    pages[-1].append(_tabular(columns, rows, layout))
                pages.append([])
                rows = []
                used = head
            rows.append(row)
            used += height
        pages[-1].append(_tabular(columns, rows, layout))
    return pages


def latex_table(table: pd.DataFrame, caption: str, label: str = "", digits: int = 2) -> str:
    """The table as LaTeX, with a caption and a label such as "tab:gains". It needs booktabs."""
    refuse_if_outdated(table)
    if not re.fullmatch(r"[A-Za-z0-9:._+-]*", label):
        raise InputError(f"A label has only letters, digits and any of :._+- and not {label!r}.")
    layout = Layout(*columns_of(table, digits))
    if not layout.is_roomy:
        layout = layout.with_notes()
    if not layout.is_roomy:
        layout = layout.with_sections()
    caption = " ".join([caption, *layout.notes])
    widths = [span([column.width for column in part]) for part in layout.parts()]
    is_narrow = max([*widths, *map(width_of, layout.sections)], default=0) <= COLUMN
    kind = "table" if is_narrow else "table*"  # which spans both columns of a page
    room = PAGE_LINES - math.ceil(len(caption) / 50)
    floats = []
    for number, tabulars in enumerate(_pages(layout, room)):
        lines = [rf"\begin{{{kind}}}", r"\centering\footnotesize"]
        lines.append(rf"\setlength{{\tabcolsep}}{{{GAP / 2}em}}")
        lines.append("\\par\\medskip\n".join(tabulars))
        if number:
            lines.append(r"\addtocounter{table}{-1}\caption{(Continued.)}")
        else:
            lines.append(rf"\caption{{{latex_text(caption, longest_word=40)}}}")
            if label:
                lines.append(rf"\label{{{label}}}")
        floats.append("\n".join([*lines, rf"\end{{{kind}}}", ""]))
    return "".join(floats)
