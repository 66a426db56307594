"""Turns the raw text and word lists among a corpus's sources into labelled words and a lexicon."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np
import pandas as pd

from compound_lib._errors import InputError
from compound_lib._files.archives import Arrays, with_prefix
from compound_lib._files.entity_tags import are_entities
from compound_lib.tagging._lemmas import is_lemma
from compound_lib.tagging._lexicon.lexicon import lexicon_of, one_text
from compound_lib.tagging._lexicon.raw_text import RawText
from compound_lib.tagging._lexicon.word_list import WordList, disagrees, table_of_classes
from compound_lib.tagging._tag_sets import standard_set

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


def with_lexicon(
    corpus: pd.DataFrame, sources: Mapping[str, Source], tasks: Sequence[str]
) -> Joined:
    """A list labels the first of the `tasks` whose tags it has, or else gives it its tags."""
    labelled = {name: own for name, own in sources.items() if isinstance(own, pd.DataFrame)}
    lists = {name: own for name, own in sources.items() if isinstance(own, WordList)}
    held_out = corpus[corpus.split != "train"]
    texts = [own.without(held_out) for own in sources.values() if isinstance(own, RawText)]
    text = one_text(texts)
    names = (*(own.name for own in texts), *(own.name for own in lists.values()))
    lexicon = lexicon_of(text, [*lists.values()])
    tasks = [task for task in tasks if task in corpus and not is_lemma(task)]
    train = corpus[corpus.split == "train"]

    in_tags = {}
    only_listed = bool(lists and tasks) and not train[tasks[0]].count()
    if only_listed:
        name, first = next(iter(lists.items()))
        if first.entries["class"].nunique() > MOST_TAGS:
            raise InputError(f"{name} has over {MOST_TAGS} classes, too many to serve as the tags.")
        entries = _with_marks_and_numbers(first.entries, text)
        train = _as_corpus(first.labelled(entries, text), name, tasks[0])
        if train.empty:
            raise InputError(f"No word of {name} stands in the raw text.")
        corpus = pd.concat([train, held_out], ignore_index=True)
        in_tags[name] = entries
        # All of its training words are listed, so it would learn nothing but to copy the list.
        lexicon = lexicon_of(text, [own for own in lists.values() if own is not first])

    listed = set()
    notes = []
    for task in tasks:
        tags = train[task].dropna() if task in train else pd.Series(dtype="str")
        for name, own in lists.items():
            entries = None if are_entities(tags.unique()) else own.in_tags(tags)
            if entries is None or name in in_tags:
                continue
            if disagrees(entries, train.word, tags):
                notes.append(
                    f"{name} disagrees with most of your tagged words, so its classes are not "
                    "taken for your tags. Are its rows out of step?"
                )
            else:
                labelled[name] = _as_corpus(own.labelled(entries, text), name, task)
                listed.add(name)
                in_tags[name] = entries
        if in_tags:
            entries = pd.concat(in_tags.values())
            classes = entries["class"].unique().to_numpy(str)
            table = table_of_classes(entries, classes) | {"names": classes}
            lexicon |= with_prefix("tags", table | {"task": np.array(task)})
            break
    return Joined(corpus, labelled, listed, lexicon, names, only_listed, notes)
