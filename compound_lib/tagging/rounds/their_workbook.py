"""What a round takes from the user's own workbook, and what stays behind in it."""

import re
import warnings
import zipfile
from copy import copy
from typing import Any

from compound_lib.files.cells import write_text
from compound_lib.files.tables import HAS_FORMULA, TAGS_SHEET, split_sheet
from compound_lib.tagging.formats.token_file import TokenFile

NOT_TAKEN = {  # by what shows each in a sheet's XML
    "formulas, of which the round has the values": HAS_FORMULA.pattern,
    "links": rb"<(\w+:)?hyperlink ",
    "pictures or charts": rb"<(\w+:)?drawing ",
    "conditional formats": rb"<(\w+:)?conditionalFormatting",
    "dropdowns": rb"<(\w+:)?dataValidation ",
}


def take_over(file: TokenFile, sheet: Any, shift: int) -> list[str]:
    """Gives our sheet their values, comments and colours, so many rows down. Names the rest."""
    import openpyxl

    path, wanted = split_sheet(file.path)
    with warnings.catch_warnings(action="ignore"):  # of parts that it could not save again
        book = openpyxl.load_workbook(path, data_only=True)
    sheets = [own for own in book.worksheets if own.title != TAGS_SHEET]
    named = [own for own in sheets if own.title.lower() == (wanted or own.title).lower()]
    theirs = next(own for own in named if any(cell.value for cell in own._cells.values()))
    sheet.title = theirs.title
    sheet.parent.loaded_theme = book.loaded_theme  # a colour may be named by its place in this
    for letter, column in theirs.column_dimensions.items():
        sheet.column_dimensions[letter].width = max(column.width, 4)
    last = sheet.max_row
    for (row, column), cell in theirs._cells.items():  # unlike `rows`, only those in use
        if row + shift > last and not cell.comment:  # a million empty rows may be formatted
            continue
        ours = sheet.cell(row + shift, column)
        if cell.data_type == "s" and cell.value:
            write_text(ours, cell.value)
        elif cell.value is not None:
            ours.value = cell.value
            ours.number_format = cell.number_format
        ours.comment = copy(cell.comment)
        if cell.has_style:
            ours.fill = copy(cell.fill)
            ours.font = copy(cell.font)

    with zipfile.ZipFile(path) as archive:
        xml = b"".join(archive.read(n) for n in archive.namelist() if "worksheets/sheet" in n)
    left = [f"the sheet {own.title}" for own in sheets if own is not theirs and own._cells]
    left += [what for what, sign in NOT_TAKEN.items() if re.search(sign, xml)]
    is_ours = (file.to_do != "").any()
    return [what for what in left if not (is_ours and what == "dropdowns")]
