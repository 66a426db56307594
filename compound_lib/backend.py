"""Keras, started without TensorFlow's banners, which go to stderr past every log setting."""

import os
from pathlib import Path

_stderr = os.dup(2)
try:
    with Path(os.devnull).open("w") as _nowhere:
        os.dup2(_nowhere.fileno(), 2)
        import keras
        import tensorflow as tf

        keras.ops.zeros(1)  # the first operation prints more
finally:
    os.dup2(_stderr, 2)
    os.close(_stderr)

__all__ = ["keras", "tf"]
