"""Keras and TensorFlow, started at their first use and without their banners."""

import os
import shutil
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any

from compound_lib.errors import InputError, reading
from compound_lib.memory import collector_paused


@contextmanager
def uninterrupted() -> Iterator[None]:
    """Holds back Ctrl-C until the block ends. A library that was half imported stays broken."""
    is_main = threading.current_thread() is threading.main_thread()
    if not is_main or signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
        yield
        return
    pressed = threading.Event()
    signal.signal(signal.SIGINT, lambda *_: pressed.set())
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, signal.default_int_handler)
    if pressed.is_set():
        raise KeyboardInterrupt


@cache
@uninterrupted()
@collector_paused()
def start() -> None:
    """The banners go to stderr, past every log setting."""
    stderr = os.dup(2)
    chosen = os.environ.get("KERAS_BACKEND")
    os.environ["KERAS_BACKEND"] = "tensorflow"
    try:
        with Path(os.devnull).open("w") as nowhere:
            os.dup2(nowhere.fileno(), 2)
            import keras
            import tensorflow

            tensorflow.zeros(1)  # the first operation prints more
    finally:
        os.dup2(stderr, 2)
        os.close(stderr)
        os.environ["KERAS_BACKEND"] = chosen or "tensorflow"
    if keras.backend.backend() != "tensorflow":
        raise InputError(
            f"Keras already runs on {keras.backend.backend()} here, and these models need "
            "TensorFlow. Set KERAS_BACKEND=tensorflow and start Python again."
        )


class Lazy:
    """Stands for a module. So a notebook whose runs are all stored never waits for TensorFlow."""

    def __init__(self, name: str) -> None:
        self.__name__ = name

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") and name != "__version__":
            raise AttributeError(name)
        start()
        return getattr(import_module(self.__name__), name)

    def __dir__(self) -> list[str]:
        start()
        return dir(import_module(self.__name__))


keras: Any = Lazy("keras")
layers: Any = Lazy("keras.layers")
tf: Any = Lazy("tensorflow")


@cache
def has_gpu() -> bool:
    """Starts TensorFlow only where there is a driver."""
    if not shutil.which("nvidia-smi"):
        return False
    found = bool(tf.config.list_physical_devices("GPU"))
    if not found and "CUDA_VISIBLE_DEVICES" not in os.environ:
        reading.warning(
            'TensorFlow cannot use this GPU. On Linux, pip install "tensorflow[and-cuda]".'
        )
    return found
