"""The three learners: choosing one, running one as a job, and loading what any of them saved."""

import json
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from compound_lib.encoders.encoder import NO_ENCODER, encoder_of_tagger
from compound_lib.errors import InputError
from compound_lib.files.archives import Arrays, load_model, under_prefix, with_prefix
from compound_lib.jobs.job import Job
from compound_lib.jobs.keys import as_defined_now
from compound_lib.tagging.labels.head import Labels
from compound_lib.tagging.learners.bigru.learner import BiGRU, BiGRUModel
from compound_lib.tagging.learners.fine_tuned import FineTuned, TunedModel
from compound_lib.tagging.learners.frozen.learner import Frozen
from compound_lib.tagging.learners.frozen.model import FrozenModel
from compound_lib.tagging.learners.learner import Learner
from compound_lib.tagging.learners.model import FORMAT, KIND, FittedTagger
from compound_lib.tagging.learners.old_formats import upgraded
from compound_lib.tagging.learners.vectors import ContextVectors, WordVectors
from compound_lib.tagging.networks import BiGRUSettings
from compound_lib.tagging.setup import Setup

MODELS = {kind.network: kind for kind in (FrozenModel, TunedModel, BiGRUModel)}


def choose_learner(
    encoder: str | None = None,
    vectors: str | None = None,
    fine_tune: bool = False,
    verbose: bool = False,
    tasks: int = 1,
) -> Learner:
    """The learner that the options of `train-tagger` and `Tagger` ask for."""
    if vectors and (encoder or fine_tune):
        raise InputError("vectors gives the paper's network, which has no encoder to use or tune.")
    if fine_tune and encoder == NO_ENCODER:
        raise InputError("There is no encoder to fine-tune.")
    if tasks > 1 and (vectors or fine_tune):
        raise InputError("Only the default tagger fills in several tasks. Give the others as aux.")
    if vectors == "none":
        return BiGRU(BiGRUSettings("learnt", bypass=True, dropout=0.3), verbose=verbose)
    if vectors:
        return BiGRU(BiGRUSettings(bypass=True), WordVectors.of(str(vectors)), verbose=verbose)
    if fine_tune:
        return FineTuned(encoder_of_tagger(encoder), verbose)
    return Frozen(ContextVectors.of(encoder))


def train_and_tag(learner: Any, setup: Setup, seed: int) -> Arrays:
    """A learner is anything whose `fit(setup, seed)` returns something with `tag(words)`."""
    model = learner.fit(setup, seed)
    words = setup.held_out.drop(columns="gold")
    if not isinstance(model, FittedTagger):
        tags = np.array(list(model.tag(words)), object)
        if tags.shape != (len(words),):
            raise InputError(f"`tag` must give one tag for each row of its {len(words):,} words.")
        return {"predicted": tags.astype(str)}
    tags, confidence = model.annotate(words)[model.task]
    predicted, labels = pd.factorize(tags)
    found = {"predicted": predicted.astype("int32"), "labels": np.array(labels, str)}
    return model.record | found | {"confidence": confidence.astype("float32")}


def train_and_pack(learner: Learner, setup: Setup, seed: int) -> Arrays:
    """The tagger itself, for `unpacked`."""
    model = learner.fit(setup, seed).standalone()
    return with_prefix("model", model.arrays) | {"about": np.array(json.dumps(model.description()))}


def unpacked(result: Arrays, learner: Learner) -> FittedTagger:
    model = _model(FORMAT, under_prefix("model", result), **json.loads(str(result["about"])))
    return replace(model, vectors=learner.vectors)


def tagger_job(
    learner: Any, setup: Setup, seed: int = 0, work: Callable[..., Arrays] = train_and_tag
) -> Job:
    """By default, it trains a tagger and tags dev and test. It never gets the labels of test."""
    if isinstance(learner, Frozen | BiGRU):
        learner = replace(learner, builder=as_defined_now(learner.builder))
    job = Job(work, learner=learner, setup=setup.without_test_labels(), seed=seed)
    words = max(2000, (setup.train.source == 0).sum())
    slowness = 1 if isinstance(learner, Frozen) else 20
    return job.of_size(words * setup.train.source.nunique() * slowness)


def _model(format: int, arrays: Arrays, **about: Any) -> FittedTagger:
    about, arrays = upgraded(format, about, arrays)
    tasks = {task: Labels(**labels) for task, labels in about.pop("tasks").items()}
    return MODELS[about.pop("network")](tasks=tasks, arrays=arrays, **about)


def load_tagger(path: Path) -> FittedTagger:
    return load_model(path, KIND, FORMAT, _model)
