"""A tagger as a scikit-learn estimator over sentences."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from compound_lib.encoders.encoder import progress_stream
from compound_lib.errors import InputError, warn
from compound_lib.jobs.training import seed_from
from compound_lib.tagging.corpora import AS_WRITTEN, label_columns, task_name
from compound_lib.tagging.estimates import fit_and_score, what_is_learnt
from compound_lib.tagging.formats.entity_tags import normalised, with_outside
from compound_lib.tagging.formats.layout import TOKEN
from compound_lib.tagging.formats.plain_text import WAYS_TO_READ, is_tokenised, read_plain_text
from compound_lib.tagging.formats.sentences import sentences_in
from compound_lib.tagging.labels.spans import sentence_starts
from compound_lib.tagging.learners import choose_learner, load_tagger
from compound_lib.tagging.learners.model import FittedTagger
from compound_lib.tagging.learners.provenance import licences_in_words, sources_of
from compound_lib.tagging.lexicon.loading import read_lexicon
from compound_lib.tagging.lexicon.sources import Source
from compound_lib.tagging.published import PUBLISHED
from compound_lib.tagging.sentences import sentences_of
from compound_lib.tagging.setup import combine


def _lists(rows: Any) -> list[list[Any]]:
    if isinstance(rows, str):
        raise InputError("Give a list of sentences, not one string.")
    return [TOKEN.findall(row) if isinstance(row, str) else list(row) for row in rows]


def _corpus(X: Any, y: Any = None, split: str = "train") -> pd.DataFrame:
    """Words with `gold`, from lists of words and tags; or from a corpus and a column of it."""
    published = None  # the corpus that each word comes from, if it is one whose licence we know
    written = None
    if isinstance(X, pd.DataFrame):
        written = X[AS_WRITTEN].to_numpy() if AS_WRITTEN in X else None
        if "language" in X:
            published = X.language.where(X.language.isin(PUBLISHED.index)).to_numpy()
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
    words = pd.DataFrame(rows, columns=["sentence", "split", "word", "gold"], dtype="str")
    words["language"] = pd.Series(published, words.index, "str")
    if written is not None:
        words[AS_WRITTEN] = written
    starts = pd.Series(sentence_starts(words))
    if words.empty:
        return words
    return words.assign(gold=with_outside(normalised(words.gold, starts, "y, word")))


def _with_tasks(X: Any, y: Any, tasks: list[str], split: str = "train") -> pd.DataFrame:
    """A corpus with a column for each task. With several, `y` has their columns in `X`."""
    if len(tasks) == 1:
        return _corpus(X, y[0] if _names_columns(X, y) else y, split).rename(
            columns={"gold": tasks[0]}
        )
    columns = {task: _corpus(X, name, split).gold for task, name in zip(tasks, y, strict=True)}
    return _corpus(X, None, split).drop(columns="gold").assign(**columns)


def _names_columns(X: Any, y: Any) -> bool:
    is_list = isinstance(X, pd.DataFrame) and isinstance(y, list | tuple)
    return is_list and all(isinstance(name, str) and name in X for name in y)


class Tagger(BaseEstimator):
    """A light network on spelling and a frozen `encoder`, by default XLM-R: see docs/tagger.md.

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
        self.encoder = encoder
        self.vectors = vectors
        self.fine_tune = fine_tune
        self.random_state = random_state
        self.verbose = verbose

    def fit(
        self,
        X: Any = None,
        y: Any = None,
        X_val: Any = None,
        y_val: Any = None,
        *,
        aux: Iterable[Sequence[Any]] = (),
        also: Iterable[Sequence[Any]] = (),
        text: Any = None,
        word_list: Any = None,
    ) -> Self:
        """`aux` and `also` list pairs like (X, y): other tasks, and more data for this one.

        With a corpus as `X`, `y` may list several of its columns, and the tagger learns them all.
        `text` and `word_list` are what `load_text` and `load_word_list` take. With both, or with
        `also`, `X` and `y` may be left out.
        """
        if X is None:
            X = []
        names = (
            y if _names_columns(X, y) else [y if isinstance(y, str) else getattr(y, "name", None)]
        )
        tasks = [task_name(str(name or "tag")) for name in names]
        task = tasks[0]
        corpus = _with_tasks(X, y, tasks)
        if X_val is not None:
            corpus = pd.concat([corpus, _with_tasks(X_val, y_val, tasks, "dev")], ignore_index=True)
        corpus = corpus.assign(language=corpus.language.fillna("y"))
        sources = {}
        for kind, pairs in ("aux", aux), ("also", also):
            for at, pair in enumerate(pairs):
                name = f"{kind}[{at}]"
                words = _corpus(*pair).rename(columns={"gold": name if kind == "aux" else task})
                sources[name] = words.assign(language=words.language.fillna(name))
        self._learnt = X.sentence if isinstance(X, pd.DataFrame) else None
        texts = [] if text is None else [text]
        lists = [] if word_list is None else [word_list]
        return self.fit_corpus(corpus, sources, texts, lists)

    def fit_corpus(
        self,
        corpus: pd.DataFrame,
        sources: Mapping[str, pd.DataFrame],
        texts: Sequence[Any],
        lists: Sequence[Any],
        read_as: str | None = None,
        to_score: bool = False,
    ) -> Self:
        """Where `fit` and the command meet. `to_score` leaves sentences on that in `estimates_`."""
        tasks = label_columns(corpus)
        if (texts or lists) and (self.vectors or self.fine_tune):
            raise InputError("Only the default tagger learns from raw text or a word list.")
        has_labels = corpus[tasks[0]][corpus.split == "train"].count()
        has_lender = any(tasks[0] in own for own in sources.values())
        if not (has_labels or (texts and lists) or (has_lender and not texts)):
            raise InputError(
                "With no tagged sentences, a tagger needs a word list and raw text, or a source "
                "for `also`, or both. Raw text helps only with a list."
            )
        added: dict[str, Source] = {
            **sources,
            **read_lexicon(corpus, texts, lists, self.encoder, read_as),
        }
        setup = combine(corpus, added, outputs=tasks)
        learner = choose_learner(
            self.encoder, self.vectors, self.fine_tune, self.verbose, len(tasks)
        )
        said = what_is_learnt(setup, corpus, added) if self.verbose else []
        for line in filter(None, [*said, licences_in_words(sources_of(setup))]):
            print(line, file=progress_stream())
        seed = seed_from(self.random_state)
        if to_score:
            model, self.estimates_ = fit_and_score(learner, corpus, added, setup, seed)
        else:
            model = learner.fit(setup, seed)
        given = {"encoder": self.encoder, "vectors": self.vectors}
        given = {name: value and str(value) for name, value in given.items()}
        parameters = given | {"fine_tune": self.fine_tune, "random_state": seed}
        self.model_: FittedTagger = replace(model.standalone(), parameters=parameters)
        return self

    @property
    def tasks_(self) -> list[str]:
        return list(self.model_.tasks)

    @property
    def sources_(self) -> pd.DataFrame:
        """Each `corpus` that the tagger learnt from, with its `licence` if it is published."""
        return pd.DataFrame(self.model_.corpora, columns=["corpus", "licence"])

    @property
    def classes_(self) -> np.ndarray:
        """The first task's tags, in the order of the columns of `predict_proba`."""
        return np.unique(self.model_.tasks[self.model_.task].written)

    def _check(self, X: Any, task: str | None = None) -> str:
        """Refuses the other words of sentences that were learnt, and returns the task meant."""
        check_is_fitted(self)
        learnt = getattr(self, "_learnt", None)
        if isinstance(X, pd.DataFrame) and learnt is not None and "sentence" in X:
            cut = not X.index.isin(learnt.index).any() and X.sentence.isin(learnt).any()
            if cut:
                raise InputError(
                    "The corpus was split by word, so this tagger learnt parts of these sentences. "
                    "Split by sentence: cv=GroupKFold(), groups=corpus.sentence."
                )
        if task and task not in self.tasks_:
            raise InputError(f"No task {task!r}. This tagger has {', '.join(self.tasks_)}.")
        return task or self.model_.task

    def cut(self, text: str, read_as: str = "text") -> list[list[str]]:
        """The words of each sentence in running text, as `compound-study tag` finds them."""
        check_is_fitted(self)
        if read_as not in WAYS_TO_READ:
            raise InputError(f"read_as is one of {', '.join(WAYS_TO_READ)}, not {read_as!r}.")
        if not text.strip():
            return []
        lines = list(enumerate(re.split(r"\r\n|[\r\n]", text), 1))
        file = read_plain_text(Path("the text"), lines, self.model_.cutter, read_as)
        words = file.words.tolist()
        return [words[own] for _, own in sentences_in(file)]

    def _sentences(self, X: Any) -> Sequence[Sequence[str]]:
        """A sentence that is given as a string is cut as a line of a file is."""
        if isinstance(X, pd.DataFrame):
            return sentences_of(X)
        rows = X if isinstance(X, str) else list(X)
        sentences: list[Sequence[str]] = [*_lists(rows)]
        places = [at for at, row in enumerate(rows) if isinstance(row, str)]
        lines = [rows[at] for at in places]
        for found in self.model_.cutter.cut(lines, whole_lines=True, tokenised=is_tokenised(lines)):
            sentences[places[found.line]] = found.words
        return sentences

    def predict(self, X: Any, task: str | None = None) -> list[list[str]]:
        """The tags of each sentence, for a task: by default the first."""
        task = self._check(X, task)
        sentences = self._sentences(X)
        tags = iter(self.model_.annotate(_corpus(sentences))[task][0])
        return [[next(tags) for _ in sentence] for sentence in sentences]

    def predict_proba(self, X: Any) -> list[np.ndarray]:
        """For each sentence, a row per word and a column for each of `classes_`."""
        self._check(X)
        sentences = self._sentences(X)
        found = self.model_.probabilities(_corpus(sentences))[self.classes_].to_numpy()
        return np.split(found, np.cumsum([len(sentence) for sentence in sentences]))[:-1]

    def score(self, X: Any, y: Any) -> float:
        """From 0 to 1: span F1 for entities, and else accuracy.

        If `y` names one of the tagger's tasks, that one is scored, and else the first.
        """
        name = y if isinstance(y, str) else getattr(y, "name", None)
        task = self._check(X, name if name in self.tasks_ else None)
        words = _corpus(X, y)
        if not words.gold.count():
            raise InputError("No word has a tag to score.")
        scores = self.model_.scored(words, {task: words.gold})[task]
        if caution := scores.caution():
            warn(caution)
        return scores.value / 100

    def save(self, path: str | Path) -> None:
        check_is_fitted(self)
        self.model_.save(Path(path).expanduser())

    @classmethod
    def load(cls, path: str | Path) -> Self:
        model = load_tagger(Path(path).expanduser())
        tagger = cls(**model.parameters)
        tagger.model_ = model
        return tagger
