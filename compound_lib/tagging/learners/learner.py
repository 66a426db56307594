"""What the three learners have in common."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any, ClassVar, Self

import pandas as pd

from compound_lib.tagging.learners.model import FittedTagger
from compound_lib.tagging.setup import Setup


class Learner:
    """A way to train a tagger. Each is a dataclass, and has the `vectors` that it reads, if any."""

    name: ClassVar[str]
    vectors: Any

    def fit(self, setup: Setup, seed: int = 0) -> FittedTagger:
        raise NotImplementedError

    def words_read(self, inputs: Iterable[object]) -> list[pd.DataFrame]:
        """The corpora that it reads, to work on the setups and corpora among these inputs."""
        corpora = []
        for given in [*inputs, getattr(self, "start_from", None)]:
            if isinstance(given, Setup):
                corpora += [given.train, given.dev, given.test]
            elif isinstance(given, pd.DataFrame) and {"sentence", "word"} <= set(given):
                corpora.append(given)
        return corpora

    def for_job(self, inputs: Iterable[object]) -> Self:
        """The learner with the vectors of these inputs at hand, since a worker has no others."""
        if not self.vectors:
            return self
        return replace(self, vectors=self.vectors.only(self.words_read(inputs)))  # type: ignore[type-var]
