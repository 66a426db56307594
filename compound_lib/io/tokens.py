"""Files with a word on each line (CoNLL-U, PMB, columns), or a sentence on each."""

import re
from collections.abc import Collection
from pathlib import Path

import pandas as pd

from compound_lib.errors import InputError, warn
from compound_lib.io.files import read_text
from compound_lib.io.token_columns import FIELDS, TokenFile
from compound_lib.io.token_rows import (
    NOTE,
    TOKEN,
    WORD_NAME,
    Layout,
    Lines,
    Rows,
    find_header,
    find_layout,
    read_rows,
)
from compound_lib.tagging.spans import are_entities

MOST_LINES, MOST_WORDS = 5_000_000, 10_000  # in a file, and in a sentence
CONLLU_ROW = re.compile(r"1(-\d+)?((\t[^\t]*){9}\s*$|([ ,;]+\S+){8}[ ,;]+(_|\S+=\S+)$)")
NO_WORD = re.compile(r"\d+[-.]\d+")  # a multi-word token or an empty node
SENTENCE_NAME = re.compile(r"sent(ence)?[ _]?(id|#|no|number|idx)?", re.I)
ID_NAME = re.compile(r"((word|token)[ _]?)?(id|index|idx)|#|", re.I)
TAG_LIKE = re.compile(r"[A-Z][A-Z0-9$_+-]*")
CHOOSE = "Give tag the option --read-as text, or --read-as columns."


def _table(path: Path, rows: Rows) -> tuple[pd.DataFrame, pd.Series]:
    """The cells by line and by column from 1, and where a sentence starts."""
    if not (filled := {number: cells for number, cells in rows if cells}):
        raise InputError(f"{path} holds no words.")
    cells = pd.DataFrame(list(filled.values()), list(filled), dtype="str")
    starts = [
        not before for (_, before), (_, own) in zip([(0, []), *rows], rows, strict=False) if own
    ]
    return cells.rename(columns=lambda at: at + 1), pd.Series(starts, cells.index)


def _conllu(path: Path, lines: Lines) -> TokenFile:
    """Ids say where a sentence starts, so that blank lines may be missing or too many."""
    rows, comments, previous = [], [], 0
    for number, line in lines:
        if line.lstrip().startswith("#"):
            comments.append((number, line.lstrip()))
        elif line.strip():
            where = f"{path}, line {number}"
            cells = [cell.strip(" ") for cell in line.rstrip(" \t").split("\t")]
            if len(cells) != 10:
                raise InputError(
                    f"{where}: CoNLL-U has 10 tab-separated columns, not {len(cells)}."
                )
            if NO_WORD.fullmatch(position := cells[0]):
                continue
            if position not in ("1", str(previous + 1)):
                expected = f"{previous + 1} or " * bool(previous)
                raise InputError(f"{where}: expected the id {expected}1, not {position!r}.")
            if not cells[1] or not re.fullmatch("[0-9]{0,9}|_", cells[6]):
                raise InputError(f"{where}: expected a word in column 2, and a number or _ in 7.")
            previous = int(position)
            rows.append((number, cells))
    table, _ = _table(path, rows)
    names = {at: FIELDS[at - 1] for at in (3, 4, 5, 6, 8, 10)}
    return TokenFile(path, table[2], table[1] == "1", table, names, 4, comments, dict(lines))


def _pmb(path: Path, lines: Lines) -> TokenFile:
    rows = [(n, x.split("\t") * (bool(x.strip()) and x[:2] not in ("# ", "##"))) for n, x in lines]
    for number, cells in rows:
        if len(cells) not in (0, 7):
            raise InputError(f"{path}, line {number}: a PMB row has 7 columns, not {len(cells)}.")
    table, starts = _table(path, rows)
    names = {3: "symbol", 4: "semantic", 5: "category", 6: "sense", 7: "roles"}
    return TokenFile(path, table[1].str.replace("~", " "), starts, table, names, 4)


def _counts(column: pd.Series) -> pd.Series | None:
    """The steps from row to row, if the column numbers words or sentences."""
    if not column.str.fullmatch("[0-9]{1,9}").all():
        return None
    steps = (numbers := column.astype(int)).diff().fillna(1)
    return steps if (steps.isin([0, 1]) | (numbers < 2)).mean() > 0.9 else None


def _columns(path: Path, lines: Lines, layout: Layout, header: tuple[int, list[str]]) -> TokenFile:
    rows, comments = read_rows(path, lines[header[0] :], layout, header[1])
    comments = [line for line in lines[: header[0]] if NOTE.match(line[1])] + comments
    table, starts = _table(path, rows)
    names = dict(enumerate(header[1] or [""] * layout.width, 1))
    word = next((at for at, name in names.items() if WORD_NAME.fullmatch(name)), None)
    others = [at for at in names if at != word and (table[at] != "").any()]
    for at in others[:]:
        leading = at < word if word else at == others[0] and len(others) > 1
        steps = _counts(table[at]) if leading else None
        if SENTENCE_NAME.fullmatch(names[at]) or (steps is not None and (steps == 0).mean() > 0.5):
            named = table[at].mask(table[at] == "").ffill().fillna("")
            starts = named != named.shift()
        elif steps is not None:
            starts |= steps < 1
        elif not (leading and header[1] and ID_NAME.fullmatch(names[at])):
            continue
        others.remove(at)
    words = table[word := word or others.pop(0)]
    for number in words.index[words == ""]:
        raise InputError(f"{path}, line {number}: column {word} has no word.")
    if (long := words.str.count(" ") > 1).mean() >= 0.5:
        raise InputError(
            f"{path}, line {long.idxmax()}: column {word} holds sentences, not words. {CHOOSE}"
        )
    labels, usual = {at: names[at] or str(at) for at in others}, None
    if len(others) == 1:
        labels[usual := others[0]] = names[others[0]] or "tag"
    elif not header[1] and (word, layout.width) == (2, 5) and are_entities([*table[3], "B-X"]):
        labels[usual := 3] = "entity"  # Universal NER, whose last two columns are notes
    return TokenFile(path, words, starts, table, labels, usual, comments)


def _text(path: Path, lines: Lines) -> TokenFile:
    """A sentence a line, or a word a line if no line has more and blank lines divide them."""
    rows = [(number, TOKEN.findall(line)) for number, line in lines if not NOTE.match(line)]
    comments = [(number, line) for number, line in lines if NOTE.match(line)]
    plain = [(number, words) for number, words in rows if len(words) < 2 or words[0] != "#"]
    marks = "".join("w" if words else " " for _, words in plain).strip()
    if all(len(words) < 2 for _, words in plain) and (" " in marks or (comments and marks)):
        table, starts = _table(path, plain)
        comments += [lines[number - 1] for number in dict(rows).keys() - dict(plain).keys()]
        return TokenFile(path, table[1], starts, table, {}, None, sorted(comments))
    if not (words := [(number, word) for number, found in rows for word in found]):
        raise InputError(f"{path} holds no words.")
    column = pd.Series([word for _, word in words], [number for number, _ in words], "str")
    starts = pd.Series(~column.index.duplicated(), column.index)
    return TokenFile(path, column, starts, column.to_frame(1), {}, None, comments)


def _is_text(path: Path, layout: Layout, lines: Lines, tags: Collection[str]) -> bool:
    """Whether lines that fall into like cells, with no header, are sentences all the same."""
    first, *others = (pd.Series(c) for c in zip(*(row for _, row in layout.sample), strict=True))

    def marked(column: pd.Series) -> bool:
        known = column.isin(["_", *(tag for tag in tags if re.search(r"\w", tag))])
        return bool((known | column.str.fullmatch(TAG_LIKE) & (len(column) > 2)).mean() > 0.5)

    if any(map(marked, others)) and first.str.fullmatch(TAG_LIKE).mean() < 0.9:
        return False
    signs = layout.share < 0.9, first.str.contains(" ").mean() > 0.5
    if all(signs) or (layout.separator != "\t" and any(signs)):
        return True
    blocks = re.search("ww +w", "".join("w" if x.strip() else " " for _, x in lines[:2000]))
    if layout.separator == "\t" and (blocks or layout.width == 2):
        return False
    if len(first) > 2 and _counts(first) is not None and layout.width < 4:
        return False
    if blocks or layout.separator == "\t" or (layout.width == 2 and len(first) > 7):
        raise InputError(
            f"{path}, line {layout.sample[0][0]}: each line has {layout.width} parts, which may "
            f"be a sentence, or a word and its tags. {CHOOSE}"
        )
    return True


def _read(
    path: Path, lines: Lines, tags: Collection[str] | None, asked: list[str], read_as: str | None
) -> TokenFile:
    if read_as == "text":
        return _text(path, lines)
    if any(line.startswith("# tok:gold\t") for _, line in lines[:20]):
        return _pmb(path, lines)
    if path.suffix.lower() == ".conllu" or any(CONLLU_ROW.match(x) for _, x in lines[:200]):
        return _conllu(path, lines)
    if layout := find_layout(lines):
        header = find_header(layout, asked)
        if header[0] and not any(WORD_NAME.fullmatch(c) or c.lower() in asked for c in header[1]):
            warn(f"{path}, line {header[0]} is taken for a header: {', '.join(header[1])}.")
        for number, line in lines[:1]:
            if (names := line.split()[3:]) and line.startswith("# global.columns"):
                header = (number, names) if len(names) == layout.width else header
        if tags is None or header[0] or read_as or not _is_text(path, layout, lines, tags):
            return _columns(path, lines, layout, header)
    if tags is not None:
        return _text(path, lines)
    first = next(number for number, line in lines if line.strip())
    raise InputError(f"{path}, line {first}: expected CoNLL-U, or columns: a word and its tags.")


def read_tokens(
    path: Path,
    tags: Collection[str] | None = None,
    asked: Collection[str | None] = (),
    read_as: str | None = None,
) -> TokenFile:
    """With the `tags` of a model, the file is one to tag, and may have none of its own.

    `asked` has the columns that the user named, which helps to tell a header from a word.
    """
    text = read_text(path, MOST_LINES)
    if not text.strip():
        raise InputError(f"{path} is empty.")
    names = [name.lower() for name in asked if name and not name.isdigit()]
    file = _read(path, list(enumerate(text.split("\n"), 1)), tags, names, read_as)
    lettered = [tag for tag in tags or () if TAG_LIKE.fullmatch(tag) and len(tag) > 1]
    if file.names and not file.conllu and file.words.isin(lettered).mean() > 0.5:
        raise InputError(f"{path} has tags where its words should be. Put the word first.")
    if (lengths := file.sentences.value_counts()).max() > MOST_WORDS:
        raise InputError(
            f"{path}, line {lengths.idxmax()}: a sentence of {lengths.max():,} words; the limit "
            f"is {MOST_WORDS:,}. Are the breaks between sentences missing?"
        )
    return file
