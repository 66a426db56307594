"""The file of a round, for a corpus in CoNLL-U."""

from pathlib import Path

import pandas as pd

from compound_lib._files import marks
from compound_lib._files.text import replacing
from compound_lib._files.token_file import NOTHING, TokenFile
from compound_lib._files.token_output import free_ids, new_rows, text_of, with_tags


def _without_marks(misc: str) -> str:
    """Those of the last round go. That a word is skipped stays, as does a note of the user's."""
    kept = []
    for entry in misc.split("|"):
        key, _, value = entry.partition("=")
        is_lasting = key == marks.TO_DO_KEY and value.lower() not in marks.ASKING
        if is_lasting or not marks.OUR_KEY.fullmatch(key):
            kept.append(entry)
    return "|".join(kept) or NOTHING


def write_conllu(
    file: TokenFile, words: pd.DataFrame, suggested: pd.DataFrame, path: Path, name: str
) -> pd.Series:
    """The user's file with our marks, and then the new sentences. Returns each word's line.

    `words` has `to_do` and `is_new`. The index of a word that is not new is its place in the file.
    `suggested` has the same rows, and a column for each field that is asked for.
    """
    columns = {field: at for at, field in file.names.items()} | {"last": file.cells.shape[1]}
    misc = columns["misc"] - 1
    ours = {f"misc:{marks.TO_DO_KEY}": words.to_do.replace("", NOTHING).tolist()}
    for field in suggested:
        ours[f"misc:{marks.suggested_key(field)}"] = suggested[field].fillna(NOTHING).tolist()
    words = words.assign(place=range(len(words)))

    theirs = dict(file.conllu or {})
    marked = words[(words.to_do != "") & ~words.is_new]
    places = dict(zip(file.words.index[marked.index], marked.place, strict=True))
    for number in file.words.index:
        cells = theirs[number].split("\t")
        cells[misc] = _without_marks(cells[misc])
        if number in places:
            theirs[number] = with_tags(cells, columns, ours, places[number])
        else:
            theirs[number] = "\t".join(cells)
    lines = [*"\n".join(theirs.values()).rstrip("\n").split("\n"), ""]
    above = min(theirs) - 1  # a header, which CoNLL-U does not allow
    rows = {index: file.words.index[index] - above for index in words.index[~words.is_new]}

    ids = free_ids(file, f"{name}-")
    for _, sentence in words[words.is_new].groupby("sentence", sort=False):
        written = sentence.as_written.tolist()
        text = text_of(written)
        lines += [f"# sent_id = {next(ids)}", f"# text = {text}", marks.SOURCE_COMMENT + text]
        for at, cells in new_rows(sentence.word.tolist(), written, columns):
            if at is None:
                lines.append("\t".join(cells))
            else:
                lines.append(with_tags(cells, columns, ours, sentence.place.iloc[at]))
                rows[sentence.index[at]] = len(lines)
        lines.append("")
    with replacing(path) as draft:
        draft.write_text("\n".join(lines) + "\n", "utf-8", newline="\n")
    return pd.Series(rows, dtype=int)
