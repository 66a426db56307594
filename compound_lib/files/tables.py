"""Tables as people save them, in text files and workbooks; and tables that a spreadsheet opens."""

import io
import re
import zipfile
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from itertools import islice, repeat, zip_longest
from pathlib import Path
from typing import Any

import pandas as pd

from compound_lib.errors import InputError
from compound_lib.files.cells import as_shown
from compound_lib.files.text import check_size

SEPARATORS = "\t,;|"
WORKBOOKS = (".xlsx", ".xlsm")
TAGS_SHEET = "tags to choose from"  # hidden in a round's workbook, if a dropdown cannot hold them
SPLITS = ("train", "dev", "test")
SPLIT_NAMES = {split: split for split in SPLITS} | {
    "training": "train",
    "testing": "test",
    **dict.fromkeys(("val", "valid", "validation", "development"), "dev"),
}
MERGED = re.compile(rb'<(?:\w+:)?mergeCell [^>]*?ref="([A-Z]+\d+:[A-Z]+\d+)"')
FILLED = re.compile(rb"<(?:\w+:)?(?:v|is|f)[ >/]")  # a cell's value, text or formula
HAS_FORMULA = re.compile(rb"<(?:\w+:)?f[ >/]")
ROW = re.compile(rb'<(?:\w+:)?row [^>]*?\br="(\d+)"')
FORMULA = re.compile(r"'*[=+\-@\t\r]")
Row = tuple[int, list[str]]  # its number, from 1, and its cells
Rows = Iterator[Row]


def _clean(cells: Iterable[object]) -> list[str]:
    return ["" if cell is None else " ".join(str(cell).split()) for cell in cells]


@cache
def _cell_pattern(separator: str) -> re.Pattern[str]:
    """A cell and the separator after it: in quotes as a whole, or else just as it stands."""
    mark = re.escape(separator)
    return re.compile(f' *"((?:[^"]|"")*+)" *{mark}|([^{mark}]*){mark}')


def cut_line(line: str, separator: str, quoted: bool = True) -> list[str]:
    """The cells of a line. A quote that does not enclose a whole cell is a character like any."""
    if not quoted or '"' not in line:
        return line.split(separator)
    cells = _cell_pattern(separator).findall(line + separator)
    return [in_quotes.replace('""', '"') or bare for in_quotes, bare in cells]


def has_stray_quote(line: str, separator: str) -> bool:
    return any('"' in bare for _, bare in _cell_pattern(separator).findall(line + separator))


def with_rows_on_one_line(text: str, separator: str) -> str:
    """A quoted cell may span lines, unless each of them is a whole row.

    Such a quote is a character, like one that stands alone or is not closed.
    """
    first_lines = text.split("\n", 200)[:200]
    widths = Counter(line.count(separator) for line in first_lines if line.strip())

    def on_one_line(cell: re.Match[str]) -> str:
        if "\n" not in cell[0]:
            return cell[0]
        start = text.rfind("\n", 0, cell.start()) + 1
        lines = text[start : text.find("\n", cell.end())].split("\n")
        counts = [line.count(separator) for line in lines if line.strip()]
        usual, _ = widths.most_common(1)[0]
        are_rows = len(counts) > 1 and 0 < usual <= min(counts)
        return cell[0] if are_rows else cell[0].replace("\n", " ")

    quoted_cell = rf'(?<![^{separator}\n])"(?![{separator}\n])(?:[^"]|"")*+"(?=[{separator}\n])'
    return re.sub(quoted_cell, on_one_line, text)


def text_rows(text: str, separator: str) -> Rows:
    for number, line in enumerate(io.StringIO(with_rows_on_one_line(text, separator)), 1):
        yield number, _clean(cut_line(line.removesuffix("\n"), separator))


def header_width(cells: list[str]) -> int:
    return max(cells.index(cell) for cell in cells if cell)


def header_among(rows: Iterable[Row], is_header: Callable[[list[str]], object]) -> Row | None:
    """A title or a row may have a column's name too, so it is the first of the widest that fit."""
    fitting = (row for row in rows if is_header(row[1]))
    return max(fitting, key=lambda row: header_width(row[1]), default=None)


def split_sheet(path: Path) -> tuple[Path, str | None]:
    """The file and the sheet, from FILE.xlsx#SHEET."""
    named = None if path.exists() else re.fullmatch(r"(?is)(.*\.xls[xm])#(.+)", str(path))
    return (Path(named[1]), named[2]) if named else (path, None)


def _rows_in_use(xml: bytes) -> int | None:
    """How many rows come before the empty ones at the end, which may be a million formatted."""
    last = deque(FILLED.finditer(xml), maxlen=1)
    after = ROW.search(xml, last[0].end() if last else 0)
    if not after:
        return None
    merged_rows = (int(re.sub(rb".*[A-Z]", b"", cells)) for cells in MERGED.findall(xml))
    return max([int(after[1]) - 1, *merged_rows])


def _sheet_rows(path: Path, values: Any, formulas: Any, xml: bytes) -> Rows:
    """As a reader sees them: formulas give their values, and merged cells fill their range."""
    from openpyxl.utils import range_boundaries

    starting: dict[int, list[Any]] = {}
    for left, top, right, bottom in (range_boundaries(r.decode()) for r in MERGED.findall(xml)):
        starting.setdefault(top, []).append((left - 1, right, bottom))
    values.reset_dimensions()
    formulas.reset_dimensions()
    merged: list[Any] = []
    typed_rows = formulas.rows if HAS_FORMULA.search(xml) else repeat(())
    rows = islice(zip(values.rows, typed_rows, strict=False), _rows_in_use(xml))
    for number, (cells, typed) in enumerate(rows, 1):
        for cell, source in zip(cells, typed, strict=False):
            if source.data_type == "f" and cell.value is None and cell.data_type != "str":
                raise InputError(
                    f"{path}, cell {source.coordinate} of {values.title}: the formula was saved "
                    "without its value. Open the workbook in a spreadsheet program, and save it."
                )
        row = [as_shown(cell) for cell in cells]
        merged = [block for block in merged if block[2] >= number]
        merged += [(*block, *row[block[0] :][:1]) for block in starting.get(number, [])]
        for left, right, _, *value in merged:
            row = [cell for cell, _ in zip_longest(row, range(right))]
            row[left:right] = (value or [None]) * (right - left)
        yield number, _clean(row)


def read_sheets(path: Path) -> dict[str, Rows]:
    import openpyxl

    def guarded(rows: Iterator[Any]) -> Iterator[Any]:
        try:
            yield from rows
        except InputError:
            raise
        except Exception as error:  # openpyxl answers damage with a dozen kinds
            raise InputError(f"{path} is not a readable xlsx workbook: {error}") from error

    def sheets() -> Iterator[Any]:
        with zipfile.ZipFile(path) as archive:
            check_size(path, sum(member.file_size for member in archive.infolist()))
            books = (
                openpyxl.load_workbook(io.BytesIO(path.read_bytes()), True, data_only=only)
                for only in (True, False)
            )
            for values, formulas in zip(*(book.worksheets for book in books), strict=True):
                xml = archive.read(values._worksheet_path)  # read-only sheets list no merged cells
                yield values.title, guarded(_sheet_rows(path, values, formulas, xml))

    return dict(guarded(sheets()))


def sheet_as_text(path: Path, most_lines: int) -> str:
    """The only filled sheet of a workbook, or FILE#SHEET, with tabs between its cells."""
    file, wanted = split_sheet(path)
    if not file.is_file():
        raise InputError(f"Cannot read {file}: there is no such file.")
    sheets = {}
    for name, rows in read_sheets(file).items():
        if name.lower() == (wanted or name).lower() and name != TAGS_SHEET:
            cells = [own for _, own in islice(rows, most_lines + 1)]
            if len(cells) > most_lines:
                raise InputError(f"{file} has more than {most_lines:,} rows, which is the limit.")
            if width := max((len(own) for own in cells if any(own)), default=0):
                sheets[name] = "\n".join("\t".join((own + [""] * width)[:width]) for own in cells)
    if len(sheets) > 1 or (wanted and not sheets):
        raise InputError(f"Name a sheet, as {file}#SHEET. It has {', '.join(read_sheets(file))}.")
    return "".join(sheets.values())


def spreadsheet_text(cell: str) -> str:
    """A leading apostrophe keeps a spreadsheet from reading the cell as a formula."""
    return "'" + cell if FORMULA.match(cell) else cell


def map_text(table: pd.DataFrame, change: Callable[[str], str]) -> pd.DataFrame:
    def changed(value: object) -> object:
        return change(value) if isinstance(value, str) else value

    if len(table):
        table = table.apply(lambda c: c if pd.api.types.is_numeric_dtype(c) else c.map(changed))
    table = table.rename(index=changed, columns=changed)
    return table.rename_axis(
        index=[*map(changed, table.index.names)], columns=[*map(changed, table.columns.names)]
    )


def for_spreadsheet(table: pd.DataFrame) -> pd.DataFrame:
    return map_text(table, spreadsheet_text)


def from_spreadsheet(table: pd.DataFrame) -> pd.DataFrame:
    return map_text(table, lambda cell: cell.removeprefix("'") if FORMULA.match(cell) else cell)
