"""The parameters of part two's notebooks."""

from dataclasses import dataclass, replace
from typing import Self

from compound_lib.errors import InputError
from compound_lib.lexical.corpora import identify
from compound_lib.lexical.dependencies import GRAINS
from compound_lib.study.parameters import RunParameters
from compound_lib.vectors.lookup import MULTILINGUAL


def listed(text: str | None) -> list[str]:
    return list(dict.fromkeys(filter(None, map(str.strip, (text or "").split(",")))))


def language_list(text: str | None) -> list[str]:
    """Codes of published treebanks, and paths."""
    return list(dict.fromkeys(str(identify(language)) for language in listed(text)))


@dataclass(frozen=True)
class Parameters(RunParameters):
    vectors: str = MULTILINGUAL
    full: bool = False
    epochs: int | None = None
    encoder: str | None = None
    languages: str | None = None
    grains: str | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        self.require_within("epochs", 1, 1000)
        language_list(self.languages)
        for grain in sorted(set(listed(self.grains)) - set(GRAINS)):
            raise InputError(f"No grain {grain!r}. Choose from: {', '.join(GRAINS)}.")

    def shortened(self) -> Self:
        return replace(self, seeds=1, full=False, epochs=min(self.epochs or 2, 2))
