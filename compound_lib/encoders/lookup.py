"""The paper's look-up: the word, its lower case, the mean of its parts, the unknown vector."""

import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import product
from pathlib import Path
from unicodedata import normalize

import numpy as np
import pandas as pd

from compound_lib.encoders import vector_files as files
from compound_lib.encoders.encoder import READINGS, Encoder
from compound_lib.encoders.hub import MULTILINGUAL_MINILM, exact_name
from compound_lib.errors import InputError, some_of, warn
from compound_lib.files.archives import Arrays
from compound_lib.jobs.cache import cached
from compound_lib.jobs.files_read import stamp

MULTILINGUAL = f"hf:{MULTILINGUAL_MINILM}"
PROBES = 200  # words by which a saved model knows its vectors again
LEAST_FOUND = 0.1  # of the words, to train on a source
JOINT = re.compile("[- ]")  # a left constituent may be several words
STEPS = ("exact", "lower case", "hyphen parts", "unknown")


@dataclass(frozen=True)
class Vectors:
    """`matrix` has a row per word, in order; `found_by` names the step that found each."""

    matrix: np.ndarray
    found_by: pd.Series

    @property
    def words(self) -> pd.Index:
        return self.found_by.index

    def counts(self) -> pd.Series:
        return self.found_by.value_counts().reindex(STEPS, fill_value=0)

    def warn_of_unknown(self, source: str) -> None:
        unknown = self.words[self.found_by == "unknown"]
        if len(unknown):
            warn(
                f"{len(unknown):,} of {len(self.words):,} words have no vector in "
                f"{Path(source).name}, and so all look alike: {some_of(unknown, 5)}."
            )


def is_encoder(source: str) -> bool:
    return source == "minilm" or source.startswith("hf:")


def exact_source(source: str) -> str:
    """A name under which a saved model finds the same vectors later, and from any folder."""
    if is_encoder(source):
        return f"hf:{exact_name(source)}"
    prefix = "spacy:" if source.startswith("spacy:") else ""
    path = Path(source.removeprefix(prefix)).expanduser()
    local = source != "glove" and (path.exists() or path.parent.is_file())
    return f"{prefix}{path.absolute()}" if local else source


def _open(
    source: str, reading: str = "whole", heeds_padding: bool = True
) -> tuple[partial[files.Found], object]:
    """A function that reads wanted words from the source, and what identifies its content."""
    if source == "glove":
        return partial(files.read_glove), None
    if is_encoder(source):
        encoder = Encoder.of(source, 32, heeds_padding)
        return partial(encoder.alone, reading=reading), encoder
    if source.startswith("spacy:"):
        folder = files.find_spacy_vocab(source.removeprefix("spacy:"))
        return partial(files.read_spacy_vocab, folder), stamp(folder)
    path = Path(source).expanduser()
    if path.is_file():
        return partial(files.read_vectors, path), stamp(path)
    if path.parent.is_file():
        return partial(files.read_vectors, path.parent, member=path.name), stamp(path.parent)
    raise InputError(
        f"No vector file {source!r}. Give a file, minilm, glove, hf:NAME or spacy:NAME_OR_PATH."
    )


def identify_source(source: str) -> object:
    """What changes when the source does. It refuses a missing one, and reads no vectors."""
    return _open(source)[1]


def _spellings(word: str) -> list[str]:
    """An accent may be part of its letter or follow it, in the word and in the source."""
    return [word] if word.isascii() else [normalize("NFC", word), word, normalize("NFD", word)]


def _find(word: str, known: dict[str, np.ndarray], unknown: np.ndarray) -> tuple[np.ndarray, str]:
    for form, step in (word, "exact"), (word.lower(), "lower case"):
        for spelling in _spellings(form):
            if spelling in known:
                return known[spelling], step
    parts = [_find(part, known, unknown) for part in JOINT.split(word) if part != word]
    if found := [vector for vector, step in parts if step != "unknown"]:
        return np.mean(found, axis=0), "hyphen parts"
    return unknown, "unknown"


def _find_all(
    source: str,
    words: list[str],
    content: object = None,
    reading: str = "whole",
    heeds_padding: bool = True,
) -> Arrays:
    """`content` is there for the cache's key."""
    forms = {form for word in words for form in (word, *JOINT.split(word)) if form}
    forms |= {form.lower() for form in forms}
    read, _ = _open(source, reading, heeds_padding)
    known, unknown = read({spelling for form in forms for spelling in _spellings(form)})
    found = [_find(word, known, unknown) for word in words]
    return {
        "matrix": np.array([row for row, _ in found], "float32").reshape(-1, len(unknown)),
        "found_by": np.array([step for _, step in found], str),
    }


def probes(words: Sequence[str], matrix: np.ndarray) -> tuple[list[str], np.ndarray]:
    step = math.ceil(len(words) / PROBES)
    return list(words[::step]), matrix[::step]


def same_vectors(source: str, words: list[str], known: list[str], were: np.ndarray) -> Vectors:
    """For a saved model: vectors of `words`, if the `known` ones still are what they `were`."""
    ways = list(product([True, False], READINGS)) if is_encoder(source) else [(True, "whole")]
    for heeds_padding, reading in ways:
        found = _find_all(source, [*known, *words], reading=reading, heeds_padding=heeds_padding)
        now = found["matrix"][: len(known)]
        held = found["found_by"][: len(known)] != "unknown"
        rows = held if held.any() else ~held  # the unknown vector moves when words are added
        if now.shape == were.shape and np.allclose(now[rows], were[rows], 0.01, 0.01):
            new = slice(len(known), None)
            return Vectors(found["matrix"][new], pd.Series(found["found_by"][new], words))
    raise InputError(f"{source} no longer holds the vectors that this model learnt on.")


def mean_pooled(source: str, words: list[str]) -> np.ndarray:
    """For a tagger of format 1, which holds no vectors to know its source by."""
    return _find_all(source, words, reading="mean", heeds_padding=False)["matrix"]


def training_vectors(source: str, words: Iterable[str]) -> Vectors:
    """As `lookup_vectors`, if the source has enough of the words to learn from."""
    vectors = lookup_vectors(source, words)
    found = vectors.found_by != "unknown"
    if found.mean() >= LEAST_FOUND:
        vectors.warn_of_unknown(source)
        return vectors
    missing = ", ".join(found.index[~found][:3])
    message = f"{source} has vectors for {found.sum()} of {len(found):,} words, and none for "
    message += f"{missing}."
    read, _ = _open(source)
    if read.func is files.read_vectors:
        message += f" Its keys begin: {', '.join(files.first_keys(*read.args, **read.keywords))}."
    raise InputError(message)


def lookup_vectors(source: str | Path, words: Iterable[str]) -> Vectors:
    """Vectors from `minilm`, `glove`, `hf:NAME`, `spacy:NAME_OR_PATH` or a file. Cached."""
    words = [str(word) for word in words]
    stored = cached(_find_all, str(source), words, _open(str(source))[1])
    return Vectors(stored["matrix"], pd.Series(stored["found_by"], words, name="found_by"))
