"""A spreadsheet's cells as text, and the cells whose text a spreadsheet has destroyed."""

import datetime
import re
from typing import Any

import pandas as pd

# 0, 000, 0.00, #,##0.0 and 0%: the formats of numbers that look alike everywhere.
NUMBER_FORMAT = re.compile(r"(?P<groups>#,##)?(?P<whole>0+)(\.(?P<decimals>0+))?(?P<percent>%?)")
TIME_FORMAT = re.compile(r"(?P<hours>hh?):mm(?P<seconds>:ss)?(;@)?", re.I)
LOST = re.compile("⟨(a date|a time|a formatted number|the error) .*⟩")  # stands for such a cell
ERROR = re.compile(r"#(NAME\?|VALUE!|REF!|DIV/0!|NUM!|NULL!|SPILL!|N/A)")
CONTROL = re.compile("[\x00-\x08\x0b-\x1f\ufffe\uffff]")  # XML cannot hold these
ESCAPED_CONTROL = re.compile("_x(00[01][0-9A-F]|FFF[EF])_")
ADVICE = "Format the column as text, and type the cell again."


def _number_as_shown(number: float, form: str) -> str:
    if form.lower() in ("general", "@"):
        return str(number)
    parts = NUMBER_FORMAT.fullmatch(form)
    if not parts:
        return f"⟨a formatted number {number}⟩"
    decimals = len(parts["decimals"] or "")
    width = len(parts["whole"]) + (decimals + 1 if decimals else 0)
    groups = "," if parts["groups"] else ""
    return format(number, f"0{width}{groups}.{decimals}{parts['percent'] or 'f'}")


def _time_as_shown(time: datetime.time, form: str) -> str:
    parts = TIME_FORMAT.fullmatch(form)
    if not parts:
        return f"⟨a time {time}⟩"
    shown = f"{time.hour:0{len(parts['hours'])}}:{time.minute:02}"
    return f"{shown}:{time.second:02}" if parts["seconds"] else shown


def as_shown(cell: Any) -> str | None:
    """The text of one of openpyxl's cells. If we cannot know it, a text that `LOST` matches.

    A date looks different in each country, and may have been typed as `1-2` or `mar 5`.
    """
    value = cell.value
    if value is None:
        return None
    if cell.data_type == "e":
        return f"⟨the error {value}⟩"
    if isinstance(value, str):
        return ESCAPED_CONTROL.sub(lambda found: chr(int(found[1], 16)), value)
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, int | float):
        return _number_as_shown(value, cell.number_format or "General")
    if isinstance(value, datetime.time):
        return _time_as_shown(value, cell.number_format)
    kind = "a date" if isinstance(value, datetime.date) else "a time"
    return f"⟨{kind} {str(value).removesuffix(' 00:00:00')}⟩"


def write_text(cell: Any, text: str) -> None:
    """Into one of openpyxl's cells: as text, even if it looks like a formula or a date."""
    cell.value = CONTROL.sub(lambda found: f"_x{ord(found[0]):04X}_", text) or None
    cell.data_type = "s"
    cell.number_format = "@"


def matching(cells: pd.Series, pattern: re.Pattern[str]) -> pd.Series:
    """Those of the cells that the pattern matches as a whole."""
    found = [text for text in cells.dropna().unique() if pattern.fullmatch(text)]
    return cells[cells.isin(found)]


def are_dates(column: pd.Series) -> bool:
    """Whether a column has dates and nothing else, and so was meant for them."""
    filled = [text for text in column.dropna().unique() if text]
    return bool(filled) and all(text.startswith("⟨a date ") for text in filled)


def lost_cell(cells: pd.Series, column: int | str) -> str | None:
    """What to say of the first of these cells whose text is lost. Their index has their rows."""
    lost = matching(cells, LOST)
    if lost.empty:
        return None
    from openpyxl.utils import get_column_letter

    row = lost.index[0]
    if isinstance(column, int):
        place = f"cell {get_column_letter(column)}{row}"
    else:
        place = f"row {row}, column `{column}`"
    return f"{place}: the spreadsheet has made this {lost.iloc[0].strip('⟨⟩')}. {ADVICE}"
