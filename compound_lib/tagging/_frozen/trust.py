"""Adds up the evidence for each tag, with weights that say how far to trust each kind.

The kinds are the network's readers; how well a tag goes with its neighbours' likely tags; and for
a lemma, whether it is one that training showed. Words that were seen in training get one set of
weights, and new words another. They are fitted on held-out words, which also calibrates them.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.special import log_softmax, softmax

from compound_lib._files.archives import Arrays
from compound_lib._weighing import fit_weights
from compound_lib.tagging._frozen.spelling import hashes
from compound_lib.tagging._labels import IMPOSSIBLE, Labels
from compound_lib.tagging.spans import sentence_starts

SMOOTHING = 10  # pairs of neighbours, added to the counts of each tag as if by chance
USUAL_WEIGHT = 0.3  # of evidence that is no reader
PULL = 10  # how strongly weights are drawn towards their usual value


def memory_of(words: pd.DataFrame, ids: np.ndarray, labels: Labels) -> Arrays:
    """What is counted in the training words. `ids` has their labels, with -1 for none."""
    known = words.word[ids >= 0]
    memory = {"seen": np.unique(hashes(known.str.lower().unique()))}
    if labels.edits:
        forms, options = labels.lemmas(known)
        lemmas = {options[form].get(id, "") for form, id in zip(forms, ids[ids >= 0], strict=True)}
        return memory | {"lemmas": np.unique(hashes(lemmas))}
    together = (ids[:-1] >= 0) & (ids[1:] >= 0) & ~sentence_starts(words)[1:]
    pairs = np.column_stack([ids[:-1], ids[1:]])[together]
    distinct, counts = np.unique(pairs, axis=0, return_counts=True)
    return memory | {"pairs": distinct, "counts": counts}


def _from_neighbours(likely: np.ndarray, starts: np.ndarray, memory: Arrays) -> list[np.ndarray]:
    """The log of how much likelier each tag is, given the word before, and given the one after."""
    counts = np.zeros((likely.shape[1],) * 2, "float32")
    counts[*memory["pairs"].T] = memory["counts"]
    found = []
    for table, step, has_none in (counts, 1, starts), (counts.T, -1, np.roll(starts, -1)):
        usual = (table.sum(axis=0) + 1) / (table.sum() + len(table))
        given = (table + SMOOTHING * usual) / (table.sum(axis=1, keepdims=True) + SMOOTHING)
        ratios = np.roll(likely, step, axis=0) @ (given / usual)
        found.append(np.where(has_none[:, None], 0, np.log(ratios)))
    return found


def evidence(
    readers: Sequence[np.ndarray], words: pd.DataFrame, labels: Labels, memory: Arrays
) -> tuple[np.ndarray, np.ndarray]:
    """Kinds × words × labels, from each reader's logits; and whether each word was seen."""
    readers = [log_softmax(x[:, : len(labels.names)], axis=1).clip(-20) for x in readers]
    forms, distinct = pd.factorize(words.word.str.lower())
    seen = np.isin(hashes(distinct), memory["seen"])[forms]
    if not labels.edits:
        likely = softmax(np.mean(readers, axis=0), axis=1)
        return np.array([*readers, *_from_neighbours(likely, sentence_starts(words), memory)]), seen
    forms, options = labels.lemmas(words.word)
    fit = np.full((len(options), len(labels.names)), IMPOSSIBLE, "float32")
    known = set(memory["lemmas"].tolist())
    for row, lemmas in zip(fit, options, strict=True):
        row[[*lemmas]] = [code in known for code in hashes(lemmas.values()).tolist()]
    return np.array([*readers, fit[forms]]), seen


def usual_weights(readers: int, labels: Labels) -> np.ndarray:
    """Those with no held-out words to go by: a row for new words, and one for seen words."""
    others = [1.0] if labels.edits else [USUAL_WEIGHT] * 2
    return np.tile([*[1 / readers] * readers, *others], (2, 1))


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
