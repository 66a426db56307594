"""Finds and reads corpora.

A corpus is a DataFrame with a row per word: language, sentence, split, word, then its labels.
"""

import logging
import re
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from compound_lib.errors import InputError, reading
from compound_lib.files.downloads import published_file
from compound_lib.files.tables import SPLITS, split_sheet
from compound_lib.holding_out import divide
from compound_lib.tagging.cutting.characters import Pieces
from compound_lib.tagging.cutting.cutter import Cutter, Sentence
from compound_lib.tagging.formats.checks import check_round
from compound_lib.tagging.formats.sentences import as_written
from compound_lib.tagging.formats.token_file import TokenFile
from compound_lib.tagging.formats.tokens import read_tokens
from compound_lib.tagging.published import LANGUAGES, PUBLISHED, identify, published_files
from compound_lib.tagging.sentences import sentences_of

WORDS = ["language", "sentence", "split", "word"]
AS_WRITTEN = "as_written"  # each word's token and the space after it, for a file that records them
NOT_LABELS = *WORDS, AS_WRITTEN, "line", "source", "gold"
SEMANTIC_LANGUAGES = "en", "de", "it", "nl"
IN_FILE_NAMES = {
    "train": {"train", "training"},
    "dev": {"dev", "devel", "development", "val", "valid", "validation", "testa"},
    "test": {"test", "testing", "testb"},
}


def _in_folder(path: Path) -> dict[str, Path]:
    """CoNLL-U files come first: a treebank's folder also has its plain text."""
    files = sorted(filter(Path.is_file, path.glob("[!.]*")))
    files = [file for file in files if ".conllu" in file.name.lower()] or files
    parts = {
        file: {p.lower() for p in re.findall("[A-Z]?[a-z]+|[A-Z]+", file.name)} for file in files
    }
    found = {
        s: [file for file in files if parts[file] & names] for s, names in IN_FILE_NAMES.items()
    }
    named = [file for paths in found.values() for file in paths]
    several = any(len(paths) > 1 for paths in found.values()) or len(set(named)) < len(named)
    if several or not (found["train"] or found["dev"]):
        raise InputError(
            f"{path} must hold one file with train in its name, and at most one each with dev and "
            f"test. It has {', '.join(file.name for file in (named or files)[:10]) or 'none'}."
        )
    return {split: paths[0] for split, paths in found.items() if paths}


def split_files(source: str | Path, only_train: bool = False) -> dict[str, Path]:
    """The file of each split of a corpus. With no train file, the next one serves as train."""
    if isinstance(source, Path):
        files = _in_folder(source) if source.is_dir() else {"train": source}
    else:
        files = published_files(source, only_train)
    train = files.pop(next(iter(files)))
    return {"train": train} if only_train else {"train": train} | files


def words_in(file: TokenFile, language: str, split: str, task: str) -> pd.DataFrame:
    """The file's words as a corpus, indexed by their lines. A train file may name other splits."""
    sentence = f"{language}/{task}/{split}/" + file.sentences.astype("str")
    splits = file.splits if split == "train" and file.splits is not None else split
    about = {"language": language, "sentence": sentence, "split": splits, "word": file.words}
    return pd.DataFrame(about).rename_axis("line")


def is_file(name: str | Path) -> bool:
    return split_sheet(Path(name).expanduser())[0].is_file()


@dataclass(frozen=True)
class CorpusFiles:
    """The file of each split of a corpus, as it was read."""

    name: str
    files: dict[str, TokenFile]

    @classmethod
    def open(
        cls,
        name: str | Path,
        asked: Collection[str | None] = (),
        words: str | None = None,
        only_train: bool = False,
    ) -> "CorpusFiles":
        """A file of that name comes before a published corpus."""
        source = (
            Path(name).expanduser() if isinstance(name, Path) or is_file(name) else identify(name)
        )
        paths = split_files(source, only_train)
        files = {
            split: read_tokens(path, asked=asked, words=words) for split, path in paths.items()
        }
        return cls(str(source), files)

    @property
    def train(self) -> TokenFile:
        return self.files["train"]

    def choose(self, column: str | None = None, like: str | None = None) -> str:
        if self.name == "no-entities" and not column:
            return "misc:name"
        return self.train.choose(column, like)

    def table(self, **columns: str) -> pd.DataFrame:
        """The words of all splits, with these columns of the train file under these names."""
        parts = []
        for split, file in self.files.items():
            words = words_in(file, self.name, split, "words")
            read = []
            for name, column in columns.items():
                alone = column == self.train.names.get(self.train.usual or 0)
                is_key = (
                    file.conllu and self.train.conllu and column not in self.train.names.values()
                )
                read.append(column if is_key else file.choose(None if alone else column, column))
                words[name] = file.labels(read[-1])
                check_round(file, read[-1], words[name])
            if self.name not in PUBLISHED.index and reading.isEnabledFor(logging.INFO):
                reading.info(file.summary(*read))
            parts.append(words)
        return pd.concat(parts).reset_index()

    def with_spacing(self, table: pd.DataFrame) -> pd.DataFrame:
        """The whole `table`, with the words as written if the train file records that."""
        written = [word for file in self.files.values() for word in as_written(file)]
        has_record = not all(word.endswith(" ") for word in written)
        return table.assign(**{AS_WRITTEN: written}) if has_record else table


def task_name(column: str) -> str:
    """The name in a corpus of a file's column of labels."""
    return f"{column} label" if column in NOT_LABELS else column


def label_columns(corpus: pd.DataFrame) -> list[str]:
    return [column for column in corpus if column not in NOT_LABELS]


def load_corpus(name_or_path: str | Path, words: str | int | None = None) -> pd.DataFrame:
    """A row per word: `language`, `sentence`, `split`, `word`, then a column per label set.

    From a file, a folder with train, dev and test files, a language, or such as `da-entities`.
    `words` is the name or number of the file's column of words, if that needs saying.
    """
    source = CorpusFiles.open(name_or_path, words=str(words) if words else None)
    columns = {task_name(column): column for column in source.train.columns}
    return source.with_spacing(source.table(**columns)).drop(columns="line")


def _read_treebank(path: Path, language: str, split: str, task: str = "pos") -> pd.DataFrame:
    file = read_tokens(path)
    words = words_in(file, language, split, task).assign(**{task: file.labels(file.choose())})
    if not file.conllu or file.names.get(8) != "deprel":
        return words.assign(head=None, relation=pd.Series(dtype="str"))
    return words.assign(head=pd.to_numeric(file.cells[7], "coerce"), relation=file.labels("deprel"))


def carve(corpus: pd.DataFrame, split: str, share: float) -> pd.DataFrame:
    """Moves the last sentences of train, that `share` of them or one, to `split`."""
    sentences = corpus.sentence[corpus.split == "train"]
    count = sentences.nunique()
    if count < 2:
        raise InputError(
            f"Too few training sentences to set some aside as {split}. "
            "Are the breaks between sentences missing?"
        )
    kept = count - max(1, round(share * count))
    parts = divide(sentences, {"train": kept / count, split: 1}, seed=None)
    is_moved = corpus.sentence.isin(sentences[parts == split])
    return corpus.assign(split=corpus.split.mask(is_moved, split))


def load_treebank(language: str) -> pd.DataFrame:
    """A corpus with `pos`, `head` and `relation`, by a code, a name, a CoNLL-U file or a folder.

    With no train file, dev serves as one. A missing test or dev split is carved from train.
    """
    source = identify(language)
    files = split_files(source)
    name = str(source)
    corpus = pd.concat(_read_treebank(files[s], name, s) for s in SPLITS if s in files)
    for split, share in ("test", 0.2), ("dev", 0.15):
        if not (corpus.split == split).any():
            corpus = carve(corpus, split, share)
    return corpus.reset_index(drop=True)


def load_semantic_tags(language: str = "en") -> pd.DataFrame:
    """The gold part of the Parallel Meaning Bank 4.0.0, with `semantic` and `document`."""
    code = identify(language)
    if code not in SEMANTIC_LANGUAGES:
        known = ", ".join(f"{code} ({LANGUAGES[code]})" for code in SEMANTIC_LANGUAGES)
        raise InputError(f"No semantic tags for {language!r}. The known languages are {known}.")
    files = {split: published_file(f"/{code}/gold/{split}.conll") for split in SPLITS}
    parts = []
    for split, path in files.items():
        lines = pd.Series(path.read_text("utf-8").split("\n"))
        documents = lines.str.extract(r"^# newdoc id = (\S+)", expand=False).ffill().to_numpy()
        part = _read_treebank(path, str(code), split, "semantic")
        parts.append(part.assign(document=documents[part.index - 1]))
    return pd.concat(parts, ignore_index=True)[[*WORDS, "semantic", "document"]]


def learn_cutter(words: pd.DataFrame, pieces: Pieces | None) -> Cutter:
    """A cutter that cuts running text as these words were cut."""
    spaced = words.word + " "
    written = words[AS_WRITTEN].fillna(spaced) if AS_WRITTEN in words else spaced
    as_written = sentences_of(words.assign(word=written))
    return Cutter.learn(list(map(Sentence, sentences_of(words), as_written)), pieces)


def shuffled_sentences(corpus: pd.DataFrame, seed: int = 0) -> pd.Series:
    """The length of each sentence, in a seeded order."""
    lengths = corpus.groupby("sentence", sort=False).size()
    return lengths.iloc[np.random.default_rng(seed).permutation(len(lengths))]


def subset(
    corpus: pd.DataFrame,
    seed: int = 0,
    *,
    train: int | None = None,
    dev: int | None = None,
    test: int | None = None,
) -> pd.DataFrame:
    """Whole sentences at random, to about so many words of each split that is named."""
    keep = np.ones(len(corpus), bool)
    for split, most in {"train": train, "dev": dev, "test": test}.items():
        if most is not None:
            lengths = shuffled_sentences(corpus[corpus.split == split], seed)
            keep &= ~corpus.sentence.isin(lengths.index[lengths.cumsum() - lengths >= most])
    return corpus[keep]
