"""A text as arrays with an entry for each character, from which features are made."""

import unicodedata
from collections.abc import Callable
from functools import cached_property
from zlib import crc32

import numpy as np
import regex

from compound_lib.tagging.cutting import rules
from compound_lib.tagging.cutting.linear import RollingHash

Pieces = Callable[[list[str]], list[list[int]]]  # for each text, where an encoder's pieces start
LETTERS = regex.compile(r"[\w\p{M}]{2,48}")


def script_of(character: str) -> str:
    """The script of a letter or an accent, such as LATIN, or else the class of the character."""
    category = unicodedata.category(character)
    if category[0] in "LM":
        return unicodedata.name(character, "").partition(" ")[0]
    return {"N": "digit", "P": "mark", "S": "mark"}.get(category[0], "other")


def sort_of(character: str) -> str:
    """What training must show, to know the character: its script, or the very mark."""
    script = script_of(character)
    return character if script == "mark" else script


def shifted(values: np.ndarray, places: np.ndarray, offset: int) -> np.ndarray:
    """The values so many steps from each place. Past either end, the end's own."""
    return values[(places + offset).clip(0, len(values) - 1)]


class Characters:
    """`text` has single spaces, and a line break before and after each line."""

    def __init__(self, text: str, pieces: Pieces | None) -> None:
        self.text = text
        self._pieces = pieces
        codes = np.frombuffer(text.encode("utf-32-le", "replace"), "uint32")
        self._distinct, self._which = np.unique(codes, return_inverse=True)
        self.is_space = codes == ord(" ")
        self.is_break = codes == ord("\n")
        self.is_visible = ~self.is_space & ~self.is_break
        self.letter = self._hashed(str.lower)
        self.category = self._hashed(unicodedata.category)
        self.script = self._hashed(script_of)
        self.sort = self._hashed(sort_of)
        self.is_accent = self._hashed(lambda c: unicodedata.category(c)[0]) == crc32(b"M")
        self._hashes = RollingHash(self.letter)
        self.rule_ends = rules.token_ends(text)

    def _hashed(self, describe: Callable[[str], str]) -> np.ndarray:
        described = [crc32(describe(chr(code)).encode()) for code in self._distinct]
        return np.array(described, "uint64")[self._which]

    @cached_property
    def piece_ends(self) -> np.ndarray:
        """Where the rules cut, and where the encoder's tokeniser cuts between letters."""
        ends = np.ones(len(self.text), bool)
        runs = list(LETTERS.finditer(self.text))
        distinct = list({run[0] for run in runs})
        found = self._pieces(distinct) if self._pieces else [[]] * len(distinct)
        inside = {}
        for letters, starts in zip(distinct, found, strict=True):
            inside[letters] = [at in starts for at in range(1, len(letters))]
        for run in runs:
            ends[run.start() : run.end() - 1] = inside[run[0]]
        return ends

    def between(self, starts: np.ndarray, stops: np.ndarray) -> np.ndarray:
        """The hash of each stretch of the text, in lower case."""
        return self._hashes.between(starts, stops)

    def around(self, ends: np.ndarray, gaps: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For the gap after each character, the nearest cuts before and after it."""
        cuts = np.flatnonzero(ends | ~self.is_visible) + 1
        before = cuts[np.searchsorted(cuts, gaps, "right") - 1]
        after = shifted(cuts, np.searchsorted(cuts, self.following(gaps), "right"), 0)
        return before, after

    def following(self, gaps: np.ndarray) -> np.ndarray:
        """The place of the next character but a space."""
        return gaps + 1 + self.is_space[gaps + 1]

    def tokens(self, ends: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The start and the stop of each token."""
        lasts = np.flatnonzero(ends)
        visible = np.flatnonzero(self.is_visible)
        firsts = visible[np.searchsorted(visible, np.r_[0, lasts[:-1] + 1])]
        return firsts, lasts + 1
