"""Turns a grid of settings into runs of a tagger."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

import pandas as pd

from compound_lib.encoders.encoder import Encoder
from compound_lib.errors import InputError
from compound_lib.study.grids import call, cells, refuse_idle_keys, takes
from compound_lib.study.results import Run
from compound_lib.tagging.learners import tagger_job
from compound_lib.tagging.learners.learner import Learner
from compound_lib.tagging.setup import Setup


def plan_grid(
    make_setup: Callable[..., Setup],
    learner: Any,
    seeds: int,
    grid: Mapping[str, Iterable[Any]],
) -> Iterator[Run]:
    """A run for each cell of the grid and each seed.

    `make_setup` gets those values of the cell that it has arguments for, and `seed` likewise. So
    does `learner`, if it is a function.
    """
    places = list(cells(seeds, **grid))
    options = {name: {str(cell[name]) for cell, _ in places} for name in grid}
    is_function = isinstance(learner, type) or not hasattr(learner, "fit")
    if is_function and not callable(learner):
        raise InputError("A learner needs `fit(setup, seed)`, which returns something with `tag`.")
    refuse_idle_keys(options, [make_setup, learner] if is_function else [make_setup])
    planned = []
    to_read: dict[int, tuple[Any, dict[int, pd.DataFrame]]] = {}  # by their ids
    for cell, seed in places:
        offered = cell | {"seed": seed}
        if seed == 0 or (is_function and takes(learner, "seed")):
            chosen = call(learner, offered) if is_function else learner
        if seed == 0 or takes(make_setup, "seed"):
            setup = call(make_setup, offered)
            held_out = setup.held_out
        if isinstance(chosen, Learner) and chosen.vectors:
            _, corpora = to_read.setdefault(id(chosen.vectors), (chosen.vectors, {}))
            corpora |= {id(words): words for words in chosen.words_read([setup])}
        planned.append((cell, seed, chosen, setup, held_out))
    for vectors, corpora in to_read.values():
        vectors.only(corpora.values())  # all at once, before the workers need the memory
    Encoder.unload()
    for cell, seed, chosen, setup, held_out in planned:
        yield Run(
            tagger_job(chosen, setup, seed),
            model=cell.get("model", getattr(chosen, "name", type(chosen).__name__)),
            task=setup.task,
            seed=seed,
            items=held_out,
            variant=", ".join(f"{name}={value}" for name, value in cell.items() if name != "model"),
            cell=cell,
            language=" ".join(held_out.language.unique()),
        )
