"""A builder is a function that returns a Keras model. docs/models.md says what it may ask for."""

from collections.abc import Callable, Sequence
from inspect import Parameter, signature
from typing import Any, Literal

import numpy as np
from pydantic import PositiveInt
from pydantic.dataclasses import dataclass

from compound_lib.errors import InputError
from compound_lib.jobs.backend import keras
from compound_lib.jobs.training import Rate, Share, seeded

MODELS = "STL", "TL_E", "TL_H", "TL_EH", "MTL_E", "MTL_F"  # the paper's
Builder = Callable[..., Any]
Start = Callable[[], Any]


@dataclass(frozen=True, config={"extra": "forbid"})
class Settings:
    """How a network is trained. The defaults are those of section 5 of the paper."""

    freeze_embeddings: bool = False
    batch_size: PositiveInt = 5
    epochs: PositiveInt = 50
    patience: PositiveInt = 5
    optimizer: Literal["adam", "adadelta", "adagrad", "adamax", "nadam", "rmsprop", "sgd"] = "adam"
    activation: Literal["sigmoid", "relu"] = "sigmoid"
    dropout: Share = 0.0
    learning_rate: Rate | None = None
    stop_on: Literal["accuracy", "macro-F1"] = "accuracy"


def _marked(builder: Builder, **marks: object) -> Builder:
    vars(builder).update(marks)
    return builder


def single_task(builder: Builder) -> Builder:
    """Marks a builder that is given the main task alone."""
    return _marked(builder, learns="one")


def multi_task(builder: Builder) -> Builder:
    """Marks a builder that treats all tasks alike, so that one run serves them all."""
    return _marked(builder, learns="all")


def starts_from(source: Builder | str) -> Callable[[Builder], Builder]:
    """Marks a builder whose argument `source` is that model, trained on the other label set."""
    return lambda builder: _marked(builder, source=source)


def seeded_starts(seed: int | Sequence[int]) -> Start:
    """Keras's usual starting weights. The nth call gives the same in any network of a seed."""
    rng = np.random.default_rng(seed)
    return lambda: keras.initializers.GlorotUniform(seed=int(rng.integers(2**31)))


def name_of(builder: Builder) -> str:
    return getattr(getattr(builder, "func", builder), "__name__", "the builder")


def build(
    builder: Builder,
    matrix: np.ndarray,
    n_labels: Sequence[int],
    settings: Settings,
    seed: Sequence[int],
    source: Any = None,
) -> Any:
    offered = {"settings": settings, "start": seeded_starts(seed), "source": source}
    further = list(signature(builder).parameters.values())[2:]
    asked = {p.name for p in further if p.default is Parameter.empty}
    if "source" in asked and source is None:
        raise InputError(f"{name_of(builder)} takes a `source`: put @starts_from(MODEL) above it.")
    if source is not None:
        asked.add("source")
    with seeded(int(np.random.default_rng(seed).integers(2**31))):
        network = builder(matrix, list(n_labels), **{n: offered[n] for n in asked & {*offered}})
    sizes = tuple(output.shape[-1] for output in getattr(network, "outputs", []))
    allowed = [tuple(n_labels)]
    if getattr(builder, "learns", "") != "all" and len(n_labels) > 1:
        allowed.append(tuple(n_labels[:1]))
    if sizes not in allowed:
        raise InputError(
            f"{name_of(builder)} must return a Keras model with outputs of sizes "
            f"{' or '.join(map(str, allowed))}, not {sizes}."
        )
    return network
