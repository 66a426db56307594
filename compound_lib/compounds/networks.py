"""The paper's network: two word ids, their vectors, one hidden layer, a softmax per task."""

from collections.abc import Mapping, Sequence

import keras
import numpy as np
from keras import layers

from compound_lib.compounds.settings import COPIED_LAYERS, Settings


def build_network(
    model: str,
    matrix: np.ndarray,
    n_labels: Sequence[int],
    settings: Settings,
    seed: int | Sequence[int] = 0,
) -> keras.Model:
    """One output per entry of `n_labels`. Only MTL_E gives each a hidden layer of its own."""
    rng = np.random.default_rng(seed)

    def dense(units: int, activation: str, name: str) -> layers.Dense:
        start = keras.initializers.GlorotUniform(seed=int(rng.integers(2**31)))
        return layers.Dense(units, activation, kernel_initializer=start, name=name)

    def hidden_layer(name: str) -> keras.KerasTensor:
        hidden = dense(matrix.shape[1], settings.activation, name)(pair)
        if settings.dropout:
            return layers.Dropout(settings.dropout, seed=int(rng.integers(2**31)))(hidden)
        return hidden

    words = keras.Input((2,), dtype="int32", name="words")
    embedding = layers.Embedding(
        *matrix.shape, weights=[matrix], trainable=not settings.freeze_embeddings, name="embedding"
    )
    pair = layers.Flatten(name="pair")(embedding(words))
    shared = None if model == "MTL_E" else hidden_layer("hidden")
    outputs = [
        dense(size, "softmax", f"relation_{task}")(
            hidden_layer(f"hidden_{task}") if shared is None else shared
        )
        for task, size in enumerate(n_labels)
    ]
    return keras.Model(words, outputs, name=model)


def named_weights(network: keras.Model) -> dict[str, np.ndarray]:
    return {
        f"{layer.name}.{position}": weight
        for layer in network.layers
        for position, weight in enumerate(layer.get_weights())
    }


def load_layers(
    network: keras.Model, weights: Mapping[str, np.ndarray], names: Sequence[str]
) -> None:
    for layer in map(network.get_layer, names):
        layer.set_weights([weights[f"{layer.name}.{i}"] for i in range(len(layer.weights))])


def transfer(network: keras.Model, source: Mapping[str, np.ndarray]) -> None:
    """Start a TL network from the layers that its name says it takes from `source`."""
    load_layers(network, source, COPIED_LAYERS[network.name])
