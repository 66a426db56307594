"""The parameters of part one's notebooks, checked in one place."""

from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from difflib import get_close_matches
from typing import Any, get_args

from compound_lib.compounds.settings import Settings
from compound_lib.errors import InputError

TRUTH = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}
KINDS = {bool: "true or false", int: "a whole number", float: "a number", str: "text"}


def _convert(name: str, value: object, annotation: Any) -> object:
    """papermill and the command line hand over text: `false` must not count as true."""
    kind, *optional = get_args(annotation) or (annotation,)
    if optional and value in (None, "", "None"):
        return None
    text = ",".join(map(str, value)) if isinstance(value, list | tuple) else str(value)
    try:
        return TRUTH[text.lower()] if kind is bool else kind(text)
    except (KeyError, ValueError):
        raise InputError(f"{name} must be {KINDS[kind]}, not {value!r}") from None


@dataclass(frozen=True)
class Parameters(Settings):
    data: str | None = None
    vectors: str = "minilm"
    seeds: int = 3
    quick: bool = False
    jobs: int | None = None
    scheduler: str | None = None
    out: str | None = None
    tasks: str | None = None
    word_form: str = "form"
    split_by: str = "random"
    extended: bool = False
    encoder: str | None = None
    folds: int = 5

    def __post_init__(self) -> None:
        super().__post_init__()
        for name, least, most in ("seeds", 1, 1000), ("jobs", 1, 1000), ("folds", 2, 100):
            if (value := getattr(self, name)) is not None and not least <= value <= most:
                raise InputError(f"{name} must be from {least} to {most}, not {value}")

    @classmethod
    def read(cls, values: Mapping[str, object]) -> "Parameters":
        """`quick` comes out as one seed, two folds and at most two epochs."""
        types = {field.name: field.type for field in fields(cls)}
        for name in values.keys() - types.keys():
            hint = ", ".join(get_close_matches(name, types, 1) or types)
            raise InputError(f"No parameter {name!r}. Did you mean: {hint}?")
        converted: dict[str, Any] = {n: _convert(n, v, types[n]) for n, v in values.items()}
        read = cls(**converted)
        return replace(read, seeds=1, folds=2, epochs=min(read.epochs, 2)) if read.quick else read

    @property
    def settings(self) -> Settings:
        return Settings(**{field.name: getattr(self, field.name) for field in fields(Settings)})
