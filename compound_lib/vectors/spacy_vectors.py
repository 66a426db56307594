"""The vectors of a spaCy pipeline, read without importing or running the pipeline."""

from importlib.util import find_spec
from pathlib import Path

import numpy as np

from compound_lib.errors import InputError
from compound_lib.vectors.files import RAREST, Found


def find_vocab(name: str) -> Path:
    folder = Path(name).expanduser()
    if name.isidentifier() and (package := find_spec(name)) and package.origin:
        folder = Path(package.origin).parent
    for vectors in (*folder.glob("vocab/vectors"), *folder.glob("*/vocab/vectors")):
        return vectors.parent
    raise InputError(
        f"No spaCy pipeline {name!r}. Give its folder, or run `python -m spacy download {name}`."
    )


def read_vocab(folder: Path, words: set[str]) -> Found:
    if not find_spec("spacy"):
        raise InputError("spaCy vectors need spaCy: pip install spacy")
    from spacy.vocab import Vocab

    vocab = Vocab().from_disk(folder, exclude=["lookups"])
    if not vocab.vectors.size:
        raise InputError(f"{folder.parent} has no word vectors; spaCy's md and lg pipelines do.")
    known = {w: np.array(vocab.get_vector(w)) for w in words | {"<unk>"} if vocab.has_vector(w)}
    return known, known.get("<unk>", np.asarray(vocab.vectors.data[-RAREST:]).mean(axis=0))
