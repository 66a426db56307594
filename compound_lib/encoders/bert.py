"""The forward pass of BERT and its relatives in ONNX Runtime, straight from their weights file.

The layers above the last one wanted are never read, and the word pieces' table stays on disk.

In 8 bits, each piece's activations have a scale of their own, so a vector does not depend on what
else is in its batch. Weights stay within ±63: larger ones overflow on processors with AVX2 and no
VNNI, and one rule for all processors lets a tagger move between them.

A few dimensions of these encoders are far larger than the rest, and would set the scale. So both
sides of a product are first rotated alike, which evens the sizes out and leaves the product as is.
"""

import math
import re
from collections.abc import Sequence
from contextlib import suppress
from itertools import count, pairwise
from pathlib import Path
from typing import Any

import numpy as np
import scipy  # which loads `scipy.linalg` at its first use
from safetensors import safe_open

from compound_lib.errors import InputError
from compound_lib.files.archives import Arrays
from compound_lib.jobs.backend import uninterrupted
from compound_lib.jobs.cache import recall, remember
from compound_lib.jobs.files_read import stamp
from compound_lib.jobs.keys import digest

ROBERTAS = "roberta", "xlm-roberta"
IN_ONNX = "bert", "distilbert", *ROBERTAS  # the families that this file computes
TABLE = "embeddings.word_embeddings.weight"
TYPES = "embeddings.token_type_embeddings.weight"
LARGEST_WEIGHT = 63
LARGEST_ACTIVATION = 127
ROTATED = 16  # dimensions at a time
USUAL_NAMES = {  # DistilBERT's names, and BERT's first ones
    r"^transformer\.": "encoder.",
    "q_lin": "self.query",
    "k_lin": "self.key",
    "v_lin": "self.value",
    "out_lin": "output.dense",
    "sa_layer_norm": "attention.output.LayerNorm",
    r"ffn\.lin1": "intermediate.dense",
    r"ffn\.lin2": "output.dense",
    "output_layer_norm": "output.LayerNorm",
    "gamma$": "weight",
    "beta$": "bias",
}


def checked_config(name: str, config: dict[str, Any]) -> dict[str, Any]:
    """The config with BERT's names for its keys, if we can compute what it describes."""
    family = config.get("model_type")
    theirs = {"n_layers": "num_hidden_layers", "n_heads": "num_attention_heads"}
    theirs |= {"dim": "hidden_size", "activation": "hidden_act"}
    config = {theirs.get(key, key): value for key, value in config.items()}
    known: dict[str, list[object]] = {
        "model_type": [*IN_ONNX, "albert"],
        "hidden_act": ["gelu", "gelu_new", "gelu_pytorch_tanh"],
        "position_embedding_type": ["absolute"],
        "is_decoder": [False],
    }
    for key, values in known.items():
        if not family or config.get(key, values[0]) not in values:
            raise InputError(
                f"{name!r} has {key} = {config.get(key)!r}, and we can only compute "
                f"{', '.join(map(str, values))}. Choose another encoder."
            )
    return {"layer_norm_eps": 1e-12, "max_position_embeddings": 512} | config


def first_position(config: dict[str, Any]) -> int:
    """The row of a text's first piece in the table of positions. RoBERTa starts past padding."""
    if config["model_type"] not in ROBERTAS:
        return 0
    padding = config.get("pad_token_id")
    return 2 if padding is None else padding + 1


class Weights:
    """A weights file, read by BERT's names for its arrays."""

    def __init__(self, path: Path) -> None:
        self.file = safe_open(path, "numpy")
        stored = self.file.keys()
        if any(self.file.get_slice(name).get_dtype() == "BF16" for name in stored):
            import ml_dtypes  # noqa: F401  # it teaches NumPy that type
        self.prefix = next((n.removesuffix(TABLE) for n in stored if n.endswith(TABLE)), "")
        self.names = {}
        for name in stored:
            usual = name.removeprefix(self.prefix)
            for pattern, replacement in USUAL_NAMES.items():
                usual = re.sub(pattern, replacement, usual)
            self.names[usual] = name

    def __getitem__(self, name: str) -> np.ndarray:
        return self.file.get_tensor(self.names[name]).astype("float32", copy=False)

    def piece_vectors(self, ids: np.ndarray) -> np.ndarray:
        table = self.file.get_slice(self.names[TABLE])
        used, at = np.unique_inverse(ids)
        return np.concatenate([table[id : id + 1] for id in used.tolist()], dtype="float32")[at]

    def positions(self, config: dict[str, Any]) -> np.ndarray:
        """What is added to the vector of a piece at each place in a text."""
        positions = self["embeddings.position_embeddings.weight"][first_position(config) :]
        return positions + self[TYPES][0] if TYPES in self.names else positions


class _Graph:
    """Writes the encoder as ONNX. Each method adds some nodes, and returns its result's name."""

    def __init__(self, config: dict[str, Any], weights: Weights, bits: int) -> None:
        from onnx import ModelProto, helper

        self.config = config
        self.weights = weights
        self.bits = bits
        versions = [helper.make_opsetid("", 17), helper.make_opsetid("com.microsoft", 1)]
        self.model = ModelProto(ir_version=8, opset_import=versions)
        self.model.graph.name = "encoder"
        self.names = map(str, count())

    def node(self, kind: str, *inputs: Any, **attributes: Any) -> str:
        """An input is an earlier result's name, or an array."""
        from onnx import helper, numpy_helper

        names = [given if isinstance(given, str) else next(self.names) for given in inputs]
        for name, given in zip(names, inputs, strict=True):
            if not isinstance(given, str):
                self.model.graph.initializer.append(numpy_helper.from_array(given, name))
        domain, _, kind = kind.rpartition(".")
        node = helper.make_node(kind, names, [next(self.names)], domain=domain, **attributes)
        self.model.graph.node.append(node)
        return node.output[0]

    def product(self, x: str, weight: np.ndarray) -> str:
        """`x` has a row per piece, and `weight` a row per output."""
        if self.bits == 32:
            return self.node("MatMul", x, weight.T)
        size = math.gcd(ROTATED, weight.shape[1])
        rotation = (scipy.linalg.hadamard(size) / np.sqrt(size)).astype("float32")
        weight = (weight.reshape(-1, size) @ rotation).reshape(weight.shape)
        x = self.node("MatMul", self.node("Reshape", x, np.array([-1, size], "int64")), rotation)
        x = self.node("Reshape", x, np.array([-1, weight.shape[1]], "int64"))

        by_output = np.abs(weight).max(axis=1).clip(1e-12) / LARGEST_WEIGHT
        rounded = np.rint(weight / by_output[:, None]).astype("int8").T
        largest = self.node("ReduceMax", self.node("Abs", x), axes=[1])
        by_piece = self.node("Div", largest, np.array(LARGEST_ACTIVATION, "float32"))
        by_piece = self.node("Max", by_piece, np.array(1e-12, "float32"))
        zero = np.array(128, "uint8")
        one = np.array(1, "float32")
        whole = self.node("QuantizeLinear", self.node("Div", x, by_piece), one, zero)
        kind = "com.microsoft.MatMulIntegerToFloat"
        return self.node("Mul", self.node(kind, whole, rounded, one, by_output, zero), by_piece)

    def add_and_normalise(self, x: str, change: str, name: str) -> str:
        weight = self.weights[f"{name}.dense.weight"]
        bias = self.weights[f"{name}.dense.bias"]
        norm = [self.weights[f"{name}.LayerNorm.{part}"] for part in ("weight", "bias")]
        total = self.node("Add", x, self.node("Add", self.product(change, weight), bias))
        return self.node("LayerNormalization", total, *norm, epsilon=self.config["layer_norm_eps"])

    def attention(self, x: str, name: str) -> str:
        parts = "query", "key", "value"
        weight = np.vstack([self.weights[f"{name}.{part}.weight"] for part in parts])
        bias = np.hstack([self.weights[f"{name}.{part}.bias"] for part in parts])
        together = self.product(x, weight)
        projections = []
        for start, stop in pairwise(np.linspace(0, len(weight), 4, dtype="int64")[:, None]):
            rows = self.node("Slice", together, start, stop, np.array([1], "int64"))
            projections.append(self.node("Reshape", rows, self.node("Shape", "texts")))
        heads = self.config["num_attention_heads"]
        seen = self.node("com.microsoft.MultiHeadAttention", *projections, bias, num_heads=heads)
        return self.node("Flatten", seen, axis=2)

    def layer(self, x: str, name: str) -> str:
        seen = self.attention(x, f"{name}.attention.self")
        x = self.add_and_normalise(x, seen, f"{name}.attention.output")
        wide = self.product(x, self.weights[f"{name}.intermediate.dense.weight"])
        bias = self.weights[f"{name}.intermediate.dense.bias"]
        wide = self.node("com.microsoft.FastGelu", wide, bias)
        return self.add_and_normalise(x, wide, f"{name}.output")

    def write(self, depths: Sequence[int]) -> tuple[bytes, list[str]]:
        """The model, and the name of its output at each depth."""
        from onnx import TensorProto, helper

        norm = [self.weights[f"embeddings.LayerNorm.{part}"] for part in ("weight", "bias")]
        rows = self.node("Flatten", "texts", axis=2)
        epsilon = self.config["layer_norm_eps"]
        states = [self.node("LayerNormalization", rows, *norm, epsilon=epsilon)]
        for at in range(max(depths)):
            states.append(self.layer(states[-1], f"encoder.layer.{at}"))
        outputs = [states[depth] for depth in depths]
        graph = self.model.graph
        graph.input.append(helper.make_tensor_value_info("texts", TensorProto.FLOAT, [None] * 3))
        for name in set(outputs):
            graph.output.append(helper.make_tensor_value_info(name, TensorProto.FLOAT, [None] * 2))
        return self.model.SerializeToString(), outputs


def _graph(config: dict[str, Any], path: Path, depths: Sequence[int], bits: int) -> Arrays:
    with uninterrupted():
        import onnx  # noqa: F401

    model, outputs = _Graph(config, Weights(path), bits).write(depths)
    return {"model": np.frombuffer(model, "uint8"), "outputs": np.array(outputs)}


def _kept_graph(config: dict[str, Any], path: Path, depths: Sequence[int]) -> Arrays:
    """In 8 bits. Rounding the weights takes longer than reading a page of text, so it is cached."""
    key = digest(_graph, config, str(path), stamp(path), depths)
    graph = recall("vectors", key)
    if graph is None:
        graph = _graph(config, path, depths, bits=8)
        with suppress(InputError):  # tagging needs no cache, so one that is read-only will do
            remember("vectors", key, graph)
    return graph


class Bert:
    """Takes texts × piece ids, with no padding. Returns `depths` × texts × pieces × width."""

    def __init__(
        self, config: dict[str, Any], path: Path, depths: Sequence[int], bits: int
    ) -> None:
        with uninterrupted():
            import onnxruntime

        onnxruntime.disable_telemetry_events()  # for Windows, or if it was imported before us
        self.weights = Weights(path)
        self.positions = self.weights.positions(config)
        if bits == 8:
            graph = _kept_graph(config, path, depths)
        else:
            graph = _graph(config, path, depths, bits)
        model = graph.pop("model").tobytes()
        self.outputs = graph["outputs"].tolist()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # the caller gives each core a batch
        options.enable_mem_pattern = False  # it would keep a plan for each shape of batch
        # Its optimiser joins an addition and a normalisation into a step that is far slower.
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        self.session = onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])

    def __call__(self, ids: np.ndarray) -> np.ndarray:
        texts = self.weights.piece_vectors(ids) + self.positions[: ids.shape[1]]
        return np.stack(self.session.run(self.outputs, {"texts": texts})).reshape(-1, *texts.shape)
