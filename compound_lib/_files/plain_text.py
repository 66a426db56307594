"""Text with no tags, cut into words."""

from pathlib import Path

import regex

from compound_lib._files.token_columns import NOTE
from compound_lib._files.token_file import NOTHING, Lines, Rows, TokenFile, cell_table
from compound_lib._files.token_layout import TOKEN

WORD_BOUNDARY = regex.compile(r"(?V1w)\b")  # Unicode's, from its annex 29
PUNCTUATION = regex.compile(r"(?V1)[\p{P}--['’#@%&*/_-]]")  # these others often belong to a word


def _split_off_punctuation(chunk: str) -> list[str]:
    """Only at the two ends, so that ng'ombe, 3.5 and well-known stay whole."""
    parts = [part for part in WORD_BOUNDARY.split(chunk) if part]
    inner = [at for at, part in enumerate(parts) if not PUNCTUATION.fullmatch(part)]
    if not inner:
        return [chunk]
    return [*parts[: inner[0]], "".join(parts[inner[0] : inner[-1] + 1]), *parts[inner[-1] + 1 :]]


def read_plain_text(path: Path, lines: Lines, tokenised: bool = False) -> TokenFile:
    """A sentence a line, or a word a line if no line has more and blank lines divide them.

    A line with a full stop or a comma that stands alone is tokenised already, and so is a file in
    which nearly all of them do. Column 2 has what CoNLL-U says of the space after a word.
    """
    comments = [(number, line) for number, line in lines if NOTE.match(line)]
    chunks = {number: TOKEN.findall(line) for number, line in lines if not NOTE.match(line)}
    remarks = {number for number, own in chunks.items() if len(own) > 1 and own[0] == "#"}
    plain = [(number, own) for number, own in chunks.items() if number not in remarks]
    marks = "".join("w" if own else " " for _, own in plain).strip()
    if all(len(own) < 2 for _, own in plain) and (" " in marks or (comments and marks)):
        comments = sorted(comments + [lines[number - 1] for number in remarks])
        return TokenFile(path, "text", *cell_table(path, plain), comments=comments)

    ending = [chunk for own in chunks.values() for chunk in own if chunk[-1] in ".,"]
    alone = [chunk for chunk in ending if len(chunk) == 1]
    tokenised = tokenised or len(alone) > 0.8 * len(ending)
    rows: Rows = []
    for number, own in chunks.items():
        as_it_is = tokenised or "." in own or "," in own
        for chunk in own:
            *joined, last = [chunk] if as_it_is else _split_off_punctuation(chunk)
            rows += [(number, [word, "SpaceAfter=No"]) for word in joined]
            rows.append((number, [last, NOTHING]))
        rows.append((number, []))
    return TokenFile(path, "text", *cell_table(path, rows), comments=comments)
