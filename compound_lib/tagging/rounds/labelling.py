"""The words that a round of labelling can ask for, and the marks that its file gets."""

from collections.abc import Iterable, Mapping
from pathlib import Path

import pandas as pd

from compound_lib.errors import InputError
from compound_lib.tagging.corpora import AS_WRITTEN, label_columns
from compound_lib.tagging.formats import marks
from compound_lib.tagging.formats.token_file import TokenFile
from compound_lib.tagging.labels.lemmas import is_lemma
from compound_lib.tagging.labels.spans import sentence_starts
from compound_lib.tagging.lexicon.running_text import (
    is_address,
    is_among,
    is_junk,
    sentences_written,
)
from compound_lib.tagging.lexicon.sources import Source
from compound_lib.tagging.lexicon.word_list import WordList
from compound_lib.tagging.rounds.saving import Round, save_round
from compound_lib.tagging.rounds.typos import likely_typos
from compound_lib.tagging.sentences import sentence_texts
from compound_lib.tagging.setup import combine

CONTEXT = 6  # words on each side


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


class Labelling:
    """The `pool` has the corpus's training words, and then those of the `unlabelled` text.

    A word there `is_open` if it lacks a label for one of the `tasks`, and may be asked for. One
    that `is_skipped` or `is_checked` is never doubted. `labels` has the same rows.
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
        self._lists = [own for own in (sources or {}).values() if isinstance(own, WordList)]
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
        self._notes = file.to_do.reset_index(drop=True)[self.train.index]
        self._earlier = pd.DataFrame(index=self.train.index)  # the suggestions that the file has
        for task, column in self._columns.items():
            self._earlier[task] = file.suggestions(column).reset_index(drop=True)
        self.pool = pd.concat([self._own_words(), self._new_words(corpus, unlabelled)])
        self.labels = self.train[self.tasks].reindex(self.pool.index)
        self.pool["is_open"] &= ~self._never_asked()
        self.skipped = int((self.pool.is_skipped & self.labels.isna().any(axis=1)).sum())

    def _own_words(self) -> pd.DataFrame:
        """A user who has looked at a label may also delete our mark, and leave our suggestion."""
        to_do = self._notes.str.lower()
        labels = self.train[self.tasks]
        is_overruled = (self._earlier.notna() & labels.notna() & (self._earlier != labels)).any(
            axis=1
        )
        return self.train[["sentence", "word"]].assign(
            is_new=False,
            is_open=labels.isna().any(axis=1),
            is_skipped=~to_do.isin(["", marks.LABEL, marks.CHECK, marks.CHECKED]),
            is_checked=to_do.isin([marks.CHECK, marks.CHECKED]) | (is_overruled & (to_do == "")),
        )

    def _new_words(self, corpus: pd.DataFrame, text: pd.DataFrame | None) -> pd.DataFrame | None:
        """Each sentence once, without junk and without those that the corpus has in any split."""
        if text is None:
            return None
        known = [*sentences_written(corpus), *self._files["train"].source_texts]
        text = text.assign(**{AS_WRITTEN: text.get(AS_WRITTEN, text.word + " ")})
        is_first = text.sentence == text.sentence.groupby(sentence_texts(text)).transform("first")
        new = text[is_first & ~is_among(text, known) & ~is_junk(text, self.train)]
        new = new[["sentence", "word", AS_WRITTEN]].set_axis(len(corpus) + pd.RangeIndex(len(new)))
        return new.assign(is_new=True, is_open=True, is_skipped=False, is_checked=False)

    def _never_asked(self) -> pd.Series:
        """A word that the user has marked to skip, and junk."""
        pool = self.pool
        is_begun = self.labels.notna().any(axis=1).groupby(pool.sentence).transform("any")
        is_own_junk = pd.Series(is_junk(self.train, self.train), self.train.index)
        is_own_junk = is_own_junk.reindex(pool.index, fill_value=False) & ~is_begun
        return pool.is_skipped | is_own_junk | is_address(pool.word)

    def in_context(self, words: pd.DataFrame, saved: Round) -> pd.DataFrame:
        """Words of the pool by their file and row, each with the `context` of its neighbours."""
        context = in_context(self.pool, self.pool.index.get_indexer(words.index))
        table = words.assign(context=context, file=Path(saved.file).name)
        return table.assign(row=saved.rows[words.index].to_numpy()).set_index(["file", "row"])

    def _typos(self) -> pd.DataFrame:
        """With a `task` and a `suggested` tag, as slips have."""
        listed = [name for own in self._lists for name in own.entries["class"].unique()]
        found = [pd.DataFrame(columns=["task", "suggested", "label"])]
        for task in self.tag_tasks:
            meant = likely_typos(self._files["train"], self._columns[task], listed)
            own = pd.DataFrame({"task": task, "suggested": meant, "label": self.train[task]})
            found.append(own.dropna())
        typos = pd.concat(found)
        was_seen = self._notes.str.lower().isin([marks.CHECK, marks.CHECKED, marks.SKIP])
        return typos[~was_seen[typos.index].to_numpy()]

    def _with_marks(
        self, chosen: pd.Index, suggested: pd.DataFrame, doubted: pd.DataFrame
    ) -> tuple[pd.DataFrame, pd.DataFrame]:
        """The words of the round's file, and their suggestions. The most useful new ones lead."""
        pool = self.pool
        rank = {name: at for at, name in enumerate(pool.sentence[chosen].unique())}
        new = pool[pool.is_new & pool.sentence.isin(rank)]
        new = new.sort_values("sentence", key=lambda names: names.map(rank), kind="stable")
        words = pd.concat([pool[~pool.is_new], new])
        notes = self._notes.reindex(words.index).where(words.is_skipped, "")
        words["to_do"] = notes.mask(words.is_checked, marks.CHECKED)
        words.loc[chosen, "to_do"] = marks.LABEL
        words.loc[doubted.index, "to_do"] = marks.CHECK
        words["note"] = notes.where(words.to_do != notes, "")

        # An open word keeps what it has under `suggested`, since the user may have typed that.
        tags = self._earlier.astype(object).combine_first(suggested.loc[chosen].astype(object))
        tags = tags.reindex(words.index)[self.tasks].where(self.labels.isna())
        for task, own in doubted[doubted.suggested != ""].groupby("task"):
            tags.loc[own.index, task] = own.suggested
        return words, tags.rename(columns=dict(self._columns))

    def save(
        self, chosen: pd.Index, suggested: pd.DataFrame, slips: pd.DataFrame, out: str | None
    ) -> Round:
        """Writes the round's file into the folder to_label, in `out` or here, under a new name.

        `suggested` has each task's tags for the pool, and `slips` a `task` and `suggested` tag.
        """
        typos = self._typos()
        is_settled = self.pool.is_skipped | self.pool.is_checked
        slips = slips.drop([*self.pool.index[is_settled], *typos.index, *chosen], errors="ignore")
        words, tags = self._with_marks(chosen, suggested, pd.concat([slips, typos]))
        in_use = {
            self._columns[task]: sorted({*self.setup.labels(task).written} - {*typos.label})
            for task in self.tag_tasks
        }
        return save_round(self._files, words, tags, in_use, typos.label, out)
