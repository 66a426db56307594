"""A file's words with new tags, as CoNLL-U or plain columns."""

import re
from bisect import bisect
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise

import numpy as np

from compound_lib._errors import InputError
from compound_lib._files.token_file import FIELDS, NOTHING, TokenFile, escaped, field_and_key

Tags = Mapping[str, Sequence[str] | np.ndarray]  # by field, or by a key in one, such as misc:name


def sentences_in(file: TokenFile) -> Iterator[tuple[list[str], slice]]:
    """Each sentence's comments, and the positions of its words."""
    bounds = [*np.flatnonzero(file.starts), len(file.words)]
    comments = defaultdict(list)
    last_lines = [file.words.index[end - 1] for end in bounds[1:-1]]
    for number, comment in file.comments:
        comments[bisect(last_lines, number)].append(comment)
    for at, (start, end) in enumerate(pairwise(bounds)):
        yield comments[at], slice(start, end)


def _row(cells: list[str], columns: Mapping[str, int], tags: Tags, word: int) -> str:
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


def as_conllu(file: TokenFile, tags: Tags) -> str:
    """A CoNLL-U file keeps everything but these fields."""
    if file.conllu:
        lines = dict(file.conllu)
        columns = {name: at for at, name in file.names.items()}
        for word, number in enumerate(file.words.index):
            lines[number] = _row(lines[number].split("\t"), columns, tags, word)
        return "\n".join(lines.values()).rstrip("\n") + "\n\n"
    written = []
    words = file.words.tolist()
    columns = {name: at for at, name in enumerate(FIELDS, 1)}
    misc = [*file.cells[2]] if file.format == "text" and 2 in file.cells else [NOTHING] * len(words)
    for comments, own in sentences_in(file):
        written += [comment for comment in comments if "global.columns" not in comment]
        if not any(re.match("# text ?=", comment) for comment in comments):
            spaced = (
                w + " " if m == NOTHING else w for w, m in zip(words[own], misc[own], strict=True)
            )
            written.append(f"# text = {''.join(spaced).rstrip()}")
        for position, at in enumerate(range(own.start, own.stop), 1):
            written.append(
                _row([str(position), words[at], *NOTHING * 7, misc[at]], columns, tags, at)
            )
        written.append("")
    return "\n".join(written) + "\n"


def as_columns(file: TokenFile, tags: Tags) -> str:
    """With a header if there are several columns of tags."""
    rows = ["\t".join(row) for row in zip(file.words, *tags.values(), strict=True)]
    header = "\t".join(["word", *tags]) + "\n" if len(tags) > 1 else ""
    return header + "".join("\n".join([*c, *rows[own]]) + "\n\n" for c, own in sentences_in(file))
