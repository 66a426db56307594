"""The cutter: small models that correct the rules, for tokens, sentences and multiword tokens."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple
from unicodedata import is_normalized, normalize

import numpy as np

from compound_lib.tagging.cutting import features, rules
from compound_lib.tagging.cutting.characters import Characters, Pieces
from compound_lib.tagging.cutting.linear import Linear
from compound_lib.tagging.cutting.multiword import Divider, Words
from compound_lib.tagging.cutting.spacing import BLANKS, guessed_spacing, parts_of, tokens_of

Arrays = dict[str, np.ndarray]
TOKEN_ODDS = 2.0  # the log-odds that the rules are right, before any evidence
SENTENCE_ODDS = 3.0
PULL = 0.3
MOST_LEARNT = 50_000  # words
BATCH = 200_000  # characters
_composed = partial(normalize, "NFC")


class Sentence(NamedTuple):
    """`line` is the position of its line among those that were cut."""

    words: Sequence[str]
    as_written: Sequence[str]
    line: int = 0


class _Token(NamedTuple):
    text: str
    space: str
    words: Words
    is_final: bool


def _plain(text: str) -> str:
    """As the cutter reads it: with single spaces, and composed accents."""
    return _composed(BLANKS.sub(" ", text).strip(" "))


def _tokens_shown(sentences: Sequence[Sentence]) -> Iterator[_Token]:
    """A sentence with a space after every token is taken to have no record of its spaces."""
    tokens = []
    for sentence in sentences:
        own = []
        for written, words in tokens_of(sentence.words, sentence.as_written):
            _, token, after = parts_of(written)
            if text := _plain(token):
                parts = tuple(map(_composed, sentence.words[words]))
                own.append(_Token(text, " " if after else "", parts, False))
        tokens.append(own)
    guesses = guessed_spacing([[token.text for token in own] for own in tokens])
    for own, guessed in zip(tokens, guesses, strict=True):
        has_record = not all(token.space for token in own)
        for at, shown in enumerate(own):
            space = shown.space if has_record else guessed[at]
            yield shown._replace(space=space, is_final=at == len(own) - 1)


def _odds(by_rule: np.ndarray, odds: float) -> np.ndarray:
    return np.where(by_rule, odds, -odds)


def _batches(lines: Sequence[str]) -> Iterator[range]:
    start = 0
    size = 0
    for stop, line in enumerate(lines, 1):
        size += len(line)
        if size > BATCH or stop == len(lines):
            yield range(start, stop)
            start = stop
            size = 0


def _by_rules(text: Characters, starts: np.ndarray, stops: np.ndarray) -> np.ndarray:
    tokens = [text.text[start:stop] for start, stop in zip(starts, stops, strict=True)]
    return rules.sentence_ends(tokens, ~text.is_visible[stops])


@dataclass(frozen=True)
class Cutter:
    """With no `arrays`, it follows the rules. So it does at a character that it has not `seen`.

    It also does at any kind of gap where the rules were always right. The others are `disputed`.
    """

    arrays: Arrays = field(default_factory=dict)
    pieces: Pieces | None = None

    @classmethod
    def learn(cls, sentences: Sequence[Sentence], pieces: Pieces | None = None) -> "Cutter":
        """The sentences are read as one long line."""
        sizes = np.cumsum([len(sentence.words) for sentence in sentences])
        tokens = list(_tokens_shown(sentences[: int(sizes.searchsorted(MOST_LEARNT)) + 1]))
        if not tokens:
            return cls()
        line = "".join(token.text + token.space for token in tokens)
        text = Characters(f"\n{line.rstrip(' ')}\n", pieces)
        lengths = np.cumsum([len(token.text + token.space) for token in tokens])
        ends = np.zeros(len(text.text), bool)
        ends[lengths - [len(token.space) for token in tokens]] = True
        is_final = np.array([token.is_final for token in tokens])

        gaps = features.open_gaps(text)
        kinds = features.kinds_of(text, gaps)
        disputed = np.unique(kinds[ends[gaps] != text.rule_ends[gaps]])
        gaps = gaps[np.isin(kinds, disputed)]
        odds = _odds(text.rule_ends[gaps], TOKEN_ODDS)
        of_tokens = Linear.fit(features.at_characters(text, gaps), odds, ends[gaps], PULL)

        starts, stops = text.tokens(ends)
        by_rule = _by_rules(text, starts, stops)
        table = features.at_tokens(text, starts, stops, by_rule)[:-1]
        odds = _odds(by_rule[:-1], SENTENCE_ODDS)
        of_sentences = Linear.fit(table, odds, is_final[:-1], PULL)

        divider = Divider.learn([(token.text, token.words) for token in tokens], pieces)
        arrays = {"seen": np.unique(text.sort), "disputed": disputed}
        arrays |= {"rules": divider.rules, "known": divider.known}
        models = {"tokens": of_tokens, "sentences": of_sentences, "multiword": divider.model}
        for name, model in models.items():
            if model:
                arrays |= {f"{name}/features": model.features, f"{name}/weights": model.weights}
        return cls(arrays, pieces)

    def _model(self, name: str) -> Linear | None:
        if f"{name}/features" not in self.arrays:
            return None
        return Linear(self.arrays[f"{name}/features"], self.arrays[f"{name}/weights"])

    def _knows(self, text: Characters, gaps: np.ndarray) -> np.ndarray:
        """Whether training showed the characters on both sides of each gap."""
        seen = self.arrays["seen"]
        return np.isin(text.sort[gaps], seen) & np.isin(text.sort[text.following(gaps)], seen)

    def _token_ends(self, text: Characters) -> np.ndarray:
        ends = text.rule_ends.copy()
        model = self._model("tokens")
        if model:
            gaps = features.open_gaps(text)
            is_disputed = np.isin(features.kinds_of(text, gaps), self.arrays["disputed"])
            gaps = gaps[is_disputed & self._knows(text, gaps)]
            if len(gaps):
                odds = _odds(ends[gaps], TOKEN_ODDS)
                ends[gaps] = model.scores(features.at_characters(text, gaps), odds) > 0
        return ends

    def _sentence_ends(self, text: Characters, starts: np.ndarray, stops: np.ndarray) -> np.ndarray:
        by_rule = _by_rules(text, starts, stops)
        model = self._model("sentences")
        if not model:
            return by_rule
        table = features.at_tokens(text, starts, stops, by_rule)
        learnt = model.scores(table, _odds(by_rule, SENTENCE_ODDS)) > 0
        return np.where(self._knows(text, stops - 1), learnt, by_rule)

    def _tokens(
        self, lines: Sequence[str], whole_lines: bool, tokenised: bool
    ) -> Iterator[tuple[str, bool]]:
        """Each token with single spaces inside, and whether a sentence ends with it."""
        text = Characters("\n" + "".join(f"{line}\n" for line in lines), self.pieces)
        if tokenised:
            ends = text.is_visible & ~np.roll(text.is_visible, -1)
        else:
            ends = self._token_ends(text)
        starts, stops = text.tokens(ends)
        is_final = text.is_break[stops]
        if not whole_lines:
            is_final |= self._sentence_ends(text, starts, stops)
        for start, stop, final in zip(starts.tolist(), stops.tolist(), is_final, strict=True):
            yield text.text[start:stop], final

    def cut(
        self, lines: Sequence[str], whole_lines: bool = False, tokenised: bool = False
    ) -> list[Sentence]:
        """No sentence spans two lines, and with `whole_lines` no line has two sentences.

        Text that is `tokenised` is cut at its spaces alone.
        """
        sentences: list[Sentence] = []
        for batch in _batches(lines):
            plain = {at: _plain(lines[at]) for at in batch}
            filled = [at for at in batch if plain[at]]
            if filled:
                tokens = self._tokens([plain[at] for at in filled], whole_lines, tokenised)
                for at in filled:
                    sentences += _in_line(lines[at], at, tokens)
        return sentences if tokenised else self._divided(sentences)

    def _divided(self, sentences: list[Sentence]) -> list[Sentence]:
        """With each multiword token as its words."""
        model = self._model("multiword")
        if not model:
            return sentences
        divider = Divider(self.arrays["rules"], self.arrays["known"], model)
        distinct = sorted({_composed(token) for sentence in sentences for token in sentence.words})
        words_of = divider.divide(distinct, self.pieces)
        divided = []
        for sentence in sentences:
            words: list[str] = []
            as_written = []
            for token, written in zip(sentence.words, sentence.as_written, strict=True):
                own = words_of.get(_composed(token), (token,))
                words += own
                as_written += [written, *[""] * (len(own) - 1)]
            divided.append(Sentence(words, as_written, sentence.line))
        return divided


def _end_of(part: str, line: str, place: int) -> int:
    """The end of a composed text that starts at this place in the line, coded in any way."""
    left = len(normalize("NFD", part))
    while left > 0:
        left -= len(normalize("NFD", line[place]))
        place += 1
    return place


def _in_line(line: str, number: int, tokens: Iterator[tuple[str, bool]]) -> Iterator[Sentence]:
    """Takes the tokens of one line, and finds how each is written there."""
    blanks = {found.start(): found.end() for found in BLANKS.finditer(line)}
    is_composed = is_normalized("NFC", line)
    words = []
    as_written = []
    start = 0
    place = blanks.get(0, 0)
    while place < len(line):
        token, is_final = next(tokens)
        parts = []
        for part in token.split(" "):
            end = place + len(part) if is_composed else _end_of(part, line, place)
            parts.append(line[place:end])
            place = blanks.get(end, end)
        words.append(" ".join(parts))
        as_written.append(line[start:place])
        if place == len(line) and not line[-1].isspace():
            as_written[-1] += " "  # for the line break
        start = place
        if is_final:
            yield Sentence(words, as_written, number)
            words = []
            as_written = []
