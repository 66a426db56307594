"""What a notebook on tagging opens: its parameters, the user's files, and its runs."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from inspect import signature
from itertools import product
from pathlib import Path
from typing import Any, Literal, NamedTuple, Self

import pandas as pd
from pydantic import NonNegativeFloat, PositiveInt
from pydantic.dataclasses import dataclass

from compound_lib._encoders.encoder import Encoder
from compound_lib._encoders.lookup import MULTILINGUAL, is_encoder
from compound_lib._errors import InputError, reading, some_of
from compound_lib._files.tokens import read_tokens
from compound_lib._jobs.files_read import stamp
from compound_lib._jobs.keys import digest
from compound_lib._notebook.advice import SMALLEST_GAIN
from compound_lib._notebook.parameters import Count, Folds, Rate, RunParameters
from compound_lib._notebook.results import Run
from compound_lib._notebook.study import Study
from compound_lib._notebook.watch import Watch
from compound_lib.tagging._model import Model
from compound_lib.tagging._published import identify
from compound_lib.tagging._sources import read_inputs
from compound_lib.tagging._vectors import WordVectors
from compound_lib.tagging.corpora import load_treebank, words_in
from compound_lib.tagging.learners import Learner, tagger_job, train_and_pack, unpacked, words_read
from compound_lib.tagging.networks import Settings
from compound_lib.tagging.setup import Setup, combine

SUBSET_NOTICE = "a subset, not comparable with the paper"
MOST_UNLABELLED = 500_000  # words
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
    test: str | None = None
    word_column: str | None = None
    words: PositiveInt | None = None
    smallest_gain: NonNegativeFloat = SMALLEST_GAIN
    unlabelled: str | None = None
    budget: PositiveInt = 1000
    unit: Literal["sentences", "words"] = "sentences"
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


def _takes(function: Callable[..., Any], name: str) -> bool:
    arguments = signature(function).parameters
    return name in arguments or any(a.kind is a.VAR_KEYWORD for a in arguments.values())


def _call(function: Callable[..., Any], offered: Mapping[str, Any]) -> Any:
    return function(**{name: value for name, value in offered.items() if _takes(function, name)})


def _checked_grid(
    grid: Mapping[str, Iterable[Any]], functions: list[Callable[..., Any]]
) -> dict[str, list[Any]]:
    """Refuses a key that would change nothing. One value of `model` may just name the runs."""
    checked = {}
    for name, values in grid.items():
        if name == "seed":
            raise InputError("A grid cannot list `seed`. Give the number of seeds, as `seeds`.")
        if isinstance(values, str) or not isinstance(values, Iterable):
            raise InputError(f"A grid needs a list of values, as in {name}=[{values!r}].")
        checked[name] = list(values)
        is_label = name == "model" and len(checked[name]) == 1
        if not is_label and not any(_takes(function, name) for function in functions):
            known = [argument for f in functions for argument in signature(f).parameters]
            raise InputError(
                f"The grid has {name!r}, but neither the setup's function nor the learner takes "
                f"it, so all its values would give the same run. They take: {some_of(known)}."
            )
    return checked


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
    options = _checked_grid(grid, [f for f in (make_setup, learner) if callable(f)])
    planned = []
    to_read: dict[int, tuple[Any, list[pd.DataFrame]]] = {}
    for values in product(*options.values()):
        cell = dict(zip(options, values, strict=True))
        for seed in range(seeds or parameters.seeds):
            offered = cell | {"seed": seed}
            new_learner = seed == 0 or (callable(learner) and _takes(learner, "seed"))
            new_setup = seed == 0 or _takes(make_setup, "seed")
            if new_learner:
                chosen = _call(learner, offered) if callable(learner) else learner
            if new_setup:
                setup = _call(make_setup, offered)
                held_out = setup.held_out
            if new_learner or new_setup:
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


def trained(study: Study, learner: Learner, setup: Setup, seed: int = 0) -> Model:
    """One tagger, trained where the study trains."""
    (result,) = study.run([tagger_job(learner, setup, seed, train_and_pack)])
    return unpacked(result, learner)


class Dataset(NamedTuple):
    """The user's corpus, the sources that might help it, and any text that has no labels yet."""

    corpus: pd.DataFrame
    sources: dict[str, pd.DataFrame]
    unlabelled: pd.DataFrame | None


def _read_data(given: Parameters) -> Dataset | None:
    if not given.data:
        for name in (name for name in ("test", "unlabelled") if getattr(given, name)):
            raise InputError(f"{name} goes with a corpus of your own. Set data too.")
        return None
    test = Path(given.test).expanduser() if given.test else None
    named = listed(given.aux), listed(given.also)
    inputs = read_inputs(given.data, given.task, *named, given.words, given.word_column, test=test)
    setup = combine(*inputs)  # so that its refusals and warnings come before any work
    if not given.unlabelled:
        return Dataset(*inputs, None)
    file = read_tokens(Path(given.unlabelled).expanduser(), setup.labels(setup.task).names)
    reading.info(file.summary())
    if len(file.words) > MOST_UNLABELLED:
        raise InputError(
            f"{file.path} has more than {MOST_UNLABELLED:,} words, which is the limit."
        )
    words = words_in(file, file.path.name, "unlabelled", "words").reset_index(drop=True)
    return Dataset(*inputs, words)


def _hashes(given: Parameters, dataset: Dataset | None) -> dict[str, str]:
    """Of all the user's files. Reading them here refuses a bad one before any work."""
    named = [*by_language(given.treebanks).values()]
    named += [
        name for text in (given.languages, given.sources, given.targets) for name in listed(text)
    ]
    treebanks = [load_treebank(name) for name in named if isinstance(identify(name), Path)]
    others = [*(given.aligned or {"": given.vectors}).values(), given.encoder or ""]
    paths = (Path(name.removeprefix("hf:")).expanduser() for name in others if name)
    if given.encoder:
        _ = Encoder.of(given.encoder).config
    found = {
        "data": dataset,
        "treebanks": treebanks,
        "vectors": [s for p in paths for s in stamp(p)],
    }
    return {name: digest(content) for name, content in found.items() if content}


def load_question(name: str, parameters: Parameters, has_full: bool = False) -> Study:
    """Reads the user's files, and touches no result folder. `has_full`: the notebook has `full`."""
    dataset = _read_data(parameters)
    hashes = _hashes(parameters, dataset)
    notice = SUBSET_NOTICE if parameters.quick or (has_full and not parameters.full) else ""
    return Study(
        parameters,
        plan=partial(_plan, parameters),
        describe=lambda: {"hashes": hashes, "encoders": []},
        content=lambda: hashes,
        dataset=dataset,
        question=name,
        notice=notice,
        summary=f"Data: {notice}." if notice else "",
    )


def open_question(
    name: str, namespace: Mapping[str, object] | None = None, **changes: object
) -> Study:
    """A study of taggers, from the parameters among a notebook's `globals()` and keywords."""
    watch = Watch(namespace or {}, Parameters.names(), changes, name)
    parameters = Parameters.read(watch.values, **changes)
    question = load_question(name, parameters, "full" in {*watch.values, *changes})
    return question.start(watch, changes)
