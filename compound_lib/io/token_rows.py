"""Cuts a file with a word on each line into cells, and finds its header."""

import csv
import re
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from compound_lib.errors import InputError

Lines = list[tuple[int, str]]
Rows = list[tuple[int, list[str]]]  # a row with no cells ends a sentence

TOKEN = re.compile(r"[\S\xa0\u2007\u202f]+")  # a no-break space divides nothing
NOTE = re.compile(r"# ?([\w.:]+( id)? ?=( |\w)|new(doc|par)\b)")
WORD_NAME = re.compile(r"(word|token|form|word[ _]?form)s?", re.I)
LABEL_NAME = re.compile(
    r"([ux]?pos|ner?|entity|chunk|lemma|class|(\w+[ _])?(pos|sem)?(tag|label))s?", re.I
)
COMMON_TAG = re.compile(r"O|[BIES]-.+|NOUN|PROPN|VERB|ADJ|X|N|V|NN\w*|VB\w?")
LOOKED_AT = 2000  # lines, to find the layout


def cut(line: str, separator: str, quoted: bool = True) -> list[str]:
    if separator == " ":
        return TOKEN.findall(line)
    cells = line.split(separator)
    if quoted and '"' in line and _well_quoted(line, separator):
        cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    return [cell.strip(" \t") for cell in cells]


def _well_quoted(line: str, separator: str) -> bool:
    mark = re.escape(separator)
    cell = f'( *"([^"]|"")*"|[^"{mark}]*)'
    return len(line) < csv.field_size_limit() and bool(re.fullmatch(f"{cell}({mark}{cell})*", line))


def _filled(cells: list[str]) -> int:
    return max((at for at, cell in enumerate(cells, 1) if cell), default=0)


@dataclass(frozen=True)
class Layout:
    """Most lines have `width` cells. `sample` has the first of those."""

    separator: str
    quoted: bool
    width: int
    sample: Rows
    share: float


def find_layout(lines: Lines) -> Layout | None:
    """A tab, or else the mark that cuts most lines alike, if it does so with half of them."""
    top = [(n, x) for n, x in lines[:LOOKED_AT] if x.strip('\t,;| "') and not x.startswith("#")]
    found = []
    for mark in "\t,;| ":
        # Between tabs a quote is a word, unless the file was plainly written with quoting.
        quotes = [line for _, line in top if '"' in line]
        quoted = mark != "\t" or (
            all(_well_quoted(line, mark) for line in quotes)
            and (len(quotes) == len(top) or any('"""' in line for line in quotes))
        )
        rows = [(number, cut(line, mark, quoted)) for number, line in top]
        widths = Counter(len(cells) for _, cells in rows if len(cells) > 1)
        for width, count in widths.most_common(1):
            if 2 * (widths.total() if mark == "\t" else count) >= len(top):
                sample = [row for row in rows if len(row[1]) == width]
                found.append(Layout(mark, quoted, width, sample, count / len(top)))
    return max(found, key=lambda x: (x.separator == "\t", x.share), default=None)


def find_header(layout: Layout, asked: Collection[str]) -> tuple[int, list[str]]:
    """Its line and names, or 0 and none. `asked` has names that the user gave for columns."""
    rows = [row for row in layout.sample if sum(map(bool, row[1])) > 1]
    for number, cells in rows[:5]:
        if any(map(WORD_NAME.fullmatch, cells)) and any(map(LABEL_NAME.fullmatch, cells)):
            return number, cells
    if len(rows) > 1 and not any(map(str.isdigit, rows[0][1])):
        (number, cells), columns = rows[0], zip(*(cells for _, cells in rows[1:]), strict=True)
        pairs = list(zip(cells, columns, strict=True))[1:]
        if any(cell.lower() in asked for cell in cells) or (
            not any(cell in column or COMMON_TAG.fullmatch(cell) for cell, column in pairs)
            and (
                any(map(WORD_NAME.fullmatch, cells))
                or any(cell != cell.upper() and "".join(rest).isupper() for cell, rest in pairs)
            )
        ):
            return number, cells
    return 0, []


def read_rows(path: Path, lines: Lines, layout: Layout, header: list[str]) -> tuple[Rows, Lines]:
    """Rows of one width, and the comments. The header may come again, as in joined files."""
    rows: Rows = []
    comments, mark, width = [], layout.separator, layout.width
    least = max(_filled(cells) for _, cells in layout.sample)
    for number, line in lines:
        cells, inside = cut(line, mark, layout.quoted), bool(rows and rows[-1][1])
        if mark in ",;|" and line == mark * 3 and width == 2:
            raise InputError(
                f"{path}, line {number}: this is an empty row, or the word {mark!r} with that tag. "
                f'Leave the line empty, or write "{mark}"{mark}"{mark}".'
            )
        if mark in ",;|" and len(cells) == width + 1 and any(cells) and cells[:2] == ["", ""]:
            cells[:2] = [mark]
        titled = not (header or any(own for _, own in rows[:20])) and _filled(cells) < min(2, least)
        fits = len(cells) >= least and _filled(cells) <= width and not titled
        remark = line.startswith("#") and _filled(cells) < 2 and " " in line.strip()
        if NOTE.match(line) or remark or (line[:1] == "#" and not fits and not inside):
            comments.append((number, line.rstrip(f" \t{mark}")))
        elif not any(cells) or cells == header or cells[0] == "-DOCSTART-":
            rows.append((number, []))
        elif fits:
            rows.append((number, (cells + [""] * width)[:width]))
        else:
            raise InputError(
                f"{path}, line {number}: expected a word and a tag in {least} columns, with "
                f"{mark!r} between, and found {_filled(cells)}. "
                "Write _ for a missing tag, and # before a title."
            )
    return rows, comments
