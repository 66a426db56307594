"""A lemma is learnt as a rule that edits its word, so that it carries over to new words.

The rule for "Mice" and "mouse" lowers the case, keeps the "m", and changes the ending "ice" to
"ouse". It is written as JSON: [lower, old start, new start, old ending, new ending].
"""

import json
import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from functools import lru_cache
from itertools import product

MOST_RULES = 2000  # the commonest are learnt
AUXILIARY_RULES = 95  # if lemmas only help another task
UNCHANGED = json.dumps([False, "", "", "", ""])


def is_lemma(task: str) -> bool:
    return bool(re.search(r"(?i)\blemmas?$", task))


def has_dotless_i(words: Sequence[str]) -> bool:
    """Whether the words are of a language such as Turkish, in which I is the capital of ı."""
    with_own_i = [word for word in words if "ı" in word or "İ" in word]
    return len(with_own_i) > 0.01 * len(words)


def lowered(word: str, dotless: bool) -> str:
    """Python alone would leave the dot of İ as an accent on the i."""
    return (word.replace("I", "ı") if dotless else word).replace("İ", "i").lower()


@lru_cache(200_000)
def rule_for(word: str, lemma: str, dotless: bool = False) -> str:
    word = unicodedata.normalize("NFC", word)
    lower = lemma == lemma.lower()
    word = lowered(word, dotless) if lower else word
    start, theirs, size = SequenceMatcher(None, word, lemma, autojunk=False).find_longest_match()
    shared_start = len(os.path.commonprefix([word, lemma]))
    if shared_start and shared_start >= size - 1:  # a change of ending is the likelier to recur
        start = 0
        theirs = 0
        size = shared_start
    edits = word[:start], lemma[:theirs], word[start + size :], lemma[theirs + size :]
    return json.dumps([lower, *edits], ensure_ascii=False)


class Rules:
    """Some rules, by what they need at the two ends of a word."""

    def __init__(self, rules: Sequence[str], dotless: bool = False) -> None:
        self.dotless = dotless
        self.by_ends = defaultdict(list)
        for number, (lower, old_start, start, old_end, end) in enumerate(map(json.loads, rules)):
            self.by_ends[lower, old_start, old_end].append((number, start, end))
        self.longest_start = max(len(old_start) for _, old_start, _ in self.by_ends)
        self.longest_end = max(len(old_end) for _, _, old_end in self.by_ends)

    def lemmas(self, word: str) -> Iterator[tuple[int, str]]:
        """The number of each rule that fits the word, and the lemma that it gives."""
        word = unicodedata.normalize("NFC", word)
        for lower, form in (False, word), (True, lowered(word, self.dotless)):
            stem_starts = range(min(self.longest_start, len(form)) + 1)
            stem_ends = range(max(0, len(form) - self.longest_end), len(form) + 1)
            for first, last in product(stem_starts, stem_ends):
                for number, start, end in self.by_ends.get((lower, form[:first], form[last:]), ()):
                    lemma = start + form[first:last] + end
                    if first <= last and lemma:
                        yield number, lemma
