"""The paper's look-up: the word, its lower case, the mean of its parts, the unknown vector."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from compound_lib.errors import InputError
from compound_lib.storage import Arrays, code_version, digest, recall, remember
from compound_lib.vectors import encoders, files, spacy_vectors

MINILM = "sentence-transformers/all-MiniLM-L6-v2"
MULTILINGUAL = "hf:sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
JOINT = re.compile("[- ]")  # a left constituent may be several words
STEPS = ("exact", "lower case", "hyphen parts", "unknown")


@dataclass(frozen=True)
class Vectors:
    """`matrix` has a row per word, in order; `found_by` names the step that found each."""

    matrix: np.ndarray
    found_by: pd.Series

    def counts(self) -> pd.Series:
        return self.found_by.value_counts().reindex(STEPS, fill_value=0)


def stamp(path: Path) -> list[tuple[object, ...]]:
    """Changes when a file, or any file in a folder, does."""
    stats = {str(p.resolve()): p.stat() for p in (path, *sorted(path.rglob("*"))) if p.is_file()}
    return [(name, s.st_size, s.st_mtime_ns, s.st_ctime_ns) for name, s in stats.items()]


def _open(source: str) -> tuple[partial[files.Found], object]:
    """A function that reads wanted words from the source, and what identifies its content."""
    if source == "glove":
        return partial(files.read_glove), None
    if source == "minilm" or source.startswith("hf:"):
        name = MINILM if source == "minilm" else source.removeprefix("hf:")
        return partial(encoders.encode_words, name), name and stamp(Path(name))
    if source.startswith("spacy:"):
        folder = spacy_vectors.find_vocab(source.removeprefix("spacy:"))
        return partial(spacy_vectors.read_vocab, folder), stamp(folder)
    path = Path(source).expanduser()
    if path.is_file():
        return partial(files.read_vectors, path), stamp(path)
    if path.parent.is_file():
        return partial(files.read_vectors, path.parent, member=path.name), stamp(path.parent)
    raise InputError(
        f"No vector file {source!r}. Give a file, minilm, glove, hf:NAME or spacy:NAME_OR_PATH."
    )


def check_source(source: str) -> None:
    """Refuses a missing file or pipeline, without reading or downloading anything."""
    _open(source)


def _find(word: str, known: dict[str, np.ndarray], unknown: np.ndarray) -> tuple[np.ndarray, str]:
    if word in known:
        return known[word], "exact"
    if word.lower() in known:
        return known[word.lower()], "lower case"
    parts = [_find(part, known, unknown) for part in JOINT.split(word) if part != word]
    if found := [vector for vector, step in parts if step != "unknown"]:
        return np.mean(found, axis=0), "hyphen parts"
    return unknown, "unknown"


def find_vectors(source: str, words: list[str]) -> Arrays:
    """The look-up itself, past the cache."""
    forms = {form for word in words for form in (word, *JOINT.split(word)) if form}
    known, unknown = _open(source)[0](forms | {form.lower() for form in forms})
    found = [_find(word, known, unknown) for word in words]
    return {
        "matrix": np.array([row for row, _ in found], "float32").reshape(-1, len(unknown)),
        "found_by": np.array([step for _, step in found], str),
    }


def lookup_vectors(source: str | Path, words: Iterable[str]) -> Vectors:
    """Vectors from `minilm`, `glove`, `hf:NAME`, `spacy:NAME_OR_PATH` or a file. Cached."""
    words = [str(word) for word in words]
    code = code_version(*(f"vectors/{m}" for m in ("lookup", "files", "encoders", "spacy_vectors")))
    key = digest(code, str(source), _open(str(source))[1], words)
    if (stored := recall("vectors", key)) is None:
        remember("vectors", key, stored := find_vectors(str(source), words))
    return Vectors(stored["matrix"], pd.Series(stored["found_by"], words, name="found_by"))
