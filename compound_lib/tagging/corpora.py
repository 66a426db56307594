"""Finds and reads corpora.

A corpus is a DataFrame with a row per word: language, sentence, split, word, then its labels.
"""

import re
from collections.abc import Collection
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd

from compound_lib.errors import InputError
from compound_lib.io.downloads import fetch_pinned, pinned
from compound_lib.io.token_columns import TokenFile
from compound_lib.io.tokens import read_tokens
from compound_lib.tagging.spans import sentence_starts

WORDS = ["language", "sentence", "split", "word"]
NOT_LABELS = *WORDS, "line", "source", "weight", "gold"
SEMANTIC_LANGUAGES = "en", "de", "it", "nl"
SPLITS = "train", "dev", "test"
TREEBANK = re.compile(r"UniversalDependencies/UD_(\w+)-.*/(([a-z]+)\w*)-ud-test\.conllu")
_PINNED = [found for name in pinned() if (found := TREEBANK.fullmatch(name))]
LANGUAGES = {found[3]: found[1].replace("_", " ") for found in _PINNED}
ENTITIES = {
    "da-entities": "/da_ddt-ud-{}.iob2",
    "no-entities": "/no_bokmaal-ud-{}.conllu",
    "sk-entities": "/sk_snk-ud-{}.iob2",
    "sv-entities": "/sv_talbanken-ud-{}.iob2",
}
PUBLISHED = {found[3]: f"/{found[2]}-ud-{{}}.conllu" for found in _PINNED} | ENTITIES
SPLIT_NAMES = {"train": "train", "dev": "dev|(?<![a-z])val|testa", "test": "test(?!a)"}


def language_code(language: str) -> str | None:
    codes = {code: code for code in LANGUAGES} | {n.lower(): c for c, n in LANGUAGES.items()}
    return codes.get(language.lower())


def identify(language: str) -> str | Path:
    """The code of a published treebank, from its code or name; or else a path that exists."""
    if code := language_code(language):
        return code
    if language and (path := Path(language).expanduser()).exists():
        return path
    known = ", ".join(f"{code} ({name})" for code, name in LANGUAGES.items())
    raise InputError(f"No language or file {language!r}. The known languages are {known}.")


def _in_folder(path: Path) -> dict[str, Path]:
    """CoNLL-U files come first: a treebank's folder also has its plain text."""
    files = sorted(filter(Path.is_file, path.glob("[!.]*")))
    files = [file for file in files if file.suffix.lower() == ".conllu"] or files
    found = {s: [f for f in files if re.search(n, f.name, re.I)] for s, n in SPLIT_NAMES.items()}
    named = [file for paths in found.values() for file in paths]
    several = any(len(paths) > 1 for paths in found.values()) or len(set(named)) < len(named)
    if several or not (found["train"] or found["dev"]):
        raise InputError(
            f"{path} must hold one file with train in its name, and at most one each with dev and "
            f"test. It has {', '.join(file.name for file in (named or files)[:10]) or 'none'}."
        )
    return {split: paths[0] for split, paths in found.items() if paths}


def split_files(source: str | Path) -> dict[str, Path]:
    """The file of each split of a corpus. With no train file, dev serves as one."""
    if isinstance(source, Path):
        files = _in_folder(source) if source.is_dir() else {"train": source}
    else:
        endings = {split: PUBLISHED[source].format(split) for split in SPLITS}
        there = {s: e for s, e in endings.items() if any(name.endswith(e) for name in pinned())}
        files = {split: fetch_pinned(ending) for split, ending in there.items()}
    return files if "train" in files else {"train": files.pop("dev")} | files


def words_in(file: TokenFile, language: str, split: str, task: str) -> pd.DataFrame:
    """The file's words as a corpus, indexed by their lines."""
    sentence = f"{language}/{task}/{split}/" + file.sentences.astype("str")
    about = {"language": language, "sentence": sentence, "split": split, "word": file.words}
    return pd.DataFrame(about).rename_axis("line")


@dataclass(frozen=True)
class CorpusFiles:
    """The file of each split of a corpus, as it was read."""

    name: str
    files: dict[str, TokenFile]

    @classmethod
    def open(cls, name: str | Path, asked: Collection[str | None] = ()) -> "CorpusFiles":
        """A file of that name comes before a published corpus."""
        if isinstance(name, Path) or Path(name).expanduser().is_file():
            source: str | Path = Path(name).expanduser()
        elif name.lower().endswith("-entities") and not Path(name).exists():
            if (source := f"{language_code(name[:-9])}-entities") not in ENTITIES:
                raise InputError(f"No corpus {name!r}. Entities: {', '.join(ENTITIES)}.")
        else:
            source = identify(name)
        files = {
            split: read_tokens(path, asked=asked) for split, path in split_files(source).items()
        }
        return cls(str(source), files)

    @property
    def train(self) -> TokenFile:
        return self.files["train"]

    def choose(self, column: str | None = None, like: str | None = None) -> str:
        if self.name in ENTITIES and not column and self.train.conllu:
            return "misc:name"
        return self.train.choose(column, like)

    def table(self, **columns: str) -> pd.DataFrame:
        """The words of all splits, with these columns of the train file under these names."""
        parts = []
        for split, file in self.files.items():
            words = words_in(file, self.name, split, "words")
            for name, column in columns.items():
                own = column if file.conllu and self.train.conllu else file.find(column)
                alone = column == self.train.names.get(self.train.usual or 0)
                words[name] = file.labels(own or file.choose(None if alone else column))
            parts.append(words)
        return pd.concat(parts).reset_index()


def task_name(column: str) -> str:
    """The name in a corpus of a file's column of labels."""
    return f"{column} label" if column in NOT_LABELS else column


def label_columns(corpus: pd.DataFrame) -> list[str]:
    return [column for column in corpus if column not in NOT_LABELS]


def load_corpus(name_or_path: str | Path) -> pd.DataFrame:
    """A row per word: `language`, `sentence`, `split`, `word`, then a column per label set.

    From a file, a folder with train, dev and test files, a language, or such as `da-entities`.
    """
    source = CorpusFiles.open(name_or_path)
    columns = {task_name(column): column for column in source.train.columns()}
    return source.table(**columns).drop(columns="line")


def _read_treebank(path: Path, language: str, split: str, task: str = "pos") -> pd.DataFrame:
    file = read_tokens(path)
    words = words_in(file, language, split, task).assign(**{task: file.labels(file.choose())})
    if not file.conllu:
        return words.assign(head=None, relation=pd.Series(dtype="str"))
    return words.assign(head=pd.to_numeric(file.cells[7], "coerce"), relation=file.labels("deprel"))


def carve(corpus: pd.DataFrame, split: str, share: float) -> pd.DataFrame:
    """Moves the last sentences of train, that `share` of them or one, to `split`."""
    sentences = corpus.sentence[corpus.split == "train"].unique()
    if len(sentences) < 2:
        raise InputError(
            f"Too few training sentences to set some aside as {split}. "
            "Are the breaks between sentences missing?"
        )
    last = sentences[-max(1, round(share * len(sentences))) :]
    return corpus.assign(split=corpus.split.mask(corpus.sentence.isin(last), split))


def load_treebank(language: str) -> pd.DataFrame:
    """A corpus with `pos`, `head` and `relation`, by a code, a name, a CoNLL-U file or a folder.

    With no train file, dev serves as one. A missing test or dev split is carved from train.
    """
    files, name = split_files(source := identify(language)), str(source)
    corpus = pd.concat(_read_treebank(files[s], name, s) for s in SPLITS if s in files)
    for split, share in ("test", 0.2), ("dev", 0.15):
        corpus = corpus if split in files else carve(corpus, split, share)
    return corpus.reset_index(drop=True)


def load_semantic_tags(language: str = "en") -> pd.DataFrame:
    """The gold part of the Parallel Meaning Bank 4.0.0, with `semantic` and `document`."""
    if (code := identify(language)) not in SEMANTIC_LANGUAGES:
        known = ", ".join(f"{code} ({LANGUAGES[code]})" for code in SEMANTIC_LANGUAGES)
        raise InputError(f"No semantic tags for {language!r}. The known languages are {known}.")
    files = {split: fetch_pinned(f"/{code}/gold/{split}.conll") for split in SPLITS}
    parts = []
    for split, path in files.items():
        lines = pd.Series(path.read_text("utf-8").split("\n"))
        documents = lines.str.extract(r"^# newdoc id = (\S+)", expand=False).ffill().to_numpy()
        part = _read_treebank(path, str(code), split, "semantic")
        parts.append(part.assign(document=documents[part.index - 1]))
    return pd.concat(parts, ignore_index=True)[[*WORDS, "semantic", "document"]]


def sentences_of(corpus: pd.DataFrame, column: str = "word") -> list[tuple[str, ...]]:
    words, bounds = corpus[column].tolist(), [*np.flatnonzero(sentence_starts(corpus)), len(corpus)]
    return [tuple(words[start:stop]) for start, stop in pairwise(bounds)]


def shuffled_sentences(corpus: pd.DataFrame, seed: int = 0) -> pd.Series:
    """The length of each sentence, in a seeded order."""
    lengths = corpus.groupby("sentence", sort=False).size()
    return lengths.iloc[np.random.default_rng(seed).permutation(len(lengths))]


def subset(corpus: pd.DataFrame, seed: int = 0, **words: int | None) -> pd.DataFrame:
    """Whole sentences at random, to about so many words of each split that is named."""
    keep = np.ones(len(corpus), bool)
    for split, most in words.items():
        if most is not None:
            lengths = shuffled_sentences(corpus[corpus.split == split], seed)
            keep &= ~corpus.sentence.isin(lengths.index[lengths.cumsum() - lengths >= most])
    return corpus[keep]
