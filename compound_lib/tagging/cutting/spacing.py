"""How words stand in their text.

A word *as written* is its token, and then whatever came before the next one: "dog " or "dog". The
first word of a multiword token has the whole token, and its other words have "". So the words as
written add up to the text.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import pairwise

import regex

from compound_lib.tagging.cutting.rules import UNSPACED

# Spaces, control characters, and direction marks anywhere but inside a word.
BLANK = r"[\s\p{Cc}\u200b\ufeff]|(?<![\p{L}\p{M}])\p{Bidi_Control}|\p{Bidi_Control}(?!\p{L})"
BLANKS = regex.compile(f"((?:{BLANK})+)")
AS_WRITTEN = regex.compile(r"(?s)([\s\p{Cc}\u200b\ufeff\p{Bidi_Control}]*)(.*?)((?1))")
NO_SPACE_BEFORE = regex.compile(r"[\p{Pe}\p{Pf}\p{Terminal_Punctuation}…%]+")
NO_SPACE_AFTER = regex.compile(r"[\p{Ps}\p{Pi}\p{Sc}¿¡]")
ENCLITIC = regex.compile(r"(?i)['’]\p{L}{1,2}|n['’]t")
ELIDED = regex.compile(r"\p{L}+['’]")
IS_UNSPACED = regex.compile(UNSPACED)


@lru_cache(2**16)
def parts_of(written: str) -> tuple[str, str, str]:
    """The blanks before a token, the token, and the blanks after it."""
    return AS_WRITTEN.fullmatch(written).groups()


def tokens_of(words: Sequence[str], as_written: Sequence[str]) -> Iterator[tuple[str, slice]]:
    """Each token as written, and the positions of its words."""
    firsts = [at for at, written in enumerate(as_written) if written or not at]
    for first, stop in zip(firsts, [*firsts[1:], len(words)], strict=True):
        yield as_written[first] or f"{words[first]} ", slice(first, stop)


def aligned(words: Sequence[str], text: str) -> list[str] | None:
    """The words as written in the text of their sentence. None if they do not add up to it."""
    as_written = []
    rest = text.strip()
    for word in words:
        if not rest.startswith(word):
            return None
        after = rest[len(word) :]
        rest = after.lstrip()
        as_written.append(word if after and after == rest else f"{word} ")
    return None if rest else as_written


def are_unspaced(before: str, after: str) -> bool:
    """Whether both texts are in a script that sets no space between words, where they meet."""
    return bool(IS_UNSPACED.match(before[-1:]) and IS_UNSPACED.match(after))


def guessed_spacing(sentences: Sequence[Sequence[str]]) -> list[list[str]]:
    """The space that most likely followed each word, for a file that has no record of spaces.

    A corpus that cuts "well-known" or "l'eau" in two has few words with such a mark inside.
    """
    words = [word for sentence in sentences for word in sentence]
    inside = Counter(mark for word in words for mark in set(word[1:-1].replace("’", "'")))
    cuts_at_hyphens = words.count("-") > inside["-"]
    at_an_end = sum(1 for word in words if ELIDED.fullmatch(word) or ENCLITIC.fullmatch(word))
    cuts_at_apostrophes = at_an_end > inside["'"] / 2
    unspaced = sum(1 for word in words if IS_UNSPACED.match(word))

    def is_tight(word: str, following: str, in_quotes: bool) -> bool:
        if NO_SPACE_AFTER.fullmatch(word) or NO_SPACE_BEFORE.fullmatch(following):
            return True
        if (word == '"' and in_quotes) or (following == '"' and in_quotes):
            return True
        if cuts_at_hyphens and "-" in (word, following):
            return True
        if cuts_at_apostrophes and (ELIDED.fullmatch(word) or ENCLITIC.fullmatch(following)):
            return True
        meets_unspaced = IS_UNSPACED.match(word[-1:]) or IS_UNSPACED.match(following)
        return bool(meets_unspaced) and unspaced > len(words) / 2

    spaces: list[list[str]] = []
    for sentence in sentences:
        in_quotes = False
        spaces.append([])
        for word, following in pairwise([*sentence, ""]):
            if word == '"':
                in_quotes = not in_quotes
            is_last_letter = not following and word[-1:].isalpha()
            tight = is_tight(word, following, in_quotes) and not is_last_letter
            spaces[-1].append("" if tight else " ")
    return spaces
