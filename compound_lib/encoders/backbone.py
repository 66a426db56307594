"""An encoder as a Keras model, from keras-hub: for fine-tuning, on a GPU, and for ALBERT."""

import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import save_file

from compound_lib.encoders.bert import ROBERTAS, Weights
from compound_lib.encoders.hub import hub_file
from compound_lib.errors import InputError
from compound_lib.jobs import backend
from compound_lib.jobs.backend import keras, tf


@contextmanager
def _as_first_published(folder: Path, config: dict[str, Any]) -> Iterator[Path]:
    """keras-hub wants a prefix and a pooler, which exports lack, and BERT's first names."""
    weights = Weights(folder / "model.safetensors")
    width = config["hidden_size"]
    family = config["model_type"].removeprefix("xlm-")
    wanted = {"bert.pooler.dense.bias", "bert.embeddings.LayerNorm.gamma"}
    if weights.prefix and (family != "bert" or wanted.issubset(weights.names.values())):
        yield folder
        return
    arrays = {
        f"{family}.pooler.dense.weight": np.zeros((width, width), "float32"),
        f"{family}.pooler.dense.bias": np.zeros(width, "float32"),
    }
    for usual, name in weights.names.items():
        if family == "bert":
            name = usual.replace("Norm.weight", "Norm.gamma").replace("Norm.bias", "Norm.beta")
        arrays[f"{family}.{name}"] = weights[usual]
    with TemporaryDirectory(ignore_cleanup_errors=True) as name:
        save_file(arrays, Path(name, "model.safetensors"))
        shutil.copy(folder / "config.json", name)
        yield Path(name)


def load_backbone(name: str, config: dict[str, Any], **changes: Any) -> Any:
    """A Keras model of its own, which may be trained."""
    path = hub_file(name, "model.safetensors")
    if config["model_type"] == "bert":  # keras-hub 0.29 assumes 512
        changes["max_sequence_length"] = config["max_position_embeddings"]
    backend.start()
    with backend.uninterrupted():
        from keras_hub.models import Backbone

    try:
        with _as_first_published(path.parent, config) as whole:
            backbone = Backbone.from_preset(str(whole.absolute()), **changes)
    except (ValueError, KeyError, SafetensorError) as error:
        raise InputError(
            f"keras-hub {version('keras-hub')} cannot load {name!r}: {error}"
        ) from error
    if config["model_type"] in ROBERTAS:  # it may drop the token type, and ignores the padding id
        table = backbone.embeddings.position_embedding.position_embeddings
        positions = Weights(path).positions(config)[: table.shape[0]]
        table.assign(np.pad(positions, [(0, table.shape[0] - len(positions)), (0, 0)]))
    for layer in backbone._flatten_layers():  # and it ignores this setting
        if isinstance(layer, keras.layers.LayerNormalization):
            layer.epsilon = config["layer_norm_eps"]
    return backbone


def piece_vectors(output: Any) -> Any:
    return output["sequence_output"] if isinstance(output, dict) else output


def backbone_inputs(backbone: Any, ids: Any, present: Any) -> dict[str, Any]:
    inputs = {"token_ids": ids, "padding_mask": present, "segment_ids": ids * 0}
    return {name: inputs[name] for name in backbone.input}


def keras_reader(
    name: str, config: dict[str, Any], depths: Sequence[int]
) -> Callable[[np.ndarray], np.ndarray]:
    """A function like `bert.Bert`. With no `depths`, it returns the output alone."""
    backbone = load_backbone(name, config)
    layers = getattr(backbone, "transformer_layers", [])
    if depths and not layers:
        raise InputError(f"{name!r} does not show its inner layers. Choose another.")
    outputs = [layers[depth - 1].output for depth in depths]
    model = keras.Model(backbone.input, outputs or piece_vectors(backbone.output))

    @tf.function(input_signature=[tf.TensorSpec([None, None], "int32")], autograph=False)
    def read(ids: Any) -> Any:
        return tf.stack(tf.nest.flatten(model(backbone_inputs(backbone, ids, tf.ones_like(ids)))))

    return lambda ids: read(ids.astype("int32")).numpy()
