"""What a notebook on tagging opens: its parameters, the user's files, and its runs."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from inspect import signature
from itertools import product
from pathlib import Path
from typing import Any, Self

import pandas as pd
from pydantic import PositiveInt
from pydantic.dataclasses import dataclass

from compound_lib.engine.keys import digest
from compound_lib.errors import InputError
from compound_lib.study.parameters import Count, Folds, Rate, RunParameters
from compound_lib.study.results import Run
from compound_lib.study.study import Study
from compound_lib.tagging.corpora import identify
from compound_lib.tagging.learners import Learner, tagger_job, words_read
from compound_lib.tagging.networks import Settings
from compound_lib.tagging.setup import Setup, combine
from compound_lib.tagging.sources import Inputs, read_inputs
from compound_lib.tagging.vectors import WordVectors
from compound_lib.vectors.encoder import Encoder
from compound_lib.vectors.lookup import MULTILINGUAL, is_encoder

SUBSET_NOTICE = "a subset, not comparable with the paper"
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
class Parameters(RunParameters):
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
    words: PositiveInt | None = None
    folds: Folds = 5
    slow_seeds: Count = 2
    fine_tune: bool = False

    def __post_init__(self) -> None:
        for languages in self.languages, self.sources, self.targets:
            language_list(languages)
        for path in by_language(self.treebanks).values():
            identify(path)
        WordVectors.of(self.aligned or self.vectors)
        if unknown := sorted(set(listed(self.grains)) - set(GRAINS)):
            raise InputError(f"No grain {unknown[0]!r}. Choose from: {', '.join(GRAINS)}.")

    @property
    def aligned(self) -> dict[str, str] | None:
        """The vectors of each language, if `vectors` lists them."""
        plain = "=" not in self.vectors or Path(self.vectors).expanduser().exists()
        return None if plain else by_language(self.vectors)

    def shortened(self) -> Self:
        epochs = min(self.epochs or 2, 2)
        return replace(self, seeds=1, slow_seeds=1, folds=2, full=False, epochs=epochs)

    def settings(self, **choices: Any) -> Settings:
        """Settings for the paper's network. `epochs` and `learning_rate`, if set, override them."""
        given: dict[str, Any] = {"epochs": self.epochs, "learning_rate": self.learning_rate}
        return Settings(**choices | {name: value for name, value in given.items() if value})


def word_vectors(study: Study) -> WordVectors:
    """Those that the parameter `vectors` names."""
    given = study.parameters
    for source in filter(is_encoder, (given.aligned or {"": given.vectors}).values()):
        study.uses(source)
    return WordVectors.of(given.aligned or given.vectors)


def _call(function: Callable[..., Any], offered: Mapping[str, Any]) -> Any:
    return function(**{n: offered[n] for n in signature(function).parameters if n in offered})


def _plan(
    parameters: Parameters,
    make_setup: Callable[..., Setup],
    learner: Learner | Callable[..., Learner],
    seeds: int | None = None,
    **grid: Iterable[Any],
) -> Iterator[Run]:
    """A run for each cell of the grid and each seed.

    `make_setup` gets those values of the cell that it has arguments for, and `seed` likewise. So
    does `learner`, if it is a function.
    """
    planned = []
    to_read: dict[int, tuple[Any, list[pd.DataFrame]]] = {}
    for values in product(*grid.values()):
        cell = dict(zip(grid, values, strict=True))
        chosen = _call(learner, cell) if callable(learner) else learner
        for seed in range(seeds or parameters.seeds):
            if seed == 0 or "seed" in signature(make_setup).parameters:
                setup = _call(make_setup, cell | {"seed": seed})
                held_out = setup.held_out
                _, corpora = to_read.setdefault(id(chosen.vectors), (chosen.vectors, []))
                corpora += words_read(chosen, setup)
            planned.append((cell, seed, chosen, setup, held_out))
    for vectors, corpora in to_read.values():
        if vectors:
            vectors.only(corpora)  # all at once, before the workers need the memory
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


def _read_data(given: Parameters) -> Inputs | None:
    """The user's corpus and sources, if `data` names one."""
    if not given.data:
        return None
    inputs = read_inputs(
        given.data, given.task, listed(given.aux), listed(given.also), words=given.words
    )
    combine(*inputs)  # so that its refusals and warnings come before any work
    return inputs


def load_question(name: str, parameters: Parameters, has_full: bool = False) -> Study:
    """Reads the user's files, and touches no result folder. `has_full`: the notebook has `full`."""
    inputs = _read_data(parameters)
    notice = SUBSET_NOTICE if parameters.quick or (has_full and not parameters.full) else ""
    return Study(
        parameters,
        plan=partial(_plan, parameters),
        describe=lambda: {"hashes": {"data": digest(inputs)} if inputs else {}, "encoders": []},
        dataset=inputs,
        question=name,
        notice=notice,
        summary=f"Data: {notice}." if notice else "",
    )


def open_question(
    name: str, namespace: Mapping[str, object] | None = None, **changes: object
) -> Study:
    """A study of taggers, from the parameters among a notebook's `globals()` and keywords."""
    namespace = namespace or {}
    parameters = Parameters.read(namespace, **changes)
    return load_question(name, parameters, "full" in {*namespace, *changes}).start(
        namespace, changes
    )
