"""The setup of each arm in a trial of taggers."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from compound_lib.errors import InputError, some_of
from compound_lib.study.advice import Arm
from compound_lib.study.grids import call
from compound_lib.tagging.corpora import label_columns, subset
from compound_lib.tagging.lexicon.raw_text import RawText
from compound_lib.tagging.sentences import sentence_folds
from compound_lib.tagging.setup import Setup, combine


def named(candidates: Any) -> Mapping[str, Any]:
    """A list of the corpus's own columns names itself."""
    return candidates if isinstance(candidates, Mapping) else {name: name for name in candidates}


def setup_of(
    arm: Arm, data: Any, candidates: Any, folds: int | None, cell: Mapping[str, Any]
) -> Setup:
    """`data` and `candidates` may be functions of the keys of the `cell`."""
    given = call(data, cell)
    corpus, text = given if isinstance(given, tuple) else (given, None)
    main, *other_columns = label_columns(corpus)
    if folds:
        corpus = corpus[corpus.split == "train"]
        is_scored = sentence_folds(corpus, main, folds) == cell["fold"]
        corpus = corpus.assign(split=np.where(is_scored, "test", "train"))
    if "words" in cell and not callable(data):
        corpus = subset(corpus, cell["seed"], train=cell["words"])

    added = named(call(candidates, cell))[arm.candidate] if arm.candidate else {}
    if isinstance(added, str):
        if added not in other_columns:
            raise InputError(
                f"{added!r} is no second column of the corpus: {some_of(other_columns)}."
            )
        other_columns.remove(added)
        added = {}
    sources = dict(added) if isinstance(added, Mapping) else {str(arm.candidate): added}
    adds_text = any(isinstance(source, RawText) for source in sources.values())
    sources = ({text.name: text} if text else {}) | sources
    setup = combine(corpus.drop(columns=other_columns), sources, quiet=True)
    return setup.shuffled(cell["seed"], with_text=adds_text) if arm.shuffled else setup
