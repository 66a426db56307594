"""The three learners: choosing one, running one as a job, and loading what any of them saved."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from compound_lib.engine.jobs import Deferred, Job
from compound_lib.errors import InputError
from compound_lib.io.archives import Arrays, load_model
from compound_lib.tagging.bigru import BiGRU, BiGRUModel
from compound_lib.tagging.fine_tuned import FineTuned, TunedModel
from compound_lib.tagging.frozen import Frozen, FrozenModel, is_large
from compound_lib.tagging.model import FORMAT, KIND, Model
from compound_lib.tagging.networks import Settings
from compound_lib.tagging.setup import Labels, Setup
from compound_lib.tagging.vectors import ContextVectors, WordVectors
from compound_lib.vectors.encoder import Encoder
from compound_lib.vectors.hub import XLM_R

Learner = Frozen | FineTuned | BiGRU
MODELS = {kind.network: kind for kind in (FrozenModel, TunedModel, BiGRUModel)}


def choose_learner(
    corpus: pd.DataFrame,
    encoder: str | None = None,
    vectors: str | None = None,
    fine_tune: bool = False,
    verbose: bool = False,
) -> Learner:
    """The learner that the options of `train-tagger` and `Tagger` ask for."""
    if vectors and (encoder or fine_tune):
        raise InputError("vectors gives the paper's network, which has no encoder to use or tune.")
    if vectors == "none":
        return BiGRU(Settings("learnt", bypass=True, dropout=0.3), verbose=verbose)
    if vectors:
        return BiGRU(Settings(bypass=True), WordVectors.of(str(vectors)), verbose=verbose)
    if fine_tune:
        return FineTuned(Encoder.of(str(encoder or XLM_R)), verbose)
    return Frozen(ContextVectors.of(str(encoder or XLM_R)), large=is_large(corpus))


def words_read(learner: Learner, setup: Setup) -> list[pd.DataFrame]:
    """All that the learner reads to train on a setup, and to tag its dev and test."""
    setups = filter(None, [setup, getattr(learner, "start_from", None)])
    return [words for each in setups for words in (each.train, each.dev, each.test)]


def _with_vectors(learner: Any, setup: Setup) -> Learner:
    """The learner as it goes to a worker, which has no vectors of its own."""
    if not learner.vectors:
        return learner
    return replace(learner, vectors=learner.vectors.only(words_read(learner, setup)))


def train_and_tag(learner: Learner, setup: Setup, seed: int) -> Arrays:
    model = learner.fit(setup, seed)
    predicted, labels = pd.factorize(model.tag(setup.held_out))
    return model.record | {"predicted": predicted.astype("int16"), "labels": np.array(labels, str)}


def tagger_job(learner: Learner, setup: Setup, seed: int = 0) -> Job:
    """A job that trains a tagger and tags dev and test. It never gets the labels of test."""
    setup = setup.without_test_labels()
    return Job(
        train_and_tag, learner=Deferred(_with_vectors, learner, setup), setup=setup, seed=seed
    )


def load_tagger(path: Path) -> Model:
    def make(arrays: Arrays, **about: Any) -> Model:
        if "network" in about:
            labels = Labels(**about.pop("labels"))
            return MODELS[about.pop("network")](labels=labels, arrays=arrays, **about)
        # Format 1 knew only the paper's network.
        tags, source = next(iter(about["vocabulary"]["labels"].values())), about.pop("vectors")
        return BiGRUModel(source, Labels(tags), about, arrays, "tag", {"vectors": source or "none"})

    return load_model(path, KIND, FORMAT, make)
