"""What the training of every network shares: seeds, losses, compiled graphs, the epoch loop."""

import random
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import Any, TypeVar

import numpy as np

from compound_lib.engine.backend import keras
from compound_lib.errors import InputError
from compound_lib.io.archives import Arrays

Report = Callable[[int, float], object]  # gets an epoch's number and its dev score
Made = TypeVar("Made")
KEPT_GRAPHS = 12
_graphs: dict[str, Any] = {}


def recently_made(kept: dict[Any, Made], key: object, make: Callable[[], Made], most: int) -> Made:
    """What was made under `key`, or a new one. `kept` holds the `most` recently used."""
    made = kept.pop(key) if key in kept else make()
    kept[key] = made
    if len(kept) > most:
        del kept[next(iter(kept))]
    return made


def compiled_graph(key: str, make: Callable[[], Made]) -> Made:
    """The graph that was made under `key`, or a new one. Compiling can outlast a short run."""
    return recently_made(_graphs, key, make, KEPT_GRAPHS)


def forget_graphs() -> None:
    _graphs.clear()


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

    @classmethod
    def of(cls, network: Any, example: Any, weights: Sequence[float] | None = None) -> "Recipe":
        """`example` is a batch of inputs, to see which outputs are logits."""
        logits = [not are_probabilities(output) for output in keras.tree.flatten(network(example))]
        asked = network.get_compile_config() if network.compiled else {}
        usual = keras.losses.sparse_categorical_crossentropy
        losses = []
        for name, raw in zip(_per_output(network, network.loss, None), logits, strict=True):
            loss = keras.losses.get(name) or usual
            if loss is usual or type(loss) is keras.losses.SparseCategoricalCrossentropy:
                loss = partial(usual, from_logits=raw)
            losses.append(loss.call if isinstance(loss, keras.losses.Loss) else loss)
        chosen = asked.get("loss_weights") and keras.saving.deserialize_keras_object(
            asked["loss_weights"]
        )
        shares = _per_output(network, chosen or (weights and weights[: len(logits)]), 1.0)
        return cls(network.optimizer if asked else None, losses, [*map(float, shares)], logits)


@dataclass
class Progress:
    """One task's view of a training run, up to the epoch at which it would have stopped."""

    best_epoch: int = 0
    weights: list[np.ndarray] = field(default_factory=list)
    history: list[tuple[float, float, float]] = field(default_factory=list)  # loss, dev, seconds

    def record(self) -> Arrays:
        return {"history": np.array(self.history), "best_epoch": np.array(self.best_epoch)}


def train_epochs(
    epoch: Callable[[int], float],
    dev_scores: Sequence[Callable[[], float]],
    snapshot: Callable[[], list[np.ndarray]],
    epochs: int,
    patience: int | None = None,
    report: Report | None = None,
) -> list[Progress]:
    """Trains, and keeps the best epoch. `epoch` gets its number, from 0, and returns its loss.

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
        start, loss = time.perf_counter(), epoch(number - 1)
        seconds = time.perf_counter() - start
        for record, dev_score in watched:
            score = dev_score()
            best = record.history[record.best_epoch - 1][1] if record.history else np.nan
            if not (score <= best if patience else score < best):
                record.best_epoch, record.weights = number, snapshot()
            record.history.append((loss, score, seconds))
            if report:
                report(number, score)
    return progress
