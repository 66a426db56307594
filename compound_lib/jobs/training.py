"""What the training of every network shares: seeds, losses, and the loop over epochs."""

import random
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from compound_lib.errors import InputError
from compound_lib.files.archives import Arrays
from compound_lib.jobs.backend import keras

Rate = Annotated[float, Field(gt=0, allow_inf_nan=False)]
Share = Annotated[float, Field(ge=0, lt=1)]
Report = Callable[[int, float], object]  # gets an epoch's number and its dev score
Logs = dict[str, float]  # an epoch's mean loss, and whatever else a `train_step` returns


def seed_from(random_state: Any) -> int:
    """A seed from an estimator's `random_state`: a number, a NumPy generator, or None."""
    if isinstance(random_state, np.random.Generator):
        return int(random_state.integers(2**30))
    source: Any = np.random if random_state is None else random_state
    return int(source.randint(2**30) if hasattr(source, "randint") else source)


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Layers made inside start from this seed. The caller's generators go on where they were."""
    keras.version()  # importing Keras draws numbers too
    before = random.getstate(), np.random.get_state()
    random.seed(seed)
    np.random.seed(seed % 2**32)
    try:
        yield
    finally:
        random.setstate(before[0])
        np.random.set_state(before[1])


def are_probabilities(output: Any) -> bool:
    values = np.asarray(output)
    return bool(values.min() >= 0 and np.allclose(values.sum(axis=-1), 1, atol=1e-3))


def own_methods(network: Any, *names: str) -> list[str]:
    """Those of these methods that a builder has put in the place of Keras's."""
    homes = {name: getattr(getattr(network, name), "__module__", None) for name in names}
    return [name for name in names if not str(homes[name]).startswith("keras.")]


def refuse_own_methods(network: Any, *names: str) -> None:
    if own := own_methods(network, *names):
        raise InputError(
            f"This model has its own `{own[0]}`, which would never be called. Put what it does "
            "in `train_step`, `compute_loss` or `call`."
        )


def _row_by_row(asked: Any, from_logits: bool) -> Callable[[Any, Any], Any]:
    """A loss as `compile` takes it, as a function that gives a number for each row."""
    usual = keras.losses.sparse_categorical_crossentropy
    loss = keras.losses.get(asked) or usual
    if loss is usual:
        return partial(usual, from_logits=from_logits)
    if not isinstance(loss, keras.losses.Loss):
        return loss
    if loss.reduction not in ("sum_over_batch_size", "mean") or own_methods(loss, "__call__"):
        raise InputError(
            f"The loss {loss.name} adds up its rows in its own way, and we take their mean. "
            "Leave `reduction` as it is, and scale the loss with `loss_weights`."
        )
    if type(loss) is keras.losses.SparseCategoricalCrossentropy:
        return partial(usual, from_logits=from_logits, ignore_class=loss.ignore_class)
    return loss.call


def _per_output(network: Any, given: Any, otherwise: Any) -> list[Any]:
    names = network.output_names
    if isinstance(given, dict):
        if unknown := sorted(given.keys() - set(names)):
            raise InputError(
                f"`compile` names {unknown[0]!r}, and the outputs are {', '.join(names)}."
            )
        return [given.get(name, otherwise) for name in names]
    if not isinstance(given, list | tuple):
        return [otherwise if given is None else given] * len(names)
    if len(given) != len(names):
        raise InputError(f"`compile` lists {len(given)} values for {len(names)} outputs.")
    return list(given)


@dataclass(frozen=True)
class Recipe:
    """What a builder asked for with `compile`, and our defaults for the rest.

    A loss takes label ids and an output, and gives a number per row.
    """

    optimizer: Any
    losses: list[Callable[[Any, Any], Any]]
    weights: list[float]
    logits: list[bool]
    names_weights: bool  # whether the builder chose the weights, or left them at 1

    @classmethod
    def of(cls, network: Any, example: Any) -> "Recipe":
        """`example` is a batch of inputs, to see which outputs are logits."""
        refuse_own_methods(network, "predict_step", "predict")
        logits = [not are_probabilities(output) for output in keras.tree.flatten(network(example))]
        asked = network.get_compile_config() if network.compiled else {}
        given = _per_output(network, network.loss, None)
        losses = list(map(_row_by_row, given, logits))
        chosen = asked.get("loss_weights") and keras.saving.deserialize_keras_object(
            asked["loss_weights"]
        )
        weights = [float(weight) for weight in _per_output(network, chosen or None, 1.0)]
        if any(loss is not None for loss in given):  # then Keras leaves out the outputs with none
            weights = [0.0 if loss is None else w for loss, w in zip(given, weights, strict=True)]
        return cls(network.optimizer if asked else None, losses, weights, logits, bool(chosen))

    def compile(self, network: Any, optimizer: Any) -> None:
        """Gets the network ready for its `fit` or its `train_step`.

        All its metrics are weighted, so that they leave out the rows with a missing label.
        """
        how = {}
        if network.compiled:
            how = {"run_eagerly": network.run_eagerly, "jit_compile": network.jit_compile}
        asked = network._compile_metrics
        if asked and not asked._user_weighted_metrics:
            how["weighted_metrics"] = asked._user_metrics
        named = [lambda gold, found, loss=loss: loss(gold, found) for loss in self.losses]
        keras.Model.compile(network, optimizer, named, self.weights, **how)


def as_keras_batch(inputs: Any, labels: list[Any], weights: list[Any] | None) -> tuple[Any, ...]:
    """What `fit` and `train_step` take. With one output, its labels and weights are no list."""
    parts = [labels] if weights is None else [labels, weights]
    return inputs, *(part if len(part) > 1 else part[0] for part in parts)


@dataclass
class Progress:
    """One task's view of a training run, up to the epoch at which it would have stopped."""

    best_epoch: int = 0
    weights: list[np.ndarray] = field(default_factory=list)
    history: list[tuple[float, float, float]] = field(default_factory=list)  # loss, dev, seconds

    def record(self) -> Arrays:
        return {"history": np.array(self.history), "best_epoch": np.array(self.best_epoch)}


def mean_loss(losses: Sequence[Any]) -> float | None:
    """None for steps that do not tell their loss."""
    return None if any(loss is None for loss in losses) else float(np.mean(losses))


def refuse_diverged(values: Any, name: str) -> None:
    if not np.isfinite(values).all():
        raise InputError(
            f"Training diverged: {name} is not a number. Lower the learning rate, or check the "
            "model's loss."
        )


def train_epochs(
    epoch: Callable[[int], float | None],
    dev_scores: Sequence[Callable[[], float]],
    snapshot: Callable[[], list[np.ndarray]],
    epochs: int,
    patience: int | None = None,
    report: Report | None = None,
) -> list[Progress]:
    """Trains, and keeps the best epoch. `epoch` gets its number, from 0, and returns its loss.

    A loss that is no finite number is an error. A step that does not tell its loss gives None.
    Each dev score keeps its own best epoch and patience, as if it alone were watched. With no
    `patience` a tie goes to the later epoch, and so does a score of NaN, where there is no dev.
    """
    progress = [Progress() for _ in dev_scores]
    for number in range(1, epochs + 1):
        watched = [
            (record, dev_score)
            for record, dev_score in zip(progress, dev_scores, strict=True)
            if number - record.best_epoch <= (patience or epochs)
        ]
        if not watched:
            break
        start = time.perf_counter()
        loss = epoch(number - 1)
        seconds = time.perf_counter() - start
        if loss is not None:
            refuse_diverged(loss, f"the loss of epoch {number}")
        loss = np.nan if loss is None else float(loss)
        for record, dev_score in watched:
            score = dev_score()
            best = record.history[record.best_epoch - 1][1] if record.history else np.nan
            if not (score <= best if patience else score < best):
                record.best_epoch = number
                record.weights = snapshot()
            record.history.append((loss, score, seconds))
            if report:
                report(number, score)
    return progress
