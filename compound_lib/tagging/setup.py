"""The description of a tagging experiment, and the one way to make it from corpora."""

import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from compound_lib._errors import InputError, some_of, warn
from compound_lib._files.entity_tags import TAG, are_entities
from compound_lib._holding_out import assign_folds
from compound_lib.stats import shuffled
from compound_lib.tagging._labels import Labels
from compound_lib.tagging._lemmas import AUXILIARY_RULES, MOST_RULES, UNCHANGED, is_lemma, rule_for
from compound_lib.tagging.corpora import WORDS, label_columns, sentences_of
from compound_lib.tagging.spans import in_scheme, scheme_of, sentence_starts, spans

MOST_TAGS = 5000
MOST_WORDS = 2_000_000
UNIVERSAL = "ADJ ADP ADV AUX CONJ CCONJ DET INTJ NOUN NUM PART PRON PROPN PUNCT SCONJ SYM VERB X"
STANDARD_SETS = {"POS": set(UNIVERSAL.split()), "entities": {"PER", "ORG", "LOC"}}
FOREIGN = 0.1  # with a larger share of labels that yours lacks, a corpus has another tag set
BY_CHANCE = 10  # a corpus may lack a label by chance if it is expected fewer times than this


@dataclass(frozen=True)
class Setup:
    """What a tagger learns from, and is scored on. `combine` makes one.

    `train` has a column for each of the `tasks`, and a word trains those that it has labels for.
    Its `source` is 0 for the main corpus. `dev` and `test` have only the first task's labels, as
    `gold`. `outputs` lists the tasks that the tagger fills in, each with its scheme if it marks
    entities. The others only help.
    """

    tasks: list[str]
    train: pd.DataFrame
    dev: pd.DataFrame
    test: pd.DataFrame
    outputs: dict[str, str | None]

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
            return Labels(sorted({UNCHANGED, *common}), edits=True)
        scheme = self.outputs.get(task, "BIOES" if are_entities(found) else None)
        if not scheme:
            return Labels(found)
        kinds = sorted({tag[1:] for tag in found if tag != "O"})
        return Labels(["O", *(mark + kind for kind in kinds for mark in "BIES")], scheme)

    def label_ids(self) -> np.ndarray:
        """A row per training word and a column per task, with -1 where there is no label."""
        ids = [pd.Index(self.labels(t).names).get_indexer(self.train[t]) for t in self.tasks]
        return np.column_stack(ids).astype("int32")

    def shuffled(self, seed: int, within: str = "source") -> "Setup":
        """The control: each source's labels are shuffled, as they are learnt, and yours are not."""
        train = self.train.copy()
        borrowed = self.train[self.train.source > 0]
        for task in self.tasks:
            train.loc[borrowed.index, task] = shuffled(borrowed[task], seed, borrowed[within])
        return replace(self, train=train)

    def without_test_labels(self) -> "Setup":
        return replace(self, test=self.test.drop(columns="gold"))


def sentence_texts(words: pd.DataFrame) -> pd.Series:
    """For each word its sentence, in a form that ignores case, spacing and accents' coding."""
    joined = ["".join("".join(sentence).split()).casefold() for sentence in sentences_of(words)]
    plain = np.array([unicodedata.normalize("NFC", text) for text in joined], object)
    return pd.Series(plain[sentence_starts(words).cumsum() - 1], words.index, object)


def sentence_folds(
    words: pd.DataFrame, task: str, folds: int, seed: int | None = None
) -> pd.Series:
    """The fold of each word. Equal sentences share one, and one with no label is in none.

    With no seed, each fold is one stretch of the corpus. That is the honest way to score a tagger:
    neighbouring sentences share names and topics, so random folds flatter it.
    """
    texts = sentence_texts(words)
    labelled = texts[words[task].notna()]
    return texts.map(assign_folds(labelled, folds, seed).groupby(labelled).first())


def without_sentences(words: pd.DataFrame, others: pd.DataFrame) -> pd.DataFrame:
    return words[~sentence_texts(words).isin(set(sentence_texts(others)))]


def label_types(words: pd.DataFrame, task: str) -> pd.Series:
    """The tag of each word that has one, or the type of each entity."""
    tags = words[task].dropna()
    if not (are_entities(tags.unique()) or (tags == "O").all()):
        return tags
    found = spans(words[task].tolist(), sentence_starts(words))
    return pd.Series([kind[1:] for _, _, kind in found], dtype="str")


def standard_set(types: pd.Series) -> str | None:
    """The name of the standard tag set that nearly all of these labels belong to, if any."""
    fitting = (n for n, tags in STANDARD_SETS.items() if types.isin(tags).mean() >= 1 - FOREIGN)
    return next(fitting, None)


def _compare_tag_sets(ours: pd.Series, theirs: pd.Series) -> tuple[bool, list[str]]:
    """Whether their labels are of our tag set, and which of them we do not use.

    A label of a standard set that we lack only by chance counts as ours.
    """
    if ours.empty:
        return True, []
    lacking = theirs.value_counts(normalize=True).drop(ours.unique(), errors="ignore")
    standard = lacking.index.isin(STANDARD_SETS.get(standard_set(ours) or "", []))
    by_chance = lacking * len(ours) < BY_CHANCE
    if (~ours.isin(theirs.unique())).mean() > FOREIGN:  # each has its own labels: that is no chance
        foreign = lacking[~standard]
    else:
        foreign = lacking[~standard & ~by_chance]
    return foreign.sum() <= FOREIGN, list(lacking.index[~(standard & by_chance)])


def _fitted_to(
    main: pd.DataFrame, source: pd.DataFrame, task: str, name: str, notes: list[str]
) -> pd.Series:
    """A source's labels for a task of the main corpus, without those that are not learnt."""
    ours = label_types(main, task)
    tags = source[task]
    if standard_set(ours) == "POS":  # version 2 of Universal Dependencies renamed one tag
        for theirs, yours in ("CONJ", "CCONJ"), ("CCONJ", "CONJ"):
            if (ours == yours).any() and not (ours == theirs).any():
                tags = tags.replace(theirs, yours)
    types = label_types(source.assign(**{task: tags}), task)
    entities = are_entities(tags.unique())
    same, unused = _compare_tag_sets(ours, types)
    only_ours = ours[~ours.isin(types.unique())]
    if not same or (len(ours) and len(types) and entities != are_entities(main[task].unique())):
        raise InputError(
            f"{name} has another tag set, so it is no more data for the same task. "
            f"Only it has: {some_of(unused)}. "
            f"Only yours has: {some_of(only_ours.value_counts().index)}. "
            "Give it as aux, and it gets a head of its own."
        )
    if len(only_ours) > FOREIGN * len(ours):
        notes.append(
            f"{name} never uses your labels {some_of(only_ours.value_counts().index)}. "
            "If it has another tag set, give it as aux."
        )
    if not unused:
        return tags
    notes.append(f"{name}: tags that yours lacks are not learnt: {some_of(unused)}.")
    return tags.mask((tags.str[2:] if entities else tags).isin(unused))


def check_size(words: pd.DataFrame, task: str, name: str) -> None:
    tags = 0 if is_lemma(task) else words[task].nunique()
    if tags > 2 * words.word.nunique():
        raise InputError(f"{name} has far more tags than words. Put the word first.")
    if tags > MOST_TAGS:
        raise InputError(f"{name} has {tags:,} tags; the limit is {MOST_TAGS:,}.")
    if len(words) > MOST_WORDS:
        raise InputError(f"{name} has {len(words):,} words; the limit is {MOST_WORDS:,}.")


def _check_labels(words: pd.DataFrame, task: str, name: str, notes: list[str]) -> None:
    check_size(words, task, name)
    tags = words[task].dropna().drop_duplicates()
    if tags.empty or is_lemma(task):
        return
    twins = tags[tags.str.lower().duplicated(keep=False)]
    if len(twins):
        notes.append(f"{name} has tags that differ only in case: {some_of(twins)}. Each counts.")
    odd = tags[~tags.str.fullmatch(TAG)]
    if len(odd) and words[task].isin(odd).mean() < 0.5 and tags.str.match("[BI][-_]").any():
        where = f", line {words.line[odd.index[0]]}" if "line" in words else ""
        notes.append(
            f"{name}{where}: {odd.iloc[0]!r} is no entity tag such as O or B-PER, so all of these "
            "tags are learnt and scored word by word, not as spans."
        )


def _labelled(words: pd.DataFrame, tasks: Sequence[str]) -> pd.DataFrame:
    """The sentences that have a label for any of the tasks."""
    sentence = sentence_starts(words).cumsum()
    return words[np.isin(sentence, sentence[words[list(tasks)].notna().any(axis=1)])]


def _as_learnt(words: pd.DataFrame, task: str) -> pd.Series:
    if is_lemma(task):
        known = words.dropna(subset=task)
        rules = pd.Series(map(rule_for, known.word, known[task]), known.index, "str")
        return rules.reindex(words.index)
    if not are_entities(words[task].unique()):
        return words[task]
    return pd.Series(in_scheme(words[task], sentence_starts(words), "BIOES"), words.index, "str")


def _scheme(yours: pd.DataFrame, train: pd.DataFrame, task: str) -> str | None:
    """The user's own scheme of entity tags; or IOB2, if only the sources have any entity."""
    if scheme := scheme_of(yours[task], sentence_starts(yours)):
        return scheme
    return "IOB2" if are_entities(train[task].unique()) else None


def combine(
    corpus: pd.DataFrame,
    sources: Mapping[str, pd.DataFrame] | None = None,
    tasks: Sequence[str] | None = None,
    quiet: bool = False,
    outputs: Sequence[str] = (),
) -> Setup:
    """A corpus and the training words of some sources, checked and joined.

    `tasks` names the columns to learn, the main one first; by default all the columns of labels.
    A source with a task of the corpus is more data for it, and must have the same tag set. Any
    other task gets a head of its own. Sentences of the corpus's dev and test leave the sources. The
    tagger fills in the main task, and any others in `outputs`. `quiet` omits warnings.
    """
    sources = sources or {}
    frames = [corpus, *sources.values()]
    tasks = list(dict.fromkeys(tasks or [c for frame in frames for c in label_columns(frame)]))
    if not tasks or tasks[0] not in corpus:
        raise InputError(f"The corpus has no labels for the main task. It has {some_of(corpus)}.")
    task = tasks[0]
    notes: list[str] = []
    name = corpus.language.iloc[0] if len(corpus) else "The corpus"
    corpus = corpus.reset_index(drop=True)
    main = corpus[corpus.split == "train"]
    held_out = corpus[corpus.split != "train"]
    dev = _labelled(held_out[held_out.split == "dev"], [task])
    test = _labelled(held_out[held_out.split == "test"], [task])

    parts = []
    for number, (called, words) in enumerate([(name, corpus), *sources.items()]):
        own = [column for column in tasks if column in words]
        words = _labelled(words[words.split == "train"], own).reset_index(drop=True)
        for column in own:
            _check_labels(words, column, called, notes)
        if number and words.empty:
            raise InputError(f"{called} has no labels to learn from.")
        if number:
            words = without_sentences(words, held_out)
        if number and words.empty:
            raise InputError(f"Every sentence of {called} is in your dev or test split.")
        part = words.filter(["language", "word"])
        part = part.assign(source=np.int16(number), sentence=sentence_starts(words))
        for column in own:
            part[column] = _as_learnt(words, column)
            if number and column in main and not is_lemma(column):
                learnt = words.assign(**{column: part[column]})
                part[column] = _fitted_to(main, learnt, column, called, notes)
        parts.append(part)
    train = pd.concat(parts, ignore_index=True)
    train["sentence"] = train.sentence.cumsum()

    for column in tasks:
        if column not in train or not train[column].count():
            raise InputError(f"{name} has no labels for {column}, and a tagger needs two or more.")
        found = {*train[column].dropna(), *(dev[task].dropna() if column == task else ())}
        if len(found) < 2 and not is_lemma(column):
            raise InputError(
                f"{name} has only the label {found.pop()!r} for {column}, and a tagger needs two "
                "or more."
            )
    ours = label_types(main, task)
    in_dev = label_types(dev, task)
    same, unused = _compare_tag_sets(ours, in_dev)
    if not same and in_dev.isin(unused).mean() > 0.5 and not is_lemma(task):
        raise InputError(f"Most dev labels of {name} are ones the training file lacks.")
    if not quiet:
        for note in notes:
            warn(note)

    schemes = {name: _scheme(pd.concat([main, dev]), train, name) for name in [task, *outputs]}
    dev = dev[WORDS].assign(gold=dev[task]).reset_index(drop=True)
    test = test[WORDS].assign(gold=test[task]).reset_index(drop=True)
    return Setup(tasks, train, dev, test, schemes)
