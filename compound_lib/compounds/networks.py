"""The paper's six networks. Notebooks 03 to 05 show this very code, so they share their runs."""

from typing import Any, TypeAlias

import numpy as np

from compound_lib.compounds.builders import Settings, Start, multi_task, single_task, starts_from
from compound_lib.jobs.backend import keras, layers

SHOWN_IN = "03", "04", "05"  # so these functions are keyed as a reader's are
Network: TypeAlias = Any
Tensor: TypeAlias = Any
Sizes = list[int]


def two_words(matrix: np.ndarray, settings: Settings) -> tuple[Tensor, Tensor]:
    words = keras.Input((2,), dtype="int32", name="words")
    embedding = layers.Embedding(*matrix.shape, weights=[matrix], name="embedding")
    embedding.trainable = not settings.freeze_embeddings
    pair = layers.Flatten(name="side_by_side")(embedding(words))
    return words, pair


def hidden_layers(width: int, settings: Settings, start: Start, name: str = "hidden") -> Network:
    stack = [
        layers.Dense(width, settings.activation, kernel_initializer=start()),
        layers.Dropout(settings.dropout),
    ]
    return keras.Sequential(stack, name=name)


def softmax_layer(size: int, start: Start, task: int = 0) -> Network:
    return layers.Dense(size, "softmax", kernel_initializer=start(), name=f"relation_{task}")


@single_task
def STL(matrix: np.ndarray, n_labels: Sizes, settings: Settings, start: Start) -> Network:
    words, pair = two_words(matrix, settings)
    hidden = hidden_layers(matrix.shape[1], settings, start)
    softmax = softmax_layer(n_labels[0], start)
    return keras.Model(words, softmax(hidden(pair)))


def copied(source: Network, network: Network, *names: str) -> Network:
    for name in names:
        network.get_layer(name).set_weights(source.get_layer(name).get_weights())
    return network


@starts_from(STL)
def TL_E(
    matrix: np.ndarray, n_labels: Sizes, settings: Settings, start: Start, source: Network
) -> Network:
    return copied(source, STL(matrix, n_labels, settings, start), "embedding")


@starts_from(STL)
def TL_H(
    matrix: np.ndarray, n_labels: Sizes, settings: Settings, start: Start, source: Network
) -> Network:
    return copied(source, STL(matrix, n_labels, settings, start), "hidden")


@starts_from(STL)
def TL_EH(
    matrix: np.ndarray, n_labels: Sizes, settings: Settings, start: Start, source: Network
) -> Network:
    return copied(source, STL(matrix, n_labels, settings, start), "embedding", "hidden")


@multi_task
def MTL_E(matrix: np.ndarray, n_labels: Sizes, settings: Settings, start: Start) -> Network:
    words, pair = two_words(matrix, settings)
    outputs = []
    for task, size in enumerate(n_labels):
        softmax = softmax_layer(size, start, task)
        hidden = hidden_layers(matrix.shape[1], settings, start, f"hidden_{task}")
        outputs.append(softmax(hidden(pair)))
    return keras.Model(words, outputs)


@multi_task
def MTL_F(matrix: np.ndarray, n_labels: Sizes, settings: Settings, start: Start) -> Network:
    words, pair = two_words(matrix, settings)
    hidden = hidden_layers(matrix.shape[1], settings, start)
    shared = hidden(pair)
    outputs = [softmax_layer(size, start, task)(shared) for task, size in enumerate(n_labels)]
    return keras.Model(words, outputs)


BUILDERS = {builder.__name__: builder for builder in (STL, TL_E, TL_H, TL_EH, MTL_E, MTL_F)}
