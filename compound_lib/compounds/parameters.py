"""The parameters of part one's notebooks."""

from dataclasses import dataclass, fields, replace
from typing import Self

from compound_lib.compounds.settings import Settings
from compound_lib.study.parameters import RunParameters


@dataclass(frozen=True)
class Parameters(RunParameters, Settings):
    data: str | None = None
    tasks: str | None = None
    word_form: str = "form"
    split_by: str = "random"
    extended: bool = False
    encoder: str | None = None
    folds: int = 5

    def __post_init__(self) -> None:
        RunParameters.__post_init__(self)
        Settings.__post_init__(self)
        self.require_within("folds", 2, 100)

    def shortened(self) -> Self:
        return replace(self, seeds=1, folds=2, epochs=min(self.epochs, 2))

    @property
    def settings(self) -> Settings:
        return Settings(**{field.name: getattr(self, field.name) for field in fields(Settings)})
