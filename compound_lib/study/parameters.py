"""The parameters that every notebook has, and how any parameter is read and checked."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import fields, replace
from difflib import get_close_matches
from typing import Annotated, Any, ClassVar, Self

from pydantic import Field, TypeAdapter, ValidationError
from pydantic.dataclasses import dataclass

from compound_lib.errors import InputError, explained

Count = Annotated[int, Field(ge=1, le=1000)]
Folds = Annotated[int, Field(ge=2, le=100)]
NO_SETTING = frozenset({"jobs", "scheduler", "out"})  # these change no result


def _as_text(value: object) -> str | None:
    """A value as the command line would give it, so that every way of passing it is read alike."""
    if value in (None, "", "None"):
        return None
    items = value if isinstance(value, list | tuple) else [value]
    return ",".join("no" if item is False else str(item) for item in items)  # YAML's Norwegian


def like(default: object, value: object) -> object:
    """A value for a parameter of the user's own, of its default's type if it can be."""
    if isinstance(value, str) and isinstance(default, bool | int | float):
        kind: Any = int | float if type(default) is int else type(default)
        with suppress(ValidationError):
            return TypeAdapter(kind).validate_python(value)
    return value


def refuse_unknown(names: set[str], known: set[str]) -> None:
    if unknown := sorted(names - known):
        hint = ", ".join(get_close_matches(unknown[0], known, 1) or sorted(known))
        raise InputError(f"No parameter {unknown[0]!r}. Did you mean: {hint}?")


@dataclass(frozen=True)
class RunParameters:
    """Each part adds its own. `quick` overrides some of them: see `shortened`."""

    vectors: str = "minilm"
    seeds: Count = 3
    quick: bool = False
    jobs: Count | None = None
    scheduler: str | None = None
    out: str | None = None

    # Parameters that only say where the data is. A result folder compares the data's hash instead.
    locating: ClassVar[frozenset[str]] = frozenset()

    def shortened(self) -> Self:
        return replace(self, seeds=1)

    @classmethod
    def names(cls) -> set[str]:
        return {field.name for field in fields(cls)}

    @classmethod
    def training(cls) -> set[str]:
        """Those that decide a trained model, whether or not a notebook lists them."""
        return cls.names() - NO_SETTING

    @classmethod
    def read(cls, namespace: Mapping[str, object] | None = None, **changes: object) -> Self:
        """From `namespace`, which may hold anything else too, as a notebook's `globals()` does."""
        refuse_unknown(set(changes), cls.names())
        values = dict(namespace or {}) | changes
        given: dict[str, Any] = {name: _as_text(values[name]) for name in cls.names() & {*values}}
        try:
            parameters = cls(**given)
        except ValidationError as error:
            raise explained(error, values) from None
        return parameters.shortened() if parameters.quick else parameters
