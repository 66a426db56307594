"""Tables as HTML. Whatever a label or a word says, it stays text."""

import html
import re
from itertools import cycle

import numpy as np
import pandas as pd

from compound_lib.verdicts import UNCLEAR

LEFT = ' style="text-align: left"'


def estimate_in(table: pd.DataFrame) -> str | None:
    """The column that `low` and `high` are an interval of. With none, they and `p` are plain."""
    if not table.columns.is_unique or table.columns.nlevels > 1:
        return None
    numbers = table.select_dtypes("number")
    for name in "gain", "mean":
        if {name, "low", "high"} <= set(numbers):
            values = numbers[name].round(9)
            is_outside = (values < numbers.low.round(9)) | (values > numbers.high.round(9))
            if not is_outside.any():
                return name
    return None


def _as_text(column: pd.Series, digits: int, is_estimate: bool) -> list[str]:
    """A small number that is no estimate, such as a learning rate, keeps two digits of its own."""
    largest = max((abs(value) for value in column.dropna() if isinstance(value, float)), default=0)

    def text(value: object) -> str:
        if pd.api.types.is_scalar(value) and pd.isna(value):
            return "–"
        if not isinstance(value, float):
            return str(value)
        short = f"{value:.2g}"
        is_lost = abs(round(value, digits) - value) > abs(value) / 10 > 1e-12
        if is_lost and not is_estimate and (float(short) == value or largest < 0.1):
            return short
        return f"{value:z.{digits}f}"

    return list(map(text, column))


def rounded(table: pd.DataFrame, digits: int) -> pd.DataFrame:
    """The cells as text."""
    estimate = estimate_in(table)
    estimates = (estimate, "sd", "low", "high", "p", "control_gain") if estimate else ()
    cells = {}
    for at, (name, column) in enumerate(table.items()):
        places = 3 if estimate and name == "p" else digits
        cells[at] = _as_text(column, places, name in estimates)
    return pd.DataFrame(cells, table.index, dtype=object).set_axis(table.columns, axis=1)


def is_prose(column: pd.Series) -> bool:
    return bool(column.astype("str").str.contains("[a-z],? [a-z]|[A-Z], [A-Z]").any())


def paragraph(text: str) -> str:
    return f'<p class="tex2jax_ignore mathjax_ignore">{html.escape(text)}</p>'


def as_sentence(text: str) -> dict[str, str]:
    return {"text/html": paragraph(text), "text/plain": text}


def verdict_lines(table: pd.DataFrame) -> list[tuple[str, str, str]]:
    """The claim, verdict and effect of each row. The effect is the column before `low`."""
    effects = table.iloc[:, table.columns.get_loc("low") - 1]
    lines = []
    for effect, (name, row) in zip(effects, table.iterrows(), strict=True):
        shown = "" if pd.isna(effect) else f"{effect:+z.2f} [{row.low:z.2f}, {row.high:z.2f}]"
        if row.verdict.startswith(UNCLEAR) and (row.low > 0 or row.high < 0):
            tests = table.p.count() if "p" in table else len(table)
            shown += f". The interval leaves out zero, but the verdict allows for {tests} tests"
            shown += " and for the control." if "control_gain" in table else "."
        claim = str(name)
        if type(name) is tuple:
            others = (
                f"{level}: {part}" for level, part in zip(table.index.names, name, strict=True)
            )
            claim = f"{name[0]} ({', '.join([*others][1:])})"
        lines.append((claim, row.verdict, shown))
    return lines


def _prose_on_the_left(cells: str, table: pd.DataFrame) -> str:
    """Labels and prose, each with its heading."""
    prose = [is_prose(column) for _, column in table.items()]
    styles = cycle(LEFT if left else "" for left in prose)
    for name in *filter(None, table.index.names), *table.columns[np.array(prose, bool)]:
        heading = html.escape(str(name), quote=False)
        cells = cells.replace(f"<th>{heading}</th>", f"<th{LEFT}>{heading}</th>", 1)
    return re.sub("<td>", lambda _: f"<td{next(styles)}>", cells)


def to_html(table: pd.DataFrame, caption: str, digits: int = 2) -> str:
    cells = rounded(table, digits).to_html(border=0, classes="tex2jax_ignore mathjax_ignore")
    cells = re.sub(r"(\[[\d.]+,) (?=[\d.]+\])", r"\1&nbsp;", cells)  # an interval stays on one line
    cells = cells.replace(' valign="top">', ' style="vertical-align: top">')  # for JupyterLab
    return f"<div>{_prose_on_the_left(cells, table)}<em>{paragraph(caption)}</em></div>"
