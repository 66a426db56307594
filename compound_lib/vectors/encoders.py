"""Pretrained Hugging Face encoders, loaded through keras-hub."""

from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from importlib import import_module
from typing import Any

import numpy as np
from tokenizers import Tokenizer

from compound_lib.errors import InputError
from compound_lib.vectors.files import Found
from compound_lib.vectors.hub import hub_file

MOST_PIECES = 64


def load_tokenizer(name: str) -> Tokenizer:
    tokenizer = Tokenizer.from_file(str(hub_file(name, "tokenizer.json")))
    tokenizer.no_padding()
    tokenizer.enable_truncation(MOST_PIECES)
    return tokenizer


def load_backbone(name: str, **changes: Any) -> Any:
    hub_file(name, "model.safetensors")
    folder = hub_file(name, "config.json").parent
    import_module("compound_lib.backend")
    from keras_hub.models import Backbone

    try:
        return Backbone.from_preset(str(folder.absolute()), **changes)
    except ValueError as error:
        raise InputError(f"keras-hub cannot load {name!r}: {error}") from error


def backbone_inputs(backbone: Any, ids: Any) -> dict[str, Any]:
    """For int32 piece ids with no padding."""
    inputs = {"token_ids": ids, "padding_mask": ids * 0 + 1, "segment_ids": ids * 0}
    return {name: inputs[name] for name in backbone.input}


def piece_vectors(output: Any) -> Any:
    return output["sequence_output"] if isinstance(output, dict) else output


def equal_lengths(lengths: Sequence[int] | np.ndarray, size: int) -> Iterator[np.ndarray]:
    """Batches of row numbers that need no padding."""
    for length in np.unique(lengths):
        rows = np.flatnonzero(np.equal(lengths, length))
        yield from np.split(rows, range(size, len(rows), size))


@lru_cache(2)
def frozen_backbone(name: str) -> Any:
    """Shared between callers, so never to be trained."""
    return load_backbone(name)


@lru_cache(2)
def reader(name: str, *thirds: int) -> Callable[[np.ndarray], np.ndarray]:
    """From a batch of piece ids to a stack of vectors: the output, or layers so many thirds up.

    It is compiled, which makes it several times as fast on a CPU.
    """
    backbone = frozen_backbone(name)
    from compound_lib.backend import keras, tf

    layers = backbone.transformer_layers
    outputs = [layers[max(0, len(layers) * third // 3 - 1)].output for third in thirds]
    model = keras.Model(backbone.input, outputs or piece_vectors(backbone.output))
    compiled = tf.function(
        lambda ids: tf.stack(tf.nest.flatten(model(backbone_inputs(backbone, ids)))),
        input_signature=[tf.TensorSpec([None, None], "int32")],
        autograph=False,
    )
    return lambda ids: compiled(ids).numpy()


def encode_words(name: str, words: set[str]) -> Found:
    """Each word alone through the encoder, its pieces averaged. Unknown is the empty text."""
    tokenizer, read = load_tokenizer(name), reader(name)
    texts = ["", *sorted(words)]
    encodings = tokenizer.encode_batch(texts)
    vectors: dict[int, np.ndarray] = {}
    for rows in equal_lengths([len(encoding) for encoding in encodings], 256):
        ids = np.array([encodings[row].ids for row in rows], "int32")
        vectors.update(zip(rows, read(ids)[0].mean(axis=1), strict=True))
    blank = {*encodings[0].ids, *map(tokenizer.token_to_id, ("[UNK]", "<unk>"))}
    known = {texts[row]: vectors[row] for row in vectors if set(encodings[row].ids) - blank}
    return known, vectors[0]
