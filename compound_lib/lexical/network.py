"""The tagger: a word's vector and its spelling, two BiGRU layers, and a softmax per task."""

from dataclasses import dataclass
from typing import Any

from compound_lib.backend import keras, tf
from compound_lib.lexical.batches import FIRST_ID, Vocabulary
from compound_lib.lexical.recurrence import GRU
from compound_lib.lexical.settings import Settings

EMBEDDING, UNITS, LANGUAGE = 64, 100, 16
layers = keras.layers


def _up(size: int, step: int) -> int:
    return -(-size // step) * step


@dataclass(frozen=True)
class Shape:
    """Sizes are rounded up, so that taggers for different corpora can share a compiled graph."""

    settings: Settings
    vector_size: int
    words: int
    characters: int
    languages: int
    labels: tuple[int, ...]

    @classmethod
    def of(cls, settings: Settings, known: Vocabulary, vector_size: int) -> "Shape":
        return cls(
            settings,
            vector_size,
            _up(len(known.words) + FIRST_ID, 4096) * (settings.words == "learnt"),
            _up(len(known.characters) + FIRST_ID, 256) * bool(settings.characters),
            _up(len(known.languages) + FIRST_ID, 64) * settings.language_vectors,
            tuple(_up(len(labels), 64) for labels in known.labels.values()),
        )


class Spelling(keras.layers.Layer):
    """Two blocks of two convolutions over characters, then each word's maximum per filter.

    In a ResNet, a block's output is added to its input. In a plain CNN it takes its place.
    """

    def __init__(self, characters: int, residual: bool) -> None:
        super().__init__()
        self.residual = residual
        self.embedding = layers.Embedding(
            characters, EMBEDDING, keras.initializers.RandomNormal(0, 0.5)
        )
        self.convolutions = [
            layers.Conv1D(
                EMBEDDING, 3, padding="same", activation="relu", kernel_initializer="he_normal"
            )
            for _ in range(4)
        ]

    def call(self, strip: Any, owner: Any) -> Any:
        inside = tf.cast(owner >= 0, "float32")[None, :, None]
        x = self.embedding(strip)[None]  # a gap's embedding marks the ends of words
        for first, second in self.convolutions[:2], self.convolutions[2:]:
            block = second(first(x) * inside) * inside
            x = x + block if self.residual else block
        pooled = tf.math.unsorted_segment_max(x[0], owner, tf.reduce_max(owner) + 1)
        return keras.ops.layer_normalization(pooled, axis=-1)


class Network(keras.Model):
    """Takes a batch of `batches.Text`, and returns for each task a row of logits per cell."""

    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self.bypass = shape.settings.bypass
        if shape.words:
            self.words = layers.Embedding(shape.words, EMBEDDING)
        if shape.characters:
            self.spelling = Spelling(shape.characters, shape.settings.characters == "ResNet")
        if shape.languages:
            self.languages = layers.Embedding(shape.languages, LANGUAGE)
        self.dropout = layers.Dropout(shape.settings.dropout)
        self.recurrent = [[GRU(UNITS, False), GRU(UNITS, True)] for _ in range(2)]
        self.heads = [layers.Dense(size) for size in shape.labels]

    def call(self, batch: dict[str, Any], training: bool = False) -> list[Any]:
        features = [batch["vectors"]]
        features += [getattr(self, n)(batch[n]) for n in ("words", "languages") if hasattr(self, n)]
        if hasattr(self, "spelling"):
            spelt = self.spelling(batch["strip"], batch["owner"])
            features.append(tf.gather(spelt, batch["spelling"]))
        x = tf.concat(features, -1)
        for directions in self.recurrent:
            x = self.dropout(x, training=training)
            x = tf.concat([gru(x, batch["present"]) for gru in directions], -1)
        x = self.dropout(tf.concat([x, features[-1]], -1) if self.bypass else x, training=training)
        return [head(x) for head in self.heads]


def batch_types(shape: Shape, width: int, rows: int) -> dict[str, Any]:
    ids, strip = tf.TensorSpec([width * rows], "int32"), tf.TensorSpec([None], "int32")
    return {
        "present": tf.TensorSpec((width, rows)),
        "vectors": tf.TensorSpec((width * rows, shape.vector_size)),
        **dict.fromkeys(["words", "languages", "spelling"], ids),
        **dict.fromkeys(["strip", "owner"], strip),
    }
