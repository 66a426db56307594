"""The tables that raw text and word lists give, and the numbers that they add to a word."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from compound_lib.files.archives import Arrays, under_prefix, with_prefix
from compound_lib.tagging.cutting.linear import hashes
from compound_lib.tagging.labels.head import Labels
from compound_lib.tagging.labels.lemmas import is_lemma
from compound_lib.tagging.lexicon import raw_text, word_list
from compound_lib.tagging.lexicon.raw_text import RawText
from compound_lib.tagging.lexicon.tables import keys, own_rows, shuffled_table
from compound_lib.tagging.lexicon.word_list import WordList

HEADWORD = 1.5  # its weight as a lemma, beside that of a listed tag
FROM_TEXT = raw_text.WIDTH + 2
FROM_LISTS = 2 * word_list.CLASSES  # these come last
WIDTH = FROM_TEXT + FROM_LISTS  # with either or both, so that all such taggers share a graph


def one_text(texts: Sequence[RawText]) -> RawText | None:
    """The texts end to end, or None if there are none."""
    if len(texts) < 2:
        return next(iter(texts), None)
    parts = [
        text.words.assign(sentence=f"{at}/" + text.words.sentence.astype("str"))
        for at, text in enumerate(texts)
    ]
    excluded = frozenset.intersection(*(text.excluded for text in texts))
    name = " and ".join(text.name for text in texts)
    return RawText(pd.concat(parts, ignore_index=True), name, texts[0].method, excluded)


def lexicon_of(text: RawText | None, lists: Sequence[WordList], has_lemmas: bool) -> Arrays:
    lexicon = with_prefix("text", text.table) if text else {}
    if lists and has_lemmas:
        words = pd.concat([own.entries.word for own in lists])
        lexicon["headwords"] = np.unique(hashes(keys(words)))
    if len(lists) > 1:
        lists = [_joined(lists)]
    return lexicon | (with_prefix("list", lists[0].table) if lists else {})


def _joined(lists: Sequence[WordList]) -> WordList:
    """Each list has its own share of the classes, or a dictionary would crowd a short list out."""
    parts = []
    for at, own in enumerate(lists):
        classes = own.entries["class"]
        common = classes.value_counts().index[: word_list.CLASSES // len(lists)]
        parts.append(own.entries.assign(**{"class": f"{at} " + classes})[classes.isin(common)])
    return WordList(pd.concat(parts, ignore_index=True))


def shuffled_lexicon(lexicon: Arrays, seed: int, with_text: bool) -> Arrays:
    shuffled = {name: array for name, array in lexicon.items() if name != "headwords"}
    for part in ("text", "list", "tags") if with_text else ("list", "tags"):
        if table := under_prefix(part, lexicon):
            shuffled |= with_prefix(part, shuffled_table(table, seed))
    return shuffled


def numbers_of(lexicon: Arrays, words: pd.Series) -> np.ndarray:
    """A row for each word, to go after the encoder's vector."""
    codes, distinct = pd.factorize(words)
    forms = list(distinct)
    numbers = np.zeros((len(forms), WIDTH), "float16")
    if text := under_prefix("text", lexicon):
        numbers[:, :FROM_TEXT] = raw_text.numbers_from_text(text, forms)
    if listed := under_prefix("list", lexicon):
        numbers[:, FROM_TEXT:] = word_list.numbers_from_list(listed, forms)
    return numbers[codes]


def without_last(vectors: np.ndarray, columns: int) -> np.ndarray:
    """Whole vectors as the network reads them that learns from no list, or from no text either."""
    if not columns:
        return vectors
    blind = vectors.copy()
    blind[:, -columns:] = 0
    return blind


def tells_of(lexicon: Arrays, task: str) -> bool:
    """Whether a list has a say in the task's labels."""
    return "headwords" in lexicon if is_lemma(task) else bool(lexicon.get("tags/task") == task)


def _giving_headwords(lexicon: Arrays, words: pd.Series, labels: Labels) -> np.ndarray:
    forms, options = labels.lemmas(words)
    places = [(form, rule) for form, lemmas in enumerate(options) for rule in lemmas]
    lemmas = hashes(keys(lemma for own in options for lemma in own.values()))
    found = np.zeros((len(options), len(labels.names)), "float32")
    found[*zip(*places, strict=True)] = HEADWORD * np.isin(lemmas, lexicon["headwords"])
    return found[forms]


def listed_tags(lexicon: Arrays, words: pd.Series, task: str, labels: Labels) -> np.ndarray | None:
    """For each word and label, whether a list has them together, or has the lemma of that rule."""
    if not tells_of(lexicon, task):
        return None
    if labels.edits:
        return _giving_headwords(lexicon, words, labels)
    table = under_prefix("tags", lexicon)
    codes, distinct = pd.factorize(words)
    found = pd.DataFrame(own_rows(table, list(distinct)), columns=table["names"])
    return found.reindex(columns=labels.names, fill_value=0).to_numpy("float32")[codes]


def has_numbers(lexicon: Arrays) -> bool:
    return "text/forms" in lexicon or "list/forms" in lexicon


def in_same_language(train: pd.DataFrame, lexicon: Arrays) -> np.ndarray:
    """Whether each word is from a corpus that the lexicon knows about as well as the main one."""
    table = under_prefix("text", lexicon) or under_prefix("list", lexicon)
    codes, distinct = pd.factorize(train.word)
    is_known = np.count_nonzero(own_rows(table, list(distinct)), axis=1)[codes] > 0
    is_long = (distinct.str.len() > 3)[codes]
    known = pd.Series(is_known, train.index, float).where(is_long)
    shares = known.groupby([train.source, train.language]).transform("mean").fillna(0)
    return ((shares >= known[train.source == 0].mean() / 2) | (train.source == 0)).to_numpy()
