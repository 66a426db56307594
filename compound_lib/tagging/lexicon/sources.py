"""Turns the raw text and word lists among a corpus's sources into labelled words and a lexicon."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np
import pandas as pd

from compound_lib.errors import InputError
from compound_lib.files.archives import Arrays, with_prefix
from compound_lib.tagging.formats.entity_tags import are_entities
from compound_lib.tagging.labels.lemmas import is_lemma
from compound_lib.tagging.labels.tag_sets import standard_set
from compound_lib.tagging.lexicon.lexicon import lexicon_of, one_text
from compound_lib.tagging.lexicon.raw_text import RawText
from compound_lib.tagging.lexicon.word_list import WordList, disagrees, table_of_classes

Source: TypeAlias = pd.DataFrame | RawText | WordList
MOST_TAGS = 200  # in a list that is learnt with no sentence


class Joined(NamedTuple):
    """`labelled` has the sources with labels. Those that are `listed` got them from a word list."""

    corpus: pd.DataFrame
    labelled: dict[str, pd.DataFrame]
    listed: set[str]
    lexicon: Arrays
    names: tuple[str, ...]
    only_listed: bool
    notes: list[str]


def _as_corpus(words: pd.DataFrame, name: str, task: str) -> pd.DataFrame:
    about = {"language": name, "sentence": f"{name}/" + words.sentence.astype("str")}
    return pd.DataFrame(about | {"split": "train", "word": words.word, task: words.tag})


def _with_marks_and_numbers(entries: pd.DataFrame, text: RawText | None) -> pd.DataFrame:
    """A dictionary in universal tags has neither, and a tagger with no sentences needs both."""
    if not text or standard_set(entries["class"]) != "POS":
        return entries
    common = text.words.word.value_counts().index
    kinds = {"PUNCT": common.str.fullmatch(r"[^\w\s%$€£&+=]+"), "NUM": common.str.fullmatch(r"\d+")}
    added = [
        pd.DataFrame({"word": common[found][:20], "class": tag}) for tag, found in kinds.items()
    ]
    more = pd.concat(added)
    return pd.concat([entries, more[~more.word.isin(entries.word)]], ignore_index=True)


def _from_list_alone(
    name: str, listed: WordList, text: RawText | None, task: str
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The training words of a corpus that has none of its own, and the entries that label them."""
    if listed.entries["class"].nunique() > MOST_TAGS:
        raise InputError(f"{name} has over {MOST_TAGS} classes, too many to serve as the tags.")
    entries = _with_marks_and_numbers(listed.entries, text)
    train = _as_corpus(listed.labelled(entries, text), name, task)
    if train.empty:
        raise InputError(f"No word of {name} stands in the raw text.")
    return train, entries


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
    """A list labels the first of the `tasks` whose tags it has, or else gives it its tags."""
    labelled = {name: own for name, own in sources.items() if isinstance(own, pd.DataFrame)}
    lists = {name: own for name, own in sources.items() if isinstance(own, WordList)}
    train = corpus[corpus.split == "train"]
    held_out = corpus[corpus.split != "train"]
    texts = [own.without(held_out) for own in sources.values() if isinstance(own, RawText)]
    text = one_text(texts)
    names = (*(own.name for own in texts), *(own.name for own in lists.values()))
    tasks = [task for task in tasks if lists and task in corpus and not is_lemma(task)]

    own_entries = []
    only_listed = bool(tasks) and not train[tasks[0]].count()
    if only_listed:
        # This list gives no facts: all training words have them, so the tagger would just copy.
        first = next(iter(lists))
        train, entries = _from_list_alone(first, lists.pop(first), text, tasks[0])
        corpus = pd.concat([train, held_out], ignore_index=True)
        own_entries.append(entries)
    lexicon = lexicon_of(text, [*lists.values()])

    notes: list[str] = []
    in_tags: dict[str, pd.DataFrame] = {}
    for task in tasks:
        in_tags = _in_tags(lists, train, task, notes)
        for name, entries in in_tags.items():
            labelled[name] = _as_corpus(lists[name].labelled(entries, text), name, task)
        if in_tags or only_listed:
            lexicon |= _table_of_tags([*own_entries, *in_tags.values()], task)
            break
    corpus = corpus.reset_index(drop=True)
    return Joined(corpus, labelled, set(in_tags), lexicon, names, only_listed, notes)
