"""Where tokens and sentences end by Unicode's classes of characters, in any language.

The text that these rules read has single spaces, and a line break after each line.
"""

import numpy as np
import regex

UNSPACED = r"[\p{Line_Break=ID}\p{Line_Break=CJ}\p{Line_Break=SA}\u3000-\u303f\uff01-\uff60ཀ-ྼ་]"
IDEOGRAPH = r"[\p{Han}\p{Hiragana}]"
LETTER = rf"[\p{{L}}\p{{M}}\p{{N}}\xad\u200c\u200d\p{{Bidi_Control}}--{IDEOGRAPH}]"
JOINER = r"""[-‐‑'’‘`´_/&@=·:׳״]|(?<=\p{Hebrew})"|(?<=\d)[.,٫٬](?=\d)|\.(?=[\p{Ll}\d])"""
ADDRESS = r"(?a:(?:https?://|www\.)[!-~]*[\w/]|\b[\w.+-]{1,64}@[\w-]+(?:\.[\w-]+)+)"
INITIALS = rf"(?:[\p{{Lu}}\p{{Ll}}]\.){{2,20}}(?!{LETTER})"
WORD = rf"[#@'‘’]?{LETTER}+(?:(?:{JOINER}){LETTER}+)*(?:['’׳]|-(?= ))?"
REPEATED = r"[.!?]{2,}|([*=_~$\-–—])\1+"
TOKEN = regex.compile(rf"(?V1){ADDRESS}|{INITIALS}|{WORD}|{REPEATED}|(?=\S)\X(?<=\S)|\S")
# A single quote is part of its word, as an apostrophe or a glottal stop, unless it has a partner.
QUOTATION = regex.compile(r"(?<!\w)['‘](?=\w)(?:(?! ['‘]).){1,300}?(?<=\S)['’](?!\w)")
WHOLE = regex.compile(ADDRESS)  # no corpus shows enough of these to learn from
FULL_STOP = regex.compile(r"\p{Sentence_Terminal}+")
CLOSING = regex.compile(r"""[\p{Pe}\p{Pf}\p{Pi}"']+""")
GOES_ON = regex.compile(r"\p{Terminal_Punctuation}")
SHORTENED = regex.compile(r"\p{Lu}|[B-DF-HJ-NP-TVWXZb-df-hj-np-tvwxz][b-df-hj-np-tvwxz]{1,3}")  # Dr
SHORT = 4  # letters in a word that may be an abbreviation


def token_ends(text: str) -> np.ndarray:
    """For each character, whether a token ends with it."""
    ends = np.zeros(len(text), bool)
    ends[[token.end() - 1 for token in TOKEN.finditer(text)]] = True
    for quotation in QUOTATION.finditer(text):
        ends[[quotation.start(), quotation.end() - 2]] = True
    return ends


def sentence_ends(tokens: list[str], spaced: np.ndarray) -> np.ndarray:
    """For each token, whether a sentence ends with it. `spaced` says if a space follows it."""
    ends = np.zeros(len(tokens), bool)
    stops = {token for token in set(tokens) if FULL_STOP.fullmatch(token)}
    for stop in [at for at, token in enumerate(tokens[:-1]) if token in stops]:
        last = stop
        while last + 2 < len(tokens) and _closes(tokens[last + 1], spaced[last]):
            last += 1
        is_set_off = spaced[last] or not tokens[stop].isascii()
        is_numbering = tokens[stop - 1].isdigit() and (stop < 2 or ends[stop - 2])
        if is_set_off and not is_numbering:
            ends[last] = _is_final(tokens[stop - 1], tokens[stop : last + 1], tokens[last + 1])
    return ends


def _is_final(word: str, marks: list[str], following: str) -> bool:
    """Whether the marks after a word end its sentence. A full stop may shorten the word instead."""
    if GOES_ON.match(following):
        return False
    if marks == ["."] and SHORTENED.fullmatch(word):
        return False
    may_be_short = marks[0].startswith("..") or (marks[0] == "." and len(word) <= SHORT)
    if following[0].islower():
        return len(marks) == 1 and not may_be_short
    return not (following[0].isdigit() and may_be_short)


def _closes(token: str, after_space: bool) -> bool:
    """Whether it is a bracket or a quote that belongs to the sentence before."""
    return bool(CLOSING.fullmatch(token)) and (not after_space or token in ")]”")
