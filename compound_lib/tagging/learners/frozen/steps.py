"""A Keras network as a list of plain steps, so that it is saved without code and runs in NumPy.

Values are numbered: the inputs first, and then each step's result. A step is its kind, the numbers
of the values that it reads, and its activation.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from scipy import sparse
from scipy.special import expit, ndtr, softmax

from compound_lib.files.archives import Arrays
from compound_lib.jobs.backend import keras

ACTIVATIONS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "linear": lambda x: x,
    "relu": lambda x: x.clip(0),
    "tanh": np.tanh,
    "sigmoid": expit,
    "gelu": lambda x: x * ndtr(x),
    "softmax": lambda x: softmax(x, axis=1),
}
KINDS = "Dense", "FeatureSum", "Add", "Concatenate", "Activation", "Dropout", "QuickDropout"
Step = tuple[str, list[int], str]
Program = tuple[list[Step], list[int]]  # the steps, and the numbers of the outputs


def _layers(network: Any) -> list[Any]:
    return [layer for layer in network.layers if not isinstance(layer, keras.layers.InputLayer)]


def as_steps(network: Any) -> Program | None:
    """None if the network has a part of another kind."""
    numbers = {id(tensor): at for at, tensor in enumerate(network.inputs)}
    steps = []
    for layer in _layers(network):
        kind = type(layer).__name__
        read = [numbers.get(id(x)) for x in keras.tree.flatten(layer.input)]
        activation = layer.activation.__name__ if hasattr(layer, "activation") else "linear"
        if kind not in KINDS or activation not in ACTIVATIONS or None in read:
            return None
        steps.append((kind, [number or 0 for number in read], activation))
        numbers[id(layer.output)] = len(numbers)
    if not all(id(tensor) in numbers for tensor in network.outputs):
        return None
    return steps, [numbers[id(tensor)] for tensor in network.outputs]


def weights_of(network: Any, n_features: int) -> Arrays:
    """By the number of their step. A table keeps only the rows that stand for a feature."""
    arrays = {}
    for at, layer in enumerate(_layers(network)):
        if type(layer).__name__ == "FeatureSum":
            arrays[f"kernel/{at}"] = layer.table.value[: n_features + 1].numpy()
        elif type(layer).__name__ == "Dense":
            arrays[f"kernel/{at}"] = layer.kernel.numpy()
        if getattr(layer, "bias", None) is not None:
            arrays[f"bias/{at}"] = layer.bias.numpy()
    return arrays


def _feature_sum(ids: np.ndarray, table: np.ndarray) -> np.ndarray:
    """An id past the end of the table is of a feature that this network never learnt."""
    ids = np.where(ids < len(table), ids, 0)
    row_starts = np.arange(0, ids.size + 1, ids.shape[1])
    counts = (ids > 0).ravel().astype("float32"), ids.ravel(), row_starts
    return sparse.csr_array(counts, (len(ids), len(table))) @ table.astype("float32", copy=False)


def run_steps(program: Program, arrays: Arrays, inputs: Sequence[np.ndarray]) -> list[np.ndarray]:
    steps, outputs = program
    values = list(inputs)
    for at, (kind, numbers, activation) in enumerate(steps):
        read = [values[number] for number in numbers]
        if kind == "Dense":
            x = read[0] @ arrays[f"kernel/{at}"]
        elif kind == "FeatureSum":
            x = _feature_sum(read[0], arrays[f"kernel/{at}"])
        else:
            x = np.hstack(read) if kind == "Concatenate" else np.sum(read, axis=0)
        values.append(ACTIVATIONS[activation](x + arrays.get(f"bias/{at}", 0)))
    return [values[number] for number in outputs]
