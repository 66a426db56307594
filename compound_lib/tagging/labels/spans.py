"""Entities as spans of words, and the schemes of tags that mark them.

Most functions take tags end to end, and `starts`, which is true at a sentence's first word.
"""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from compound_lib.tagging.formats.entity_tags import are_entities

# The mark of a span's only word, and of a longer one's first, middle and last.
SCHEMES = {"IOB1": "IIII", "IOB2": "BBII", "BIOES": "SBIE", "BILOU": "UBIL"}
Span = tuple[int, int, str]  # its first word, the one after its last, and "-TYPE"


def sentence_starts(corpus: pd.DataFrame) -> np.ndarray:
    ids = np.asarray(corpus.sentence)
    return np.r_[True, ids[1:] != ids[:-1]][: len(ids)]


def sentence_batches(corpus: pd.DataFrame, words: int) -> np.ndarray:
    """The number of each word's batch, of whole sentences and about so many words."""
    starts = sentence_starts(corpus)
    return np.flatnonzero(starts)[starts.cumsum() - 1] // words


def spans(tags: Iterable[Any], starts: np.ndarray) -> list[Span]:
    """The entities, in any scheme, as conlleval reads them. A missing tag counts as O."""
    found: list[Span] = []
    is_open = False
    for at, tag in enumerate(tags):
        if not isinstance(tag, str):
            tag = "O"
        mark = tag[0]
        kind = tag[1:]
        if is_open and mark in "IEL" and found[-1][2] == kind and not starts[at]:
            found[-1] = found[-1][0], at + 1, kind
        elif mark != "O":
            found.append((at, at + 1, kind))
        is_open = mark in "BI"
    return found


def scheme_of(tags: Sequence[Any] | pd.Series, starts: np.ndarray) -> str | None:
    """The scheme that the tags follow, or None if they are no entity tags."""
    tags = list(tags)
    if not are_entities(tags):
        return None
    marks = {tag[0] for tag in tags if isinstance(tag, str)}
    if marks & set("ESLU"):
        return "BIOES" if marks & set("ES") else "BILOU"
    firsts = [tags[first][0] for first, _, _ in spans(tags, starts)]
    return "IOB1" if firsts.count("I") > firsts.count("B") else "IOB2"


def in_scheme(tags: Iterable[Any], starts: np.ndarray, scheme: str) -> np.ndarray:
    """Tags for the same spans in another scheme. Missing tags stay missing."""
    written = np.array(list(tags), object)
    before = (-1, "")
    alone, first, inside, last = list(SCHEMES[scheme])
    for start, stop, kind in spans(written, starts):
        marks = [alone] if stop == start + 1 else [first, *inside * (stop - start - 2), last]
        if scheme == "IOB1" and before == (start, kind) and not starts[start]:
            marks[0] = "B"
        written[start:stop] = [mark + kind for mark in marks]
        before = (stop, kind)
    return written


def best_legal(scores: np.ndarray, labels: Sequence[str], starts: np.ndarray) -> np.ndarray:
    """Ids of the BIOES `labels` with the highest sum of logits that form whole spans (Viterbi)."""
    opens = np.array([tag[0] in "BI" for tag in labels])
    goes_on = np.array([tag[0] in "IE" for tag in labels])
    kinds = np.array([tag[1:] for tag in labels])
    legal = np.where(opens[:, None], goes_on & (kinds[:, None] == kinds), ~goes_on)
    step = np.where(legal, 0, -np.inf)
    ends = np.r_[starts[1:], True][: len(starts)]
    best = np.where(starts[:, None] & goes_on | ends[:, None] & opens, -np.inf, scores)
    place = np.arange(len(starts)) - np.flatnonzero(starts)[starts.cumsum() - 1]
    columns = np.split(np.argsort(place, kind="stable"), np.bincount(place).cumsum()[:-1])
    for at in columns[1:]:  # the second word of every sentence, then the third
        best[at] += (best[at - 1, :, None] + step).max(axis=1)
    chosen = best.argmax(axis=1)
    for at in columns[:0:-1]:
        chosen[at - 1] = (best[at - 1] + step.T[chosen[at]]).argmax(axis=1)
    return chosen


def span_rows(words: pd.DataFrame) -> pd.DataFrame:
    """One run's `gold` and `predicted` tags as a row per span, for `metrics.span_f1`.

    The side that lacks a span has O. A row of O and O keeps each sentence in the table. A gap
    in the index, where a word with no label was dropped, ends a span on both sides.
    """
    starts = sentence_starts(words) | (np.diff(words.index, prepend=0) != 1)
    gold = set(spans(words["gold"], starts))
    predicted = set(spans(words["predicted"], starts))
    rows = [
        (span[0], *(f"span{span[2]}" if span in side else "O" for side in (gold, predicted)))
        for span in sorted(gold | predicted)
    ]
    at, golds, found = zip(*rows, *((at, "O", "O") for at in np.flatnonzero(starts)), strict=True)
    return words.iloc[list(at)].assign(gold=golds, predicted=found)
