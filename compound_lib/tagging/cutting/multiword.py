"""Divides a token into the words that it stands for, as training divided such tokens.

A rule takes something off each end of a token, and puts words in their place. That for "Ada's"
takes off "'s", and so fits "Omar's" too. The rule for "au" takes all, and gives "à" and "le".
It is written as JSON: [old start, words before, old ending, words after].
"""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from zlib import crc32

import numpy as np

from compound_lib.tagging.cutting.characters import Pieces
from compound_lib.tagging.cutting.linear import Linear

MOST_RULES = 1000
LONGEST_END = 8  # characters that a rule takes off one end
PULL = 0.3
FEATURES = 12
Words = tuple[str, ...]


def _plain(text: str) -> str:
    """In lower case and with one kind of apostrophe, character for character."""
    return "".join(character.lower()[0] for character in text).replace("’", "'")


def rule_for(token: str, words: Words) -> str:
    token = _plain(token)
    words = tuple(map(_plain, words))
    inside = [at for at, word in enumerate(words) if word in token and len(word) > 1]
    rule = [token, words, "", ()]
    if inside:
        host = max(inside, key=lambda at: (words[at].isalpha(), len(words[at])))
        start, _, ending = token.rpartition(words[host]) if host else token.partition(words[host])
        if max(len(start), len(ending)) <= LONGEST_END and (start or ending):
            rule = [start, words[:host], ending, words[host + 1 :]]
    return json.dumps(rule, ensure_ascii=False)


def _as_in(written: str, words: Sequence[str]) -> list[str]:
    """The words, in the letters of the text that they replace as far as they match it."""
    if "".join(words) == _plain(written):
        bounds = np.cumsum([0, *map(len, words)])
        return [written[start:stop] for start, stop in zip(bounds, bounds[1:], strict=False)]
    if words and written[:1].isupper():
        return [words[0].capitalize(), *words[1:]]
    return list(words)


def _code(text: str) -> int:
    return crc32(text.encode(errors="replace"))


@dataclass(frozen=True)
class Divider:
    """`known` has a hash of each word that training showed."""

    rules: np.ndarray
    known: np.ndarray
    model: Linear | None

    @classmethod
    def learn(cls, tokens: Sequence[tuple[str, Words]], pieces: Pieces | None) -> "Divider":
        """From tokens and their words. Each form counts once, in its commonest reading."""
        readings: dict[str, Counter[str]] = defaultdict(Counter)
        for token, words in tokens:
            readings[_plain(token)][rule_for(token, words) if len(words) > 1 else ""] += 1
        usual = {token: counts.most_common(1)[0][0] for token, counts in readings.items()}
        common = Counter(filter(None, usual.values())).most_common(MOST_RULES)
        rules = np.array([rule for rule, _ in common], str)
        if not common:
            return cls(rules, np.zeros(0, "uint32"), None)

        # A form must not vouch for its own words, since a new one cannot.
        words_of = {_plain(token): set(map(_plain, words)) for token, words in tokens}
        counts = Counter(word for words in words_of.values() for word in words)
        divider = cls(rules, np.unique([_code(word) for word in counts]), None)
        rows = []
        odds = []
        truth = []
        for token, starts in zip(usual, _piece_starts(list(usual), pieces), strict=True):
            for rule, first, last in divider._fitting(token):
                host = token[first:last]
                is_known = counts[host] > int(host in words_of[token])
                rows.append(_features(token, rule, first, last, is_known, starts))
                odds.append(_odds(token, first, last))
                truth.append(rule == usual[token])
        table = np.array(rows, "uint64")
        return cls(rules, divider.known, Linear.fit(table, np.array(odds), np.array(truth), PULL))

    @cached_property
    def _by_ends(self) -> dict[tuple[str, str], list[str]]:
        found = defaultdict(list)
        for rule in self.rules.tolist():
            start, _, ending, _ = json.loads(rule)
            found[start, ending].append(rule)
        return dict(found)

    def _fitting(self, token: str) -> Iterator[tuple[str, int, int]]:
        """Each rule that fits the token, and the bounds of what it leaves."""
        firsts = {*range(min(LONGEST_END + 1, len(token))), len(token)}
        lasts = range(max(1, len(token) - LONGEST_END), len(token) + 1)
        for first, last in product(sorted(firsts), lasts):
            if first < last or first == len(token) == last:
                for rule in self._by_ends.get((token[:first], token[last:]), ()):
                    if first < last or len(json.loads(rule)[1]) > 1:
                        yield rule, first, last

    def divide(self, tokens: Sequence[str], pieces: Pieces | None) -> dict[str, Words]:
        """The words of each of the tokens that has several."""
        if not self.model:
            return {}
        known = set(self.known.tolist())
        options = []
        rows = []
        odds = []
        plain = [_plain(token) for token in tokens]
        for token, form, starts in zip(tokens, plain, _piece_starts(plain, pieces), strict=True):
            for rule, first, last in self._fitting(form):
                options.append((token, rule, first, last))
                odds.append(_odds(form, first, last))
                is_known = _code(form[first:last]) in known
                rows.append(_features(form, rule, first, last, is_known, starts))
        table = np.array(rows, "uint64").reshape(-1, FEATURES)
        scores = self.model.scores(table, np.array(odds))
        divided = {}
        for at in np.argsort(scores, kind="stable"):  # the best comes last, and so stays
            token, rule, first, last = options[at]
            if scores[at] > 0:
                _, before, _, after = json.loads(rule)
                parts = (
                    *_as_in(token[:first], before),
                    token[first:last],
                    *_as_in(token[last:], after),
                )
                divided[token] = tuple(filter(None, parts))
        return divided


def _piece_starts(tokens: list[str], pieces: Pieces | None) -> list[list[int]]:
    return pieces(tokens) if pieces else [[] for _ in tokens]


def _odds(token: str, first: int, last: int) -> float:
    """The log-odds that a rule applies, before any evidence. One with an apostrophe mostly does."""
    return -1.0 if (token[:first] + token[last:]).isalpha() else 1.0


def _features(
    token: str, rule: str, first: int, last: int, is_known: bool, piece_starts: list[int]
) -> list[int]:
    host = token[first:last]
    at_pieces = {first, last} <= {0, len(token), *piece_starts}
    has_mark = not (token[:first] + token[last:]).isalpha()
    of_any_rule = [
        f"whole {not host} mark {has_mark}",
        f"known {is_known} {min(len(host), 4)}",
        f"pieces {at_pieces} {min(len(piece_starts), 3)}",
    ]
    of_this_rule = [
        "",
        f"token {token}",
        f"token again {token}",
        f"known {is_known}",
        f"pieces {at_pieces} {min(len(piece_starts), 2)}",
        f"length {min(len(host), 6)}",
        f"starts {host[:1]}",
        f"starts with {host[:2]}",
        f"ends {host[-2:]}",
    ]
    return [*map(_code, of_any_rule), *(_code(rule + feature) for feature in of_this_rule)]
