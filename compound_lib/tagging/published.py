"""The published corpora by name, and their files. `published.tsv` lists them."""

from pathlib import Path

import pandas as pd

from compound_lib.errors import InputError
from compound_lib.files.downloads import fetch, pinned
from compound_lib.files.tables import SPLITS

PUBLISHED = pd.read_csv(Path(__file__).with_name("published.tsv"), sep="\t", index_col="name")


def _names_in(*collections: str) -> list[str]:
    return PUBLISHED.index[PUBLISHED.collection.isin(collections)].tolist()


LANGUAGES = PUBLISHED.language[_names_in("UD 1")].to_dict()  # those of the replication
TODAYS_POS = _names_in("MasakhaPOS", "UD 2")
POOLED = [
    name for name in TODAYS_POS if name not in ("af", "gl", "gd", "cy")
]  # it is tested on those
ENTITIES = _names_in("Universal NER", "NorNE", "MasakhaNER")


def published_name(given: str, among: list[str] | None = None) -> str | None:
    """The corpus that a code or a language's name means, in any letter case.

    A language means its first corpus in the table, or its first `among` some.
    """
    given = given.lower().replace("zulu", "isizulu").replace("isiisi", "isi")
    if given in PUBLISHED.index and (among is None or given in among or "-" in given):
        return given
    if given.endswith("-entities"):
        return published_name(given.removesuffix("-entities"), ENTITIES)
    language = PUBLISHED.language.get(given, given).lower()
    offered = PUBLISHED.language if among is None else PUBLISHED.language[among]
    return next(iter(offered.index[offered.str.lower() == language]), None)


def identify(language: str) -> str | Path:
    """The name of a published corpus; or else a path that exists."""
    if name := published_name(language):
        return name
    if language and (path := Path(language).expanduser()).exists():
        return path
    first = PUBLISHED.language.drop_duplicates()
    known = ", ".join(f"{code} ({name})" for code, name in first.items())
    raise InputError(
        f"No language or file {language!r}. The known languages are {known}. "
        f"For entities, there are {', '.join(ENTITIES)}."
    )


def _paths(name: str) -> dict[str, str]:
    paths = {split: PUBLISHED.files[name].format(split) for split in SPLITS}
    return {split: path for split, path in paths.items() if path in pinned()}


def checksums(name: str) -> list[str]:
    return [pinned()[path] for path in _paths(name).values()]


def can_lend(name: str) -> bool:
    """Whether the corpus has more than a test file, which no tagger should learn as a source."""
    return list(_paths(name)) != ["test"]


def published_files(name: str, only_first: bool = False) -> dict[str, Path]:
    """The file of each split that the corpus has, downloaded if need be."""
    wanted = list(_paths(name).items())[: 1 if only_first else None]
    return {split: fetch(path, pinned()[path]) for split, path in wanted}
