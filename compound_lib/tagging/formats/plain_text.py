"""Text with no tags, cut into sentences and words."""

from collections.abc import Collection
from itertools import pairwise
from pathlib import Path

import pandas as pd
import regex

from compound_lib.errors import InputError, warn
from compound_lib.tagging.cutting.cutter import Cutter, Sentence
from compound_lib.tagging.cutting.spacing import BLANKS, are_unspaced
from compound_lib.tagging.formats.layout import TOKEN
from compound_lib.tagging.formats.token_file import Lines, TokenFile, cell_table

WAYS_TO_READ = "text", "lines", "paragraphs", "tokens"
NOTE = regex.compile(r"# [\w.:]+( id)? = |# ?((sent_id|text) ?=|new(doc|par)\b)")  # not #love=all
NUMBERED = regex.compile(r"(\d+)\t([^\t]+)")
LONE_MARK = regex.compile(r"(?<!\S)[.,。，、،](?!\S)")
ATTACHED_MARK = regex.compile(r"""(?m)\w[,،?!)”"](?!\S)|\w\.$|\w[。，、]|(?<!\S)[(“"]\w""")
INNER_STOP = regex.compile(r"\w\. ")  # it may be an abbreviation's, and so says less
PROSE = regex.compile(r"([^\t ]+ +){3,}[^\t ]*\w\p{Sentence_Terminal}\p{P}*")
ENDS_SENTENCE = regex.compile(r"[\p{Sentence_Terminal}…|][\p{P}\p{Cf}\s]*$")
HAS_STOP = regex.compile(r"\p{Sentence_Terminal}")
NO_SINGLE_WORD = regex.compile(r"(?V1)\w[\p{Sentence_Terminal}--.]|.{30}")


def is_tokenised(lines: list[str]) -> bool:
    """Whether nearly all full stops and commas stand alone, as in a text that was cut."""
    text = "\n".join(lines[:5000])
    against = 4 * len(ATTACHED_MARK.findall(text)) + len(INNER_STOP.findall(text))
    return len(LONE_MARK.findall(text)) >= max(1, against)


def is_prose(lines: list[str], tags: Collection[str]) -> bool:
    """Whether most lines have several words, and end as a sentence does and in none of the tags."""
    like_sentences = [x for x in lines if PROSE.fullmatch(x) and x.split()[-1] not in tags]
    return len(like_sentences) > len(lines) / 2


def are_numbered(lines: Lines) -> bool:
    """Whether each line is a number, a tab and a sentence, as in the Leipzig corpora."""
    found = [NUMBERED.fullmatch(line) for _, line in lines[:200] if line.strip()]
    if not found or not all(found):
        return False
    sentences = [line for line in found if regex.search(r"\w.* .*\w|\w[。！？]", line[2])]
    return len(sentences) > len(found) / 2


def _looks_wrapped(lines: list[str]) -> bool:
    """Whether a text with full stops has mostly long lines that run on without one."""
    filled = [line for line in lines[:5000] if line.strip()]
    followed = [line for line, after in pairwise(lines[:5000]) if line.strip() and after.strip()]
    if len(followed) < 2:
        return False
    width = pd.Series(map(len, filled)).quantile(0.9)
    run_on = [
        line for line in followed if len(line) > 0.6 * width and not ENDS_SENTENCE.search(line)
    ]
    with_stops = [line for line in filled if HAS_STOP.search(line)]
    return len(run_on) > len(followed) / 2 and len(with_stops) > len(filled) / 6


def _paragraphs(lines: Lines) -> Lines:
    """Each run of lines as one, under the number of its first."""
    paragraphs: list[tuple[int, list[str]]] = []
    last = -1
    for number, line in lines:
        text = line.strip()
        if not text:
            continue
        if number == last + 1:
            parts = paragraphs[-1][1]
            is_tight = regex.search(r"\w[-\xad]$", parts[-1]) or are_unspaced(parts[-1], text)
            parts.append(text if is_tight else f" {text}")
        else:
            paragraphs.append((number, [text]))
        last = number
    return [(number, "".join(parts)) for number, parts in paragraphs]


def _word_on_each_line(path: Path, lines: Lines, comments: Lines) -> TokenFile | None:
    """If no line has more than a word, and blank lines or comments divide the sentences."""
    rows = []
    remarks = []
    for number, line in lines:
        chunks = TOKEN.findall(line)
        if len(chunks) > 1 and chunks[0] != "#":
            return None
        if len(chunks) > 1:
            remarks.append((number, line))
        else:
            rows.append((number, chunks))
    words = [chunks[0] for _, chunks in rows if chunks]
    marks = "".join("w" if chunks else " " for _, chunks in rows).strip()
    is_divided = " " in marks or (comments and marks)
    if not is_divided or len([*filter(NO_SINGLE_WORD.search, words)]) > 0.2 * len(words):
        return None
    return TokenFile(path, "text", *cell_table(path, rows), comments=sorted(comments + remarks))


def _as_file(
    path: Path, sentences: list[Sentence], numbers: list[int], comments: Lines
) -> TokenFile:
    """`numbers` has the number in the file of each line that was cut."""
    if not sentences:
        raise InputError(f"{path} holds no words.")
    index = [numbers[sentence.line] for sentence in sentences for _ in sentence.words]
    words = [word for sentence in sentences for word in sentence.words]
    starts = [not at for sentence in sentences for at in range(len(sentence.words))]
    written = [word for sentence in sentences for word in sentence.as_written]
    cells = pd.DataFrame({1: words}, index, dtype="str")
    return TokenFile(path, "text", cells, pd.Series(starts, index), comments=comments, cut=written)


def read_plain_text(path: Path, lines: Lines, cutter: Cutter, read_as: str = "text") -> TokenFile:
    """`read_as` is one of the `WAYS_TO_READ`. docs/tagger.md says what each does."""
    comments = [(number, line) for number, line in lines if NOTE.match(line)]
    lines = [(number, line) for number, line in lines if not NOTE.match(line)]
    if are_numbered(lines):
        ids = {number: found for number, line in lines if (found := NUMBERED.match(line))}
        comments = sorted(comments + [(n, f"# line = {found[1]}") for n, found in ids.items()])
        lines = [(n, line[ids[n].start(2) :] if n in ids else line) for n, line in lines]
    if read_as in ("text", "tokens") and (file := _word_on_each_line(path, lines, comments)):
        return file
    if read_as == "paragraphs":
        lines = _paragraphs(lines)
    texts = [line for _, line in lines]
    tokenised = read_as == "tokens" or is_tokenised([BLANKS.sub(" ", x) for x in texts[:5000]])
    whole_lines = read_as == "lines" or (tokenised and read_as != "paragraphs")
    if read_as == "text" and _looks_wrapped(texts):
        warn(
            f"The lines of {path} look wrapped, and a line break ends a sentence. To join them, "
            "give --read-as paragraphs; or in a notebook, set read_as to paragraphs."
        )
    sentences = cutter.cut(texts, whole_lines, tokenised)
    return _as_file(path, sentences, [number for number, _ in lines], comments)
