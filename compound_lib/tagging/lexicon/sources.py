"""Turns the raw text and word lists among a corpus's sources into labelled words and a lexicon."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np
import pandas as pd

from compound_lib.errors import InputError, some_of
from compound_lib.files.archives import Arrays, with_prefix
from compound_lib.tagging.formats.entity_tags import are_entities
from compound_lib.tagging.labels.lemmas import is_lemma
from compound_lib.tagging.lexicon.lexicon import lexicon_of, one_text
from compound_lib.tagging.lexicon.matching import why_few_match
from compound_lib.tagging.lexicon.raw_text import RawText
from compound_lib.tagging.lexicon.word_list import WordList, disagrees, table_of_classes
from compound_lib.tagging.sentences import without_sentences

Source: TypeAlias = pd.DataFrame | RawText | WordList
MARKS_AND_NUMBERS = {"PUNCT": r"[^\w\s%$€£&+=]+", "NUM": r"\d([\d.,:]*\d)?"}
MOST_MARKS = 40  # of each kind, from the raw text
MOST_TAGS = 200  # in a list that is learnt with no sentence


class Joined(NamedTuple):
    """`labelled` has the sources with labels. Those that are `listed` got them from a word list."""

    corpus: pd.DataFrame
    labelled: dict[str, pd.DataFrame]
    listed: set[str]
    lexicon: Arrays
    names: tuple[str, ...]
    is_zero_shot: bool
    alone: int
    notes: list[str]


def _as_corpus(words: pd.DataFrame, name: str, task: str) -> pd.DataFrame:
    about = {"language": name, "sentence": f"{name}/" + words.sentence.astype("str")}
    return pd.DataFrame(about | {"split": "train", "word": words.word, task: words.tag})


def _with_marks_and_numbers(entries: pd.DataFrame, text: RawText | None) -> pd.DataFrame:
    """A dictionary seldom has either, and a tagger with no sentences needs both."""
    common = (text.words if text else entries).word.value_counts().index
    added = []
    for tag, kind in MARKS_AND_NUMBERS.items():
        of_listed = entries["class"][entries.word.str.fullmatch(kind)]
        named = entries["class"][entries["class"].str.upper().str.startswith(tag)]
        own_tag = next(iter([*of_listed.mode(), *named.mode(), tag]))
        words = common[common.str.fullmatch(kind) & ~common.isin(entries.word)]
        added.append(pd.DataFrame({"word": words[:MOST_MARKS], "class": own_tag}))
    return pd.concat([entries, *added], ignore_index=True)


def _from_list(
    name: str, listed: WordList, entries: pd.DataFrame, text: RawText | None, task: str
) -> pd.DataFrame:
    """The training words of a corpus that has none of its own."""
    if entries["class"].nunique() > MOST_TAGS:
        raise InputError(f"{name} has over {MOST_TAGS} classes, too many to serve as the tags.")
    train = _as_corpus(listed.labelled(entries, text), name, task)
    if train.empty:
        raise InputError(f"No word of {name} stands in the raw text.")
    return train


def _in_tags_of(source: pd.Series, name: str, listed: WordList) -> pd.DataFrame:
    entries = listed.in_tags(source.dropna())
    if entries is None:
        raise InputError(
            f"With no tagged sentences, the classes of {name} must be the source's tags: "
            f"{some_of(source.value_counts().index)}. Rename them, or leave one of the two out."
        )
    return entries


def _in_tags(
    lists: Mapping[str, WordList], train: pd.DataFrame, task: str, notes: list[str]
) -> dict[str, pd.DataFrame]:
    """The entries of each list that has the task's tags, and uses them as the corpus does."""
    tags = train[task].dropna()
    found = {}
    for name, listed in lists.items():
        entries = None if are_entities(tags.unique()) else listed.in_tags(tags)
        if entries is not None and disagrees(entries, train.word, train[task]):
            notes.append(
                f"{name} disagrees with most of your tagged words, so its classes are not taken "
                "for your tags. Are its rows out of step?"
            )
        elif entries is not None:
            found[name] = entries
    return found


def _table_of_tags(entries: Sequence[pd.DataFrame], task: str) -> Arrays:
    together = pd.concat(entries)
    names = together["class"].unique().to_numpy(str)
    table = table_of_classes(together, names) | {"names": names, "task": np.array(task)}
    return with_prefix("tags", table)


def with_lexicon(
    corpus: pd.DataFrame, sources: Mapping[str, Source], tasks: Sequence[str]
) -> Joined:
    """A list labels the first of the `tasks` whose tags it has.

    A corpus with no labels takes the text that the first list labels, or else the first source.
    """
    labelled = {name: own for name, own in sources.items() if isinstance(own, pd.DataFrame)}
    lists = {name: own for name, own in sources.items() if isinstance(own, WordList)}
    train = corpus[corpus.split == "train"]
    held_out = corpus[corpus.split != "train"]
    texts = [own.without(held_out) for own in sources.values() if isinstance(own, RawText)]
    text = one_text(texts)
    names = (*(own.name for own in texts), *(own.name for own in lists.values()))
    has_lemmas = any(map(is_lemma, tasks))
    tasks = [task for task in tasks if task in corpus and not is_lemma(task)]
    lender = next((name for name in labelled if tasks and tasks[0] in labelled[name]), None)

    own_entries = []
    is_zero_shot = bool(tasks and (lists or lender)) and not train[tasks[0]].count()
    if is_zero_shot and lender:
        own_entries = [_in_tags_of(labelled[lender][tasks[0]], *own) for own in lists.items()]
    if is_zero_shot and lender and not (lists and text):
        train = without_sentences(labelled.pop(lender).query("split == 'train'"), held_out)
        lists = {}
    elif is_zero_shot:
        # This list gives no facts: all training words have them, so the tagger would just copy.
        name = next(iter(lists))
        first = lists.pop(name)
        own_entries = [_with_marks_and_numbers([*own_entries, first.entries][0], text)]
        train = _from_list(name, first, own_entries[0], text, tasks[0])
    if is_zero_shot:
        corpus = pd.concat([train, held_out], ignore_index=True)
    alone = [*labelled].index(lender) + 1 if is_zero_shot and lender in labelled else 0
    lexicon = lexicon_of(text, [*lists.values()], has_lemmas)

    notes: list[str] = []
    in_tags: dict[str, pd.DataFrame] = {}
    for task in tasks:
        in_tags = _in_tags(lists, train, task, notes)
        for name, entries in in_tags.items():
            labelled[name] = _as_corpus(lists[name].labelled(entries, text), name, task)
        if in_tags or own_entries:
            lexicon |= _table_of_tags([*own_entries, *in_tags.values()], task)
            break
    corpus = corpus.reset_index(drop=True)
    return Joined(corpus, labelled, set(in_tags), lexicon, names, is_zero_shot, alone, notes)


def words_to_match(corpus: pd.DataFrame, sources: Mapping[str, Source]) -> pd.Series:
    texts = [own.words.word for own in sources.values() if isinstance(own, RawText)]
    return pd.concat([corpus.word[corpus.split != "test"], *texts])


def mismatches(corpus: pd.DataFrame, sources: Mapping[str, Source]) -> list[str]:
    """A sentence for each list that is spelt otherwise than the corpus and the raw text."""
    words = words_to_match(corpus, sources)
    lists = {name: own.entries.word for name, own in sources.items() if isinstance(own, WordList)}
    return list(filter(None, (why_few_match(name, own, words) for name, own in lists.items())))
