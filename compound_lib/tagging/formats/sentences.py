"""A file's words sentence by sentence, with their comments and as they were written."""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from compound_lib.tagging.cutting.spacing import aligned
from compound_lib.tagging.formats.token_file import TokenFile

TEXT_COMMENT = re.compile("# ?text ?= ?")
RANGE = re.compile(r"\s*(\d+)-(\d+)\s*\t")


def sentences_in(file: TokenFile) -> Iterator[tuple[list[str], slice]]:
    """Each sentence's comments, and the positions of its words."""
    bounds = [*np.flatnonzero(file.starts), len(file.words)]
    comments = defaultdict(list)
    last_lines = file.words.index[np.array(bounds[1:-1], int) - 1].tolist()
    for number, comment in file.comments:
        comments[bisect_left(last_lines, number)].append(comment)
    for at, (start, end) in enumerate(pairwise(bounds)):
        yield comments[at], slice(start, end)


def _in_conllu(file: TokenFile, lines: dict[int, str]) -> list[str]:
    def with_space(token: str, line: str) -> str:
        return token if "SpaceAfter=No" in line else f"{token} "

    numbers = file.words.index.tolist()
    pairs = zip(file.words.tolist(), numbers, strict=True)
    written = [with_space(word, lines[number]) for word, number in pairs]
    for number, line in lines.items():
        if ids := RANGE.match(line):
            first = bisect_left(numbers, number)
            own = written[first : first + int(ids[2]) - int(ids[1]) + 1]
            if own:
                token = with_space(line.split("\t")[1].strip(" "), line)
                written[first : first + len(own)] = [token, *[""] * (len(own) - 1)]
    return written


def as_written(file: TokenFile) -> list[str]:
    """See `cutting.spacing`. Where the file does not say, a space follows each word."""
    if file.cut:
        return file.cut
    if file.conllu:
        return _in_conllu(file, file.conllu)
    words = file.words.tolist()
    written = [f"{word} " for word in words]
    for comments, own in sentences_in(file):
        for comment in filter(TEXT_COMMENT.match, comments):
            written[own] = aligned(words[own], TEXT_COMMENT.sub("", comment, 1)) or written[own]
    return written
