"""Refuses a reading of a file of words that cannot be what its author meant."""

import os
import re
from collections.abc import Collection
from pathlib import Path

import pandas as pd

from compound_lib.errors import NO_WHOLE_TEXTS, InputError, some_of, warn
from compound_lib.files.cells import ADVICE, ERROR, lost_cell, matching
from compound_lib.files.downloads import pinned
from compound_lib.tagging.formats import marks
from compound_lib.tagging.formats.entity_tags import are_entities
from compound_lib.tagging.formats.layout import TAG_LIKE
from compound_lib.tagging.formats.token_file import FEATURE, NOTHING, Lines, TokenFile

MOST_WORDS = 10_000  # in a sentence
LIST = re.compile(r"""[\[({]\s*(['"].*['"]|\S.*[,\s].*\S)\s*,?[\])}]""")
ID = re.compile(r"\w{0,4}?\d+([\W_]\w?\d+)*")
# Three words or more; or, where no spaces are written, a long text or one with a sentence's end.
SENTENCE = re.compile(r"(\S+ +){2}.*|.{50,}|.*\w\S?[。！？।።]|.{3,} .*\w[.!?]")
RUNNING_TEXT = re.compile(r"\w\W* \W*\w|\w[。！？।።]|^[^=]{50}|[a-z][!?]$|^[A-Z][a-z]{2,}\.$")
NOT_TEXT = {  # a sign, and the share of lines in which it gives the cause away
    "markup, such as that of USFM, subtitles or XML": (
        r"^\\[a-z]+\d?\b|\d --> \d|</?[a-zA-Z][^<>]*>",
        0.2,
    ),
    "verse or line numbers": (r"^(\S+ ){0,2}\d+:\d+\b|^\d+ ?[^\W\d]|(?<!\S)\d+[A-Z][a-z]", 0.5),
    "the columns of a table": (r"""(?a)^"?[\w.-]+"?[,;]\S|[.!?]"?[,;]"?\w+"?$""", 0.5),
}


def what_else_is_in(path: Path, lines: Lines) -> str:
    """A sentence on what would be taken for words of a running text, or an empty text."""
    filled = {number: line for number, line in lines[:2000] if line.strip()}
    for cause, (sign, share) in NOT_TEXT.items():
        found = [number for number, line in filled.items() if re.search(sign, line[:5000])]
        if len(found) > max(2, share * len(filled)):
            return f"{path}, line {found[0]}: this text has {cause}. Keep only the sentences."
    return ""


def _holds(cells: pd.Series, kind: re.Pattern[str]) -> bool:
    """Whether at least half of the cells are of that kind."""
    return cells[:1000].str.fullmatch(kind).mean() >= 0.5


def _tags_each_part(file: TokenFile) -> bool:
    """Whether most cells of words have several parts, and some column has a tag for each part."""
    parts = file.words[:1000].str.count(" ")
    alike = (file.cells[at][:1000].str.count(" ") == parts for at in file.names)
    return not file.conllu and any((same & (parts > 0)).mean() >= 0.5 for same in alike)


def _check_cells(file: TokenFile) -> None:
    """Of words that a spreadsheet has destroyed. A published corpus stays as it was published."""
    if problem := lost_cell(file.words, file.word_column):
        raise InputError(f"{file.path}, {problem}")
    errors = matching(file.words, ERROR)
    if len(errors) and not file.path.as_posix().endswith(tuple(pinned())):
        warn(
            f"{file.path}, line {errors.index[0]}: the word {errors.iloc[0]} is a spreadsheet's "
            f"error, like {len(errors):,} in all. {ADVICE}"
        )


def refuse_dropped_text(file: TokenFile) -> None:
    """Only the words of a file of columns are tagged. Nobody has said which those are."""
    for at in file.cells.columns.drop(file.word_column):
        is_text = file.cells[at].str.contains(RUNNING_TEXT)
        if is_text.mean() > 0.1:
            raise InputError(
                f"{file.path}, line {is_text.idxmax()}: column {at} holds sentences, which would "
                "be left out. To tag whole lines, give --read-as text. If the file has a word on "
                "each line, give --read-as columns."
            )


def check_reading(file: TokenFile, tags: Collection[str] | None, chosen: bool) -> None:
    """Refuses a reading that cannot be what was meant. `chosen`: the user named the words."""
    path = file.path
    words = file.words
    lengths = file.sentences.value_counts()
    if lengths.max() > MOST_WORDS:
        line = (file.sentences == lengths.idxmax()).idxmax()
        raise InputError(
            f"{path}, line {line}: a sentence of {lengths.max():,} words; the limit "
            f"is {MOST_WORDS:,}. Are the breaks between sentences missing?"
        )
    if file.format == "text":
        return
    _check_cells(file)
    where = f"{path}, line {words.index[0]}: column {file.word_column}"
    distinct = words.unique()
    other = "If the words are in another column, name it with --words, or words= in Python."
    are_ids = len(words) > 2 and words[:1000].str.fullmatch(ID).all()
    lacks_breaks = len(words) > 2 and (len(lengths) == 1 or lengths.max() == 1)
    may_be_texts = are_ids or (lacks_breaks and tags is None and not file.conllu)
    for at in filter(None, [file.word_column, file.usual]):
        if _holds(file.cells[at], LIST):
            raise InputError(
                f"{path}, line {words.index[0]}: the cells of column {at} hold lists. Put a word "
                "on each line, or save the file as JSON lines with one sentence on each."
            )
    for at in file.cells if may_be_texts else [file.word_column]:
        if _holds(file.cells[at], SENTENCE) or (at == file.word_column and _tags_each_part(file)):
            advice = ", or give tag bare sentences with --read-as text."
            if tags is None:
                advice = f". {NO_WHOLE_TEXTS}"
            raise InputError(
                f"{path}: column {at} holds sentences. Put a word on each line{advice}"
            )
    if are_ids and not chosen:
        raise InputError(f"{where} holds ids such as {words.iloc[0]!r}, not words. {other}")
    if len(words) > 5 and not chosen and (words == words.shift()).mean() > 0.5:
        raise InputError(f"{where} has {words.iloc[0]!r} in row after row, so no words. {other}")
    prefix = os.path.commonprefix([*distinct])
    if len(distinct) > 5 and not chosen and len(prefix) > 1:
        raise InputError(f"{where}: every word starts with {prefix!r}. Take that off. {other}")
    lettered = [tag for tag in tags or () if TAG_LIKE.fullmatch(tag) and len(tag) > 1]
    if words.isin(lettered).mean() > 0.5 or (len(words) > 5 and are_entities(distinct)):
        raise InputError(f"{where} has tags where its words should be. Put the word first. {other}")
    if tags is None and len(lengths) == 1 and (len(words) > 200 or (words == ".").sum() > 2):
        raise InputError(f"{path} is all one sentence. End each sentence with a blank line.")


def new_tags(file: TokenFile, column: str, tags: pd.Series) -> tuple[pd.Series, pd.Series]:
    """The tags that stand only in sentences where a round asked for some, and all the others.

    Both are by line. Each feature counts as a tag, and an entity's tag is its type.
    """
    is_asked = file.suggestions(column).notna()
    is_fresh = is_asked.groupby(file.sentences).transform("any")
    parts = tags[~tags.isin([NOTHING, "O"])].dropna()
    if parts.str.fullmatch(FEATURE).all():
        parts = parts.str.split("|").explode()
    elif are_entities(parts.unique()):
        parts = parts.str[2:]
    is_new = ~parts.isin(parts[~is_fresh[parts.index].to_numpy()])
    return parts[is_new], parts[~is_new]


def lack_of_labels(file: TokenFile, column: str, tags: pd.Series) -> str:
    """What to say if a round asked for labels in this column and got none, or an empty text."""
    is_asked = file.suggestions(column).notna() & (file.to_do.str.lower() == marks.LABEL)
    if not is_asked.any() or tags[is_asked.to_numpy()].count():
        return ""
    return (
        f"{file.path.name} brought no labels: the words marked `label` have none in {column}. "
        "A tag under `suggested` is never read as one."
    )


def check_round(file: TokenFile, column: str, tags: pd.Series) -> None:
    """Warns if a round of labelling brought no labels, or tags that may be typing errors."""
    if (file.to_do == "").all():
        return
    if lack := lack_of_labels(file, column, tags):
        warn(lack)
    new, others = new_tags(file, column, tags)
    if len(new) and len(others) and "lemma" not in column.lower():
        listed = some_of(f"{tag} (line {line})" for line, tag in new.drop_duplicates().items())
        warn(f"{file.path}: these tags in {column} are new in this round, or typos: {listed}.")
