"""A trained tagger: plain arrays and a description, in memory and in its file."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, field, fields, replace
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from scipy.special import softmax
from tqdm import tqdm

from compound_lib.encoders.encoder import Encoder, encoder_of_tagger, progress_stream
from compound_lib.errors import InputError
from compound_lib.files.archives import Arrays, save_model, under_prefix, with_prefix
from compound_lib.tagging.corpora import learn_cutter
from compound_lib.tagging.cutting.characters import Pieces
from compound_lib.tagging.cutting.cutter import Cutter
from compound_lib.tagging.labels.head import Labels
from compound_lib.tagging.labels.scores import Scores
from compound_lib.tagging.labels.spans import sentence_batches
from compound_lib.tagging.learners.agreement import agreeing, permitted
from compound_lib.tagging.learners.provenance import (
    Source,
    licences_in_words,
    sentence_hashes,
    sources_of,
)
from compound_lib.tagging.learners.vectors import Lookup, encode
from compound_lib.tagging.setup import Setup

KIND = "tagger"
FORMAT = 5
MOST_SCORES = 5_000_000  # words times labels, in a batch
PROBE = ["The", "2", "cats", "sleep", ",", "og", "hunden", "gør", "."]


@dataclass(frozen=True)
class FittedTagger:
    """What a learner's `fit` returns. Each learner has a subclass, which computes the `scores`.

    `source` names its encoder or its vectors, `tasks` are the columns that it fills in, and
    `parameters` are the estimator's. Until it is `standalone`, it reads the `vectors` that it was
    trained with.
    """

    source: str | None
    tasks: dict[str, Labels]
    details: dict[str, Any]
    arrays: Arrays = field(repr=False)
    parameters: dict[str, Any] = field(default_factory=dict)
    record: Arrays = field(default_factory=dict, repr=False)  # of its training; it is not saved
    vectors: Lookup | None = field(default=None, repr=False)
    corpora: list[Source] = field(default_factory=list)
    text: pd.DataFrame | None = field(default=None, repr=False)  # until a cutter is learnt from it

    network: ClassVar[str]
    batch: ClassVar[int] = 10_000  # words at a time, which bounds the memory that tagging needs

    @property
    def task(self) -> str:
        return next(iter(self.tasks))

    def having_learnt(self, setup: Setup) -> Self:
        """The tagger, with a record of the corpora and the sentences that it was trained on."""
        learnt = {"sentences": np.unique(sentence_hashes(setup.train))}
        text = setup.train[setup.train.source == 0]
        learnt |= with_prefix("permitted", permitted(self.tasks, text))
        own = None if setup.is_zero_shot else text  # then rules cut running text
        return replace(self, corpora=sources_of(setup), arrays=self.arrays | learnt, text=own)

    @property
    def is_calibrated(self) -> bool:
        """Whether its probabilities were learnt from tagged sentences, and so can be quoted."""
        trust = self.arrays.get("task/0/trust")  # fitting sets new and seen words apart
        return trust is None or not np.array_equal(*trust)

    @property
    def pieces(self) -> Pieces | None:
        return self.encoder.piece_starts

    @cached_property
    def cutter(self) -> Cutter:
        """It is learnt at its first use, since most taggers of a study never meet running text."""
        if self.text is not None:
            return learn_cutter(self.text, self.pieces)
        stored = under_prefix("cutter", self.arrays)
        return Cutter(stored, self.pieces) if stored else Cutter()

    def with_cutter(self) -> Self:
        arrays = self.arrays | with_prefix("cutter", self.cutter.arrays)
        return replace(self, arrays=arrays, text=None)

    @property
    def licences(self) -> str:
        """A sentence on the published corpora that it learnt from, or an empty text."""
        return licences_in_words(self.corpora)

    def scored(self, words: pd.DataFrame, golds: Mapping[str, pd.Series]) -> dict[str, Scores]:
        """The scores of each task, given its right tags for these words."""
        found = self.annotate(words)
        was_learnt = np.isin(sentence_hashes(words), self.arrays.get("sentences", []))
        return {task: Scores(words, golds[task], found[task][0], was_learnt) for task in golds}

    def score_on(self, words: pd.DataFrame) -> str:
        """Its score on labelled words, with the interval, and a caution if it learnt some."""
        scores = self.scored(words, {self.task: words[self.task]})[self.task]
        return f"{scores.in_words()}. {scores.caution()}".strip()

    def scores(self, words: pd.DataFrame) -> list[np.ndarray]:
        """Each task's logits, a row per word."""
        raise NotImplementedError

    def _in_batches(self, words: pd.DataFrame) -> Iterator[tuple[np.ndarray, list[np.ndarray]]]:
        """Which of the words are in each batch, and their scores."""
        n_labels = sum(len(labels.names) for labels in self.tasks.values())
        batches = sentence_batches(words, min(self.batch, MOST_SCORES // n_labels))
        silent = len(words) <= self.batch or self.vectors is not None
        for number in tqdm(
            np.unique(batches), "Tagging", ncols=70, file=progress_stream(), disable=silent
        ):
            try:
                yield batches == number, self.scores(words[batches == number])
            except InputError:
                raise
            except (KeyError, ValueError) as error:
                raise InputError("This tagger is damaged: its weights do not fit it.") from error

    def annotate(
        self, words: pd.DataFrame, kept: Mapping[str, pd.Series] | None = None
    ) -> dict[str, tuple[np.ndarray, np.ndarray]]:
        """For each task, the tag of each word and its probability.

        `words` needs the columns `sentence` and `word`. `kept` has any tags that are to stay.
        """
        found = {task: (np.empty(len(words), object), np.empty(len(words))) for task in self.tasks}
        for rows, scores in self._in_batches(words):
            given = {task: tags[rows] for task, tags in (kept or {}).items()}
            scores = agreeing(scores, self.tasks, under_prefix("permitted", self.arrays), given)
            for (task, labels), logits in zip(self.tasks.items(), scores, strict=True):
                tags, confidence = found[task]
                tags[rows], confidence[rows] = labels.decode(logits, words[rows], given.get(task))
        return found

    def tag(self, words: pd.DataFrame) -> np.ndarray:
        """The main task's tag for each word."""
        return self.annotate(words)[self.task][0]

    def probabilities(self, words: pd.DataFrame, task: str | None = None) -> pd.DataFrame:
        """A row per word, and a column per tag of a task, by default the main one."""
        labels = self.tasks[task or self.task]
        at = list(self.tasks).index(task or self.task)
        found = np.empty((len(words), len(labels.names)), "float32")
        for rows, scores in self._in_batches(words):
            found[rows] = softmax(scores[at][:, : len(labels.names)], axis=1)
        return pd.DataFrame(found.T, labels.written).groupby(level=0).sum().T.set_axis(words.index)

    @cached_property
    def encoder(self) -> Encoder:
        bits = self.details.get("bits", 32)
        encoder = encoder_of_tagger(self.source, bits, self.details.get("heeds_padding", True))
        if "probe" in self.arrays:
            now = encode(replace(encoder, bits=32), [PROBE])
            then = self.arrays["probe"]
            if now.shape != then.shape or not np.allclose(now, then, 0.05, 0.05):
                raise InputError(f"{self.source} is no longer the encoder of this tagger.")
        return encoder

    def standalone(self) -> Self:
        """The tagger as it is saved. It notices if an encoder in a local folder is replaced."""
        local = self.encoder.content
        probe = {"probe": encode(replace(self.encoder, bits=32), [PROBE])} if local else {}
        return replace(self, arrays=probe | self.arrays, vectors=None).with_cutter()

    def description(self) -> dict[str, Any]:
        tasks = {task: asdict(labels) for task, labels in self.tasks.items()}
        about: dict[str, Any] = {"network": self.network, "tasks": tasks, "source": self.source}
        about |= {"details": self.details, "parameters": self.parameters}
        return about | {"corpora": self.corpora}

    def save(self, path: str | Path) -> None:
        model = self.standalone() if self.record else self
        save_model(Path(path).expanduser(), KIND, FORMAT, model.description(), model.arrays)

    def __getstate__(self) -> dict[str, Any]:
        return {f.name: getattr(self, f.name) for f in fields(self)}  # for joblib: without Keras


def dev_score(dev: pd.DataFrame, labels: Labels, scores: np.ndarray) -> float:
    """The score by which an epoch is chosen."""
    return Scores(dev, dev.gold, labels.decode(scores, dev)[0]).value
