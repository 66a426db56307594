"""A trained tagger: plain arrays and a description, in memory and in its file."""

from dataclasses import asdict, dataclass, field, fields, replace
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from tqdm import tqdm

from compound_lib.errors import InputError
from compound_lib.io.archives import Arrays, save_model
from compound_lib.tagging.setup import Labels
from compound_lib.tagging.spans import main_score, sentence_starts
from compound_lib.tagging.vectors import Lookup, encode
from compound_lib.vectors.encoder import Encoder, progress_stream

KIND, FORMAT = "tagger", 2
PROBE = ["The", "2", "cats", "sleep", ",", "og", "hunden", "gør", "."]


@dataclass(frozen=True)
class Model:
    """What a learner's `fit` returns. Each learner has a subclass, which computes the `scores`.

    `source` names its encoder or its vectors, `column` is what it learnt, and `parameters` are the
    estimator's. Until it is `standalone`, it reads the `vectors` that it was trained with.
    """

    source: str | None
    labels: Labels
    details: dict[str, Any]
    arrays: Arrays = field(repr=False)
    column: str = "tag"
    parameters: dict[str, Any] = field(default_factory=dict)
    record: Arrays = field(default_factory=dict, repr=False)  # of its training; it is not saved
    vectors: Lookup | None = field(default=None, repr=False)

    network: ClassVar[str]
    batch: ClassVar[int] = 20_000  # words at a time, which bounds the memory that tagging needs

    def scores(self, words: pd.DataFrame) -> np.ndarray:
        """The main task's logits, a row per word."""
        raise NotImplementedError

    def tag(self, words: pd.DataFrame) -> np.ndarray:
        """The tag of each word. `words` needs the columns `sentence` and `word`."""
        starts, tags = sentence_starts(words), np.empty(len(words), object)
        batches = np.flatnonzero(starts)[starts.cumsum() - 1] // self.batch
        silent = len(words) <= self.batch or self.vectors is not None
        for number in tqdm(
            np.unique(batches), "Tagging", ncols=70, file=progress_stream(), disable=silent
        ):
            rows = batches == number
            try:
                tags[rows] = self.labels.decode(self.scores(words[rows]), starts[rows])
            except InputError:
                raise
            except (KeyError, ValueError) as error:
                raise InputError("This tagger is damaged: its weights do not fit it.") from error
        return tags

    @cached_property
    def encoder(self) -> Encoder:
        encoder = Encoder.of(str(self.source))
        if "probe" in self.arrays:
            now, then = encode(encoder, [PROBE]), self.arrays["probe"]
            if now.shape != then.shape or not np.allclose(now, then, 0.05, 0.05):
                raise InputError(f"{self.source} is no longer the encoder of this tagger.")
        return encoder

    def standalone(self) -> Self:
        """The tagger as it is saved. It notices if an encoder in a local folder is replaced."""
        probe = {"probe": encode(self.encoder, [PROBE])} if self.encoder.content else {}
        return replace(self, arrays=probe | self.arrays, vectors=None)

    def save(self, path: Path) -> None:
        model = self.standalone() if self.record else self
        about = {"network": model.network, "labels": asdict(model.labels)}
        about |= {n: getattr(model, n) for n in ("source", "details", "column", "parameters")}
        save_model(path, KIND, FORMAT, about, model.arrays)

    def __getstate__(self) -> dict[str, Any]:
        return {f.name: getattr(self, f.name) for f in fields(self)}  # for joblib: without Keras


def dev_score(dev: pd.DataFrame, labels: Labels, scores: np.ndarray) -> float:
    """The score by which an epoch is chosen."""
    return main_score(dev, labels.decode(scores, sentence_starts(dev)))[1]
