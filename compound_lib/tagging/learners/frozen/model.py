"""The default tagger, once it is trained."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import zip_longest
from typing import Self

import numpy as np
import pandas as pd

from compound_lib.errors import InputError
from compound_lib.files.archives import Arrays, under_prefix
from compound_lib.tagging.learners.frozen import trust
from compound_lib.tagging.learners.frozen.graph import Reader
from compound_lib.tagging.learners.frozen.spelling import feature_ids, spelling_features
from compound_lib.tagging.learners.frozen.steps import ACTIVATIONS, KINDS, run_steps
from compound_lib.tagging.learners.model import FittedTagger
from compound_lib.tagging.learners.vectors import encode
from compound_lib.tagging.lexicon.lexicon import (
    has_numbers,
    listed_tags,
    numbers_of,
    without_last,
)
from compound_lib.tagging.sentences import sentences_of


@dataclass(frozen=True)
class FrozenModel(FittedTagger):
    """It tags in NumPy. A network that cannot be written as plain steps tags through `in_keras`."""

    in_keras: Sequence[Reader | None] = field(default=(), repr=False)
    network = "frozen"

    @cached_property
    def lexicon(self) -> Arrays:
        return under_prefix("lexicon", self.arrays)

    def trusting(self, weights: Sequence[np.ndarray]) -> Self:
        """The tagger with these weights for each task's evidence."""
        trusted = {f"task/{at}/trust": own for at, own in enumerate(weights)}
        return replace(self, arrays=self.arrays | trusted)

    def readings(self, vectors: np.ndarray, ids: np.ndarray) -> list[list[np.ndarray]]:
        """For each task, the logits of each reader of each of the networks."""
        about = self.details
        scaled = (vectors - self.arrays["centre"]) / self.arrays["scale"]
        found: list[list[np.ndarray]] = [[] for _ in self.tasks]
        for number, (program, in_keras) in enumerate(zip_longest(about["programs"], self.in_keras)):
            inputs = [scaled if number else without_last(scaled, about["blind"]), ids]
            if in_keras:
                outputs = in_keras(inputs)
            else:
                weights = under_prefix(f"network/{number}", self.arrays)
                outputs = run_steps(program, weights, inputs)
            for own, first in zip(found, about["first_outputs"], strict=True):
                own += outputs[first : first + about["readers"]]
        return found

    def evidence(
        self, vectors: np.ndarray, ids: np.ndarray, words: pd.DataFrame
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        memories = [under_prefix(f"task/{at}", self.arrays) for at in range(len(self.tasks))]
        listed = [listed_tags(self.lexicon, words.word, *task) for task in self.tasks.items()]
        tasks = [*self.tasks.values()]
        return trust.evidence(self.readings(vectors, ids), listed, words, tasks, memories)

    def scores(self, words: pd.DataFrame) -> list[np.ndarray]:
        vectors = self.vectors(words) if self.vectors else encode(self.encoder, sentences_of(words))
        if has_numbers(self.lexicon):
            vectors = np.hstack([vectors, numbers_of(self.lexicon, words.word)])
        ids = feature_ids(spelling_features(words), self.arrays["features"])
        found = self.evidence(vectors, ids, words)
        weights = [self.arrays[f"task/{at}/trust"] for at in range(len(self.tasks))]
        return [trust.weighed(*own, trusted) for own, trusted in zip(found, weights, strict=True)]

    def standalone(self) -> Self:
        if any(self.in_keras):
            raise InputError(
                "This network can be compared but not saved: a saved tagger holds the layers "
                f"{', '.join(KINDS)}, with the activations {', '.join(ACTIVATIONS)}, and ends in "
                "logits."
            )
        return super().standalone()
