"""How a file with a word and its tags on each line is laid out: its separator and its header."""

import re
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from compound_lib.errors import warn
from compound_lib.files.tables import cut_line, has_stray_quote, header_among
from compound_lib.tagging.formats.token_file import Lines, Rows

TOKEN = re.compile(r"[\S\xa0\u2007\u202f]+")  # a no-break space divides nothing
WORD_NAME = re.compile(r"(word|token|form|word[ _]?form|text)s?", re.I)
LABEL_NAME = re.compile(
    r"(?![BIESLU]-)(\w+[ _:-])?([ux]?pos|ner?|entity|chunk|lemma|class|feat|suggested|"
    r"(pos|sem)?(tag|label))s?([ _:-]\w+)?",
    re.I,
)
TAG_LIKE = re.compile(r"[A-Z][A-Z0-9$_+-]*|[BIESLU]-.+")
LOOKED_AT = 2000  # lines, to find the layout


def cells_of(line: str, separator: str, quoted: bool) -> list[str]:
    if separator == " ":
        return TOKEN.findall(line)
    return [cell.strip(" \t") for cell in cut_line(line, separator, quoted)]


def last_filled(cells: list[str]) -> int:
    """The number of the last cell that is not empty, from 1."""
    number = len(cells)
    while number and not cells[number - 1]:
        number -= 1
    return number


def _fills_several(cells: list[str]) -> bool:
    return len(cells) - cells.count("") > 1


@dataclass(frozen=True)
class Layout:
    """A `share` of the lines have `width` cells. `sample` has the first of those."""

    separator: str
    quoted: bool
    width: int
    sample: Rows
    share: float


def _quotes_between_tabs(lines: Lines) -> bool:
    """Between tabs a quote is a word, unless the file was plainly written with quoting.

    A program quotes every cell, or those that hold a quote, a comma or a semicolon.
    """
    filled = [line for _, line in lines if line.strip('\t "') and not line.startswith("#")]
    with_quotes = [line for line in filled if '"' in line]
    if any(has_stray_quote(line, "\t") for line in with_quotes):
        return False
    quoted = (cell for line in with_quotes for cell in line.split("\t") if cell.startswith('"'))
    return len(with_quotes) == len(filled) or any(re.search('[",;]', c[1:-1]) for c in quoted)


def _layout_with(separator: str, quoted: bool, lines: Lines) -> Layout | None:
    """None unless the separator cuts half of the lines alike. A tab need only cut them."""
    rows = [(number, cells_of(line, separator, quoted)) for number, line in lines]
    if not any(_fills_several(cells) for _, cells in rows):  # an indent divides nothing
        return None
    widths = Counter(len(cells) for _, cells in rows if len(cells) > 1)
    width, alike = widths.most_common(1)[0]
    cut = widths.total() if separator == "\t" else alike
    if cut < len(lines) / 2:
        return None
    sample = [(number, cells) for number, cells in rows if len(cells) == width]
    return Layout(separator, quoted, width, sample, alike / len(lines))


def find_layout(lines: Lines) -> Layout | None:
    """With tabs if they divide the lines, or else with the mark that cuts most lines alike."""
    top = [(n, x) for n, x in lines[:LOOKED_AT] if x.strip('\t,;| "') and not x.startswith("#")]
    with_tabs = _layout_with("\t", _quotes_between_tabs(lines), top)
    if with_tabs:
        return with_tabs
    others = [_layout_with(separator, True, top) for separator in ",;| "]
    return max(filter(None, others), key=lambda layout: layout.share, default=None)


def _is_data(cells: list[str], layout: Layout) -> bool:
    """Whether other rows have this line's tag, as they would not have a column's name."""
    others = [row for _, row in layout.sample if row != cells and not _names_columns(row, layout)]
    return any(cell and row[at] == cell for row in others for at, cell in enumerate(cells) if at)


def _names_columns(cells: list[str], layout: Layout) -> bool:
    """Whether the line has a usual name for words, and one for labels."""
    words = [cell for cell in cells if WORD_NAME.fullmatch(cell)]
    labels = [cell for cell in cells if LABEL_NAME.fullmatch(cell)]
    is_enough = layout.separator != " " or len(words) + len(labels) > len(cells) / 2
    return bool(words and labels and is_enough)


def _stands_out(first: list[str], others: list[list[str]], layout: Layout) -> bool:
    """Whether a first line with no usual names for labels is a header all the same."""
    if not others:
        return False
    has_other_case = False
    for at in range(1, layout.width):
        below = [row[at] for row in others]
        if first[at] in below or TAG_LIKE.fullmatch(first[at]):
            return False
        if first[at] != first[at].upper() and "".join(below).isupper():
            has_other_case = True
    names_words = layout.separator != " " and any(map(WORD_NAME.fullmatch, first))
    return names_words or has_other_case


def find_header(
    path: Path, lines: Lines, layout: Layout, asked: Collection[str]
) -> tuple[int, list[str]]:
    """Its line and names, or 0 and none. `asked` has names that the user gave for columns."""

    def is_header(cells: list[str]) -> bool:
        return _names_columns(cells, layout) and (layout.width > 2 or not _is_data(cells, layout))

    top = [(n, cells_of(line, layout.separator, layout.quoted)) for n, line in lines[:20]]
    top = [(n, cells) for n, cells in top if len(cells) == layout.width and last_filled(cells) > 1]
    if header := header_among(top[:5], is_header):
        return header
    filled = [(number, cells) for number, cells in layout.sample if _fills_several(cells)]
    if not filled:
        return 0, []
    number, cells = filled[0]
    if _is_data(cells, layout):
        return 0, []
    if any(cell.lower() in asked for cell in cells):
        return number, cells
    if _stands_out(cells, [row for _, row in filled[1:]], layout):
        warn(f"{path}, line {number} is taken for a header: {', '.join(cells)}.")
        return number, cells
    return 0, []
