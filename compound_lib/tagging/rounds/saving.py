"""Writes a round in the form of the user's corpus, and says what they should know of it."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import pandas as pd

from compound_lib.errors import some_of
from compound_lib.files.tables import split_sheet
from compound_lib.tagging.formats.checks import lack_of_labels
from compound_lib.tagging.formats.token_file import TokenFile, field_and_key
from compound_lib.tagging.rounds.in_conllu import round_in_conllu
from compound_lib.tagging.rounds.in_workbook import round_in_workbook
from compound_lib.tagging.rounds.to_label import Request


class Round(NamedTuple):
    """`file`, within `out`, is to be filled in, in the `fields` named. `data` is what comes back.

    `rows` has the row there of each word, and `remarks` has what else the user should know.
    """

    file: str
    data: str
    fields: str
    rows: pd.Series
    remarks: list[str]


def _rounds_before(file: TokenFile) -> int:
    """As the file's name tells, so that a round in another folder does not start again at 1."""
    for part in split_sheet(file.path)[0].stem, file.path.parent.name:
        if part.startswith("round_") and part[6:].isdecimal():
            return int(part[6:])
    return 0


def _copy(file: TokenFile, split: str) -> tuple[str, bytes]:
    if file.conllu:
        return f"{split}.conllu", "\n".join(file.conllu.values()).encode()
    path, _ = split_sheet(file.path)
    return split + "".join(path.suffixes[-2:]), path.read_bytes() if path.is_file() else b""


def _field_in_words(file: TokenFile, column: str) -> str:
    field, key = field_and_key(column, file.names.values())
    if not file.conllu:
        return f"the column {column}"
    return f"{field.upper()}, as {key}=…" if key else field.upper()


def save_round(
    files: Mapping[str, TokenFile],
    words: pd.DataFrame,
    suggested: pd.DataFrame,
    tags: Mapping[str, Sequence[str]],
    typos: pd.Series,
    out: str | None,
) -> Round:
    """A corpus with a file for each split gets a folder, with copies of its dev and test."""
    file = files["train"]
    train, *others = (_copy(own, split) for split, own in files.items())
    asks = train, others, words.word, words.to_do, list(suggested)
    request = Request(out, "round", asks, _rounds_before(file) + 1)
    left_behind: list[str] = []
    if file.conllu:
        content, rows = round_in_conllu(file, words, suggested, request.name)
    else:
        content, rows, left_behind = round_in_workbook(file, words, suggested, request.name, tags)
    ending = ".conllu" if file.conllu else ".xlsx"
    place = f"{request.name}/train{ending}" if others else request.name + ending
    data = request.folder / place.partition("/")[0]
    request.write(data, {f"train{ending}": content, **dict(others)} if others else content)

    remarks = [lack_of_labels(file, column, file.labels(column)) for column in suggested]
    if request.is_written:
        remarks.append(f"{place} already asks for these very words, and is left as it is.")
    if len(typos):
        named = some_of(f"{tag} in row {rows[index]}" for index, tag in typos.items())
        remarks.append(f"These tags look like typos, and are marked `check`: {named}.")
    if left_behind:
        remarks.append(f"These stay behind in {file.path.name}: {'; '.join(left_behind)}.")
    fields = " and ".join(_field_in_words(file, column) for column in suggested)
    return Round(f"to_label/{place}", str(data), fields, rows, list(filter(None, remarks)))
