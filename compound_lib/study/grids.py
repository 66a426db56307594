"""A grid of settings, and the functions that take some of its keys."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from inspect import signature
from itertools import product
from typing import Any

from compound_lib.errors import InputError, some_of


def cells(seeds: int, **grid: Iterable[Any]) -> Iterator[tuple[dict[str, Any], int]]:
    """Each combination of the grid's values, with each seed: what a study plans its runs from."""
    for name, values in grid.items():
        if isinstance(values, str) or not isinstance(values, Iterable):
            raise InputError(f"A grid needs a list of values, as in {name}=[{values!r}].")
    for *values, seed in product(*grid.values(), range(seeds)):
        yield dict(zip(grid, values, strict=True)), seed


def takes(function: Callable[..., Any], name: str) -> bool:
    arguments = signature(function).parameters
    return name in arguments or any(a.kind is a.VAR_KEYWORD for a in arguments.values())


def call(function: Any, offered: Mapping[str, Any]) -> Any:
    """Its result for those values that it takes. Anything but a function is its own result."""
    if not callable(function):
        return function
    return function(**{name: value for name, value in offered.items() if takes(function, name)})


def refuse_idle_keys(grid: Mapping[str, Any], functions: list[Callable[..., Any]]) -> None:
    """Those that would change nothing. One value of `model` may just name the runs."""
    if "seed" in grid:
        raise InputError("A grid cannot list `seed`. Give the number of seeds, as `seeds`.")
    for name, values in grid.items():
        is_label = name == "model" and len(values) == 1
        if not is_label and not any(takes(function, name) for function in functions):
            known = [argument for f in functions for argument in signature(f).parameters]
            raise InputError(
                f"The grid has {name!r}, but no function that you gave takes it, so all its "
                f"values would give the same run. They take: {some_of(known)}."
            )
