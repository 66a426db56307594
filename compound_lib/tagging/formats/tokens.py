"""Reads a file of words: CoNLL-U, columns, JSON lines or plain text."""

import json
import re
from collections.abc import Collection
from pathlib import Path

import pandas as pd

from compound_lib.errors import InputError, warn
from compound_lib.files.tables import WORKBOOKS, sheet_as_text, split_sheet, with_rows_on_one_line
from compound_lib.files.text import read_text
from compound_lib.memory import collector_paused
from compound_lib.tagging.cutting.cutter import Cutter
from compound_lib.tagging.formats.checks import check_reading, refuse_dropped_text, what_else_is_in
from compound_lib.tagging.formats.columns import counting_steps, read_columns
from compound_lib.tagging.formats.layout import (
    TAG_LIKE,
    WORD_NAME,
    Layout,
    find_header,
    find_layout,
)
from compound_lib.tagging.formats.plain_text import (
    WAYS_TO_READ,
    are_numbered,
    is_prose,
    read_plain_text,
)
from compound_lib.tagging.formats.token_file import FIELDS, Lines, Rows, TokenFile, cell_table

MOST_LINES = 5_000_000  # in a file
CONLLU_ROW = re.compile(
    r"1(-\d+)?((\t[^\t]*){9}\s*$|(\t[^\t]+){5}\t\d+\t[a-z:]+(\t[^\t]+){3}"  # ten columns, or more
    r"|([ ,;]+\S+){8}[ ,;]+(_|\S+=\S+)$)"  # or ten with no tabs
)
NO_WORD = re.compile(r"\d+[-.]\d+")  # the id of a multi-word token or an empty node
HEAD = re.compile("[0-9]{0,9}|_")
WRITTEN_BY_TAG = "confidence", "entities", "comments"  # in JSON lines, and no labels
OTHER_FORMATS = {  # by a line that gives each away
    r"#FORMAT=WebAnno": "this is WebAnno TSV. Export the project as CoNLL-U or CoNLL 2002",
    r"<s( [^>]*)?>$": "markup such as <s> is not read. Delete it, and end each sentence with a blank line",  # noqa: E501
    r"#BOS\b": "#BOS and #EOS are not read. Put a blank line in place of each",
    r"(\S+[/_|][A-Z$.,:][^\s/_|a-z]*( +|$)){3,}$": "word/TAG and word_TAG are not read. Put a word and its tag on each line",  # noqa: E501
    r"""(.*[,;\t])?"?\[['"]+[^\]]*['"],? ['"]""": "the cells hold lists. Save them as JSON lines",
}


def _conllu_problem(cells: list[str], width: int, previous: int, has_heads: bool) -> str | None:
    """What is wrong with a word's row, if anything. `previous` is the id of the word before."""
    if len(cells) != width:
        return (
            f"CoNLL-U has {width} tab-separated columns, not {len(cells)}. "
            "To have others, name them all in a first line: # global.columns = ID FORM …"
        )
    if cells[0] not in ("1", str(previous + 1)):
        expected = f"{previous + 1} or 1" if previous else "1"
        return f"expected the id {expected}, not {cells[0]!r}."
    if not cells[1] or (has_heads and not HEAD.fullmatch(cells[6])):
        return "expected a word in column 2, and a number or _ in 7."
    return None


def _conllu(path: Path, lines: Lines, named: list[str]) -> TokenFile:
    """Ids say where a sentence starts, so that blank lines may be missing or too many."""
    fields = [name.lower() if name.lower() in FIELDS else name for name in named or FIELDS]
    rows = []
    comments = []
    previous = 0
    for number, line in lines:
        stripped = line.lstrip()
        if stripped.startswith("#"):
            comments.append((number, stripped))
        elif stripped:
            cells = line.rstrip(" \t").split("\t")
            if " " in line:
                cells = [cell.strip(" ") for cell in cells]
            if len(cells) == len(fields) and NO_WORD.fullmatch(cells[0]):
                continue
            if problem := _conllu_problem(cells, len(fields), previous, has_heads=not named):
                raise InputError(f"{path}, line {number}: {problem}")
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
    comments = []
    keys: list[str] = []
    for number, line in (pair for pair in lines if pair[1].strip()):
        try:
            entries = json.loads(line)
            lists = {key: value for key, value in entries.items() if type(value) is list}
            if not keys:
                word = next(k for k in lists if k == words or not words and WORD_NAME.fullmatch(k))
                keys = [
                    word,
                    *(k for k in lists if len(lists[k]) == len(lists[word]) and k != word),
                ]
                keys = [k for k in keys if k not in WRITTEN_BY_TAG]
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
        for key in [key for key in entries if key not in (*keys, *WRITTEN_BY_TAG)]:
            value = entries[key]
            shown = value if type(value) is str else json.dumps(value, ensure_ascii=False)
            comments.append((number, " ".join(f"# {key} = {shown}".split())))
    names = dict(enumerate(keys[1:], 2))
    return TokenFile(path, "JSON lines", *cell_table(path, rows), 1, names, comments=comments)


def _is_text(path: Path, layout: Layout, lines: Lines, tags: Collection[str]) -> bool:
    """Whether lines that fall into like cells, with no header, are sentences all the same."""
    sample = pd.DataFrame([row for _, row in layout.sample])
    first = sample[0]
    others = [sample[at] for at in sample.columns[1:]]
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
    cutter: Cutter,
) -> TokenFile:
    if tags is not None and not words and read_as != "columns" and are_numbered(lines):
        return read_plain_text(path, lines, cutter, read_as or "text")
    if read_as in WAYS_TO_READ:
        if problem := what_else_is_in(path, lines):
            warn(problem)
        return read_plain_text(path, lines, cutter, str(read_as))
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
    is_text = tags is not None and not (read_as or words) and is_prose([x for _, x in top], tags)
    layout = None if is_text else find_layout(lines)
    if layout:
        header = (top[0][0], named) if len(named) == layout.width else None
        header = header or find_header(path, lines, layout, asked)
        if tags is None or header[0] or read_as or words or not _is_text(path, layout, lines, tags):
            return read_columns(path, lines, layout, header, words)
    if tags is not None:
        if problem := what_else_is_in(path, lines):
            raise InputError(f"{problem} To read it as it is, give --read-as text.")
        return read_plain_text(path, lines, cutter)
    raise InputError(
        f"{path}, line {top[0][0]}: expected CoNLL-U, columns or JSON lines, with tags."
    )


def lines_of(path: Path) -> Lines:
    """Those of a text file, or the rows of a workbook with tabs between their cells."""
    in_workbook = split_sheet(path)[0].suffix.lower() in WORKBOOKS
    text = sheet_as_text(path, MOST_LINES) if in_workbook else read_text(path, MOST_LINES)
    if not text.strip():
        raise InputError(f"{path} is empty.")
    if ".csv" in map(str.lower, path.suffixes):
        text = with_rows_on_one_line(f"{text}\n", max(",;\t", key=text[:1000].count))[:-1]
    return list(enumerate(text.split("\n"), 1))


def read_tokens(
    path: Path,
    tags: Collection[str] | None = None,
    asked: Collection[str | None] = (),
    words: str | None = None,
    read_as: str | None = None,
    cutter: Cutter | None = None,
) -> TokenFile:
    """With the `tags` of a model, the file is one to tag, and may have none of its own.

    `words` names the column of words. It and `asked`, the other columns that the user named, help
    to tell a header from a word. Running text is cut by the `cutter`, or else by rules.
    """
    names = [name.lower() for name in (*asked, words) if name and not name.isdigit()]
    with collector_paused():
        file = _read(path, lines_of(path), tags, names, words, read_as, cutter or Cutter())
    if words and file.conllu and words.lower() not in ("2", "form"):
        raise InputError(f"{path} is CoNLL-U, whose words are in column 2, not in {words!r}.")
    check_reading(file, tags, chosen=bool(words))
    heading = file.sheet.headings[file.word_column] if file.sheet else "word"
    if tags is not None and not (words or read_as or WORD_NAME.fullmatch(heading)):
        refuse_dropped_text(file)
    return file
