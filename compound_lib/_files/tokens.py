"""Reads a file of words: CoNLL-U, columns, JSON lines or plain text. Then checks the result."""

import json
import os
import re
from collections.abc import Collection
from pathlib import Path

import pandas as pd

from compound_lib._errors import InputError, warn
from compound_lib._files.cells import ADVICE, ERROR, lost_cell, matching
from compound_lib._files.downloads import pinned
from compound_lib._files.entity_tags import are_entities
from compound_lib._files.plain_text import read_plain_text
from compound_lib._files.tables import WORKBOOKS, sheet_as_text, split_sheet
from compound_lib._files.text import read_text
from compound_lib._files.token_columns import counting_steps, read_columns
from compound_lib._files.token_file import FIELDS, Lines, Rows, TokenFile, cell_table
from compound_lib._files.token_layout import TAG_LIKE, WORD_NAME, Layout, find_header, find_layout

MOST_LINES = 5_000_000  # in a file
MOST_WORDS = 10_000  # in a sentence
CONLLU_ROW = re.compile(
    r"1(-\d+)?((\t[^\t]*){9}\s*$|(\t[^\t]+){5}\t\d+\t[a-z:]+(\t[^\t]+){3}"  # ten columns, or more
    r"|([ ,;]+\S+){8}[ ,;]+(_|\S+=\S+)$)"  # or ten with no tabs
)
LIST = re.compile(r"""[\[({]\s*(['"].*['"]|\S.*[,\s].*\S)\s*,?[\])}]""")
# Three words or more; or, where no spaces are written, a long text or one with a sentence's end.
SENTENCE = re.compile(r"(\S+ +){2}.*|.{50,}|.*\w\S?[。！？।።]|.{3,} .*\w[.!?]")
OTHER_FORMATS = {  # by a line that gives each away
    r"#FORMAT=WebAnno": "this is WebAnno TSV. Export the project as CoNLL-U or CoNLL 2002",
    r"<s( [^>]*)?>$": "markup such as <s> is not read. Delete it, and end each sentence with a blank line",  # noqa: E501
    r"#BOS\b": "#BOS and #EOS are not read. Put a blank line in place of each",
    r"(\S+/[A-Z$.,:][^\s/a-z]*( +|$)){3,}$": "word/TAG is not read. Put a word and its tag on each line",  # noqa: E501
    r"""(.*[,;\t])?"?\[['"]+[^\]]*['"],? ['"]""": "the cells hold lists. Save them as JSON lines",
}


def _conllu(path: Path, lines: Lines, named: list[str]) -> TokenFile:
    """Ids say where a sentence starts, so that blank lines may be missing or too many."""
    fields = [name.lower() if name.lower() in FIELDS else name for name in named or FIELDS]
    rows = []
    comments = []
    previous = 0
    for number, line in lines:
        if line.lstrip().startswith("#"):
            comments.append((number, line.lstrip()))
        elif line.strip():
            where = f"{path}, line {number}"
            cells = [cell.strip(" ") for cell in line.rstrip(" \t").split("\t")]
            if len(cells) != len(fields):
                raise InputError(
                    f"{where}: CoNLL-U has {len(fields)} tab-separated columns, not {len(cells)}. "
                    "To have others, name them all in a first line: # global.columns = ID FORM …"
                )
            if re.fullmatch(r"\d+[-.]\d+", cells[0]):  # a multi-word token or an empty node
                continue
            if cells[0] not in ("1", str(previous + 1)):
                expected = f"{previous + 1} or 1" if previous else "1"
                raise InputError(f"{where}: expected the id {expected}, not {cells[0]!r}.")
            if not cells[1] or not (named or re.fullmatch("[0-9]{0,9}|_", cells[6])):
                raise InputError(f"{where}: expected a word in column 2, and a number or _ in 7.")
            previous = int(cells[0])
            rows.append((number, cells))
    table, _ = cell_table(path, rows)
    names = {at: name for at, name in enumerate(fields[2:], 3) if name not in ("head", "deps")}
    usual = fields.index("upos") + 1 if "upos" in fields else None
    starts = table[1] == "1"
    return TokenFile(path, "CoNLL-U", table, starts, 2, names, usual, comments, conllu=dict(lines))


def _meaning_bank(path: Path, lines: Lines) -> TokenFile:
    rows = [(n, x.split("\t") if x.strip() and x[:2] not in ("# ", "##") else []) for n, x in lines]
    for number, cells in rows:
        if len(cells) not in (0, 7):
            raise InputError(f"{path}, line {number}: a PMB row has 7 columns, not {len(cells)}.")
    table, starts = cell_table(path, rows)
    table[1] = table[1].str.replace("~", " ")
    names = {3: "symbol", 4: "semantic", 5: "category", 6: "sense", 7: "roles"}
    return TokenFile(path, "the Meaning Bank's columns", table, starts, 1, names, 4)


def _json_lines(path: Path, lines: Lines, words: str | None) -> TokenFile:
    """Each line has a list of words. The first line's other lists as long are labels."""
    rows: Rows = []
    keys: list[str] = []
    for number, line in (pair for pair in lines if pair[1].strip()):
        try:
            lists = {key: value for key, value in json.loads(line).items() if type(value) is list}
            if not keys:
                word = next(k for k in lists if k == words or not words and WORD_NAME.fullmatch(k))
                keys = [
                    word,
                    *(k for k in lists if len(lists[k]) == len(lists[word]) and k != word),
                ]
                keys = [k for k in keys if k not in ("confidence", "entities", "comments")]
            cells = list(zip(*(lists[key] for key in keys), strict=True))
            if not all(str(row[0] or "").strip() for row in cells):
                raise ValueError
        except (ValueError, KeyError, AttributeError, StopIteration) as error:
            raise InputError(
                f"{path}, line {number}: expected a JSON object on each line, with a list of words "
                f"under {(keys or [words or 'tokens'])[0]!r}, and a tag for each in any other."
            ) from error
        rows += [
            (number, ["" if c is None else " ".join(str(c).split()) for c in r]) for r in cells
        ]
        rows.append((number, []))
    names = dict(enumerate(keys[1:], 2))
    return TokenFile(path, "JSON lines", *cell_table(path, rows), 1, names)


def _is_text(path: Path, layout: Layout, lines: Lines, tags: Collection[str]) -> bool:
    """Whether lines that fall into like cells, with no header, are sentences all the same."""
    first, *others = (pd.Series(c) for c in zip(*(row for _, row in layout.sample), strict=True))
    known = ["_", *(tag for tag in tags if re.search(r"\w", tag))]
    marked = (c.isin(known) | c.str.fullmatch(TAG_LIKE) & (len(c) > 2) for c in others)
    if any(c.mean() > 0.5 for c in marked) and first.str.fullmatch(TAG_LIKE).mean() < 0.9:
        return False
    is_ragged = layout.share < 0.9
    starts_with_phrases = first.str.contains(" ").mean() > 0.5
    if is_ragged and starts_with_phrases:
        return True
    if layout.separator != "\t" and (is_ragged or starts_with_phrases):
        return True
    blocks = re.search("ww +w", "".join("w" if x.strip() else " " for _, x in lines[:2000]))
    numbered = len(first) > 2 and layout.width < 4 and counting_steps(first) is not None
    if numbered or (layout.separator == "\t" and (blocks or layout.width == 2)):
        return False
    if blocks or layout.separator == "\t" or (layout.width == 2 and len(first) > 7):
        raise InputError(
            f"{path}, line {layout.sample[0][0]}: each line has {layout.width} parts, which may be "
            "a sentence, or a word and its tags. Say which, with --read-as text or columns."
        )
    return True


def _header_above_ids(path: Path, lines: Lines, asked: list[str]) -> tuple[int, list[str]]:
    """The header of a table whose rows look like CoNLL-U, which itself has none."""
    first = next((line for _, line in lines if line.strip() and line.lstrip()[0] != "#"), "1")
    if re.match(r"\s*\d+([-.]\d+)?[\t,; ]", first):
        return 0, []
    layout = find_layout(lines)
    if not layout:
        return 0, []
    number, header = find_header(path, lines, layout, asked)
    return (number, header) if header and not header[0].isdigit() else (0, [])


def _read(
    path: Path,
    lines: Lines,
    tags: Collection[str] | None,
    asked: list[str],
    words: str | None,
    read_as: str | None,
) -> TokenFile:
    if read_as in ("text", "tokens"):
        return read_plain_text(path, lines, tokenised=read_as == "tokens")
    top = [(number, line.strip()) for number, line in lines[:200] if line.strip()]
    named = top[0][1].split()[3:] if top[0][1].startswith("# global.columns") else []
    if re.match(r'\[?\s*\{\s*("|$)', top[0][1]) or {".json", ".jsonl"} & set(path.suffixes):
        return _json_lines(path, lines, words)
    if any(line.startswith("# tok:gold\t") for _, line in top):
        return _meaning_bank(path, lines)
    if " ".join(named[:2]).upper() == "ID FORM":
        return _conllu(path, lines, named)
    by_looks = ".conllu" in path.name.lower() or any(CONLLU_ROW.match(x) for _, x in top)
    if by_looks and not named:
        number, headings = _header_above_ids(path, lines, asked)
        if not headings:
            return _conllu(path, lines, [])
        if [name.lower() for name in headings] == list(FIELDS) and "\t" in lines[number - 1][1]:
            return _conllu(path, lines[number:], [])
    for sign, advice in OTHER_FORMATS.items():
        telling = [number for number, line in top[:10] if re.match(sign, line)]
        if telling:
            raise InputError(f"{path}, line {telling[0]}: {advice}.")
    if layout := find_layout(lines):
        header = (top[0][0], named) if len(named) == layout.width else None
        header = header or find_header(path, lines, layout, asked)
        if tags is None or header[0] or read_as or words or not _is_text(path, layout, lines, tags):
            return read_columns(path, lines, layout, header, words)
    if tags is not None:
        return read_plain_text(path, lines)
    raise InputError(
        f"{path}, line {top[0][0]}: expected CoNLL-U, columns or JSON lines, with tags."
    )


def _holds(cells: pd.Series, kind: re.Pattern[str]) -> bool:
    """Whether at least half of the cells are of that kind."""
    return cells[:1000].str.fullmatch(kind).mean() >= 0.5


def _tags_each_part(file: TokenFile) -> bool:
    """Whether most cells of words have several parts, and some column has a tag for each part."""
    parts = file.words[:1000].str.count(" ")
    alike = (file.cells[at][:1000].str.count(" ") == parts for at in file.names)
    return not file.conllu and any((same & (parts > 0)).mean() >= 0.5 for same in alike)


def _check_cells(file: TokenFile) -> None:
    """Of words that a spreadsheet has destroyed. A published corpus stays as it was published."""
    if problem := lost_cell(file.words, file.word_column):
        raise InputError(f"{file.path}, {problem}")
    errors = matching(file.words, ERROR)
    if len(errors) and not file.path.as_posix().endswith(tuple(pinned())):
        warn(
            f"{file.path}, line {errors.index[0]}: the word {errors.iloc[0]} is a spreadsheet's "
            f"error, like {len(errors):,} in all. {ADVICE}"
        )


def _check(file: TokenFile, tags: Collection[str] | None, chosen: bool) -> None:
    """Refuses a reading that cannot be what was meant. `chosen`: the user named the words."""
    path = file.path
    words = file.words
    lengths = file.sentences.value_counts()
    if lengths.max() > MOST_WORDS:
        raise InputError(
            f"{path}, line {lengths.idxmax()}: a sentence of {lengths.max():,} words; the limit "
            f"is {MOST_WORDS:,}. Are the breaks between sentences missing?"
        )
    if file.format == "text":
        return
    _check_cells(file)
    where = f"{path}, line {words.index[0]}: column {file.word_column}"
    distinct = words.unique()
    other = "If the words are in another column, name it with --words, or words= in Python."
    are_ids = len(words) > 2 and words[:1000].str.fullmatch(r"\w{0,4}?\d+([\W_]\w?\d+)*").all()
    for at in filter(None, [file.word_column, file.usual]):
        if _holds(file.cells[at], LIST):
            raise InputError(
                f"{path}, line {words.index[0]}: the cells of column {at} hold lists. Put a word "
                "on each line, or save the file as JSON lines with one sentence on each."
            )
    for at in file.cells if are_ids else [file.word_column]:
        if _holds(file.cells[at], SENTENCE) or (at == file.word_column and _tags_each_part(file)):
            plain = "" if tags is None else ", or give tag bare sentences with --read-as text"
            raise InputError(
                f"{path}: column {at} holds sentences. Put a word on each line{plain}."
            )
    if are_ids and not chosen:
        raise InputError(f"{where} holds ids such as {words.iloc[0]!r}, not words. {other}")
    if len(words) > 5 and not chosen and (words == words.shift()).mean() > 0.5:
        raise InputError(f"{where} has {words.iloc[0]!r} in row after row, so no words. {other}")
    prefix = os.path.commonprefix([*distinct])
    if len(distinct) > 5 and not chosen and len(prefix) > 1:
        raise InputError(f"{where}: every word starts with {prefix!r}. Take that off. {other}")
    lettered = [tag for tag in tags or () if TAG_LIKE.fullmatch(tag) and len(tag) > 1]
    if words.isin(lettered).mean() > 0.5 or (len(words) > 5 and are_entities(distinct)):
        raise InputError(f"{where} has tags where its words should be. Put the word first. {other}")
    if tags is None and len(lengths) == 1 and (len(words) > 200 or (words == ".").sum() > 2):
        raise InputError(f"{path} is all one sentence. End each sentence with a blank line.")


def read_tokens(
    path: Path,
    tags: Collection[str] | None = None,
    asked: Collection[str | None] = (),
    words: str | None = None,
    read_as: str | None = None,
) -> TokenFile:
    """With the `tags` of a model, the file is one to tag, and may have none of its own.

    `words` names the column of words. It and `asked`, the other columns that the user named, help
    to tell a header from a word.
    """
    in_workbook = split_sheet(path)[0].suffix.lower() in WORKBOOKS
    text = sheet_as_text(path, MOST_LINES) if in_workbook else read_text(path, MOST_LINES)
    if not text.strip():
        raise InputError(f"{path} is empty.")
    names = [name.lower() for name in (*asked, words) if name and not name.isdigit()]
    file = _read(path, list(enumerate(text.split("\n"), 1)), tags, names, words, read_as)
    if words and file.conllu and words.lower() not in ("2", "form"):
        raise InputError(f"{path} is CoNLL-U, whose words are in column 2, not in {words!r}.")
    _check(file, tags, chosen=bool(words))
    return file
