"""Reads a user's corpus and the sources that might help it, as the commands name them."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from compound_lib.errors import InputError, UnavailableError, warn
from compound_lib.io.tokens import read_tokens
from compound_lib.tagging.corpora import (
    ENTITIES,
    LANGUAGES,
    CorpusFiles,
    label_columns,
    language_code,
    split_files,
    subset,
    task_name,
)
from compound_lib.tagging.setup import label_types, standard_set, without_sentences
from compound_lib.tagging.spans import are_entities

POOL, POOL_WORDS = "all-languages", 2000  # the source that pools corpora, and the words of each
SOURCE_WORDS = 20_000  # of a published corpus, unless the user's is larger


class Inputs(NamedTuple):
    """The arguments of `combine`. `corpus` has one column of labels, and so does each source."""

    corpus: pd.DataFrame
    sources: dict[str, pd.DataFrame]


def published_with_tag_set(
    corpus: pd.DataFrame, words: int = POOL_WORDS, most: int | None = None
) -> dict[str, pd.DataFrame]:
    """So many training words of each published corpus with its tag set, but none of its own."""
    (task,), own = label_columns(corpus), corpus.language.iloc[0]
    tag_set = standard_set(label_types(corpus[corpus.split == "train"], task))
    known = {"POS": [*LANGUAGES], "entities": [*ENTITIES], None: []}[tag_set]
    found: dict[str, pd.DataFrame] = {}
    try:
        for name in [name for name in known if name != own][:most]:
            files = CorpusFiles(name, {"train": read_tokens(split_files(name)["train"])})
            whole = files.table(**{task: files.choose()})
            kept = without_sentences(subset(whole, train=words), corpus)
            if len(kept) and standard_set(label_types(whole, task)) == tag_set:
                found[name] = kept
    except UnavailableError as error:
        warn(f"Using only the {len(found)} published corpora at hand. {error}")
    return found


def _pool(corpus: pd.DataFrame, kind: str) -> pd.DataFrame:
    found = published_with_tag_set(corpus) if kind == "also" else {}
    if not found:
        raise InputError(
            f"{POOL} is for `also`, and only where a published corpus has your tag set: "
            "universal POS tags, or the entities PER, ORG and LOC."
        )
    return pd.concat(found.values(), ignore_index=True)


def _source(
    name: str, kind: str, own: CorpusFiles, column: str, corpus: pd.DataFrame
) -> pd.DataFrame:
    """The training words of a SOURCE. `kind` is aux or also, and `column` is the main task's."""
    (main_task,), train = label_columns(corpus), corpus[corpus.split == "train"]
    task = main_task if kind == "also" else f"aux {name}"
    is_file = Path(name).expanduser().is_file()
    if not is_file and name.lower() == POOL:
        return _pool(corpus, kind)
    if not is_file and (found := own.train.find(name)):
        if kind == "also" or found == column:
            why = "is the task itself" if found == column else "is another task: give it as aux"
            raise InputError(f"The column {name!r} {why}.")
        words = _train_only(own, task, found)
        return words[words.sentence.isin(train.sentence)]

    place, _, wanted = name.rpartition("#") if "#" in name and not is_file else (name, "", "")
    code = None if Path(place).is_file() else language_code(place)
    if not (code or place.endswith("-entities") or Path(place).expanduser().exists()):
        raise InputError(
            f"{kind}: {name!r} is no file, no published language, and no column of "
            f"{own.train.path}. {own.train.listed()}"
        )
    for_entities = kind == "also" and are_entities(train[main_task].unique())
    if code and for_entities and f"{code}-entities" in ENTITIES:
        place = f"{code}-entities"
    files = CorpusFiles.open(place, [wanted])
    if kind == "aux" and is_file and files.train.conllu and "deprel" in files.train.columns():
        wanted = "deprel"
    like = column if kind == "also" and (not code or column in files.train.columns()) else None
    words = _train_only(files, task, files.choose(wanted, like))
    if files.name in LANGUAGES or files.name in ENTITIES:
        return subset(words, train=max(SOURCE_WORDS, len(train)))
    return words


def _train_only(files: CorpusFiles, task: str, column: str) -> pd.DataFrame:
    return replace(files, files={"train": files.train}).table(**{task: column})


def read_inputs(
    data: str | Path,
    task: str | None = None,
    aux: Sequence[str] = (),
    also: Sequence[str] = (),
    dev: Path | None = None,
    words: int | None = None,
) -> Inputs:
    """A corpus, cut to so many training `words`, and its sources. docs/tagger.md has the forms."""
    asked = [task, *aux]
    files = CorpusFiles.open(data, asked)
    if dev:
        files = replace(files, files=files.files | {"dev": read_tokens(dev, asked=asked)})
    column = files.choose(task)
    corpus = subset(files.table(**{task_name(column): column}), train=words)
    sources = {}
    for kind, names in ("aux", aux), ("also", also):
        for name in dict.fromkeys(names):
            called = f"{name} ({kind})" if name in aux and name in also else name
            sources[called] = _source(name, kind, files, column, corpus)
    return Inputs(corpus, sources)
