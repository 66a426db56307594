"""Tables as LaTeX to paste into a paper. Whatever a label or a word says, it stays text."""

import re
from typing import NamedTuple

import pandas as pd

from compound_lib.errors import InputError
from compound_lib.study.output.tables import estimate_in, rounded

ESCAPES = {character: "\\" + character for character in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "'": r"\textquotesingle{}",
    "`": r"\textasciigrave{}",
    '"': r"\texttt{\char34}",  # LaTeX's usual font has only curly ones
    "[": "{[}",  # after a line break, [ and * would be read as its options
    "*": "{*}",
    "±": r"$\pm$",
    "−": "$-$",
    "–": "--",
    "×": r"$\times$",
    "ρ": r"$\rho$",
    "\0": "{}",
}
LIGATURE = re.compile("(?<=[-–])(?=[-–])|(?<=,)(?=,)")  # LaTeX would join these two into one
# Widths are in digits of the table's type, which are half an em each.
PAGE = 80  # a line of the article class
COLUMN = 50  # one of two columns, as in ACL's style
GAP = 1.6  # between columns


class Column(NamedTuple):
    above: list[str]  # the headings that it shares with its neighbours
    heading: str
    cells: list[str]
    is_text: bool

    def width(self, most: int) -> float:
        """If a heading or a text wraps that is wider than `most`."""
        texts = [self.heading, *self.cells]
        whole = re.split(r"\s|(?<=\w-)", " ".join(texts)) + ([] if self.is_text else self.cells)
        return max([min(most, max(map(_width, texts))), *map(_width, whole)])


def _width(text: str) -> float:
    wide = re.findall("[A-Zmw%&<>=+−±]", text)
    narrow = re.findall(r"[ .,:;()\[\]fijlrst-]", text)
    return 1.05 * len(text) + 0.65 * len(wide) - 0.27 * len(narrow)


def latex_text(text: object) -> str:
    on_one_line = " ".join(str(text).split())
    return LIGATURE.sub("\0", on_one_line).translate(str.maketrans(ESCAPES))


def _boxed(text: str, width: float, place: str) -> str:
    if _width(text) <= width:
        return latex_text(text)
    return rf"\parbox[{place}]{{{width / 2 + 0.1:.1f}em}}{{\raggedright {latex_text(text)}\strut}}"


def _cells(table: pd.DataFrame, digits: int) -> pd.DataFrame:
    """As text. An interval joins the value that it is of, as "gain [low, high]"."""
    cells = rounded(table, digits)
    for at, kind in enumerate(table.dtypes):
        if pd.api.types.is_numeric_dtype(kind):
            cells.isetitem(at, [re.sub("^-", "−", cell) for cell in cells.iloc[:, at]])
    if not (estimate := estimate_in(table)):
        return cells
    if "p" in table.select_dtypes("number"):
        cells["p"] = cells.p.mask(table.p < 0.001, "<0.001")
    joined = cells[estimate] + " [" + cells.low + ", " + cells.high + "]"
    cells[estimate] = joined.where(table.low.notna(), cells[estimate])
    return cells.drop(columns=["low", "high"]).rename(columns={estimate: f"{estimate} [95% CI]"})


def _readable(name: str) -> str:
    """One of our names, such as `control_gain`, as a heading. Any other stays as it is."""
    first, space, rest = name.partition(" ")
    if name == "p" or not re.fullmatch("[a-z][a-z_']*", first):
        return name
    return "SD" if name == "sd" else first.replace("_", " ").capitalize() + space + rest


def _columns(table: pd.DataFrame, digits: int) -> list[Column]:
    """First those that name the rows. An outer label is written only where it changes."""
    columns = []
    index = table.index
    if index.name or not isinstance(index, pd.RangeIndex):
        labels = index.set_names(range(index.nlevels)).to_frame().astype(object).map(str)
        repeats = (labels == labels.shift()).cummin(axis=1)
        repeats.iloc[:, -1] = False
        for at, name in enumerate(index.names):
            above = [""] * (table.columns.nlevels - 1)
            cells = labels[at].mask(repeats[at], "").tolist()
            columns.append(Column(above, str(name or ""), cells, is_text=True))
    words = table.select_dtypes(exclude="number").columns
    for name, own in _cells(table, digits).items():
        *above, heading = map(str, name if table.columns.nlevels > 1 else [name])
        columns.append(Column(above, heading, own.tolist(), is_text=name in words))
    if estimate_in(table):
        return [column._replace(heading=_readable(column.heading)) for column in columns]
    return columns


def latex_table(
    table: pd.DataFrame | pd.Series, caption: str, label: str = "", digits: int = 2
) -> str:
    """The table as LaTeX, with a caption and a label such as "tab:gains". It needs booktabs."""
    if not re.fullmatch(r"[A-Za-z0-9:._+-]*", label):
        raise InputError(f"A label has only letters, digits and any of :._+- and not {label!r}.")
    if isinstance(table, pd.Series):
        table = table.to_frame("" if table.name is None else table.name)
    if estimate_in(table) and table.columns.name:  # as `compare` heads a provisional table
        caption += f" ({table.columns.name})"
    columns = _columns(table, digits)
    for most in range(PAGE, 0, -1):
        widths = [column.width(most) for column in columns]
        total = sum(widths) + GAP * (len(columns) - 1)
        if total <= PAGE:
            break

    headings = []
    texts = []
    for column, width in zip(columns, widths, strict=True):
        is_p = column.heading == "p" and estimate_in(table)
        heading = "$p$" if is_p else _boxed(column.heading, width, "b")
        headings.append([*map(latex_text, column.above), heading])
        texts.append([_boxed(cell, width, "t") for cell in column.cells])
    levels = [list(level) for level in zip(*headings, strict=True)]
    shown = pd.DataFrame(texts).T.set_axis(levels if len(levels) != 1 else levels[0], axis=1)
    styler = shown.style.hide()
    commands = {"label": f"{{{label}}}"} if label else {}
    commands["footnotesize" if total <= PAGE else "scriptsize"] = rf"\tabcolsep={GAP / 4}em"
    styler.set_table_styles([{"selector": c, "props": [("", own)]} for c, own in commands.items()])
    formats = "".join("l" if column.is_text else "r" for column in columns)
    return styler.to_latex(
        caption=latex_text(caption) or " ",
        column_format=f"@{{}}{formats}@{{}}",
        environment="table" if total <= COLUMN else "table*",  # which spans two columns
        position_float="centering",
        multicol_align="c",
        hrules=True,
    )
