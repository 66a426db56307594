"""Reads a file with a word and its tags on each line, and finds what each column is for."""

import re
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd

from compound_lib.errors import InputError
from compound_lib.files.cells import ERROR, are_dates
from compound_lib.files.tables import SPLIT_NAMES, from_spreadsheet
from compound_lib.tagging.formats import marks
from compound_lib.tagging.formats.entity_tags import are_entities
from compound_lib.tagging.formats.layout import (
    TAG_LIKE,
    TOKEN,
    WORD_NAME,
    Layout,
    cells_of,
    last_filled,
)
from compound_lib.tagging.formats.token_file import Lines, Rows, Sheet, TokenFile, cell_table

NOTE = re.compile(r"# ?([\w.:]+( id)? ?=( |\w)|new(doc|par)\b)")
GROUP_NAME = re.compile(r"(sent(ence)?|doc(ument)?)[ _-]?(id|#|n[or]\.?|num(ber)?|idx)?", re.I)
ID_NAME = re.compile(r"((word|token)[ _]?)?(id|index|idx|position)|#|", re.I)
Names = dict[int, str]  # the header of each column, by its number from 1; empty if it has none


def _cells(path: Path, number: int, line: str, layout: Layout) -> list[str]:
    """The line's cells. Its word may be the separator itself, as in `,,PUNCT`."""
    mark = layout.separator
    cells = cells_of(line, mark, layout.quoted)
    if mark not in ",;|":
        return cells
    if line == mark * 3 and layout.width == 2:
        raise InputError(
            f"{path}, line {number}: this is an empty row, or the word {mark!r} with that "
            f'tag. Leave the line empty, or write "{mark}"{mark}"{mark}".'
        )
    if len(cells) == layout.width + 1 and any(cells) and cells[:2] == ["", ""]:
        return [mark, *cells[2:]]
    return cells


def _is_hashtag(
    line: str, cells: list[str], layout: Layout, tags: set[str], in_sentence: bool
) -> bool:
    """Whether a row that starts with # is a word: it has a tag, or stands inside a sentence."""
    if cells[0].startswith("# ") or re.match(r"# \S+ =", line):
        return False
    is_tagged = any(cell in tags or TAG_LIKE.fullmatch(cell) for cell in cells[1:])
    return is_tagged or in_sentence or (layout.width == 2 and layout.separator != " ")


def _advice(line: str, cells: list[str], layout: Layout, is_first: bool) -> str:
    """For a line that does not fit."""
    if layout.separator == " " and len(cells) > layout.width:
        return "If a word holds a space, put tabs between the columns."
    if not is_first and len(TOKEN.findall(line)) == layout.width:
        return f"The line has a space in place of {layout.separator!r}."
    return "Write _ for a missing tag, and # before a title."


def _rows(path: Path, lines: Lines, layout: Layout, header: list[str]) -> tuple[Rows, Lines]:
    """Rows of one width, and the comments. The header may come again, as in joined files."""
    rows: Rows = []
    comments = []
    mark = layout.separator
    width = layout.width
    least = max(last_filled(cells) for _, cells in layout.sample)
    tags = {cell for _, cells in layout.sample for cell in cells[1:] if cell}
    ours = [at for at, name in enumerate(header) if name in (marks.TO_DO, marks.SOURCE_TEXT)]
    has_begun = bool(header)
    in_sentence = False
    for number, line in lines:
        cells = _cells(path, number, line, layout)
        filled = last_filled(cells)
        is_title = not has_begun and filled < min(2, least)
        fits = len(cells) >= least and filled <= width and not is_title
        may_be_comment = line.startswith("#") and cells != header and not ERROR.fullmatch(cells[0])
        if may_be_comment and any(cells[at] for at in ours if at < len(cells)):
            may_be_comment = False
        if may_be_comment and not (fits and _is_hashtag(line, cells, layout, tags, in_sentence)):
            comments.append((number, line.rstrip(f" \t{mark}")))
        elif not filled or cells == header or cells[0] == "-DOCSTART-":
            rows.append((number, []))
            in_sentence = False
        elif fits:
            rows.append((number, (cells + [""] * width)[:width]))
            has_begun = True
            in_sentence = True
        else:
            raise InputError(
                f"{path}, line {number}: expected a word and a tag in {least} columns, with "
                f"{mark!r} between, and found {filled}. {_advice(line, cells, layout, not rows)}"
            )
    return rows, comments


def counting_steps(column: pd.Series) -> pd.Series | None:
    """The steps from row to row, if the column numbers words (as 1 or 4-1) or sentences."""
    digits = column.mask(column == "").ffill().str.extract(r"^(?:\d+[-.])?([0-9]{1,9})$")[0]
    if digits.isna().any():
        return None
    numbers = digits.astype(int)
    steps = numbers.diff().fillna(1)
    counts_on = steps.isin([0, 1]) | (numbers < 2)
    return steps if counts_on.mean() > 0.9 else None


def _named_word_column(path: Path, names: Names, words: str | None) -> int | None:
    """The column that the user named, or else one whose header says that it has the words."""
    if words:
        found = [at for at, name in names.items() if words.lower() in (str(at), name.lower())]
        if not found:
            raise InputError(f"{path} has no column {words!r} for the words. It has {len(names)}.")
        return found[0]
    found = [at for at, name in names.items() if WORD_NAME.fullmatch(name)]
    found.sort(key=lambda at: names[at].lower() == "text")  # that may be the whole sentence
    return found[0] if found else None


@dataclass
class _Divisions:
    """What the columns that hold neither words nor labels say about the rows."""

    starts: pd.Series  # of sentences
    splits: pd.Series | None = None
    roles: dict[int, str] = field(default_factory=dict)

    def take(self, path: Path, column: pd.Series, name: str, is_leading: bool) -> bool:
        """Notes what a column of splits, sentences or positions says. False for any other."""
        cells = column.str.normalize("NFKC")  # a digit may have been typed in full width
        steps = counting_steps(cells) if is_leading else None
        group = cells.mask(cells == "").ffill().fillna("")
        if name.lower() == "split" or (name and group.isin(SPLIT_NAMES).all()):
            splits = group.str.lower().map(SPLIT_NAMES)
            if splits.isna().any():
                line = splits.isna().idxmax()
                raise InputError(f"{path}, line {line}: the split must be train, dev or test.")
            self.splits = splits
            self.starts |= splits != splits.shift()
            self.roles[column.name] = "split"
            return True
        mostly_repeats = steps is not None and (steps == 0).mean() > 0.5
        if GROUP_NAME.fullmatch(name) or mostly_repeats:
            self.starts |= group != group.shift()
            self.roles[column.name] = "document" if name.lower().startswith("doc") else "sentence"
            return True
        if steps is not None:  # it counts the words of each sentence
            self.starts |= steps < 1
            self.roles[column.name] = "position"
            return True
        return False


def _starts_by_ids(column: pd.Series) -> pd.Series | None:
    """Where sentences start, if the column has an id on the first word of each."""
    ids = column.mask(column == "")
    is_new = ids.notna() & (ids != ids.shift())
    is_sparse = is_new.iloc[0] and ids.hasnans and 1 < is_new.sum() < len(ids) / 2
    return is_new if is_sparse and ids.dropna().str.contains(r"\d").all() else None


def _check_order(file: TokenFile, sheet: Sheet) -> None:
    """Each sentence that notebook 18 added has its own number, which shows if rows were moved."""
    if not any(name.startswith(marks.SUGGESTED) for name in sheet.headings.values()):
        return
    for column in (at for at, role in sheet.roles.items() if role == "sentence"):
        names = file.cells[column][file.starts]
        if marks.SOURCE_TEXT in sheet.headings.values():
            names = names[names.isin(names[file.source_texts.index])]
        is_again = names.duplicated() & (names != "")
        if is_again.any():
            raise InputError(
                f"{file.path}, line {is_again.idxmax()}: sentence {names[is_again].iloc[0]} comes "
                "again, so the rows were sorted or moved. Undo that."
            )


def read_columns(
    path: Path, lines: Lines, layout: Layout, header: tuple[int, list[str]], words: str | None
) -> TokenFile:
    """`header` has its line and its names, and `words` is the user's name for a column."""
    header_line, headings = header
    rows, comments = _rows(path, lines[header_line:], layout, headings)
    above = [(number, line) for number, line in lines[:header_line] if NOTE.match(line)]
    table, after_blank = cell_table(path, rows)
    names = dict(enumerate(headings or [""] * layout.width, 1))
    if {"suggested", "context"} <= set(headings):
        table = from_spreadsheet(table)  # our own table, which guards its cells against formulas

    word = _named_word_column(path, names, words)
    in_use = [at for at in names if at != word and (names[at] or (table[at] != "").any())]
    in_use = [at for at in in_use if not marks.NEVER_LABELS.fullmatch(names[at])]
    divisions = _Divisions(starts=pd.Series(table.index == table.index[0], table.index))
    others: list[int] = []
    for at in in_use:
        # Numbers and ids stand before the words, which are else the first column that is left.
        is_leading = at < word if word else not others and at != in_use[-1]
        is_id = is_leading and headings and ID_NAME.fullmatch(names[at])
        by_ids = _starts_by_ids(table[at]) if is_leading and not after_blank[1:].any() else None
        if by_ids is not None and not GROUP_NAME.fullmatch(names[at]):
            divisions.starts |= by_ids
            divisions.roles[at] = "sentence"
        elif not divisions.take(path, table[at], names[at], is_leading) and not is_id:
            others.append(at)
    word = word or others.pop(0)

    starts = divisions.starts
    numbers_sentences = "sentence" in divisions.roles.values()
    if not numbers_sentences:  # if they have numbers, an empty row is a stray one
        starts = starts | after_blank
    numbered = [at for at, role in divisions.roles.items() if role == "sentence"]
    for at in (at for at in others if at < min(numbered, default=0)):  # such as a story's title
        document = table[at].mask(table[at] == "").ffill().fillna("")
        if (is_new := document != document.shift()).mean() < 0.5:
            starts = starts | is_new
    documents = [n for n, line in lines if re.match("# ?newdoc|-DOCSTART-", line)]
    starts |= np.isin(np.arange(len(table)), table.index.searchsorted(documents))
    has_no_word = table[word] == ""
    if has_no_word.any():
        raise InputError(f"{path}, line {has_no_word.idxmax()}: column {word} has no word.")

    labels = {at: names[at] or str(at) for at in others if not are_dates(table[at])}
    usual = None
    if len(labels) == 1:
        (usual,) = labels
        labels[usual] = names[usual] or "tag"
    elif not headings and word == 2 and layout.width == 5 and are_entities([*table[3], "B-X"]):
        usual = 3  # Universal NER, whose last two columns are notes
        labels[usual] = "entity"
    remarks = dict(comments)
    with_words = set(table.index.tolist())
    other_rows = {}
    for number, line in lines:
        is_remark = number in remarks or (number < header_line and layout.separator == " ")
        if is_remark and layout.separator != "\t":
            other_rows[number] = [remarks.get(number, line)]
        elif number not in with_words:
            other_rows[number] = cells_of(line, layout.separator, layout.quoted)
    sheet = Sheet(header_line, names, other_rows, divisions.roles)
    comments = above + comments
    file = TokenFile(
        path, "columns", table, starts, word, labels, usual, comments, divisions.splits, sheet=sheet
    )
    _check_order(file, sheet)
    return file
