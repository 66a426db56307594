"""The description of a tagging experiment, and the one way to make it from corpora."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import repeat

import numpy as np
import pandas as pd

from compound_lib.errors import InputError, some_of, warn
from compound_lib.files.archives import Arrays
from compound_lib.stats import shuffled
from compound_lib.tagging.corpora import AS_WRITTEN, WORDS, label_columns
from compound_lib.tagging.formats.entity_tags import are_entities
from compound_lib.tagging.labels.head import Labels
from compound_lib.tagging.labels.lemmas import (
    AUXILIARY_RULES,
    MOST_RULES,
    UNCHANGED,
    has_dotless_i,
    is_lemma,
    rule_for,
)
from compound_lib.tagging.labels.spans import in_scheme, scheme_of, sentence_starts
from compound_lib.tagging.labels.tag_sets import (
    check_labels,
    compare_tag_sets,
    fitted_to,
    label_types,
)
from compound_lib.tagging.lexicon.lexicon import shuffled_lexicon
from compound_lib.tagging.lexicon.sources import Joined, Source, mismatches, with_lexicon
from compound_lib.tagging.sentences import labelled_sentences, without_sentences


@dataclass(frozen=True)
class Setup:
    """What a tagger learns from, and is scored on. `combine` makes one.

    `train` has a column for each of the `tasks`, and a word trains those that it has labels for.
    Its `source` is 0 for the main corpus. `dev` and `test` have only the first task's labels, as
    `gold`. `outputs` lists the tasks that the tagger fills in, each with its scheme if it marks
    entities. The others only help. The `lexicon` has what raw text and word lists say of words,
    and `unlabelled` has their names. If it `is_zero_shot`, a list or a source stands in for the
    corpus. `alone` is the source that one of the default tagger's networks learns by itself.
    """

    tasks: list[str]
    train: pd.DataFrame
    dev: pd.DataFrame
    test: pd.DataFrame
    outputs: dict[str, str | None]
    lexicon: Arrays = field(default_factory=dict, repr=False)
    unlabelled: tuple[str, ...] = ()
    is_zero_shot: bool = False
    alone: int = 0

    @property
    def task(self) -> str:
        return self.tasks[0]

    @property
    def scheme(self) -> str | None:
        return self.outputs[self.task]

    @property
    def held_out(self) -> pd.DataFrame:
        return pd.concat([self.dev, self.test], ignore_index=True)

    def labels(self, task: str) -> Labels:
        """The labels of a task's head. They come from the training words alone."""
        found = sorted(self.train[task].dropna().unique())
        if is_lemma(task):
            most = MOST_RULES if task in self.outputs else AUXILIARY_RULES
            common = self.train[task].value_counts().index[:most]
            dotless = has_dotless_i(self.train.word[self.train.source == 0].tolist())
            return Labels(sorted({UNCHANGED, *common}), edits=True, dotless=dotless)
        scheme = self.outputs.get(task, "BIOES" if are_entities(found) else None)
        if not scheme:
            return Labels(found)
        kinds = sorted({tag[1:] for tag in found if tag != "O"})
        return Labels(["O", *(mark + kind for kind in kinds for mark in "BIES")], scheme)

    def label_ids(self) -> np.ndarray:
        """A row per training word and a column per task, with -1 where there is no label."""
        ids = [pd.Index(self.labels(t).names).get_indexer(self.train[t]) for t in self.tasks]
        return np.column_stack(ids).astype("int32")

    def shuffled(self, seed: int, within: str = "source", with_text: bool = True) -> "Setup":
        """The control, in which all that only helps is shuffled, as it is learnt.

        That is each source's labels, and your own for any task that the tagger does not fill in.
        Listed words get each other's classes, and `with_text` words get each other's vectors.
        """
        train = self.train.copy()
        for task in self.tasks:
            rows = self.train[self.train.source > 0] if task in self.outputs else self.train
            train.loc[rows.index, task] = shuffled(rows[task], seed, rows[within])
        lexicon = shuffled_lexicon(self.lexicon, seed, with_text)
        same_lexicon = all(np.array_equal(lexicon[name], self.lexicon[name]) for name in lexicon)
        if same_lexicon and train.equals(self.train):
            raise InputError(
                "This control would change nothing. It takes a source, or a second task that is "
                "not among the outputs, with labels that can change places."
            )
        return replace(self, train=train, lexicon=lexicon)

    def refuse_lexicon(self) -> None:
        if self.lexicon:
            raise InputError("Only the default tagger learns from raw text or a word list.")

    def without_test_labels(self) -> "Setup":
        return replace(self, test=self.test.drop(columns="gold"))


def _as_learnt(words: pd.DataFrame, task: str) -> pd.Series:
    if is_lemma(task):
        known = words.dropna(subset=task)
        dotless = repeat(has_dotless_i(words.word.tolist()))
        rules = pd.Series(map(rule_for, known.word, known[task], dotless), known.index, "str")
        return rules.reindex(words.index)
    if not are_entities(words[task].unique()):
        return words[task]
    return pd.Series(in_scheme(words[task], sentence_starts(words), "BIOES"), words.index, "str")


def _scheme(yours: pd.DataFrame, train: pd.DataFrame, task: str) -> str | None:
    """The user's own scheme of entity tags; or IOB2, if only the sources have any entity."""
    if scheme := scheme_of(yours[task], sentence_starts(yours)):
        return scheme
    return "IOB2" if are_entities(train[task].unique()) else None


def _training_words(joined: Joined, name: str, tasks: Sequence[str]) -> pd.DataFrame:
    """Those of the corpus and of each source, without the held-out sentences, and as learnt."""
    corpus = joined.corpus
    main = corpus[corpus.split == "train"]
    parts = []
    for number, (called, words) in enumerate([(name, corpus), *joined.labelled.items()]):
        own = [column for column in tasks if column in words]
        words = labelled_sentences(words[words.split == "train"], own).reset_index(drop=True)
        if called in joined.listed and words.empty:
            joined.notes.append(f"No word of {called} stands in the raw text.")
            continue
        for column in own:
            check_labels(words, column, called, joined.notes)
        if number:
            words = _lent(words, called, corpus[corpus.split != "train"])
        part = words.filter(["language", "word"] if number else ["language", "word", AS_WRITTEN])
        part = part.assign(source=np.int16(number), sentence=sentence_starts(words))
        must_fit = number not in (0, joined.alone) and called not in joined.listed
        for column in own:
            part[column] = _as_learnt(words, column)
            if must_fit and column in main and not is_lemma(column):
                learnt = words.assign(**{column: part[column]})
                part[column] = fitted_to(main, learnt, column, called, joined.notes)
        parts.append(part)
    train = pd.concat(parts, ignore_index=True)
    return train.assign(sentence=train.sentence.cumsum())


def _lent(words: pd.DataFrame, name: str, held_out: pd.DataFrame) -> pd.DataFrame:
    if words.empty:
        raise InputError(f"{name} has no labels to learn from.")
    words = without_sentences(words, held_out)
    if words.empty:
        raise InputError(f"Every sentence of {name} is in your dev or test split.")
    return words


def _check_tasks(train: pd.DataFrame, dev: pd.DataFrame, name: str, tasks: Sequence[str]) -> None:
    for task in tasks:
        if task not in train or not train[task].count():
            raise InputError(f"{name} has no labels for {task}, and a tagger needs two or more.")
        found = {*train[task].dropna(), *(dev[task].dropna() if task == tasks[0] else ())}
        if len(found) < 2 and not is_lemma(task):
            raise InputError(
                f"{name} has only the label {found.pop()!r} for {task}, and a tagger needs two "
                "or more."
            )


def _check_dev(main: pd.DataFrame, dev: pd.DataFrame, name: str, task: str) -> None:
    in_dev = label_types(dev, task)
    same, unused = compare_tag_sets(label_types(main, task), in_dev)
    if not same and in_dev.isin(unused).mean() > 0.5 and not is_lemma(task):
        raise InputError(f"Most dev labels of {name} are ones the training file lacks.")


def combine(
    corpus: pd.DataFrame,
    sources: Mapping[str, Source] | None = None,
    tasks: Sequence[str] | None = None,
    quiet: bool = False,
    outputs: Sequence[str] = (),
) -> Setup:
    """A corpus and the training words of some sources, checked and joined.

    `tasks` names the columns to learn, the main one first; by default all the columns of labels.
    A source with a task of the corpus is more data for it, and must have the same tag set. Any
    other task gets a head of its own. Sentences of the corpus's dev and test leave the sources. The
    tagger fills in the main task, and any others in `outputs`. `quiet` omits warnings.
    A source may also be raw text or a word list.
    With a list, or a source for its task, the corpus needs no training words.
    """
    joined = with_lexicon(corpus, sources or {}, [*(tasks or label_columns(corpus))[:1], *outputs])
    given = corpus
    corpus = joined.corpus
    frames = [corpus, *joined.labelled.values()]
    tasks = list(dict.fromkeys(tasks or [c for frame in frames for c in label_columns(frame)]))
    if not tasks or tasks[0] not in corpus:
        raise InputError(f"The corpus has no labels for the main task. It has {some_of(corpus)}.")
    task = tasks[0]
    name = corpus.language.iloc[0] if len(corpus) else "The corpus"
    main = corpus[corpus.split == "train"]
    dev = labelled_sentences(corpus[corpus.split == "dev"], [task])
    test = labelled_sentences(corpus[corpus.split == "test"], [task])

    train = _training_words(joined, name, tasks)
    _check_tasks(train, dev, name, tasks)
    _check_dev(main, dev, name, task)
    if not quiet:
        for note in joined.notes + mismatches(given, sources or {}):
            warn(note)

    schemes = {name: _scheme(pd.concat([main, dev]), train, name) for name in [task, *outputs]}
    dev = dev[WORDS].assign(gold=dev[task]).reset_index(drop=True)
    test = test[WORDS].assign(gold=test[task]).reset_index(drop=True)
    return Setup(
        tasks,
        train,
        dev,
        test,
        schemes,
        joined.lexicon,
        joined.names,
        joined.is_zero_shot,
        joined.alone,
    )
