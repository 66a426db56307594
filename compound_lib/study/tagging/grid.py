"""Turns a grid of settings into runs of a tagger."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from inspect import signature
from typing import Any

import pandas as pd

from compound_lib.encoders.encoder import Encoder
from compound_lib.errors import InputError, some_of
from compound_lib.study.results import Run, cells
from compound_lib.tagging.learners import tagger_job
from compound_lib.tagging.learners.learner import Learner
from compound_lib.tagging.setup import Setup


def _takes(function: Callable[..., Any], name: str) -> bool:
    arguments = signature(function).parameters
    return name in arguments or any(a.kind is a.VAR_KEYWORD for a in arguments.values())


def _call(function: Callable[..., Any], offered: Mapping[str, Any]) -> Any:
    return function(**{name: value for name, value in offered.items() if _takes(function, name)})


def _refuse_idle_keys(grid: Mapping[str, Any], functions: list[Callable[..., Any]]) -> None:
    """Those that would change nothing. One value of `model` may just name the runs."""
    if "seed" in grid:
        raise InputError("A grid cannot list `seed`. Give the number of seeds, as `seeds`.")
    for name, values in grid.items():
        is_label = name == "model" and len(values) == 1
        if not is_label and not any(_takes(function, name) for function in functions):
            known = [argument for f in functions for argument in signature(f).parameters]
            raise InputError(
                f"The grid has {name!r}, but neither the setup's function nor the learner takes "
                f"it, so all its values would give the same run. They take: {some_of(known)}."
            )


def plan_grid(
    make_setup: Callable[..., Setup],
    learner: Learner | Callable[..., Learner],
    seeds: int,
    grid: Mapping[str, Iterable[Any]],
) -> Iterator[Run]:
    """A run for each cell of the grid and each seed.

    `make_setup` gets those values of the cell that it has arguments for, and `seed` likewise. So
    does `learner`, if it is a function.
    """
    places = list(cells(seeds, **grid))
    options = {name: {str(cell[name]) for cell, _ in places} for name in grid}
    _refuse_idle_keys(options, [f for f in (make_setup, learner) if callable(f)])
    planned = []
    to_read: dict[int, tuple[Any, dict[int, pd.DataFrame]]] = {}  # by their ids
    for cell, seed in places:
        offered = cell | {"seed": seed}
        if seed == 0 or (callable(learner) and _takes(learner, "seed")):
            chosen = _call(learner, offered) if callable(learner) else learner
        if seed == 0 or _takes(make_setup, "seed"):
            setup = _call(make_setup, offered)
            held_out = setup.held_out
        _, corpora = to_read.setdefault(id(chosen.vectors), (chosen.vectors, {}))
        corpora |= {id(words): words for words in chosen.words_read([setup])}
        planned.append((cell, seed, chosen, setup, held_out))
    for vectors, corpora in to_read.values():
        if vectors:
            vectors.only(corpora.values())  # all at once, before the workers need the memory
    Encoder.unload()
    for cell, seed, chosen, setup, held_out in planned:
        yield Run(
            tagger_job(chosen, setup, seed),
            model=cell.get("model", chosen.name),
            task=setup.task,
            seed=seed,
            items=held_out,
            variant=", ".join(f"{name}={value}" for name, value in cell.items() if name != "model"),
            cell=cell,
            language=" ".join(held_out.language.unique()),
        )
