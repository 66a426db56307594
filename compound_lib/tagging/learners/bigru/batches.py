"""Words as arrays. Sentences lie end to end in rows, and spellings end to end in one strip.

A gap follows each, and the network carries nothing across a gap. So a batch has almost no padding,
and what else is in it changes no prediction.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from compound_lib.files.archives import Arrays
from compound_lib.tagging.networks import Sizes

ROWS = 8
WIDTH = 64
UNKNOWN = 0
GAP = 1
FIRST_ID = 2
WORD_END = 16  # of a longer word, so many characters are read at each end


@dataclass(frozen=True)
class Vocabulary:
    words: list[str]
    characters: list[str]
    languages: list[str]
    labels: dict[str, list[str]]

    @classmethod
    def of(cls, train: pd.DataFrame, labels: dict[str, list[str]]) -> "Vocabulary":
        words = sorted(set(train.word))
        return cls(words, sorted(set("".join(words))), sorted(set(train.language)), labels)

    def sizes(self, vector: int, learns_words: bool) -> Sizes:
        return Sizes(
            vector,
            round_up(FIRST_ID + len(self.words) if learns_words else FIRST_ID, 4096),
            round_up(len(self.characters) + FIRST_ID, 256),
            round_up(len(self.languages) + FIRST_ID, 64),
            tuple(round_up(len(labels), 64) for labels in self.labels.values()),
        )


def round_up(size: int, step: int) -> int:
    return math.ceil(size / step) * step


def _ids(known: list[str], values: Sequence[str] | pd.Series) -> np.ndarray:
    found = pd.Index(known).get_indexer(values)
    return np.where(found < 0, UNKNOWN, found + FIRST_ID).astype("int32")


class Text:
    """A corpus as ids, to cut batches from. `vectors` has a row per word."""

    def __init__(
        self, corpus: pd.DataFrame, vocabulary: Vocabulary, vectors: np.ndarray | None = None
    ) -> None:
        self.vectors = vectors
        self.length = len(corpus)
        starts = np.flatnonzero(corpus.sentence != corpus.sentence.shift())
        self.sentences = np.split(np.arange(len(corpus)), starts)[1:]
        self.words = _ids(vocabulary.words, corpus.word)
        self.languages = _ids(vocabulary.languages, corpus.language)
        self.forms, forms = pd.factorize(corpus.word)
        ends = [f if len(f) <= 2 * WORD_END else f[:WORD_END] + f[-WORD_END:] for f in forms]
        ids = {character: id for id, character in enumerate(vocabulary.characters, FIRST_ID)}
        self.spellings = [np.array([*(ids.get(c, UNKNOWN) for c in f), GAP]) for f in ends]

    def batch(self, grid: np.ndarray) -> Arrays:
        """`grid` is time × row, with the positions of words, and -1 in the gaps."""
        present = grid >= 0
        at = np.where(present, grid, grid.max()).ravel()
        forms, spelling = np.unique(self.forms[at], return_inverse=True)
        spellings = [self.spellings[form] for form in forms]
        strip = np.concatenate([[GAP], *spellings])
        owner = np.r_[-1, np.repeat(np.arange(len(forms)), [len(ids) for ids in spellings])]
        vectors = np.zeros((len(at), 0)) if self.vectors is None else self.vectors[at]
        return {
            "present": present.astype("float32"),
            "words": self.words[at],
            "languages": self.languages[at],
            "vectors": vectors.astype("float32"),
            "spelling": spelling.astype("int32"),
            "strip": strip.astype("int32"),
            "owner": np.where(strip == GAP, -1, owner).astype("int32"),
        }


def _pack(sentences: Sequence[np.ndarray], width: int) -> Iterator[np.ndarray]:
    """Each sentence goes to the first of the last few rows that has room."""
    rows: list[list[int]] = []
    for sentence in sentences:
        room = (row for row in rows[-2 * ROWS :] if len(row) + len(sentence) <= width)
        row = next(room, None)
        if row is None:
            row = []
            rows.append(row)
        row += [*sentence.tolist(), -1]
    height = max(1, ROWS * WIDTH // width)
    grids = np.full((round_up(len(rows), height), width), -1)
    for position, row in enumerate(rows):  # to each batch in turn, so that none is nearly empty
        grids[position, : len(row[:width])] = row[:width]
    yield from grids.reshape(height, -1, width).transpose(1, 2, 0) if rows else ()


def training_grids(sentences: Sequence[np.ndarray], rng: np.random.Generator) -> list[np.ndarray]:
    """Shuffled, and all of one shape: a sentence longer than a row is cut into equal parts."""
    shuffled = (sentences[at] for at in rng.permutation(len(sentences)))
    parts = [part for s in shuffled for part in np.array_split(s, math.ceil(len(s) / WIDTH))]
    return list(_pack(parts, WIDTH))


def tagging_grids(sentences: Sequence[np.ndarray]) -> Iterator[np.ndarray]:
    """Every sentence whole: the longer ones get wider rows."""
    widths = [max(WIDTH, 4 ** int(np.ceil(np.log2(len(sentence)) / 2))) for sentence in sentences]
    for width in sorted(set(widths)):
        yield from _pack([s for s, w in zip(sentences, widths, strict=True) if w == width], width)
