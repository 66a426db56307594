"""The taggers' networks, and the settings of the paper's. A notebook shows this very code."""

from typing import Any, Literal, NamedTuple, TypeAlias

from pydantic import PositiveInt
from pydantic.dataclasses import dataclass

from compound_lib.errors import InputError
from compound_lib.jobs.backend import Lazy, keras, layers
from compound_lib.jobs.training import Rate, Share

SHOWN_IN = "11", "17"  # so these functions are keyed as a reader's are
our_layers: Any = Lazy("compound_lib.tagging.learners.layers")  # importing it starts TensorFlow
Network: TypeAlias = Any
Tensor: TypeAlias = Any


@dataclass(frozen=True, config={"extra": "forbid"})
class BiGRUSettings:
    """The parts and training of the paper's network.

    `bypass` shows the softmaxes each word's spelling directly, past the GRU. With no
    `learning_rate`, it is lower the longer the training.
    """

    words: Literal["pretrained", "learnt", "contextual"] | None = "pretrained"
    characters: Literal["ResNet", "CNN"] | None = "ResNet"
    bypass: bool = False
    language_vectors: bool = False
    dropout: Share = 0.15
    epochs: PositiveInt = 8
    learning_rate: Rate | None = None

    def __post_init__(self) -> None:
        if not self.characters and (self.bypass or not self.words):
            raise InputError("A tagger needs characters if it has a bypass, or no words.")


class Sizes(NamedTuple):
    """The sizes of the paper's tables and outputs.

    They are rounded up, so that taggers for different corpora can share a compiled graph. An output
    that stands for no label is never chosen.
    """

    vector: int
    words: int
    characters: int
    languages: int
    labels: tuple[int, ...]


def three_readers(
    vector: Tensor, features: Tensor, n_features: int, n_labels: list[int]
) -> Network:
    context = our_layers.QuickDropout(0.4)(vector)
    context = layers.Dense(128, "relu")(context)
    context = our_layers.QuickDropout(0.3)(context)

    spelling = our_layers.FeatureSum(n_features, 32, dropout=0.3)(features)
    spelling = layers.Activation("relu")(spelling)
    spelling = our_layers.QuickDropout(0.3)(spelling)

    readers = context, spelling, layers.Concatenate()([context, spelling])
    heads = [layers.Dense(size)(reader) for size in n_labels for reader in readers]
    return keras.Model([vector, features], heads)


def word_features(inputs: dict[str, Tensor], sizes: Sizes, settings: BiGRUSettings) -> list[Tensor]:
    features = [our_layers.GivenVectors()(inputs)]
    spelling = []
    if settings.words == "learnt":
        features.append(layers.Embedding(sizes.words, 64, name="word_table")(inputs["words"]))
    if settings.characters:
        residual = settings.characters == "ResNet"
        spell = our_layers.Spelling(sizes.characters, residual, name="speller")
        spelling = [spell(inputs["strip"], inputs["owner"], inputs["spelling"])]
    if settings.language_vectors:
        languages = layers.Embedding(sizes.languages, 16, name="language_table")
        features.append(languages(inputs["languages"]))
    return features + spelling


def bigru(inputs: dict[str, Tensor], sizes: Sizes, settings: BiGRUSettings) -> Network:
    features = word_features(inputs, sizes, settings)
    x = keras.ops.concatenate(features, -1)
    dropout = layers.Dropout(settings.dropout)
    for depth in range(2):
        x = dropout(x)
        ways = "forwards", "backwards"
        both = [our_layers.GRU(100, way, name=f"{way}_{depth}") for way in ways]
        x = keras.ops.concatenate([gru(x, inputs["present"]) for gru in both], -1)
    x = dropout(keras.ops.concatenate([x, features[-1]], -1) if settings.bypass else x)
    heads = [layers.Dense(size, name=f"tags_{task}") for task, size in enumerate(sizes.labels)]
    return keras.Model(inputs, [head(x) for head in heads])
