"""Which columns of a table are the words, the split and the labels, and how a label is spelt.

A file and a DataFrame that is given to the classifier both come through here. `where` names the
table in a message, and the index has the numbers of its rows.
"""

import re
from collections.abc import Iterable
from typing import Any
from unicodedata import normalize

import numpy as np
import pandas as pd

from compound_lib.compounds.splits import task_names
from compound_lib.errors import NO_WHOLE_TEXTS, InputError, some_of, warn
from compound_lib.files.tables import SPLIT_NAMES

SIDES = [
    *(("left", "right"), ("modifier", "head"), ("mod", "head"), ("first", "second")),
    *((f"{stem}1", f"{stem}2") for stem in ("word", "word_", "word ", "w", "noun", "noun_", "n")),
]
WORD_HEADERS = {"compound"}.union(*SIDES)
SPLIT_HEADERS = "set", "subset", "dataset", "partition", "part", "fold"
MOST_WORDS = 6  # in the median compound
LIST_MARK = r"(\d+[.):]|[-*•–]) "


def column_name(heading: object) -> str:
    return " ".join(normalize("NFC", str(heading)).lower().split())


def names_words(names: Iterable[str]) -> bool:
    """Whether these are the headings of a table of compounds."""
    found = set(names)
    return "compound" in found or any(found.issuperset(pair) for pair in SIDES)


def as_label(value: Any) -> Any:
    """The one spelling of a label: no stray spaces, composed accents, and 1 for 1.0."""
    if isinstance(value, str):
        text = " ".join(normalize("NFC", value).split())
        return re.sub(r"^(-?[0-9]+)[.,]0+$", r"\1", text) or None
    if pd.isna(value):
        return None
    value = value.item() if isinstance(value, np.generic) else value
    return int(value) if isinstance(value, float) and value.is_integer() else value


def as_labels(column: Iterable[Any]) -> pd.Series:
    """Each in its one spelling, or None. Numbers stay numbers, unless some labels are text."""
    labels = pd.Series(list(map(as_label, column)), dtype=object)
    if any(isinstance(label, str) for label in labels):
        return pd.Series([None if x is None else str(x) for x in labels], dtype=object)
    return labels


def label_ids_in(classes: Iterable[Any], gold: Iterable[Any]) -> np.ndarray:
    """Each label's place among a model's classes: -1 if it is none of them, and NaN if missing."""
    place = {str(as_label(name)): at for at, name in enumerate(classes)}
    return np.array([np.nan if x is None else place.get(str(x), -1) for x in as_labels(gold)])


def check_known(classes: Iterable[Any], gold: pd.Series, where: str) -> None:
    """Labels that a model lacks count as wrong. If they are only spelt otherwise, that misleads."""
    ids = label_ids_in(classes, gold)
    unknown = gold[ids == -1].astype("str").drop_duplicates()
    said = f"{where} has labels that the model does not know: {some_of(unknown)}."
    respelt = unknown.str.casefold().isin([str(name).casefold() for name in classes])
    if respelt.any() or pd.Series(ids).max() == -1:
        raise InputError(f"{said} It knows {some_of(classes)}.")
    if len(unknown):
        warn(f"{said} They count as wrong.")


def split_compound(text: str, where: str) -> tuple[str, str]:
    """The last noun is the right constituent, and all before it the left."""
    *left, right = text.split() or [""]
    if not left:
        raise InputError(f"{where}: {text!r} is not two or more words with a space between.")
    return " ".join(left), right


def are_parts(column: pd.Series, compounds: pd.Series) -> bool:
    """Whether most cells of a column stand in their own row's compound, as its words do."""
    pairs = zip(column.str.casefold(), compounds.str.casefold(), strict=True)
    found = [part in str(whole) for part, whole in pairs if isinstance(part, str)]
    return sum(found) > 0.7 * len(found)


def _text(column: pd.Series, where: str) -> pd.Series:
    cells = column.dropna()
    is_text = cells.map(lambda cell: isinstance(cell, str)).astype(bool)
    if not is_text.all():
        row = is_text.idxmin()
        raise InputError(f"{where}, row {row}: expected a word, not {cells[row]!r}.")
    return column.astype(object).map(lambda cell: " ".join(cell.split()), na_action="ignore")


def _sides(table: pd.DataFrame) -> tuple[str, str] | None:
    """The columns of the two words. Beside `compound`, a `head` could also be a label set."""
    for left, right in SIDES:
        if left not in table or right not in table:
            continue
        is_sure = left == "left" or "compound" not in table
        if is_sure or are_parts(table[right].astype("str"), table.compound.astype("str")):
            return left, right
    return None


def with_words(table: pd.DataFrame, where: str) -> pd.DataFrame:
    """The table with its headings in lower case, and its words as `left` and `right`."""
    table = table.rename(columns=column_name)
    if table.columns.has_duplicates:
        twice = table.columns[table.columns.duplicated()][0]
        raise InputError(f"{where}: the header names {twice!r} twice.")
    if sides := _sides(table):
        left, right = (_text(table.pop(name), where) for name in sides)
        pairs = list(zip(left, right, strict=True))
    else:
        texts = _text(table.compound, where).fillna("")
        pairs = [split_compound(text, f"{where}, row {row}") for row, text in texts.items()]
    words = pd.DataFrame(pairs, table.index, ["left", "right"], dtype="str")
    half = words.fillna("").eq("").any(axis=1)
    if half.any():
        raise InputError(f"{where}, row {half.idxmax()}: a compound needs a left and a right word.")
    _refuse_other_text(words, where)
    return words.join(table.drop(columns="compound", errors="ignore"))


def _refuse_other_text(words: pd.DataFrame, where: str) -> None:
    spaces = words.left.str.count(" ")
    ended = (spaces > 1) & words.right.str.contains(r"[.!?]$")
    odd = ended | (spaces + 2 > MOST_WORDS)
    if odd.mean() > 0.5:
        raise InputError(
            f"{where}, row {odd.idxmax()}: this holds sentences, not compounds such as "
            f"'cheese knife'. {NO_WHOLE_TEXTS} For words tagged in sentences, see train-tagger."
        )
    counts_up = pd.to_numeric(words.left.str.extract(r"^([0-9]+) ")[0]).diff() == 1
    listed = words.left.str.match(LIST_MARK) | counts_up
    if listed.mean() >= 0.5:
        raise InputError(
            f"{where}, row {listed.idxmax()}: this starts with the number or the bullet of a list. "
            "Take those out."
        )


def with_split(table: pd.DataFrame, where: str) -> pd.DataFrame:
    """A column in which the names of splits abound is the split, whatever its header."""
    known = SPLIT_NAMES | {"unused": "unused"}
    if "split" in table and table.split.isna().all():
        table = table.drop(columns="split")
    header = "split"
    for name in task_names(table):
        share = table[name].dropna().str.lower().isin(SPLIT_NAMES).mean()
        if "split" not in table and share > (0 if name in SPLIT_HEADERS else 1 / 3):
            table = table.rename(columns={name: "split"})
            header = name
    if "split" not in table:
        return table
    split = table.split.str.lower().map(known)
    if split.isna().any():
        row = split.isna().idxmax()
        found = table.split.fillna("")[row]
        said = f"{where}, row {row}: split {found!r} is not train, dev or test."
        if header != "split":
            said += f" If `{header}` is a label set and not the split, add a column `split`."
        raise InputError(said)
    return table.assign(split=split)
