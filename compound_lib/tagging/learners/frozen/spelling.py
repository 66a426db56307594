"""What the default tagger knows of a word's spelling: some dozens of features, each as a hash.

A saved tagger holds these hashes, so a change to the features needs a new saved format.
"""

import re
import unicodedata
from functools import lru_cache

import numpy as np
import pandas as pd

from compound_lib.tagging.cutting.linear import MIXER, hashes
from compound_lib.tagging.labels.spans import sentence_starts

AFFIXES = 6  # letters in the longest prefix and suffix
INNER_RUNS = 12  # the most runs of inner letters
# Places among a word's own features:
WORD = 0
SHAPE = 1
START = 3
END = 3 + AFFIXES
OWN = 2 + 2 * AFFIXES + 2 + INNER_RUNS
# The features that look at other words. Each joins one or two parts: (offset, place).
IN_CONTEXT = [
    *([(offset, WORD)] for offset in (-2, -1, 1, 2)),
    *([(offset, place)] for offset in (-1, 1) for place in (START, END)),
    *([(offset, place), (0, place)] for offset in (-1, 1) for place in (WORD, SHAPE)),
    [(-1, WORD), (0, START)],
    [(1, WORD), (0, END)],
]
FEATURES = OWN + len(IN_CONTEXT)
TABLE_SIZES = 2**16, 2**18  # just two, so that corpora can share a compiled graph


def shape(word: str) -> str:
    """Xx-9 for Covid-19."""
    kinds = {"Lu": "X", "Ll": "x", "Lo": "x", "Lm": "x", "Mn": "", "Mc": "", "Nd": "9"}
    return re.sub(r"(.)\1+", r"\1", "".join(kinds.get(unicodedata.category(c), c) for c in word))


@lru_cache(2**17)
def own_features(word: str) -> np.ndarray:
    """The word, its shape, prefixes, suffixes, case, length and inner runs. 0 is no feature."""
    word = unicodedata.normalize("NFC", word)
    lower = word.lower()
    sizes = range(1, AFFIXES + 1)
    runs = [lower[at : at + n] for n in (3, 4) for at in range(1, min(len(lower), 20) - n)]
    features = [
        f"word {lower}",
        f"shape {shape(word)}",
        *(f"prefix {n} {lower[:n]}" for n in sizes),
        *(f"suffix {n} {lower[-n:]}" for n in sizes),
        f"as written {word}",
        f"length {min(len(word), 10)}",
        *(f"run {run}" for run in runs[:INNER_RUNS]),
    ]
    found = np.zeros(OWN, "uint64")
    found[: len(features)] = hashes(features)
    return found


def spelling_features(words: pd.DataFrame) -> np.ndarray:
    """A row of hashes for each word: its own features, and then those in context."""
    forms, distinct = pd.factorize(words.word)
    own = np.array([own_features(word) for word in distinct])[forms]
    sentence = sentence_starts(words).cumsum()
    in_context = []
    for number, parts in enumerate(IN_CONTEXT, 1):
        feature = np.full(len(words), number, "uint64")
        for offset, place in parts:
            other = (np.arange(len(words)) + offset).clip(0, len(words) - 1)
            is_there = (sentence[other] == sentence) & (other - np.arange(len(words)) == offset)
            feature = feature * MIXER + np.where(is_there, own[other, place], np.uint64(1))
        in_context.append(feature)
    return np.column_stack([own, *in_context])


def commonest(features: np.ndarray) -> pd.Index:
    counts = pd.Series(features[features > 0]).value_counts(sort=False)
    return counts.sort_values(ascending=False, kind="stable").index


def choose_features(yours: np.ndarray, borrowed: np.ndarray) -> tuple[np.ndarray, int]:
    """The features that get a row in the network's table, and the size of that table.

    Those of your own words come first. The sources' commonest fill what is left.
    """
    own = commonest(yours)
    others = commonest(borrowed)
    small, large = TABLE_SIZES
    size = small if len(own) < 0.75 * small else large
    return np.concatenate([own, others[~others.isin(own)]])[: size - 1], size


def feature_ids(features: np.ndarray, known: np.ndarray) -> np.ndarray:
    """Each feature's row in the table, from 1. An unknown one gets 0, which is never read."""
    found = pd.Index(known).get_indexer(features.ravel()) + 1
    return found.reshape(features.shape).astype("int32")
