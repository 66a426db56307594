"""What to leave out of running text: sentences that a corpus has already, and junk."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
import regex

from compound_lib.tagging.corpora import AS_WRITTEN
from compound_lib.tagging.cutting.linear import RollingHash
from compound_lib.tagging.cutting.rules import ADDRESS
from compound_lib.tagging.labels.spans import sentence_starts
from compound_lib.tagging.sentences import plain_text, sentences_of

RUN = 20  # letters. Texts are compared by their runs of this length
NO_LETTERS = regex.compile(r"[^\p{L}\p{M}\p{N}]+")
LETTER = regex.compile(r"[\p{L}\p{M}]")
NO_LANGUAGE = regex.compile(rf"{ADDRESS}|\S*\w\.[a-z]{{2,4}}|\w*_\w*\d\w*")  # as in photo_12.jpg
MARKUP = regex.compile(r"</?[a-z][^<>]*>|\{[^{}]*[:=][^{}]*\}")


def _runs(texts: list[str]) -> tuple[np.ndarray, np.ndarray]:
    """The hash of each run of letters, and the number of its text."""
    lengths = np.array([len(text) for text in texts], int)
    owner = np.repeat(np.arange(len(texts)), lengths)
    starts = np.flatnonzero(owner[: -RUN + 1] == owner[RUN - 1 :])
    codes = np.frombuffer("".join(texts).encode("utf-32-le", "replace"), "uint32")
    return RollingHash(codes).between(starts, starts + RUN), owner[starts]


def sentences_written(words: pd.DataFrame) -> list[str]:
    """Each sentence's text, in which a multiword token stands whole if the corpus records it."""
    written = words.get(AS_WRITTEN, words.word).fillna(words.word)
    return ["".join(sentence) for sentence in sentences_of(words.assign(word=written))]


def is_among(words: pd.DataFrame, texts: Iterable[str]) -> np.ndarray:
    """For each word, whether its sentence is one of the texts, or shares many letters with one.

    So it is found even if it was cut otherwise, or had a spelling mended.
    """
    theirs = list({NO_LETTERS.sub("", plain_text(text)) for text in texts})
    ours = [NO_LETTERS.sub("", plain_text(text)) for text in sentences_written(words)]
    known = pd.Index(pd.unique(_runs(theirs)[0]))
    found = pd.Series(ours).isin(theirs).to_numpy(copy=True)
    for start in range(0, len(ours), 5000):
        part = ours[start : start + 5000]
        runs, owner = _runs(part)
        total = np.bincount(owner, minlength=len(part))
        shared = np.bincount(owner, known.get_indexer(runs) >= 0, len(part))
        found[start : start + 5000] |= shared > np.minimum(total / 2, RUN)
    return found[sentence_starts(words).cumsum() - 1]


def _letters_in(words: pd.Series) -> pd.Series:
    """The number of letters in each word. An address or the name of a file has none."""
    counts = {w: 0 if NO_LANGUAGE.fullmatch(w) else len(LETTER.findall(w)) for w in words.unique()}
    return words.map(counts)


def is_junk(words: pd.DataFrame, corpus: pd.DataFrame) -> np.ndarray:
    """For each word, whether its sentence is no language: a page number, a rule, an address.

    Such a line has far fewer letters than the `corpus` has, or markup, or comes again and again
    with other numbers, as a running head does.
    """
    if words.empty:
        return np.zeros(0, bool)
    sentence = sentence_starts(words).cumsum() - 1
    share = np.bincount(sentence, _letters_in(words.word)) / np.bincount(
        sentence, words.word.str.len()
    )
    usual = _letters_in(corpus.word).sum() / corpus.word.str.len().sum() if len(corpus) else 0.9
    texts = pd.Series(sentences_written(words))
    has_markup = texts.map(lambda text: len(MARKUP.sub("", text)) < len(text) / 2)
    variants = texts.groupby(texts.str.replace(r"\d+", "0", regex=True)).transform("nunique")
    return ((share < 0.7 * usual) | has_markup | (variants > 2)).to_numpy()[sentence]


def is_address(words: pd.Series) -> pd.Series:
    return words.isin([word for word in words.unique() if NO_LANGUAGE.fullmatch(word)])
