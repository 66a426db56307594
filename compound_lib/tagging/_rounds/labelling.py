"""The words that a round of labelling can ask for, and where its file goes."""

import shutil
from collections.abc import Iterable, Mapping
from itertools import count
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from compound_lib._errors import InputError
from compound_lib._files import marks
from compound_lib._files.tables import split_sheet
from compound_lib._files.token_file import TokenFile, field_and_key
from compound_lib.tagging._lemmas import is_lemma
from compound_lib.tagging._lexicon.sources import Source
from compound_lib.tagging._rounds.in_conllu import write_conllu
from compound_lib.tagging._rounds.in_workbook import write_workbook
from compound_lib.tagging._running_text import is_address, is_among, is_junk, sentences_written
from compound_lib.tagging.corpora import AS_WRITTEN, label_columns
from compound_lib.tagging.setup import combine, sentence_texts
from compound_lib.tagging.spans import sentence_starts

CONTEXT = 6  # words on each side


class Round(NamedTuple):
    """`file` is the one to fill in, in the `fields` named, and `data` is what to give next time.

    `rows` has the row there of each of the user's words, and of each word that was added.
    """

    file: str
    data: str
    fields: str
    rows: pd.Series


def in_context(words: pd.DataFrame, places: Iterable[int]) -> list[str]:
    """The word at each place, in brackets between its neighbours."""
    forms = words.word.tolist()
    sentences = words.sentence.tolist()
    context = []
    for at in places:
        near = range(max(0, at - CONTEXT), min(len(forms), at + CONTEXT + 1))
        beside = [other for other in near if sentences[other] == sentences[at]]
        context.append(" ".join(f"[{forms[n]}]" if n == at else forms[n] for n in beside))
    return context


def _as_file(corpus: pd.DataFrame) -> TokenFile:
    """For a corpus that was not read from one."""
    names = dict(enumerate(label_columns(corpus), 2))
    cells = corpus[["word", *names.values()]].fillna("").set_axis([1, *names], axis=1)
    return TokenFile(Path(), "table", cells, pd.Series(sentence_starts(corpus)), 1, names)


def _passed_over(words: pd.DataFrame, to_do: pd.Series, has_gap: pd.Series) -> pd.Series:
    """The words that the last round asked for, and were left empty on the way to a later one."""
    was_asked = to_do == marks.LABEL
    is_done = was_asked & ~has_gap
    sentence = pd.Series(sentence_starts(words).cumsum(), words.index)
    return was_asked & has_gap & (sentence <= sentence[is_done].max())


class Labelling:
    """The `pool` has the corpus's training words, and then those of the `unlabelled` text.

    A word there `is_open` if it lacks a label for one of the `tasks`, and may be asked for.
    `labels` has the same rows, and `skipped` counts the words that are skipped from now on.
    The `setup` has the corpus with any `sources`.
    `files` are those of the corpus, by split, and `columns` has each task's name in them.
    """

    def __init__(
        self,
        corpus: pd.DataFrame,
        unlabelled: pd.DataFrame | None,
        unit: str,
        sources: Mapping[str, Source] | None = None,
        files: Mapping[str, TokenFile] | None = None,
        columns: Mapping[str, str] | None = None,
    ) -> None:
        corpus = corpus if files else corpus.query("split == 'train'").reset_index(drop=True)
        self.tasks = label_columns(corpus)
        self.tag_tasks = [task for task in self.tasks if not is_lemma(task)]
        self.setup = combine(corpus, sources, quiet=True, outputs=self.tasks)
        self._files = files or {"train": _as_file(corpus)}
        self._columns = columns or {task: task for task in self.tasks}
        file = self._files["train"]
        if any(self.setup.outputs.values()) and unit == "words":
            raise InputError("An entity can span several words, so set unit to sentences.")
        if file.conllu and "misc" not in file.names.values():
            raise InputError(f"{file.path} has no MISC column for the suggestions. Add one.")

        self.train = corpus[corpus.split == "train"]
        to_do = pd.Series(file.to_do.to_numpy()[self.train.index], self.train.index)
        has_gap = self.train[self.tasks].isna().any(axis=1)
        self._passed_over = _passed_over(self.train, to_do, has_gap)
        self.skipped = int(self._passed_over.sum())
        yours = self.train[["sentence", "word"]].assign(is_new=False, is_open=has_gap)
        yours["is_skipped"] = self._passed_over | ~to_do.isin(["", *marks.ASKING])
        self.pool = pd.concat([yours, self._new_words(corpus, unlabelled)])
        self.labels = self.train[self.tasks].reindex(self.pool.index)
        self.pool["is_open"] &= ~self._never_asked()

    def _new_words(self, corpus: pd.DataFrame, text: pd.DataFrame | None) -> pd.DataFrame | None:
        """Each sentence once, without junk and without those that the corpus has in any split."""
        if text is None:
            return None
        known = [*sentences_written(corpus), *self._files["train"].source_texts]
        text = text.assign(**{AS_WRITTEN: text.get(AS_WRITTEN, text.word + " ")})
        is_first = text.sentence == text.sentence.groupby(sentence_texts(text)).transform("first")
        new = text[is_first & ~is_among(text, known) & ~is_junk(text, self.train)]
        new = new[["sentence", "word", AS_WRITTEN]].set_axis(len(corpus) + pd.RangeIndex(len(new)))
        return new.assign(is_new=True, is_open=True, is_skipped=False)

    def _never_asked(self) -> pd.Series:
        """A word that is skipped; its form elsewhere, if that never got a label; and junk."""
        pool = self.pool
        forms = pool.word.str.lower()
        has_label = self.labels.notna().any(axis=1)
        skipped_forms = set(forms[pool.is_skipped]) - set(forms[has_label])
        is_begun = has_label.groupby(pool.sentence).transform("any")
        is_own_junk = pd.Series(is_junk(self.train, self.train), self.train.index)
        is_own_junk = is_own_junk.reindex(pool.index, fill_value=False) & ~is_begun
        return pool.is_skipped | forms.isin(skipped_forms) | is_own_junk | is_address(pool.word)

    def in_context(self, words: pd.DataFrame, saved: Round) -> pd.DataFrame:
        """Words of the pool by their file and row, each with the `context` of its neighbours."""
        context = in_context(self.pool, self.pool.index.get_indexer(words.index))
        table = words.assign(context=context, file=Path(saved.file).name)
        return table.assign(row=saved.rows[words.index].to_numpy()).set_index(["file", "row"])

    def _with_marks(
        self, chosen: pd.Index, suggested: pd.DataFrame, slips: pd.DataFrame
    ) -> tuple[pd.DataFrame, pd.DataFrame]:
        """The words of the round's file, and their suggestions. The most useful new ones lead."""
        pool = self.pool
        rank = {name: at for at, name in enumerate(pool.sentence[chosen].unique())}
        new = pool[pool.is_new & pool.sentence.isin(rank)]
        new = new.sort_values("sentence", key=lambda names: names.map(rank), kind="stable")
        words = pd.concat([pool[~pool.is_new], new]).assign(to_do="")
        words.loc[self.train.index[self._passed_over], "to_do"] = marks.SKIP
        words.loc[slips.index, "to_do"] = marks.CHECK
        words.loc[chosen, "to_do"] = marks.LABEL
        tags = suggested.loc[chosen].where(self.labels.loc[chosen].isna())
        tags = tags.reindex(words.index).astype(object)
        for task, own in slips.groupby("task"):
            tags.loc[own.index, task] = own.suggested
        return words, tags.rename(columns=dict(self._columns))

    def save(
        self, chosen: pd.Index, suggested: pd.DataFrame, slips: pd.DataFrame, out: str | None
    ) -> Round:
        """Writes the round's file into the folder to_label, in `out` or here, under a new name.

        `suggested` has each task's tags for the pool, and `slips` a `task` and `suggested` tag.
        A corpus with a file for each split gets a folder, with copies of its dev and test.
        """
        file = self._files["train"]
        folder = folder_in(out)
        name = free_name(folder, "round", _rounds_before(file) + 1)
        ending = ".conllu" if file.conllu else ".xlsx"
        place = f"{name}/train{ending}" if len(self._files) > 1 else name + ending
        write = write_conllu if file.conllu else write_workbook
        rows = write(file, *self._with_marks(chosen, suggested, slips), folder / place, name)
        for split, other in self._files.items():
            if split != "train":
                _copy(other, folder / name / split)
        sheet = split_sheet(file.path)[1]
        data = f"{place}#{sheet}" if sheet and not file.conllu else place.partition("/")[0]
        return Round(f"to_label/{place}", f"to_label/{data}", self._fields(), rows)

    def _fields(self) -> str:
        file = self._files["train"]
        named = []
        for column in self._columns.values():
            field, key = field_and_key(column, file.names.values())
            if not file.conllu:
                named.append(f"the column {column}")
            else:
                named.append(f"{field.upper()}, as {key}=…" if key else field.upper())
        return " and ".join(filter(None, [", ".join(named[:-1]), named[-1]]))


def folder_in(out: str | None) -> Path:
    return Path(out or "").expanduser() / "to_label"


def free_name(folder: Path, stem: str, first: int = 1) -> str:
    """One that no file or folder there has, with any ending."""
    taken = {path.name.partition(".")[0] for path in folder.glob("*")}
    return next(f"{stem}_{number}" for number in count(first) if f"{stem}_{number}" not in taken)


def _rounds_before(file: TokenFile) -> int:
    """As the file's name tells, so that a round in another folder does not start again at 1."""
    for part in file.path.stem, file.path.parent.name:
        if part.startswith("round_") and part[6:].isdecimal():
            return int(part[6:])
    return 0


def _copy(file: TokenFile, target: Path) -> None:
    if file.conllu:
        text = "\n".join(file.conllu.values())
        target.with_suffix(".conllu").write_text(text, "utf-8", newline="")
    else:
        shutil.copyfile(file.path, f"{target}{''.join(file.path.suffixes[-2:])}")
