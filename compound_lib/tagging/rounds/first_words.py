"""The word list to fill in, for someone who has text and no labels yet."""

import math

import pandas as pd

from compound_lib.files.cells import write_text
from compound_lib.tagging.rounds.labelling import in_context
from compound_lib.tagging.rounds.to_label import Request, as_bytes

EXAMPLES = 3


def write_first_words(forms: pd.Series, text: pd.DataFrame, out: str | None) -> str:
    """A row for each of the forms, with its count, and examples from all over the text."""
    import openpyxl

    text = text.reset_index(drop=True)
    places = text.groupby(text.word.str.lower()).indices
    rows = [["word", "tag", "count", *(f"example {n + 1}" for n in range(EXAMPLES))]]
    shown = [places[form][:: math.ceil(len(places[form]) / EXAMPLES)] for form in forms.index]
    contexts = iter(in_context(text, [place for own in shown for place in own]))
    for (form, count), own in zip(forms.items(), shown, strict=True):
        written = text.word[places[form]].mode()[0]
        rows.append([written, "", str(count), *(next(contexts) for _ in own)])

    sheet = openpyxl.Workbook().active
    for row, cells in enumerate(rows, 1):
        for column, cell in enumerate(cells, 1):
            write_text(sheet.cell(row, column), cell)
    for letter, width in zip("ABCDEF", [20, 12, 8, 60, 60, 60], strict=True):
        sheet.column_dimensions[letter].width = width
    sheet.freeze_panes = "C2"
    request = Request(out, "words", rows)
    request.write(request.folder / f"{request.name}.xlsx", as_bytes(sheet.parent))
    return f"to_label/{request.name}.xlsx"
