"""Reads a user's corpus and the sources that might help it, as the commands name them."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from compound_lib.errors import InputError, UnavailableError, warn
from compound_lib.files.archives import Arrays
from compound_lib.files.paths import ShortNames
from compound_lib.jobs.cache import cached
from compound_lib.tagging.corpora import (
    AS_WRITTEN,
    CorpusFiles,
    carve,
    is_file,
    label_columns,
    subset,
    task_name,
)
from compound_lib.tagging.formats.entity_tags import are_entities
from compound_lib.tagging.formats.tokens import read_tokens
from compound_lib.tagging.labels.tag_sets import check_size, label_types, standard_set
from compound_lib.tagging.published import (
    ENTITIES,
    POOLED,
    PUBLISHED,
    TODAYS_POS,
    can_lend,
    checksums,
    published_files,
    published_name,
)
from compound_lib.tagging.sentences import without_sentences

POOL = "all-languages"  # the source that pools the published corpora
POOL_WORDS = 1000  # of each
SOURCE_WORDS = 20_000  # of a published corpus, unless the user's is larger


class Inputs(NamedTuple):
    """The arguments of `combine`. `corpus` has a column for each task to fill in."""

    corpus: pd.DataFrame
    sources: dict[str, pd.DataFrame]


def _sample_of(name: str, pins: list[str], words: int) -> Arrays:
    """`pins` are the checksums of the corpus's files, for the key in the cache."""
    files = CorpusFiles.open(name, only_train=True)
    sample = subset(files.table(label=files.choose()), train=words)
    texts = {part: sample[part].fillna("").to_numpy(str) for part in ("sentence", "word", "label")}
    return texts | {"line": sample.line.to_numpy(), "index": sample.index.to_numpy()}


def lent_words(name: str, task: str, words: int) -> pd.DataFrame:
    """So many training words of a published corpus, with its usual labels as `task`.

    They are cached, since it takes half a minute to read the files of fifty corpora.
    """
    published_files(name, only_first=True)  # a corpus that is not at hand lends nothing
    stored = cached(_sample_of, name, checksums(name), words)
    sample = pd.DataFrame({"line": stored["line"], "language": name}, stored["index"])
    sample = sample.assign(sentence=stored["sentence"], split="train", word=stored["word"])
    labels = pd.Series(stored["label"], sample.index, "str")
    return sample.assign(**{task: labels.mask(labels == "")})


def published_sources(
    words: int = POOL_WORDS, like: pd.DataFrame | None = None, most: int | None = None
) -> dict[str, pd.DataFrame]:
    """So many words of each published corpus that lends POS tags, in a column `pos`.

    With `like`, it is each that has this corpus's tag set, and none of its sentences. A published
    corpus borrows from no other of its language.
    """
    task = "pos"
    tag_set: str | None = "POS"
    own_language = None
    if like is not None:
        task = label_columns(like)[0]
    if like is not None and len(like):
        tag_set = standard_set(label_types(like[like.split == "train"], task))
        own_language = PUBLISHED.language.get(like.language.iloc[0])
    known = {"POS": POOLED, "entities": ENTITIES, None: []}[tag_set]
    lenders = [n for n in known if can_lend(n) and PUBLISHED.language[n] != own_language]
    if tag_set == "entities":  # they are rare, and few corpora have them
        words *= 4
    found: dict[str, pd.DataFrame] = {}
    try:
        for name in lenders[:most]:
            lent = lent_words(name, task, words)
            kept = lent if like is None else without_sentences(lent, like)
            if len(kept) and standard_set(label_types(lent, task)) == tag_set:
                found[name] = kept
    except UnavailableError as error:
        warn(f"Using only the {len(found)} published corpora at hand. {error}")
    return found


def _pool(corpus: pd.DataFrame, kind: str) -> pd.DataFrame:
    found = published_sources(like=corpus) if kind == "also" else {}
    if not found:
        raise InputError(
            f"{POOL} is for `also`, and only where a published corpus has your tag set: "
            "universal POS tags, or the entities PER, ORG and LOC."
        )
    return pd.concat(found.values(), ignore_index=True)


def _lender(language: str, for_entities: bool) -> str | None:
    """The published corpus that a language lends: one with today's tags, if it has any."""
    name = published_name(language, ENTITIES) if for_entities else None
    if name := name or published_name(language, TODAYS_POS):
        if not can_lend(name):
            raise InputError(
                f"Today's {PUBLISHED.language[name]} treebank is all one test file, and no test "
                "file is lent. If you will never score on it, give its path as the source."
            )
        return name
    if name := published_name(language):
        warn(f"{language} has only the tags of Universal Dependencies 1, where a copula is a VERB.")
    return name


def _source(name: str, kind: str, own: CorpusFiles | None, corpus: pd.DataFrame) -> pd.DataFrame:
    """The training words of a SOURCE. `kind` is aux or also."""
    tasks = label_columns(corpus)
    train = corpus[corpus.split == "train"]
    if not is_file(name) and name.lower() == POOL:
        return _pool(corpus, kind)
    if own and not is_file(name) and (found := own.train.find(name)):
        if kind == "also" or task_name(found) in tasks:
            why = (
                "is the task itself"
                if task_name(found) in tasks
                else "is another task: give it as aux"
            )
            raise InputError(f"The column {name!r} {why}.")
        words = replace(own, files={"train": own.train}).table(**{f"aux {found}": found})
        return words[words.sentence.isin(train.sentence)]

    place = name
    wanted = ""
    names_sheet = is_file(name) and name.count("#") == 1
    if "#" in name and not names_sheet and not Path(name).expanduser().is_file():
        place, _, wanted = name.rpartition("#")
    for_entities = kind == "also" and are_entities(train[tasks[0]].unique())
    lender = None if is_file(place) else _lender(place, for_entities)
    if not (lender or is_file(place) or Path(place).expanduser().exists()):
        column = f", and no column of {own.train.path}. {own.train.listed()}" if own else "."
        raise InputError(f"{kind}: {name!r} is no file, no published language{column}")
    files = CorpusFiles.open(lender or place, [wanted], only_train=True)
    if kind == "also":
        columns = {task: found for task in tasks[1:] if (found := files.train.find(task))}
        words = files.table(**{tasks[0]: files.choose(wanted, like=tasks[0])} | columns)
    else:
        if not wanted and is_file(name) and files.train.conllu and "deprel" in files.train.columns:
            wanted = "deprel"
        words = files.table(**{f"aux {ShortNames([name])(name)}": files.choose(wanted)})
    words = words[words.split == "train"]
    return subset(words, train=max(SOURCE_WORDS, len(train))) if lender else words


def read_sources(
    own: CorpusFiles | None, corpus: pd.DataFrame, aux: Sequence[str], also: Sequence[str]
) -> dict[str, pd.DataFrame]:
    sources = {}
    short = ShortNames([*aux, *also])
    for kind, names in ("aux", aux), ("also", also):
        for name in dict.fromkeys(names):
            called = f"{name} ({kind})" if name in aux and name in also else name
            sources[short(called)] = _source(name, kind, own, corpus)
    return sources


class OwnCorpus:
    """The user's files, opened once; each task's column in them; and the `corpus` that they give.

    That is cut to so many training `words`. `dev=FILE` or `test=FILE` replaces that split.
    """

    def __init__(
        self,
        data: str | Path,
        task: str | Sequence[str] | None = None,
        aux: Sequence[str] = (),
        words: int | None = None,
        word_column: str | None = None,
        **other_files: Path | None,
    ) -> None:
        tasks: Sequence[str | None] = [task] if isinstance(task, str) else task or [None]
        # A language or a file names no column, and may be spelt like the file's first word.
        asked = [*tasks, *(name for name in aux if not published_name(name) and not is_file(name))]
        self.files = CorpusFiles.open(data, asked, word_column)
        for split, path in other_files.items():
            if path:
                self.files.files[split] = read_tokens(path, asked=asked, words=word_column)
        self.columns = {task_name(column): column for column in map(self.files.choose, tasks)}
        self.corpus = subset(self.files.with_spacing(self.files.table(**self.columns)), train=words)
        for column in self.columns:  # before any source is downloaded
            check_size(self.corpus[self.corpus.split == "train"], column, self.files.name)

    def inputs(self, aux: Sequence[str], also: Sequence[str], only_first: bool = False) -> Inputs:
        """The corpus, with all its tasks or only the first, and these sources for it."""
        corpus = self.corpus.drop(columns=list(self.columns)[1:] if only_first else [])
        return Inputs(corpus, read_sources(self.files, corpus, aux, also))


def read_inputs(
    data: str | Path,
    task: str | Sequence[str] | None = None,
    aux: Sequence[str] = (),
    also: Sequence[str] = (),
    words: int | None = None,
    word_column: str | None = None,
    **other_files: Path | None,
) -> Inputs:
    """A corpus, cut to so many training `words`, and its sources. docs/tagger.md has the forms."""
    return OwnCorpus(data, task, aux, words, word_column, **other_files).inputs(aux, also)


def load_sample(
    name: str,
    task: str | None = None,
    called: str = "pos",
    train: int | None = None,
    test: int | None = None,
) -> pd.DataFrame:
    """So many words of a corpus's train and test, with one column of labels, named as `called`.

    A corpus with no test split gives the last 30% of its sentences for that. Dev is left out.
    """
    corpus = read_inputs(name, task).corpus.drop(columns=["line", AS_WRITTEN], errors="ignore")
    corpus = corpus.rename(columns={label_columns(corpus)[0]: called})
    if not (corpus.split == "test").any():
        corpus = carve(corpus, "test", 0.3)
    return subset(corpus, train=train, dev=0, test=test)
