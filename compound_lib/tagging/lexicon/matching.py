"""How much of a text a word list matches, and what would match more."""

import unicodedata
from collections import Counter
from collections.abc import Callable

import pandas as pd
import regex

from compound_lib.errors import some_of
from compound_lib.tagging.lexicon.tables import keys

MARK = regex.compile(r"\p{Mn}")
RARER = 20  # a letter is missing from one side if it is so many times rarer there


def _forms(words: pd.Series) -> pd.Series:
    """The count of each form that has a letter."""
    counts = words.value_counts()
    counts = counts[[any(map(str.isalpha, word)) for word in counts.index]]
    return counts.groupby(keys(map(str.lower, counts.index))).sum()


def share_matched(listed: pd.Series, words: pd.Series, fold: Callable[[str], str] = str) -> float:
    """Of the running words, if both sides are spelt as `fold` has it."""
    known = set(map(fold, _forms(listed).index))
    counts = _forms(words)
    return counts[[fold(form) in known for form in counts.index]].sum() / max(1, counts.sum())


def _unshared_letters(listed: pd.Series, words: pd.Series) -> list[str]:
    counts = [Counter("".join(_forms(side).index)) for side in (listed, words)]
    shares = pd.DataFrame(counts).T.fillna(0)
    shares /= shares.sum()
    is_unshared = shares.max(axis=1) > RARER * shares.min(axis=1)
    commonest_first = shares[is_unshared].max(axis=1).sort_values(ascending=False)
    return [letter for letter in commonest_first.index if letter.isalpha()]


def why_few_match(name: str, listed: pd.Series, words: pd.Series) -> str:
    """A sentence on a difference in spelling that hides many matches, or an empty text."""
    letters = _unshared_letters(listed, words)
    alike = dict.fromkeys(map(ord, letters), "?")
    named = some_of(f"{letter} (U+{ord(letter):04X})" for letter in letters)
    causes: dict[str, Callable[[str], str]] = {
        "without tone marks and accents": lambda w: MARK.sub("", unicodedata.normalize("NFD", w)),
        f"but for lookalike letters, which only one side has: {named}": lambda w: w.translate(
            alike
        ),
    }
    share = share_matched(listed, words)
    for cause, fold in causes.items():
        if (more := share_matched(listed, words, fold)) > max(1.2 * share, share + 0.05):
            return f"{name} matches {share:.0%} of your words, and would match {more:.0%} {cause}."
    return ""
