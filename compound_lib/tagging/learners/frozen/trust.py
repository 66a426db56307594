"""Adds up the evidence for each tag, with weights that say how far to trust each kind.

The kinds are the network's readers; how well a tag goes with its neighbours' likely tags, and with
the likely tags of the other tasks; whether a word list has it; and for a lemma, whether it is one
that training showed. Words that were seen in training get one set of weights, and new words
another. They are fitted on held-out words, which also calibrates them.
"""

from collections.abc import Iterator, Sequence
from itertools import product
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import log_softmax, softmax

from compound_lib.files.archives import Arrays, under_prefix, with_prefix
from compound_lib.tagging.cutting.linear import hashes
from compound_lib.tagging.labels.head import IMPOSSIBLE, Labels
from compound_lib.tagging.labels.spans import sentence_starts
from compound_lib.weighing import fit_weights

SMOOTHING = 10  # pairs of neighbours, added to the counts of each tag as if by chance
OWN_SMOOTHING = 1  # the same for two labels of one word, which go together far more strictly
USUAL_WEIGHT = 0.3  # of evidence that is no reader
LINK_WEIGHT = 0.2  # of another task's
LIST_WEIGHT = 2.0  # of a list's saying that a word has a tag
MOST_JUDGED = 1500  # held-out words, on which a list is first judged
MOST_LABELS = 100  # of a word's, on which the weights are fitted. Lemmas have thousands
PULL = 10  # how strongly weights are drawn towards their usual value


def _links(task: int, tasks: Sequence[Labels]) -> list[tuple[int, int]]:
    """The other tasks that tell of a task's tags, each with the place of its word: -1, 0 or 1."""
    if tasks[task].edits:
        return []
    others = [other for other in range(len(tasks)) if other != task]
    links = [(other, 0) for other in others]
    simplest = min(range(len(tasks)), key=lambda other: len(tasks[other].names))
    if simplest != task and not tasks[simplest].edits:
        links += [(simplest, -1), (simplest, 1)]
    return links


def _has_none(starts: np.ndarray, place: int) -> np.ndarray:
    """Whether a word's sentence has no word at that place from it."""
    return {-1: starts, 0: np.zeros_like(starts), 1: np.roll(starts, -1)}[place]


def _counted(theirs: np.ndarray, ours: np.ndarray, starts: np.ndarray, place: int) -> Arrays:
    """How often each of our labels has each of theirs at that place."""
    pairs = np.column_stack([np.roll(theirs, -place), ours])
    together = (pairs >= 0).all(axis=1) & ~_has_none(starts, place)
    distinct, counts = np.unique(pairs[together], axis=0, return_counts=True)
    return {"pairs": distinct, "counts": counts}


def memory_of(words: pd.DataFrame, ids: np.ndarray, tasks: Sequence[Labels], task: int) -> Arrays:
    """What is counted in the training words. `ids` has each task's labels, with -1 for none."""
    own = ids[:, task]
    known = words.word[own >= 0]
    memory = {"seen": np.unique(hashes(known.str.lower().unique()))}
    if tasks[task].edits:
        forms, options = tasks[task].lemmas(known)
        lemmas = {options[form].get(id, "") for form, id in zip(forms, own[own >= 0], strict=True)}
        return memory | {"lemmas": np.unique(hashes(lemmas))}
    starts = sentence_starts(words)
    for other, place in _links(task, tasks):
        memory |= with_prefix(f"{other} at {place}", _counted(ids[:, other], own, starts, place))
    return memory | _counted(own, own, starts, -1)


def _table(counted: Arrays, theirs: int, ours: int) -> np.ndarray:
    table = np.zeros((theirs, ours), "float32")
    table[*counted["pairs"].T] = counted["counts"]
    return table


def _given(likely: np.ndarray, table: np.ndarray, starts: np.ndarray, place: int) -> np.ndarray:
    """The log of how much likelier each tag is, given the `likely` tags of the word at a place."""
    smoothing = SMOOTHING if place else OWN_SMOOTHING
    usual = (table.sum(axis=0) + 1) / (table.sum() + table.shape[1])
    given = (table + smoothing * usual) / (table.sum(axis=1, keepdims=True) + smoothing)
    ratios = np.roll(likely, -place, axis=0) @ (given / usual)
    return np.where(_has_none(starts, place)[:, None], 0, np.log(ratios))


def _fit_of_rules(words: pd.DataFrame, labels: Labels, memory: Arrays) -> np.ndarray:
    """For each word and rule: impossible if it does not fit, and 1 if it gives a known lemma."""
    forms, options = labels.lemmas(words.word)
    fit = np.full((len(options), len(labels.names)), IMPOSSIBLE, "float32")
    known = set(memory["lemmas"].tolist())
    for row, lemmas in zip(fit, options, strict=True):
        row[[*lemmas]] = [code in known for code in hashes(lemmas.values()).tolist()]
    return fit[forms]


def evidence(
    readings: Sequence[Sequence[np.ndarray]],
    listed: Sequence[np.ndarray | None],
    words: pd.DataFrame,
    tasks: Sequence[Labels],
    memories: Sequence[Arrays],
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """For each task: kinds × words × labels, from its readers' logits; and which were seen."""
    kinds = []
    likely = []
    for readers, labels, memory in zip(readings, tasks, memories, strict=True):
        logs = [log_softmax(x[:, : len(labels.names)], axis=1).clip(-20) for x in readers]
        fit = [_fit_of_rules(words, labels, memory)] if labels.edits else []
        kinds.append(logs + fit)
        likely.append(softmax(np.mean(logs, axis=0) + sum(fit), axis=1))

    starts = sentence_starts(words)
    forms, distinct = pd.factorize(words.word.str.lower())
    for task, (found, memory) in enumerate(zip(kinds, memories, strict=True)):
        size = len(tasks[task].names)
        if not tasks[task].edits:
            table = _table(memory, size, size)
            found.append(_given(likely[task], table, starts, -1))
            found.append(_given(likely[task], table.T, starts, 1))
        for other, place in _links(task, tasks):
            if counted := under_prefix(f"{other} at {place}", memory):  # not every tagger has these
                table = _table(counted, len(tasks[other].names), size)
                found.append(_given(likely[other], table, starts, place))
        if (in_list := listed[task]) is not None:
            found.append(in_list)
        yield np.array(found), np.isin(hashes(distinct), memory["seen"])[forms]
        found.clear()


def usual_weights(readers: int, tasks: Sequence[Labels], task: int, listed: bool) -> np.ndarray:
    """Those with no held-out words to go by: a row for new words, and one for seen words."""
    others = [1.0] if tasks[task].edits else [USUAL_WEIGHT] * 2
    links = [LINK_WEIGHT] * len(_links(task, tasks))
    of_list = [LIST_WEIGHT] if listed else []
    return np.tile([*[1 / readers] * readers, *others, *links, *of_list], (2, 1))


class Evidence(NamedTuple):
    """One task's evidence on held-out words, which of them were seen, and their gold labels."""

    found: np.ndarray
    seen: np.ndarray
    gold: np.ndarray

    @classmethod
    def joined(cls, parts: Sequence["Evidence"]) -> "Evidence":
        found = np.concatenate([part.found for part in parts], axis=1)
        seen = np.concatenate([part.seen for part in parts])
        return cls(found, seen, np.concatenate([part.gold for part in parts]))

    def of_likeliest(self, usual: np.ndarray) -> "Evidence":
        """With only each word's gold label and its nearest rivals. The rest hardly count."""
        if self.found.shape[2] <= MOST_LABELS:
            return self
        scores = np.tensordot(usual[0].astype("float32"), self.found, 1)
        scores[np.arange(len(scores)), self.gold] = np.inf
        kept = np.argsort(-scores, axis=1)[:, :MOST_LABELS]
        found = np.take_along_axis(self.found, kept[None], axis=2)
        return Evidence(found, self.seen, np.where(self.gold >= 0, 0, -1))


def with_list_judged(
    found: np.ndarray, gold: np.ndarray, usual: np.ndarray, readers: int, listed: bool
) -> np.ndarray:
    """The weights to start from, where the second half of the `readers` learnt from a list.

    A list may be anything from sound to worthless, so no weights are usual for it. We try a few
    shares for its network and for its own word, each at a few levels of confidence.
    """
    rows = np.flatnonzero(gold >= 0)[:MOST_JUDGED]
    found = found[:, rows]
    options = []
    losses = []
    for share, heed, confidence in product(np.linspace(0, 1, 5), (0, 0.5, 1), (0.7, 1, 1.3)):
        weights = confidence * usual
        weights[:, : readers // 2] *= 2 * (1 - share)
        weights[:, readers // 2 : readers] *= 2 * share
        if listed:
            weights[:, -1] *= heed
        logs = log_softmax(np.tensordot(weights[0], found, 1), axis=1)
        options.append(weights)
        losses.append(-logs[np.arange(len(rows)), gold[rows]].sum())
    return options[np.argmin(losses)]


def fit_trust(
    found: np.ndarray, seen: np.ndarray, gold: np.ndarray, usual: np.ndarray
) -> np.ndarray:
    weights = usual.copy()
    for group in np.unique(seen[gold >= 0]):
        rows = (seen == group) & (gold >= 0)
        ones = np.ones(rows.sum())
        weights[int(group)], _ = fit_weights(found[:, rows], gold[rows], ones, usual[0], PULL)
    return weights


def weighed(found: np.ndarray, seen: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Logits: a row per word."""
    return np.einsum("wk,kwl->wl", weights[seen.astype(int)].astype("float32"), found)
