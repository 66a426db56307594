"""The parameters of the notebooks on tagging."""

from dataclasses import replace
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import NonNegativeFloat, PositiveInt
from pydantic.dataclasses import dataclass

from compound_lib.encoders.lookup import MULTILINGUAL
from compound_lib.errors import InputError
from compound_lib.jobs.training import Rate
from compound_lib.study.advice import SMALLEST_GAIN
from compound_lib.study.parameters import Count, Folds, RunParameters
from compound_lib.tagging.learners.vectors import WordVectors
from compound_lib.tagging.networks import BiGRUSettings
from compound_lib.tagging.published import identify

GRAINS = (  # of the dependency labels in notebook 12
    "direction",
    "dependents",
    "relation",
    "relation with subtype",
    "relation and direction",
    "relation and dependents",
)


def listed(text: str | None) -> list[str]:
    """The items of a parameter that has commas between them."""
    return list(dict.fromkeys(filter(None, map(str.strip, (text or "").split(",")))))


def language_list(text: str | None) -> list[str]:
    """Codes of published treebanks, and paths."""
    return list(dict.fromkeys(str(identify(language)) for language in listed(text)))


def by_language(text: str | None) -> dict[str, str]:
    """The file of each language, from "da=one.vec,Swedish=other.vec"."""
    pairs = [[part.strip() for part in entry.split("=", 1)] for entry in listed(text)]
    for pair in pairs:
        if len(pair) < 2 or not all(pair):
            raise InputError(f"Expected LANGUAGE=FILE, not {'='.join(pair)!r}.")
    files = {str(identify(language)): file for language, file in pairs}
    if len(files) < len(pairs):
        raise InputError(f"{text!r} gives one language two files.")
    return files


@dataclass(frozen=True)
class TaggingParameters(RunParameters):
    vectors: str = MULTILINGUAL
    full: bool = False
    epochs: Count | None = None
    learning_rate: Rate | None = None
    encoder: str | None = None
    languages: str | None = None
    grains: str | None = None
    sources: str | None = None
    targets: str | None = None
    treebanks: str | None = None
    data: str | None = None
    task: str | None = None
    aux: str | None = None
    also: str | None = None
    test: str | None = None
    word_column: str | None = None
    words: PositiveInt | None = None
    smallest_gain: NonNegativeFloat = SMALLEST_GAIN
    unlabelled: str | None = None
    word_list: str | None = None
    read_as: Literal["text", "lines", "paragraphs", "tokens", "columns"] | None = None
    budget: PositiveInt = 1000
    unit: Literal["sentences", "words"] = "sentences"
    folds: Folds = 5
    slow_seeds: Count = 2
    fine_tune: bool = False

    def __post_init__(self) -> None:
        for languages in self.languages, self.sources, self.targets:
            language_list(languages)
        for path in self.own_treebanks.values():
            identify(path)
        if self.read_as and not self.unlabelled:
            raise InputError("read_as says how to cut raw text. Set unlabelled too.")
        for name in "test", "word_column":
            if getattr(self, name) and not self.data:
                raise InputError(f"{name} goes with a corpus of your own. Set data too.")
        WordVectors.of(self.aligned or self.vectors)
        if unknown := sorted(set(listed(self.grains)) - set(GRAINS)):
            raise InputError(f"No grain {unknown[0]!r}. Choose from: {', '.join(GRAINS)}.")

    @property
    def aligned(self) -> dict[str, str] | None:
        """The vectors of each language, if `vectors` lists them."""
        plain = "=" not in self.vectors or Path(self.vectors).expanduser().exists()
        return None if plain else by_language(self.vectors)

    @property
    def own_treebanks(self) -> dict[str, str]:
        return by_language(self.treebanks)

    def shortened(self) -> Self:
        epochs = min(self.epochs or 2, 2)
        return replace(self, seeds=1, slow_seeds=1, folds=2, full=False, epochs=epochs)

    def settings(self, **choices: Any) -> BiGRUSettings:
        """Settings for the paper's network. `epochs` and `learning_rate`, if set, override them."""
        given: dict[str, Any] = {"epochs": self.epochs, "learning_rate": self.learning_rate}
        return BiGRUSettings(**choices | {name: value for name, value in given.items() if value})
