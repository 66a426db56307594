"""Lets a tagger's network take its own `train_step`, inside our loop over the batches."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from compound_lib.jobs.backend import tf
from compound_lib.jobs.training import Recipe, as_keras_batch, own_methods, refuse_own_methods

Update = Callable[[Sequence[Any], Sequence[Any]], None]  # takes gradients and their variables


def has_own_step(network: Any) -> bool:
    refuse_own_methods(network, "fit", "make_train_function")
    return bool(own_methods(network, "train_step", "compute_loss"))


class _Optimizer:
    """What `train_step` knows as `self.optimizer`. It updates weights as the usual step does."""

    def __init__(self, optimizer: Any, update: Update, variables: Sequence[Any]) -> None:
        self._optimizer = optimizer
        self._update = update
        self._variables = variables

    def __getattr__(self, name: str) -> Any:
        return getattr(self._optimizer, name)

    def apply(self, gradients: Sequence[Any], trainable_variables: Any = None) -> None:
        self._update(gradients, trainable_variables or self._variables)

    def apply_gradients(self, pairs: Iterable[tuple[Any, Any]]) -> None:
        self.apply(*zip(*pairs, strict=True))


def own_step(network: Any, recipe: Recipe, optimizer: Any, update: Update) -> Callable[..., Any]:
    """A function that takes one step, and returns the loss if the step tells it.

    It gets the inputs, and for each output the labels and each word's share in the loss.
    """
    recipe.compile(network, optimizer)
    network.optimizer = _Optimizer(optimizer, update, network.trainable_variables)

    def step(inputs: Any, labels: list[Any], shares: list[Any]) -> Any:
        weights = [share * tf.cast(tf.size(share), "float32") for share in shares]  # of a mean
        network.reset_metrics()
        logs = network.train_step(as_keras_batch(inputs, labels, weights)) or {}
        return tf.cast(logs["loss"], "float32") if "loss" in logs else None

    return step
