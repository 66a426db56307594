"""The file of a round, for a corpus in CoNLL-U."""

from unicodedata import normalize

import pandas as pd

from compound_lib.tagging.formats import marks
from compound_lib.tagging.formats.output import free_ids, new_rows, text_of, with_tags
from compound_lib.tagging.formats.token_file import NOTHING, TokenFile


def round_in_conllu(
    file: TokenFile, words: pd.DataFrame, suggested: pd.DataFrame, name: str
) -> tuple[bytes, pd.Series]:
    """The user's file with our marks, and then the new sentences; and each word's line.

    `words` has `to_do`, any `note` that this mark has displaced, and `is_new`. The index of a word
    that is not new is its place in the file. `suggested` has a column for each field asked for.
    """
    columns = {field: at for at, field in file.names.items()} | {"last": file.cells.shape[1]}
    ours = {f"misc:{marks.TO_DO_KEY}": words.to_do.replace("", NOTHING).tolist()}
    for field in suggested:
        ours[f"misc:{marks.suggested_key(field)}"] = suggested[field].fillna(NOTHING).tolist()
    words = words.assign(place=range(len(words)))

    theirs = dict(file.conllu or {})
    above = min(theirs) - 1  # a header, which CoNLL-U does not allow
    rows = {}
    for word in words[~words.is_new].itertuples():
        number = file.words.index[word.Index]
        line = with_tags(theirs[number].split("\t"), columns, ours, word.place)
        note = {f"misc:{marks.TO_DO_KEY}Note": [word.note]} if word.note else {}
        theirs[number] = with_tags(line.split("\t"), columns, note, 0)
        rows[word.Index] = number - above
    lines = [*"\n".join(theirs.values()).rstrip("\n").split("\n"), ""]

    added = []
    ids = free_ids(file, f"{name}-")
    for _, sentence in words[words.is_new].groupby("sentence", sort=False):
        written = sentence.as_written.tolist()
        text = text_of(written)
        added += [f"# sent_id = {next(ids)}", f"# text = {text}", marks.SOURCE_COMMENT + text]
        for at, cells in new_rows(sentence.word.tolist(), written, columns):
            if at is None:
                added.append("\t".join(cells))
            else:
                added.append(with_tags(cells, columns, ours, sentence.place.iloc[at]))
                rows[sentence.index[at]] = len(lines) + len(added)
        added.append("")
    lines += [normalize("NFC", line) for line in added]
    return ("\n".join(lines) + "\n").encode(), pd.Series(rows, dtype=int)
