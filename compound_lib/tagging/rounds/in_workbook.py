"""The file of a round, for a corpus in any form but CoNLL-U: a new, plain workbook."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import count
from typing import Any

import pandas as pd

from compound_lib.files.cells import write_text
from compound_lib.files.tables import TAGS_SHEET, WORKBOOKS, split_sheet
from compound_lib.tagging.formats import marks
from compound_lib.tagging.formats.output import text_of
from compound_lib.tagging.formats.sentences import sentences_in
from compound_lib.tagging.formats.token_file import TokenFile
from compound_lib.tagging.rounds.their_workbook import take_over
from compound_lib.tagging.rounds.to_label import as_bytes

COLOURS = {marks.LABEL: "FFF2A8", marks.CHECK: "FFC99B"}
LONGEST_LIST = 255  # characters that a dropdown can hold by itself
Row = tuple[int | None, list[Any]]  # the index of its word if it has one, and its cells


def _their_rows(file: TokenFile) -> Iterator[Row]:
    words = list(enumerate(file.cells.to_numpy().tolist()))
    if file.sheet:
        by_line: dict[int, Row] = dict(zip(file.words.index, words, strict=True))
        by_line |= {line: (None, cells) for line, cells in file.sheet.other_rows.items()}
        yield from (by_line[line] for line in sorted(by_line))
        return
    for comments, own in sentences_in(file):
        yield from ((None, [comment]) for comment in comments)
        yield from [*words[own], (None, [])]


def _next_number(cells: pd.Series) -> int | None:
    """The one after the highest, if the column has only numbers."""
    filled = cells[cells != ""]
    if not filled.str.fullmatch(r"([0-9]{1,9}[-.])?[0-9]{1,9}").all():
        return None
    return int(filled.str.extract("([0-9]+)$")[0].astype(int).max()) + 1


def _new_rows(file: TokenFile, new: pd.DataFrame, name: str, header: list[str]) -> Iterator[Row]:
    """The sentences that are added, numbered as the user's are."""
    roles = file.sheet.roles if file.sheet else {}
    firsts = {column: _next_number(file.cells[column]) for column in roles}
    runs_on = {column: file.cells[column].is_unique for column in roles}  # through all sentences
    taken = {text for column in roles for text in file.cells[column].unique()}
    ids = (f"{name}-{n}" for n in count(1) if f"{name}-{n}" not in taken)
    for number, (_, sentence) in enumerate(new.groupby("sentence", sort=False)):
        if "sentence" not in roles.values():
            yield None, []
        own_id = next(ids)
        for position, (index, word) in enumerate(sentence.word.items(), 1):
            cells = {file.word_column: word}
            if position == 1:
                cells[header.index(marks.SOURCE_TEXT) + 1] = text_of(sentence.as_written.tolist())
            for column, role in roles.items():
                first = firsts[column]
                running = new.index.get_loc(index)
                cells[column] = {
                    "split": "train",
                    "document": name if first is None else first,
                    "sentence": own_id if first is None else first + number,
                    "position": first + running if first and runs_on[column] else position,
                }[role]
            yield index, [cells.get(column, "") for column in range(1, len(header) + 1)]


def _table(
    file: TokenFile, new: pd.DataFrame, name: str, ours: list[str]
) -> tuple[list[Row], int, list[str]]:
    """All the rows, the number of the header's, and the headings in lower case."""
    rows = list(_their_rows(file))
    while rows and rows[-1][0] is None and not any(rows[-1][1]):
        rows.pop()
    top = file.sheet.header_line if file.sheet else 0
    if not top:  # with these names, the columns are read as they were
        names = (file.sheet.roles if file.sheet else {}) | file.names | {file.word_column: "word"}
        rows.insert(0, (None, [names.get(column, "") for column in file.cells]))
    theirs = list(file.sheet.headings.values()) if top and file.sheet else rows[0][1]
    lower = [heading.lower() for heading in theirs]
    header = theirs + [heading for heading in ours if heading.lower() not in lower]
    top = top or 1
    for number, (index, cells) in enumerate(rows, 1):
        if number == top or (index is None and cells == theirs):  # as in files that were joined
            rows[number - 1] = None, header
    header = [heading.lower() for heading in header]
    return [*rows, *_new_rows(file, new, name, header)], top, header


def _add_dropdown(sheet: Any, cells: str, tags: Sequence[str]) -> None:
    """It also accepts any other text."""
    from openpyxl.worksheet.datavalidation import DataValidation

    source = '"' + ",".join(tags) + '"'
    if len(source) > LONGEST_LIST or not all(tag.replace("-", "").isalnum() for tag in tags):
        book = sheet.parent
        listed = book[TAGS_SHEET] if TAGS_SHEET in book else book.create_sheet(TAGS_SHEET)
        listed.sheet_state = "hidden"
        first = listed.max_row + 1
        for row, tag in enumerate(tags, first):
            write_text(listed.cell(row, 1), tag)
        source = f"'{TAGS_SHEET}'!$A${first}:$A${listed.max_row}"
    sheet.add_data_validation(DataValidation("list", source, allowBlank=True, sqref=cells))


def round_in_workbook(
    file: TokenFile,
    words: pd.DataFrame,
    suggested: pd.DataFrame,
    name: str,
    tags: Mapping[str, Sequence[str]],
) -> tuple[bytes, pd.Series, list[str]]:
    """Like `round_in_conllu`, with a dropdown of each column's `tags`; and what stays behind."""
    import openpyxl
    from openpyxl.comments import Comment
    from openpyxl.styles import PatternFill
    from openpyxl.utils import get_column_letter as letter

    headings = [marks.suggested_heading(column, suggested.shape[1] > 1) for column in suggested]
    ours = [*headings, marks.TO_DO, marks.SOURCE_TEXT]
    table, top, header = _table(file, words[words.is_new], name, ours)
    sheet = openpyxl.Workbook().active
    for row, (_, cells) in enumerate(table, 1):
        for column, text in enumerate(cells, 1):
            if isinstance(text, int):
                sheet.cell(row, column, text)
            else:
                write_text(sheet.cell(row, column), text)  # what is typed there stays text too
    left_behind = []
    if split_sheet(file.path)[0].suffix.lower() in WORKBOOKS and file.sheet:
        left_behind = take_over(file, sheet, shift=0 if file.sheet.header_line else 1)

    rows = pd.Series({index: row for row, (index, _) in enumerate(table, 1)})[words.index]
    *columns, to_do, _ = [header.index(heading.lower()) + 1 for heading in ours]
    for row, word, guesses in zip(
        rows, words.itertuples(), suggested.fillna("").to_numpy(), strict=True
    ):
        for column, text in zip([*columns, to_do], [*guesses, word.to_do], strict=True):
            write_text(sheet.cell(row, column), text)
        mark = sheet.cell(row, to_do)
        if word.to_do in COLOURS:
            mark.fill = PatternFill("solid", COLOURS[word.to_do])
        elif str(mark.fill.fgColor.rgb).endswith(tuple(COLOURS.values())):  # of the last round
            mark.fill = PatternFill()
        if word.note:
            earlier = f"{mark.comment.text}\n" if mark.comment else ""
            mark.comment = Comment(earlier + word.note, "")

    for task, own in tags.items():
        at = letter(file.column_of(task))
        _add_dropdown(sheet, f"{at}{top + 1}:{at}{len(table)}", own)
    for heading in ours:
        sheet.column_dimensions[letter(header.index(heading.lower()) + 1)].width = 16
    sheet.auto_filter.ref = f"A{top}:{letter(len(header))}{len(table)}"
    sheet.freeze_panes = f"A{top + 1}"
    first = min(rows[words.to_do == marks.LABEL], default=0)
    sheet.sheet_view.pane.topLeftCell = f"A{max(first - 3, top + 1)}"  # where the work begins
    return as_bytes(sheet.parent), rows, left_behind
