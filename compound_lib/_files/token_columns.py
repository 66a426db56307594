"""Files with a word and its tags on each line: their separator, header, comments and columns."""

import re
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from compound_lib._errors import InputError, warn
from compound_lib._files.cells import ERROR, are_dates
from compound_lib._files.entity_tags import are_entities
from compound_lib._files.tables import SPLIT_NAMES, cut_line, from_spreadsheet, has_stray_quote
from compound_lib._files.token_file import NEVER_LABELS, Lines, Rows, TokenFile, cell_table

TOKEN = re.compile(r"[\S\xa0\u2007\u202f]+")  # a no-break space divides nothing
NOTE = re.compile(r"# ?([\w.:]+( id)? ?=( |\w)|new(doc|par)\b)")
WORD_NAME = re.compile(r"(word|token|form|word[ _]?form|text)s?", re.I)
LABEL_NAME = re.compile(
    r"(?![BIESLU]-)(\w+[ _:-])?([ux]?pos|ner?|entity|chunk|lemma|class|feat|suggested|"
    r"(pos|sem)?(tag|label))s?([ _:-]\w+)?",
    re.I,
)
GROUP_NAME = re.compile(r"(sent(ence)?|doc(ument)?)[ _-]?(id|#|n[or]\.?|num(ber)?|idx)?", re.I)
ID_NAME = re.compile(r"((word|token)[ _]?)?(id|index|idx|position)|#|", re.I)
TAG_LIKE = re.compile(r"[A-Z][A-Z0-9$_+-]*|[BIESLU]-.+")
LOOKED_AT = 2000  # lines, to find the layout


def _cut(line: str, separator: str, quoted: bool) -> list[str]:
    if separator == " ":
        return TOKEN.findall(line)
    return [cell.strip(" \t") for cell in cut_line(line, separator, quoted)]


def _filled(cells: list[str]) -> int:
    return max((at for at, cell in enumerate(cells, 1) if cell), default=0)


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


def find_layout(lines: Lines) -> Layout | None:
    """A tab, or else the mark that cuts most lines alike, if it does so with half of them."""
    top = [(n, x) for n, x in lines[:LOOKED_AT] if x.strip('\t,;| "') and not x.startswith("#")]
    found = []
    for mark in "\t,;| ":
        quoted = mark != "\t" or _quotes_between_tabs(lines)
        rows = [(number, _cut(line, mark, quoted)) for number, line in top]
        widths = Counter(len(cells) for _, cells in rows if len(cells) > 1)
        for width, count in widths.most_common(1):
            divides = any(sum(map(bool, cells)) > 1 for _, cells in rows)  # an indent does not
            if divides and 2 * (widths.total() if mark == "\t" else count) >= len(top):
                sample = [row for row in rows if len(row[1]) == width]
                found.append(Layout(mark, quoted, width, sample, count / len(top)))
    return max(found, key=lambda x: (x.separator == "\t", x.share), default=None)


def _is_data(cells: list[str], layout: Layout) -> bool:
    """Whether other rows have this line's tag, as they would not have a column's name."""
    others = [row for _, row in layout.sample if row != cells and not _names_columns(row, layout)]
    return any(cell and row[at] == cell for row in others for at, cell in enumerate(cells) if at)


def _names_columns(cells: list[str], layout: Layout) -> bool:
    """Whether the line has a usual name for words, and one for labels."""
    words = sum(bool(WORD_NAME.fullmatch(cell)) for cell in cells)
    labels = sum(bool(LABEL_NAME.fullmatch(cell)) for cell in cells)
    is_enough = layout.separator != " " or 2 * (words + labels) > len(cells)
    return bool(words and labels and is_enough)


def find_header(
    path: Path, lines: Lines, layout: Layout, asked: Collection[str]
) -> tuple[int, list[str]]:
    """Its line and names, or 0 and none. `asked` has names that the user gave for columns."""
    rows = [(number, _cut(line, layout.separator, layout.quoted)) for number, line in lines[:20]]
    rows = [(n, cells) for n, cells in rows if len(cells) == layout.width and _filled(cells) > 1]
    for number, cells in rows[:5]:
        if _names_columns(cells, layout) and (layout.width > 2 or not _is_data(cells, layout)):
            return number, cells
    (number, cells), *others = [r for r in layout.sample if sum(map(bool, r[1])) > 1] or [(0, [])]
    if _is_data(cells, layout):
        return 0, []
    if any(cell.lower() in asked for cell in cells):
        return number, cells
    below = list(zip(cells, *(row for _, row in others), strict=True))[1:] if others else []
    if any(first in rest or TAG_LIKE.fullmatch(first) for first, *rest in below):
        return 0, []
    named = any(map(WORD_NAME.fullmatch, cells)) and layout.separator != " "
    if below and (named or any(a != a.upper() and "".join(rest).isupper() for a, *rest in below)):
        warn(f"{path}, line {number} is taken for a header: {', '.join(cells)}.")
        return number, cells
    return 0, []


def _rows(path: Path, lines: Lines, layout: Layout, header: list[str]) -> tuple[Rows, Lines]:
    """Rows of one width, and the comments. The header may come again, as in joined files."""
    rows: Rows = []
    comments, mark, width = [], layout.separator, layout.width
    least = max(_filled(cells) for _, cells in layout.sample)
    seen = {cell for _, cells in layout.sample for cell in cells[1:] if cell}
    for number, line in lines:
        cells, where = _cut(line, mark, layout.quoted), f"{path}, line {number}"
        if mark in ",;|" and line == mark * 3 and width == 2:
            raise InputError(
                f"{where}: this is an empty row, or the word {mark!r} with that tag. "
                f'Leave the line empty, or write "{mark}"{mark}"{mark}".'
            )
        if mark in ",;|" and len(cells) == width + 1 and any(cells) and cells[:2] == ["", ""]:
            cells[:2] = [mark]
        titled = not (header or any(own for _, own in rows[:20])) and _filled(cells) < min(2, least)
        fits = len(cells) >= least and _filled(cells) <= width and not titled
        may_be_comment = line.startswith("#") and cells != header and not ERROR.fullmatch(cells[0])
        if may_be_comment:  # it is a word if it has a tag, or stands inside a sentence
            tagged = any(cell in seen or TAG_LIKE.fullmatch(cell) for cell in cells[1:])
            likely = tagged or (rows and rows[-1][1]) or (width == 2 and mark != " ")
            if not (fits and likely) or re.match("# ", cells[0]) or re.match(r"# \S+ =", line):
                comments.append((number, line.rstrip(f" \t{mark}")))
                continue
        if not any(cells) or cells == header or cells[0] == "-DOCSTART-":
            rows.append((number, []))
        elif fits:
            rows.append((number, (cells + [""] * width)[:width]))
        else:
            advice = "Write _ for a missing tag, and # before a title."
            if mark == " " and len(cells) > width:
                advice = "If a word holds a space, put tabs between the columns."
            elif rows and len(TOKEN.findall(line)) == width:
                advice = f"The line has a space in place of {mark!r}."
            raise InputError(
                f"{where}: expected a word and a tag in {least} columns, with {mark!r} between, "
                f"and found {_filled(cells)}. {advice}"
            )
    return rows, comments


def counting_steps(column: pd.Series) -> pd.Series | None:
    """The steps from row to row, if the column numbers words (as 1 or 4-1) or sentences."""
    numbers = column.mask(column == "").ffill().str.extract(r"^(?:\d+[-.])?([0-9]{1,9})$")[0]
    if numbers.isna().any():
        return None
    steps = (numbers := numbers.astype(int)).diff().fillna(1)
    return steps if (steps.isin([0, 1]) | (numbers < 2)).mean() > 0.9 else None


def read_columns(
    path: Path, lines: Lines, layout: Layout, header: tuple[int, list[str]], words: str | None
) -> TokenFile:
    rows, comments = _rows(path, lines[header[0] :], layout, header[1])
    comments = [line for line in lines[: header[0]] if NOTE.match(line[1])] + comments
    table, after_blank = cell_table(path, rows)
    names = dict(enumerate(header[1] or [""] * layout.width, 1))
    if {"suggested", "context"} <= set(names.values()):
        table = from_spreadsheet(table)  # our own table, which guards its cells against formulas
    named = [at for at, name in names.items() if WORD_NAME.fullmatch(name)]
    named.sort(key=lambda at: names[at].lower() == "text")
    if words and not (
        named := [at for at in names if words.lower() in (str(at), names[at].lower())]
    ):
        raise InputError(f"{path} has no column {words!r} for the words. It has {layout.width}.")
    word, splits, numbered = next(iter(named), None), None, False
    others = [at for at in names if at != word and (names[at] or (table[at] != "").any())]
    starts = pd.Series(table.index == table.index[0], table.index)
    for at in others[:]:
        leading = at < word if word else at == others[0] and len(others) > 1
        cells = table[at].str.normalize("NFKC")  # a digit may have been typed in full width
        steps = counting_steps(cells) if leading else None
        group = cells.mask(cells == "").ffill().fillna("")
        if names[at].lower() == "split" or (names[at] and group.isin(SPLIT_NAMES).all()):
            splits = group.str.lower().map(SPLIT_NAMES)
            for line in splits.index[splits.isna()]:
                raise InputError(f"{path}, line {line}: the split must be train, dev or test.")
            starts |= splits != splits.shift()
        elif GROUP_NAME.fullmatch(names[at]) or (steps is not None and (steps == 0).mean() > 0.5):
            starts |= group != group.shift()
            numbered |= not names[at].lower().startswith("doc")
        elif steps is not None:
            starts |= steps < 1
        elif not (leading and header[1] and ID_NAME.fullmatch(names[at])):
            continue
        others.remove(at)
    if not numbered:  # where sentences have numbers, an empty row is a stray one
        starts |= after_blank
    word = word or others.pop(0)
    for at in (at for at in names if names[at] == "position" and "suggested" in names.values()):
        expected = starts.groupby(starts.cumsum()).cumcount() + 1
        for line in table.index[table[at] != expected.astype("str")]:
            raise InputError(f"{path}, line {line}: rows were sorted or deleted. Undo that.")
    for number in table.index[table[word] == ""]:
        raise InputError(f"{path}, line {number}: column {word} has no word.")
    others = [at for at in others if names[at].lower() not in NEVER_LABELS]
    others = [at for at in others if not are_dates(table[at])]
    labels, usual = {at: names[at] or str(at) for at in others}, None
    if len(others) == 1:
        labels[usual := others[0]] = names[others[0]] or "tag"
    elif not header[1] and (word, layout.width) == (2, 5) and are_entities([*table[3], "B-X"]):
        labels[usual := 3] = "entity"  # Universal NER, whose last two columns are notes
    return TokenFile(path, "columns", table, starts, word, labels, usual, comments, splits)
