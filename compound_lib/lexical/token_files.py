"""Files with a word on each line (CoNLL-U, PMB, word and tag), or a sentence on each."""

import csv
import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from compound_lib.errors import InputError
from compound_lib.text_files import read_text

MOST_LINES, MOST_WORDS = 5_000_000, 10_000  # in a file, and in a sentence
CONLLU_ROW = re.compile(r"1(-\d+)?(\t.*\t.*\t|([ ,;]+\S+){8}[ ,;]+(_|\S+=\S+)$)")
NO_WORD = re.compile(r"\d+[-.]\d+")  # a multi-word token or an empty node
HEADER = re.compile(
    r'\W*(word|token|form)s?"?\s*[\t,;| ]\s*"?((u|x)?pos|(pos|sem)?[ _]?tag|label)s?\W*', re.I
)
Lines = list[tuple[int, str]]
Row = tuple[object, ...]


@dataclass(frozen=True)
class TokenFile:
    """`tokens` has `line`, `sentence` (its first line), `word`, `tag`, `head` and `relation`."""

    tokens: pd.DataFrame
    conllu: list[str] | None  # the file's lines, if it is CoNLL-U


def _conllu(path: Path, lines: Lines) -> Iterator[Row]:
    """Ids say where a sentence starts, so that blank lines may be missing or too many."""
    start = previous = 0
    for number, line in lines:
        if not line.strip() or line.lstrip().startswith("#"):
            continue
        where, cells = f"{path}, line {number}", [c.strip() for c in line.rstrip().split("\t")]
        if len(cells) != 10:
            raise InputError(f"{where}: CoNLL-U has 10 tab-separated columns, not {len(cells)}.")
        position, word, _, tag, _, _, head, relation, *_ = cells
        if NO_WORD.fullmatch(position):
            continue
        if position not in ("1", str(previous + 1)):
            raise InputError(f"{where}: expected the id {previous + 1} or 1, not {position!r}.")
        if not word or not re.fullmatch("[0-9]{0,9}|_", head):
            raise InputError(f"{where}: expected a word in column 2 and a number or _ in column 7.")
        start, previous = number if position == "1" else start, int(position)
        yield number, start, word, tag, int(head) if head.isdigit() else None, relation


def _blocks(rows: Iterable[tuple[int, list[str]]]) -> Iterator[Row]:
    """From a word and a tag per row. An empty row ends a sentence."""
    start = 0
    for number, cells in rows:
        start = (start or number) if cells else 0
        if cells:
            yield number, start, *cells, None, None


def _pmb(path: Path, lines: Lines) -> Iterator[tuple[int, list[str]]]:
    for number, line in lines:
        cells = line.split("\t")
        if not line.strip() or line.startswith(("# ", "###")):
            yield number, []
        elif len(cells) != 7:
            raise InputError(f"{path}, line {number}: a PMB row has 7 columns, not {len(cells)}.")
        else:
            yield number, [cells[0].replace("~", " "), cells[3]]


def _cells(line: str, separator: str) -> list[str]:
    cells = line.split(separator if separator != " " else None)
    quoted = re.fullmatch(rf'("([^"]|"")*"|[^"]*){re.escape(separator)} *("[^"]*"|[^"]*)', line)
    if quoted and '"' in line and len(line) < csv.field_size_limit():
        cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    elif separator in ",;|" and line.startswith(separator * 2) and line.strip(separator):
        cells = [separator, *cells[2:]]  # the word is the separator itself
    cells = [cell.strip() for cell in cells]
    while cells and not cells[-1]:
        cells.pop()
    return cells


def _separator(lines: Lines) -> str | None:
    """A tab, or else the one that cuts the most lines in two, if it does so with most."""
    top = [line for _, line in lines[:2000] if line.strip("\t,;| ") and not line.startswith("#")]
    counts = {mark: sum(len(_cells(line, mark)) == 2 for line in top) for mark in "\t,;| "}
    best = "\t" if 2 * counts["\t"] > len(top) else max(counts, key=counts.__getitem__)
    return best if 2 * counts[best] >= len(top) > 0 else None


def _two_columns(path: Path, lines: Lines, separator: str) -> Iterator[tuple[int, list[str]]]:
    for number, line in lines:
        cells = _cells(line, separator)
        if line.startswith("#") and len(cells) != 2:
            continue
        if len(cells) not in (0, 2) or not all(cells):
            raise InputError(
                f"{path}, line {number}: expected a word and a tag, with {separator!r} between. "
                "Write _ for a missing tag, and # before a title."
            )
        yield number, cells


def _untagged(lines: Lines) -> Iterator[Row]:
    """A sentence a line, or a word a line if no line has more and blank lines divide them."""
    rows = [(number, line.split()) for number, line in lines]
    filled = [number for number, words in rows if words]
    if all(len(words) < 2 for _, words in rows) and filled[-1] - filled[0] >= len(filled):
        return _blocks((number, words and [*words, "_"]) for number, words in rows)
    return ((number, number, word, "_", None, None) for number, words in rows for word in words)


def _word_and_tag(path: Path, lines: Lines, tags: Collection[str] | None) -> Iterator[Row]:
    header = next((number for number, line in lines[:10] if HEADER.fullmatch(line)), 0)
    separator = _separator(below := lines[header:])
    if tags is not None and not header and separator:  # it may still be sentences of two words
        pairs = [cells for _, line in lines[:2000] if len(cells := _cells(line, separator)) == 2]
        known = 2 * sum(tag in tags or tag == "_" for _, tag in pairs) > len(pairs)
        separator = separator if known or separator == "\t" else None
    if separator:
        return _blocks(_two_columns(path, below, separator))
    if tags is not None:
        return _untagged(lines)
    first = next(number for number, line in lines if line.strip())
    raise InputError(f"{path}, line {first}: expected CoNLL-U, or just two columns: word and tag.")


def read_tokens(path: Path, tags: Collection[str] | None = None) -> TokenFile:
    """With the `tags` of a model, the file is one to tag, and may have none of its own."""
    text = read_text(path, MOST_LINES)
    if not text.strip():
        raise InputError(f"{path} is empty.")
    lines = list(enumerate(text.split("\n"), 1))
    conllu = False
    if any(line.startswith("# tok:gold\t") for _, line in lines[:20]):
        rows = _blocks(_pmb(path, lines))
    elif path.suffix.lower() == ".conllu" or any(CONLLU_ROW.match(x) for _, x in lines[:200]):
        rows, conllu = _conllu(path, lines), True
    else:
        rows = _word_and_tag(path, lines, tags)
    tokens = pd.DataFrame(rows, columns=["line", "sentence", "word", "tag", "head", "relation"])
    if tokens.empty:
        raise InputError(f"{path} holds no words.")
    if (lengths := tokens.sentence.value_counts()).max() > MOST_WORDS:
        raise InputError(
            f"{path}, line {lengths.idxmax()}: a sentence of {lengths.max():,} words; the limit "
            f"is {MOST_WORDS:,}. Are the breaks between sentences missing?"
        )
    for column in "tag", "relation":
        tokens[column] = tokens[column].mask(tokens[column].isin(["_", ""])).astype("str")
    return TokenFile(tokens, [line for _, line in lines] if conllu else None)


def as_conllu(file: TokenFile, tags: Iterable[str]) -> str:
    """With `tags` in the fourth column. A CoNLL-U file keeps everything else."""
    tokens = file.tokens.assign(tag=list(tags))
    if file.conllu is None:
        blocks = (
            f"# text = {' '.join(rows.word)}\n"
            + "".join(
                "\t".join([str(position), word, "_", tag, *"______"]) + "\n"
                for position, (word, tag) in enumerate(zip(rows.word, rows.tag, strict=True), 1)
            )
            for _, rows in tokens.groupby("sentence")
        )
        return "\n".join(blocks) + "\n"
    lines = list(file.conllu)
    for number, tag in zip(tokens.line, tokens.tag, strict=True):
        cells = lines[number - 1].split("\t")
        lines[number - 1] = "\t".join([*cells[:3], tag, *cells[4:]])
    return "\n".join(lines).rstrip("\n") + "\n\n"
