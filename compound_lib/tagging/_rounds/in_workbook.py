"""The file of a round, for a corpus in any form but CoNLL-U."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any

import pandas as pd

from compound_lib._files import marks
from compound_lib._files.cells import write_text
from compound_lib._files.tables import WORKBOOKS, split_sheet
from compound_lib._files.text import replacing
from compound_lib._files.token_file import TokenFile
from compound_lib._files.token_output import text_of
from compound_lib._files.token_sentences import sentences_in

COLOURS = {marks.LABEL: "FFF2A8", marks.CHECK: "FFC99B"}


@dataclass
class _Table:
    """A user's corpus on one of openpyxl's sheets. `rows` has the row of each of its words."""

    sheet: Any
    header_rows: list[int]
    rows: list[int]
    width: int

    def write(self, row: int, column: int, text: str) -> None:
        write_text(self.sheet.cell(row, column), text)

    def column(self, heading: str, width: int) -> int:
        """The number of one of our columns. A missing one is added at the right."""
        for at in range(1, self.width + 1):
            found = self.sheet.cell(self.header_rows[0], at).value
            if str(found).strip().lower() == heading.lower():
                return at
        self.width += 1
        for row in self.header_rows:
            self.write(row, self.width, heading)
        self.sheet.column_dimensions[self.sheet.cell(1, self.width).column_letter].width = width
        return self.width


def _own_sheet(path: Path, has_header: bool) -> Any:
    """A new first row would put formulas out of step, so with no header they become values."""
    import openpyxl

    file, wanted = split_sheet(path)
    book = openpyxl.load_workbook(file, data_only=not has_header, rich_text=True)
    named = [own for own in book.worksheets if not wanted or own.title.lower() == wanted.lower()]
    book.active = next(own for own in named if any(map(any, own.values)))
    return book.active


def _add_header(file: TokenFile, table: _Table) -> None:
    """With names under which the file's columns are read as they were."""
    roles = file.sheet.roles if file.sheet else {}
    for column, heading in (roles | file.names | {file.word_column: "word"}).items():
        table.write(1, column, heading)
    table.sheet.freeze_panes = "A2"


def _opened(file: TokenFile) -> _Table:
    """The user's own workbook, with its formats and other sheets; or a new one with their cells."""
    import openpyxl

    table = _Table(openpyxl.Workbook().active, [1], list(file.words.index), file.cells.shape[1])
    if not file.sheet:
        table.rows = list(_lay_out(file, table))
        _add_header(file, table)
        return table

    if split_sheet(file.path)[0].suffix.lower() in WORKBOOKS:
        table.sheet = _own_sheet(file.path, bool(file.sheet.header_line))
    else:
        with_words = dict(zip(table.rows, file.cells.to_numpy().tolist(), strict=True))
        for row, texts in (with_words | file.sheet.other_rows).items():
            for column, text in enumerate(texts, 1):
                if text:
                    table.write(row, column, text)

    if file.sheet.header_line:  # it may come again, as in files that were joined
        header = list(file.sheet.headings.values())
        repeats = [row for row, texts in file.sheet.other_rows.items() if texts == header]
        table.header_rows = repeats or [file.sheet.header_line]
    else:
        table.sheet.insert_rows(1)
        for merged in table.sheet.merged_cells.ranges:
            merged.shift(row_shift=1)
        table.rows = [row + 1 for row in table.rows]
        _add_header(file, table)
    return table


def _lay_out(file: TokenFile, table: _Table) -> Iterator[int]:
    """Writes a file that has no rows of its own, such as JSON lines. Yields each word's row."""
    rows = count(2)
    cells = file.cells.to_numpy().tolist()
    for comments, own in sentences_in(file):
        for comment in comments:
            table.write(next(rows), 1, comment)
        for texts, row in zip(cells[own], rows, strict=False):
            for column, text in enumerate(texts, 1):
                table.write(row, column, text)
            yield row
        next(rows)


def _next_number(cells: pd.Series) -> int | None:
    """The one after the highest, if the column has only numbers."""
    filled = cells[cells != ""]
    if not filled.str.fullmatch(r"([0-9]{1,9}[-.])?[0-9]{1,9}").all():
        return None
    return int(filled.str.extract("([0-9]+)$")[0].astype(int).max()) + 1


def _add_sentences(file: TokenFile, table: _Table, new: pd.DataFrame, name: str) -> dict[int, int]:
    """Below the user's rows, and numbered as theirs are. Returns each word's row."""
    roles = file.sheet.roles if file.sheet else {}
    firsts = {column: _next_number(file.cells[column]) for column in roles}
    runs_on = {column: file.cells[column].is_unique for column in roles}  # through all sentences
    taken = {text for column in roles for text in file.cells[column].unique()}
    ids = (f"{name}-{n}" for n in count(1) if f"{name}-{n}" not in taken)
    source_column = table.column(marks.SOURCE_TEXT, 40)
    filled = [row[0].row for row in table.sheet.rows if any(c.value is not None for c in row)]
    row = filled[-1]
    rows: dict[int, int] = {}
    for number, (_, sentence) in enumerate(new.groupby("sentence", sort=False)):
        if "sentence" not in roles.values():
            row += 1  # an empty one ends the sentence before
        own_id = next(ids)
        table.write(row + 1, source_column, text_of(sentence.as_written.tolist()))
        for position, (index, word) in enumerate(sentence.word.items(), 1):
            row += 1
            for column in file.names:
                table.write(row, column, "")  # so that what is typed there stays text
            table.write(row, file.word_column, word)
            for column, role in roles.items():
                first = firsts[column]
                values = {
                    "split": "train",
                    "document": name if first is None else first,
                    "sentence": own_id if first is None else first + number,
                    "position": first + len(rows) if first and runs_on[column] else position,
                }
                table.sheet.cell(row, column, values[role])
            rows[index] = row
    return rows


def write_workbook(
    file: TokenFile, words: pd.DataFrame, suggested: pd.DataFrame, path: Path, name: str
) -> pd.Series:
    """Like `write_conllu`, with our marks in columns at the right. Returns each word's row."""
    from openpyxl.styles import PatternFill

    table = _opened(file)
    headings = {c: marks.suggested_heading(c, suggested.shape[1] > 1) for c in suggested}
    columns = {column: table.column(heading, 16) for column, heading in headings.items()}
    to_do = table.column(marks.TO_DO, 8)
    earlier = file.sheet.headings if file.sheet else {}
    stale = [at for at, heading in earlier.items() if heading.lower().startswith(marks.SUGGESTED)]
    for row, asked in zip(table.rows, file.to_do, strict=True):
        if asked in marks.ASKING:
            table.sheet.cell(row, to_do).fill = PatternFill()
            for column in to_do, *stale:
                table.write(row, column, "")

    rows = {index: table.rows[index] for index in words.index[~words.is_new]}
    rows |= _add_sentences(file, table, words[words.is_new], name)
    for index, asked in words.to_do[words.to_do != ""].items():
        table.write(rows[index], to_do, asked)
        if asked in COLOURS:
            table.sheet.cell(rows[index], to_do).fill = PatternFill("solid", COLOURS[asked])
        for column, tag in suggested.loc[index].dropna().items():
            table.write(rows[index], columns[column], tag)

    first = min((rows[index] for index in words.index[words.to_do == marks.LABEL]), default=1)
    view = table.sheet.sheet_view.pane or table.sheet.sheet_view
    view.topLeftCell = f"A{max(first - 3, table.header_rows[0] + 1)}"  # where the work begins
    with replacing(path) as draft:
        table.sheet.parent.save(draft)
    return pd.Series(rows, dtype=int)
