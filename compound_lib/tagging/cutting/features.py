"""What the cutter sees at a gap between two characters, and at a gap between two tokens."""

import numpy as np

from compound_lib.tagging.cutting.characters import Characters, shifted
from compound_lib.tagging.cutting.linear import feature_table, joined
from compound_lib.tagging.cutting.rules import WHOLE

# Runs of characters, by their first and last offset from the one before the gap.
LETTER_RUNS = [
    *[(-1, -1), (0, 0), (1, 1), (2, 2)],
    *[(-1, 0), (0, 1), (1, 2)],
    *[(-2, 0), (-1, 1), (0, 2), (1, 3)],
]
CATEGORY_RUNS = (0, 1), (-1, 1), (0, 2), (-1, 2), (-2, 1), (0, 3)


def open_gaps(text: Characters) -> np.ndarray:
    """The characters after which a token may or may not end. An accent stays on its letter."""
    next_is_fixed = np.roll(text.is_break | text.is_accent, -1)
    is_open = text.is_visible & ~next_is_fixed
    for address in WHOLE.finditer(text.text):
        is_open[address.start() : address.end()] = False
    return np.flatnonzero(is_open)


def kinds_of(text: Characters, gaps: np.ndarray) -> np.ndarray:
    """Such as "between a Latin letter and a mark, with no space"."""
    return joined(text.script[gaps], text.script[text.following(gaps)], text.is_space[gaps + 1])


def at_characters(text: Characters, gaps: np.ndarray) -> np.ndarray:
    letter = {offset: shifted(text.letter, gaps, offset) for offset in range(-2, 4)}
    category = {offset: shifted(text.category, gaps, offset) for offset in range(-2, 4)}
    kind = joined(kinds_of(text, gaps), text.rule_ends[gaps])
    features = [kind, joined(kind, letter[0]), joined(kind, letter[1])]
    for runs, values in (LETTER_RUNS, letter), (CATEGORY_RUNS, category):
        for first, last in runs:
            features.append(joined(*(values[offset] for offset in range(first, last + 1))))
    features.append(joined(category[-1], letter[0], category[1]))
    features.append(joined(category[0], letter[1], category[2]))
    features.append(joined(category[-1], category[0], letter[1], category[2], category[3]))

    is_piece = text.piece_ends[gaps]
    features += [joined(kind, is_piece), joined(letter[0], is_piece), joined(letter[1], is_piece)]
    for ends in text.rule_ends, text.piece_ends:
        start, stop = text.around(ends, gaps)
        left = text.between(start, gaps + 1)
        right = text.between(gaps + 1, stop)
        left_size = (gaps + 1 - start).clip(max=4)
        right_size = (stop - gaps - 1).clip(max=4)
        features += [left, right, joined(left, right), joined(left, letter[1])]
        features.append(joined(kind, ends[gaps], left_size, right_size))
        features.append(joined(text.category[start], left_size, letter[1]))
    return feature_table(features)


def at_tokens(
    text: Characters, starts: np.ndarray, stops: np.ndarray, by_rule: np.ndarray
) -> np.ndarray:
    """A row for the gap after each token. `by_rule` says where the rules end a sentence."""
    gaps = np.arange(len(starts))
    words = text.between(starts, stops)
    sizes = (stops - starts).clip(max=4)
    is_mark = text.sort[starts] != text.script[starts]
    shapes = np.where(is_mark, words, joined(text.category[starts], text.category[stops - 1]))
    word = {offset: shifted(words, gaps, offset) for offset in range(-1, 3)}
    shape = {offset: shifted(shapes, gaps, offset) for offset in range(-1, 3)}
    spaced = text.is_space[stops]
    here = joined(shape[0], spaced)
    features = [
        by_rule,
        joined(by_rule, spaced),
        here,
        joined(word[0], spaced),
        joined(word[1], spaced),
        joined(word[-1], word[0]),
        joined(here, word[1]),
        joined(here, shape[1]),
        joined(by_rule, shape[1]),
        joined(shape[-1], here),
        joined(shape[-1], shifted(sizes, gaps, -1), here),
        joined(shape[-1], here, shape[1]),
        joined(here, shape[1], shape[2]),
        joined(text.letter[stops - 1], spaced, shape[1]),
        joined(is_mark, spaced, shape[1]),
    ]
    return feature_table(features)
