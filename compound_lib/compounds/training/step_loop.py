"""Trains by a network's `train_step`: an epoch as one XLA loop, or else through Keras's `fit`."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from compound_lib.compounds.training.operations import STEP_BLOCK, operations_key
from compound_lib.jobs.backend import keras, tf
from compound_lib.jobs.compiled import compiled_graph
from compound_lib.jobs.keys import digest
from compound_lib.jobs.training import Logs, Recipe, as_keras_batch, own_methods

ON_VARIABLES = "ReadVariable", "Assign", "Resource", "VariableShape"  # operations' names start so


def keras_batch(words: np.ndarray, labels: np.ndarray, weights: np.ndarray) -> tuple[Any, ...]:
    """A label of -1 is missing, and gets the weight 0. If all weights are 1, there are none."""
    shares = np.where(labels.T >= 0, weights, 0).astype("float32")
    needed = None if (shares == 1).all() else list(shares)
    return as_keras_batch(words, list(labels.clip(0).T), needed)


def _only_changes_variables(step: Any) -> bool:
    """XLA would drop a `tf.print`, and would draw `tf.random` numbers without our seed."""
    operations = step.graph.get_operations()
    effects = [operation.type for operation in operations if operation.op_def.is_stateful]
    return all(name.startswith(ON_VARIABLES) for name in effects)


def _variables_of(step: Any) -> list[Any]:
    """In the order in which the step first uses them, so that equal steps agree on it."""
    by_handle = {id(variable.handle): variable for variable in step.variables}
    handles = [value for value in step.captured_inputs if value.dtype == tf.resource]
    return [by_handle[id(handle)] for handle in handles]


def _assign(variables: Sequence[Any], values: Sequence[Any]) -> None:
    for variable, value in zip(variables, values, strict=True):
        variable.assign(value)


def _values(variables: Sequence[Any]) -> list[Any]:
    return [variable.read_value() for variable in variables]


class _Loop:
    """A traced step, repeated over batches. It serves any network whose step is equal."""

    def __init__(self, step: Any) -> None:
        self.step = step
        self.variables = _variables_of(step)
        self.run = tf.function(self._sum_of_logs, jit_compile=True, autograph=False)

    def _sum_of_logs(self, batches: Any, count: Any) -> Any:
        def take_step(at: Any, sums: Any) -> Any:
            logs = self.step(tf.nest.map_structure(lambda part: part[at], batches))
            return at + 1, {name: sums[name] + logs[name] for name in sums}

        zeros = dict.fromkeys(self.step.structured_outputs, 0.0)
        return tf.while_loop(lambda at, _: at < count, take_step, (0, zeros))[1]

    def _steps(self, rows: Any, start: int, count: int, size: int) -> Logs:
        """So many batches of one size, from the row `start`. Returns each log's sum over rows."""
        room = 1 if count == 1 else math.ceil(count / STEP_BLOCK) * STEP_BLOCK

        def batched(part: np.ndarray) -> Any:
            used = part[start : start + count * size]
            return tf.constant(np.resize(used, (room, size, *part.shape[1:])))

        arguments = tf.nest.map_structure(batched, rows), tf.constant(count)
        sums = self.run.get_concrete_function(*arguments)(*arguments)  # which logs no retracing
        return {name: size * float(total) for name, total in sums.items()}

    def epoch(self, variables: Sequence[Any], rows: Any, batch_size: int) -> Logs:
        """Trains these variables on the rows, in order. Returns the mean of each log."""
        n_rows = len(rows[0])
        whole, rest = divmod(n_rows, batch_size)
        own_values = _values(self.variables)
        _assign(self.variables, _values(variables))
        try:
            parts = [self._steps(rows, 0, whole, batch_size)] if whole else []
            if rest:
                parts.append(self._steps(rows, n_rows - rest, 1, rest))
            trained = _values(self.variables)
        finally:
            _assign(self.variables, own_values)
        _assign(variables, trained)
        return {name: sum(part[name] for part in parts) / n_rows for name in parts[0]}


class StepLoop:
    """Takes the steps of `fit`, for any optimiser and network, and trains it in place."""

    def __init__(self, network: Any, recipe: Recipe, optimizer: Any, batch_size: int) -> None:
        recipe.compile(network, optimizer)
        self.network = network
        self.batch_size = batch_size
        needs_fit = own_methods(network, "fit", "make_train_function") or network.run_eagerly
        self.can_compile = not needs_fit
        self._loop: _Loop | None = None
        self._variables: list[Any] = []

    def _trace(self, rows: Any) -> None:
        def step(batch: Any) -> Any:
            logs = self.network.train_step(batch) or {}
            return {name: tf.reduce_mean(tf.cast(value, "float32")) for name, value in logs.items()}

        def any_batch(part: np.ndarray) -> Any:
            return tf.TensorSpec((None, *part.shape[1:]), part.dtype)

        self.network.optimizer.build(self.network.trainable_variables)
        function = tf.function(step, autograph=False)
        traced = function.get_concrete_function(tf.nest.map_structure(any_batch, rows))
        self.can_compile = _only_changes_variables(traced)
        if self.can_compile:
            self._variables = _variables_of(traced)
            shapes = [tuple(variable.shape) for variable in self._variables]
            operations = operations_key(traced, has_gradients=True)
            key = digest(operations, shapes, list(traced.structured_outputs))
            self._loop = compiled_graph(key, lambda: _Loop(traced))

    def _fit(self, rows: Any) -> Logs:
        x, y, shares = keras.utils.unpack_x_y_sample_weight(rows)
        fitted = self.network.fit(
            x, y, sample_weight=shares, batch_size=self.batch_size, shuffle=False, verbose=0
        )
        return {name: float(np.mean(values)) for name, values in fitted.history.items()}

    def __call__(self, words: np.ndarray, labels: np.ndarray, weights: np.ndarray) -> Logs:
        """One epoch over the rows, in order. A label of -1 is missing."""
        rows = keras_batch(words, labels, weights)
        if self.can_compile and not self._loop:
            self._trace(rows)
        if not (self.can_compile and self._loop):
            return self._fit(rows)
        self.network.reset_metrics()
        try:
            means = self._loop.epoch(self._variables, rows, self.batch_size)
        except (tf.errors.InvalidArgumentError, tf.errors.UnimplementedError):
            self.can_compile = False  # XLA lacks an operation, and no variable has changed
            return self._fit(rows)
        self.network.optimizer.finalize_variable_values(self.network.trainable_weights)
        for metric in filter(_was_updated, self.network.metrics):
            result = metric.result()
            last = result if isinstance(result, dict) else {metric.name: result}
            means |= {name: float(np.mean(last[name])) for name in last.keys() & means.keys()}
        return means


def _was_updated(metric: Any) -> bool:
    """A step that returns such a metric gives its running mean, of which we want the last."""
    return any(np.any(variable.numpy()) for variable in metric.variables)
