"""A tagger as a scikit-learn estimator over sentences."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from compound_lib.engine.training import seed_from
from compound_lib.errors import InputError
from compound_lib.io.token_rows import TOKEN
from compound_lib.tagging.corpora import sentences_of, task_name
from compound_lib.tagging.learners import choose_learner, load_tagger
from compound_lib.tagging.model import Model
from compound_lib.tagging.setup import combine
from compound_lib.tagging.spans import main_score


def _lists(rows: Any) -> list[list[Any]]:
    if isinstance(rows, str):
        raise InputError("Give a list of sentences, not one string.")
    return [TOKEN.findall(row) if isinstance(row, str) else list(row) for row in rows]


def _corpus(X: Any, y: Any = None, split: str = "train") -> pd.DataFrame:
    """Words with `gold`, from lists of words and tags; or from a corpus and a column of it."""
    if isinstance(X, pd.DataFrame):
        for name in "sentence", "word", y:
            if isinstance(name, str) and name not in X:
                raise InputError(f"No column {name!r}. The corpus has {', '.join(map(str, X))}.")
        y = X[y] if isinstance(y, str) else y
        if y is not None and len(y) == len(X) and np.ndim(next(iter(y), [])) == 0:
            y = sentences_of(X.assign(tag=list(y)), "tag")
        X = sentences_of(X)
    sentences = _lists(X)
    tags = [[None] * len(s) for s in sentences] if y is None else _lists(y)
    if len(tags) != len(sentences):
        raise InputError(f"There are {len(sentences)} sentences, and tags for {len(tags)}.")
    rows = []
    for at, (words, own) in enumerate(zip(sentences, tags, strict=True)):
        if len(words) != len(own):
            raise InputError(f"Sentence {at} has {len(words)} words and {len(own)} tags.")
        if not all(isinstance(x, str) for x in [*words, *(tag for tag in own if pd.notna(tag))]):
            raise InputError(f"Sentence {at}: words and tags must be strings.")
        rows += [(f"{split}/{at}", split, *pair) for pair in zip(words, own, strict=True)]
    return pd.DataFrame(rows, columns=["sentence", "split", "word", "gold"], dtype="str")


class Tagger(BaseEstimator):
    """A light network on a frozen `encoder`, by default XLM-R. docs/tagger.md has the details.

    `fine_tune` trains the encoder too. With `vectors`, it is the paper's network instead.
    """

    def __init__(
        self,
        encoder: str | None = None,
        *,
        vectors: str | None = None,
        fine_tune: bool = False,
        random_state: Any = 0,
        verbose: bool = False,
    ) -> None:
        self.encoder, self.vectors, self.fine_tune = encoder, vectors, fine_tune
        self.random_state, self.verbose = random_state, verbose

    def fit(
        self,
        X: Any,
        y: Any,
        X_val: Any = None,
        y_val: Any = None,
        *,
        aux: Iterable[Sequence[Any]] = (),
        also: Iterable[Sequence[Any]] = (),
    ) -> Self:
        """`aux` and `also` list pairs like (X, y): other tasks, and more data for this one."""
        task = task_name(y if isinstance(y, str) else str(getattr(y, "name", None) or "tag"))
        corpus = _corpus(X, y)
        if X_val is not None:
            corpus = pd.concat([corpus, _corpus(X_val, y_val, "dev")], ignore_index=True)
        corpus = corpus.rename(columns={"gold": task}).assign(language="y")
        sources = {}
        for kind, pairs in ("aux", aux), ("also", also):
            for at, pair in enumerate(pairs):
                name = f"{kind}[{at}]"
                words = _corpus(*pair).rename(columns={"gold": name if kind == "aux" else task})
                sources[name] = words.assign(language=name)
        seed = seed_from(self.random_state)
        learner = choose_learner(corpus, self.encoder, self.vectors, self.fine_tune, self.verbose)
        model = learner.fit(combine(corpus, sources), seed).standalone()
        kept = {n: str(v) if isinstance(v, Path) else v for n, v in self.get_params().items()}
        self.model_: Model = replace(model, parameters=kept | {"random_state": seed})
        return self

    def predict(self, X: Any) -> list[list[str]]:
        """The tags of each sentence."""
        check_is_fitted(self)
        sentences = sentences_of(X) if isinstance(X, pd.DataFrame) else _lists(X)
        tags = iter(self.model_.tag(_corpus(sentences)))
        return [[next(tags) for _ in sentence] for sentence in sentences]

    def score(self, X: Any, y: Any) -> float:
        """From 0 to 1: span F1 for entities, and else accuracy."""
        check_is_fitted(self)
        if not (words := _corpus(X, y)).gold.count():
            raise InputError("No word has a tag to score.")
        return main_score(words, self.model_.tag(words))[1] / 100

    def save(self, path: str | Path) -> None:
        check_is_fitted(self)
        self.model_.save(Path(path).expanduser())

    @classmethod
    def load(cls, path: str | Path) -> Self:
        model = load_tagger(Path(path).expanduser())
        tagger = cls(**model.parameters)
        tagger.model_ = model
        return tagger
