"""A round of labelling: the words to choose from, and the files in which they are filled in."""

from itertools import count
from pathlib import Path

import numpy as np
import pandas as pd

from compound_lib._errors import InputError
from compound_lib._files.text import replacing
from compound_lib._files.token_file import NOTHING, TokenFile
from compound_lib._files.token_output import as_conllu
from compound_lib.tagging._fields import field_for
from compound_lib.tagging.corpora import label_columns
from compound_lib.tagging.setup import combine, without_sentences
from compound_lib.tagging.spans import sentence_starts

CONTEXT = 6  # words on each side


def _numbered(words: pd.DataFrame) -> pd.DataFrame:
    """With each word's sentence `number` and `position`, from 1, and its sentence's `text`."""
    number = sentence_starts(words).cumsum()
    sentences = words.groupby(number).word
    text = sentences.transform("\t".join)
    return words.assign(number=number, position=sentences.cumcount() + 1, text=text)


def _between_neighbours(text: str, position: int) -> str:
    words = text.split("\t")
    before = words[max(0, position - 1 - CONTEXT) : position - 1]
    after = words[position : position + CONTEXT]
    return " ".join([*before, f"[{words[position - 1]}]", *after])


def _save_workbook(sheet: pd.DataFrame, path: Path) -> None:
    import openpyxl

    book = openpyxl.Workbook()
    rows = [sheet.columns, *sheet.astype("str").fillna("").to_numpy()]
    for row, values in enumerate(rows, 1):
        for column, value in enumerate(values, 1):
            cell = book.active.cell(row, column, value or None)
            cell.data_type = "s"  # text, even if it looks like a formula
            cell.number_format = "@"
    book.active.freeze_panes = "A2"
    book.active.column_dimensions["C"].width = 25
    with replacing(path) as draft:
        book.save(draft)


def _save_conllu(sheet: pd.DataFrame, field: str, path: Path) -> None:
    rows = sheet[sheet.split == "train"] if "split" in sheet else sheet
    file = TokenFile(path, "columns", rows.word.to_frame(1), rows.position == 1)
    tags = rows.iloc[:, 3].fillna(NOTHING).tolist()
    suggested = rows.suggested.fillna(NOTHING).tolist()
    text = as_conllu(file, {field: tags, "misc:Suggested": suggested})
    with replacing(path) as draft:
        draft.write_text(text, "utf-8", newline="\n")


class Labelling:
    """A corpus with one `column` of labels, and the `pool` of words from which to label more.

    The pool is the `unlabelled` text, or else the corpus's own train split with its gaps. A
    sentence that was begun keeps its labels there. `elsewhere` has the other labelled words.
    """

    def __init__(
        self, corpus: pd.DataFrame, unlabelled: pd.DataFrame | None = None, unit: str = "sentences"
    ) -> None:
        (self.column,) = label_columns(corpus)
        self.setup = combine(corpus, quiet=True)
        self._labels = self.setup.labels(self.column)
        if self._labels.edits or NOTHING in self._labels.names:
            raise InputError("This notebook is for tags and entities, not for lemmas or features.")
        if self._labels.scheme and unit == "words":
            raise InputError("An entity can span several words, so set unit to sentences.")

        self._yours = _numbered(corpus)
        self.train = self._yours[self._yours.split == "train"]
        known = self.train.dropna(subset=self.column).drop_duplicates(["text", "position"])
        pool = self.train if unlabelled is None else _numbered(unlabelled)
        pool = pool[["sentence", "word", "number", "position", "text"]]
        pool = pool.merge(known[["text", "position", self.column]], how="left")
        pool = pool[pool.number == pool.groupby("text").number.transform("first")]
        # Dev and test stay out, and so does a sentence that the corpus cuts into other words.
        stays_out = (self._yours.split != "train") | ~self._yours.text.isin(pool.text)
        self.pool = without_sentences(pool, self._yours[stays_out])
        self.elsewhere = known[~known.text.isin(self.pool.text)].assign(doubt=np.nan)

    @staticmethod
    def in_context(words: pd.DataFrame) -> pd.DataFrame:
        """Words of the pool or of train, by sentence and position, each between its neighbours."""
        context = list(map(_between_neighbours, words.text, words.position))
        table = words.drop(columns="sentence").rename(columns={"number": "sentence"})
        return table.assign(context=context).set_index(["sentence", "position"])

    def _sheet(self, chosen: pd.DataFrame) -> pd.DataFrame:
        rank = {text: at for at, text in enumerate(chosen.text.unique())}
        new = self.pool[self.pool.text.isin(rank)]
        new = new.sort_values("text", key=lambda text: text.map(rank), kind="stable")
        new = new.assign(sentence=new.number.astype("str"), split="train")
        new["suggested"] = chosen.suggested
        is_chosen = self._yours.text.isin(rank) & (self._yours.split == "train")
        old = self._yours[~is_chosen]
        old = old.assign(sentence="old " + old.number.astype("str"))
        sheet = pd.concat([new, old], ignore_index=True)
        sheet = sheet[["sentence", "position", "word", self.column, "suggested", "split"]]
        if self.column.isdigit():
            sheet = sheet.rename(columns={self.column: "tag"})
        return sheet if (sheet.split != "train").any() else sheet.drop(columns="split")

    def save(self, chosen: pd.DataFrame, out: str | None = None) -> str:
        """Writes the files to fill in, with the `suggested` tags of the chosen words of the pool.

        They go to the folder to_label, in `out` or here. Returns their name, which is a new one.
        """
        folder = Path(out or "").expanduser() / "to_label"
        name = next(f"round_{n}" for n in count(1) if not any(folder.glob(f"round_{n}.*")))
        sheet = self._sheet(chosen)
        _save_workbook(sheet, folder / f"{name}.xlsx")
        _save_conllu(sheet, field_for(self.column, self._labels), folder / f"{name}.conllu")
        return name
