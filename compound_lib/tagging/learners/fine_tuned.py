"""The learner that trains the encoder too, with a softmax per task."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd

from compound_lib.encoders.encoder import Encoder
from compound_lib.encoders.fine_tuning import Tuned, like_lengths
from compound_lib.files.archives import under_prefix, with_prefix
from compound_lib.tagging.learners.learner import Learner
from compound_lib.tagging.learners.model import FittedTagger, dev_score
from compound_lib.tagging.sentences import sentences_of
from compound_lib.tagging.setup import Setup

PIECES = 256  # in a batch
EPOCHS = 3
LEAST_STEPS = 150
MOST_EPOCHS = 20


@dataclass(frozen=True)
class TunedModel(FittedTagger):
    network = "tuned"

    @cached_property
    def tuned(self) -> Tuned:
        tuned = Tuned(self.encoder, self.details["n_labels"])
        tuned.load(under_prefix("tuned", self.arrays))
        return tuned

    def scores(self, words: pd.DataFrame) -> list[np.ndarray]:
        return [self.tuned.scores(self.encoder.windows(sentences_of(words)))]


@dataclass(frozen=True)
class FineTuned(Learner):
    """An epoch has all batches of the main corpus, and at most as many of each source."""

    encoder: Encoder
    verbose: bool = field(default=False, compare=False)
    learning_rate: float | None = None
    epochs: int | None = None
    name = "fine-tuned encoder"
    vectors = None

    def fit(self, setup: Setup, seed: int = 0) -> TunedModel:
        setup.refuse_lexicon()
        windows = self.encoder.windows(sentences_of(setup.train))
        lengths = np.array([len(window.ids) for window in windows])
        source = setup.train.source.to_numpy()[[window.first for window in windows]]
        rng = np.random.default_rng(seed)

        def batches_by_source() -> list[list[list[int]]]:
            found: list[list[list[int]]] = []
            for number in np.unique(source):
                rows = np.flatnonzero(source == number)
                about = lengths[rows] * rng.uniform(1, 1.3, len(rows))  # so that epochs differ
                own = [rows[batch].tolist() for batch in like_lengths(about.tolist(), PIECES)]
                most = len(found[0]) if found else None
                found.append([own[at] for at in rng.permutation(len(own))[:most]])
            return found

        def epoch() -> list[list[int]]:
            batches = [batch for own in batches_by_source() for batch in own]
            return [batches[at] for at in rng.permutation(len(batches))]

        steps = len(batches_by_source()[0])
        epochs = self.epochs or min(MOST_EPOCHS, max(EPOCHS, round(LEAST_STEPS / steps)))
        labels = setup.labels(setup.task)
        n_labels = [len(setup.labels(task).names) for task in setup.tasks]
        tuned = Tuned(self.encoder, n_labels, seed)

        def on_dev() -> float:
            if setup.dev.empty:
                return np.nan
            scores = tuned.scores(self.encoder.windows(sentences_of(setup.dev)))
            return dev_score(setup.dev, labels, scores)

        record = tuned.fit(
            windows,
            setup.label_ids(),
            weights=np.full(len(setup.train), 1 / PIECES),
            epochs=[epoch() for _ in range(epochs)],
            verbose=self.verbose,
            on_dev=on_dev,
            learning_rate=self.learning_rate,
        )
        model = TunedModel(
            source=self.encoder.name,
            tasks={setup.task: labels},
            details={"n_labels": n_labels},
            arrays=with_prefix("tuned", tuned.export()),
            parameters={"encoder": self.encoder.name, "fine_tune": True},
            record=record,
        ).having_learnt(setup)
        vars(model)["tuned"] = tuned  # a second copy of the encoder would double the memory
        return model
