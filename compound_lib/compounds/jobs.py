"""The training of one network, as a job that carries all it needs to another process."""

import inspect
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from importlib.metadata import version
from pathlib import Path
from typing import Any

import cloudpickle
import numpy as np

from compound_lib.compounds.settings import Settings
from compound_lib.errors import InputError
from compound_lib.storage import Arrays, code_version, digest

Builder = Callable[[np.ndarray, list[int]], Any]


def builder_version(builder: Builder) -> str:
    """Covers a notebook's function with all it refers to, or the file of an imported one."""
    source = getattr(inspect.getmodule(builder), "__file__", None)
    return digest(cloudpickle.dumps(builder), source and Path(source).read_bytes())


@dataclass(frozen=True)
class NetworkJob:
    """Labels are ids with a column per output, -1 where missing. Test labels never come here."""

    model: str
    matrix: np.ndarray
    n_labels: tuple[int, ...]
    train: tuple[np.ndarray, np.ndarray]
    dev: tuple[np.ndarray, np.ndarray]
    to_predict: np.ndarray
    main_tasks: tuple[int, ...]
    settings: Settings
    seed: tuple[int, ...]
    source: "NetworkJob | None" = None
    keep_weights: bool = False
    builder: Builder | None = None

    @staticmethod
    def code() -> str:
        modules = "jobs", "networks", "training", "catch_up", "settings"
        libraries = version("keras"), version("tensorflow")
        return digest(code_version(*(f"compounds/{module}" for module in modules)), libraries)

    @cached_property
    def architecture(self) -> str:
        shape = builder_version(self.builder) if self.builder else self.model == "MTL_E"
        return digest(shape, self.matrix.shape, self.n_labels, self.settings)

    @cached_property
    def key(self) -> str:
        data = self.matrix, *self.train, *self.dev, self.to_predict
        how = self.model, self.architecture, self.main_tasks, self.seed, self.keep_weights
        return digest(self.code(), *data, how, self.source and self.source.key)

    def build(self) -> Any:
        import keras

        from compound_lib.compounds.networks import build_network

        if not self.builder:
            return build_network(self.model, self.matrix, self.n_labels, self.settings, self.seed)
        keras.utils.set_random_seed(int(np.random.default_rng(self.seed).integers(2**31)))
        network = self.builder(self.matrix, list(self.n_labels))
        sizes = tuple(output.shape[-1] for output in getattr(network, "outputs", []))
        if sizes not in (self.n_labels, self.n_labels[:1]):
            raise InputError(
                f"{self.model} must return a Keras model with outputs of sizes "
                f"{self.n_labels}, or only the first of them, not {sizes}."
            )
        return network

    def run(self, source: Arrays | None) -> Arrays:
        from compound_lib.compounds import networks, training

        start, network = time.perf_counter(), self.build()
        if source:
            networks.transfer(network, stored_weights(source, 0))
        labels = self.train[1][:, : len(network.outputs)]
        usable = (labels >= 0).any(axis=1)
        examples = self.train[0][usable], labels[usable]
        progress = training.train(
            network,
            examples,
            self.dev,
            self.main_tasks,
            self.settings,
            self.seed,
            self.architecture,
        )
        result: Arrays = {}
        for task, record in progress.items():
            network.set_weights(record.weights)
            scores = training.probabilities(network, self.to_predict, task)
            result[f"{task}/predicted"] = scores.argmax(axis=1).astype("int16")
            result[f"{task}/history"] = np.array(record.history)
            result[f"{task}/best_epoch"] = np.array(record.best_epoch)
            if self.keep_weights:
                weights = networks.named_weights(network)
                result |= {f"{task}/weights/{name}": weights[name] for name in weights}
        return result | {"seconds": np.array(time.perf_counter() - start)}


def stored_weights(result: Arrays, task: int) -> Arrays:
    prefix = f"{task}/weights/"
    return {name.removeprefix(prefix): result[name] for name in result if name.startswith(prefix)}
