"""A file's words with new tags, as CoNLL-U or plain columns."""

import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import count

import numpy as np

from compound_lib.errors import InputError
from compound_lib.tagging.cutting.spacing import BLANKS, parts_of, tokens_of
from compound_lib.tagging.formats.sentences import TEXT_COMMENT, as_written, sentences_in
from compound_lib.tagging.formats.token_file import (
    FIELDS,
    NOTHING,
    TokenFile,
    escaped,
    field_and_key,
)

Tags = Mapping[str, Sequence[str] | np.ndarray]  # by field, or by a key in one, such as misc:name
Columns = Mapping[str, int]  # the number of each field, from 1
USUAL_COLUMNS = {name: at for at, name in enumerate(FIELDS, 1)}
SENT_ID = re.compile(r"# ?sent_id ?= ?(.*)")


def _spaces_in(blanks: str) -> str:
    """What the blanks between two tokens show: their spaces, and none of their invisible marks."""
    shown = (c if unicodedata.category(c) == "Zs" else " " for c in blanks if c.isspace())
    return "".join(shown)


@lru_cache(2**16)
def _in_text(written: str) -> str:
    _, token, after = parts_of(written)
    return BLANKS.sub(" ", token) + _spaces_in(after)


def text_of(written: Sequence[str]) -> str:
    """A sentence's text, from its words as written."""
    return "".join(map(_in_text, written)).rstrip()


@lru_cache(2**16)
def _spacing(written: str) -> str:
    """What MISC says of the blanks around a token."""

    def spelt(blanks: str) -> str:
        return "".join({" ": r"\s", "\t": r"\t"}.get(c, f"\\u{ord(c):04X}") for c in blanks)

    before, _, after = parts_of(written)
    entries = []
    if not _spaces_in(after):
        entries.append("SpaceAfter=No")
    if after not in ("", " "):
        entries.append(f"SpacesAfter={spelt(after)}")
    if before.strip():
        entries.append(f"SpacesBefore={spelt(before)}")
    return "|".join(entries) or NOTHING


def new_rows(
    words: Sequence[str], written: Sequence[str], columns: Columns = USUAL_COLUMNS
) -> Iterator[tuple[int | None, list[str]]]:
    """A sentence's rows, with no tags yet: a word's position or None for a range, and the cells."""
    blank = [NOTHING] * (max(columns.values()) - 2)

    def cells(id: object, form: str, misc: str) -> list[str]:
        row = [str(id), form, *blank]
        if "misc" in columns:
            row[columns["misc"] - 1] = misc
        return row

    for token, own in tokens_of(words, written):
        if own.stop - own.start == 1:
            yield own.start, cells(own.stop, words[own.start], _spacing(token))
            continue
        yield None, cells(f"{own.start + 1}-{own.stop}", parts_of(token)[1], _spacing(token))
        for at in range(own.start, own.stop):
            yield at, cells(at + 1, words[at], NOTHING)


def free_ids(file: TokenFile, prefix: str = "") -> Iterator[str]:
    """Ids for sentences, which the file does not have yet."""
    found = (SENT_ID.match(comment) for _, comment in file.comments)
    taken = {match[1].strip() for match in found if match}
    return (f"{prefix}{number}" for number in count(1) if f"{prefix}{number}" not in taken)


def _missing_comments(comments: list[str], written: Sequence[str], ids: Iterator[str]) -> list[str]:
    missing = []
    if not any(map(SENT_ID.match, comments)):
        missing.append(f"# sent_id = {next(ids)}")
    if not any(map(TEXT_COMMENT.match, comments)):
        missing.append(f"# text = {text_of(written)}")
    return missing


def with_tags(cells: list[str], columns: Columns, tags: Tags, word: int) -> str:
    """The row, with the tags of the word at that position. A key whose tag is `_` goes."""
    for field in tags:
        name, key = field_and_key(field, columns)
        if name not in columns:
            raise InputError(
                f"The file has no {name.upper()} column to fill. Use --format columns."
            )
        tag = tags[field][word]
        at = columns[name] - 1
        if key:
            entries = [
                e for e in cells[at].strip().split("|") if e.split("=")[0] not in (key, NOTHING)
            ]
            if tag != NOTHING:
                entries.append(f"{key}={escaped(tag)}")
            tag = "|".join(sorted(entries, key=str.lower) if name == "feats" else entries)
        cells[at] = tag or NOTHING
    return "\t".join(cells)


def _filled_in(file: TokenFile, lines: dict[int, str], tags: Tags) -> str:
    """A CoNLL-U file keeps everything but these fields, and gains any comment that UD requires."""
    lines = dict(lines)
    columns = {name: at for at, name in file.names.items()}
    for word, number in enumerate(file.words.index):
        lines[number] = with_tags(lines[number].split("\t"), columns, tags, word)
    ids = free_ids(file)
    written = as_written(file)
    for comments, own in sentences_in(file):
        first = file.words.index[own.start]
        while re.match(r"\s*(1-|0\.)\d", lines.get(first - 1, "")):  # a range or an empty node
            first -= 1
        lines[first] = "\n".join([*_missing_comments(comments, written[own], ids), lines[first]])
    return "\n".join(lines.values()).rstrip("\n") + "\n\n"


def as_conllu(file: TokenFile, tags: Tags) -> str:
    if file.conllu:
        return _filled_in(file, file.conllu, tags)
    lines = []
    words = file.words.tolist()
    written = as_written(file)
    ids = free_ids(file)
    for comments, own in sentences_in(file):
        kept = [comment for comment in comments if "global.columns" not in comment]
        if file.cut:
            kept = [comment for comment in kept if not TEXT_COMMENT.match(comment)]
        lines += kept + _missing_comments(kept, written[own], ids)
        for at, cells in new_rows(words[own], written[own]):
            own_tags = {} if at is None else tags
            lines.append(with_tags(cells, USUAL_COLUMNS, own_tags, own.start + (at or 0)))
        lines.append("")
    return unicodedata.normalize("NFC", "\n".join(lines) + "\n")  # as UD asks


def as_columns(file: TokenFile, tags: Tags) -> str:
    """With a header if there are several columns of tags."""
    rows = ["\t".join(row) for row in zip(file.words, *tags.values(), strict=True)]
    header = "\t".join(["word", *tags]) + "\n" if len(tags) > 1 else ""
    return header + "".join("\n".join([*c, *rows[own]]) + "\n\n" for c, own in sentences_in(file))
