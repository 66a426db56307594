"""Training with early stopping on dev accuracy."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import keras
import numpy as np

from compound_lib.compounds.catch_up import CatchUpAdam, can_catch_up
from compound_lib.compounds.settings import Settings

Epoch = Callable[[np.ndarray, np.ndarray], float]
Examples = tuple[np.ndarray, np.ndarray]  # word ids, and a column of label ids per output


@dataclass
class Progress:
    """One task's view of a training run, up to the epoch at which it would have stopped."""

    best_epoch: int = 0
    weights: list[np.ndarray] = field(default_factory=list)
    history: list[tuple[float, float, float]] = field(default_factory=list)  # loss, dev, seconds


def plain_fit(network: keras.Model, settings: Settings) -> Epoch:
    """An epoch of Keras's own `fit`: for any optimiser and network, and the reference."""
    outputs = len(network.outputs)
    network.compile(settings.optimizer, ["sparse_categorical_crossentropy"] * outputs)

    def epoch(words: np.ndarray, labels: np.ndarray) -> float:
        targets, present = list(labels.clip(0).T), list((labels >= 0).T.astype("float32"))
        history = network.fit(
            words,
            targets if outputs > 1 else targets[0],
            sample_weight=present if outputs > 1 else present[0],
            batch_size=settings.batch_size,
            shuffle=False,
            verbose=0,
        )
        return float(history.history["loss"][0])

    return epoch


def probabilities(network: keras.Model, words: np.ndarray, output: int) -> np.ndarray:
    batches = np.split(words, range(4096, len(words), 4096))
    return np.concatenate([keras.tree.flatten(network(batch))[output] for batch in batches])


def train(
    network: keras.Model,
    examples: Examples,
    dev: Examples,
    main_tasks: Sequence[int],
    settings: Settings,
    seed: Sequence[int],
    architecture: str,
) -> dict[int, Progress]:
    """Each of `main_tasks` keeps its own best epoch and patience, as if it alone were watched."""
    epoch: Epoch
    if settings.optimizer == "adam" and can_catch_up(network):
        epoch = CatchUpAdam(network, settings.batch_size, architecture)
    else:
        epoch = plain_fit(network, settings)
    rng = np.random.default_rng(seed)
    progress = {task: Progress() for task in main_tasks}
    for number in range(1, settings.epochs + 1):
        watched = {t: p for t, p in progress.items() if number - p.best_epoch <= settings.patience}
        if not watched:
            break
        order, start = rng.permutation(len(examples[0])), time.perf_counter()
        loss = epoch(examples[0][order], examples[1][order])
        seconds = time.perf_counter() - start
        for task, record in watched.items():
            gold = dev[1][:, task]
            right = probabilities(network, dev[0], task).argmax(axis=1) == gold
            accuracy = 100 * float(right[gold >= 0].mean())
            if all(accuracy > earlier for _, earlier, _ in record.history):
                record.best_epoch, record.weights = number, network.get_weights()
            record.history.append((loss, accuracy, seconds))
    return progress
