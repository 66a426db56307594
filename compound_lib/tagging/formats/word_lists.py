"""Reads a word list: a word and its class or classes on each row."""

import re
from collections.abc import Collection
from pathlib import Path

import pandas as pd

from compound_lib.errors import InputError, reading, some_of, warn
from compound_lib.files.cells import lost_cell
from compound_lib.files.tables import header_among
from compound_lib.tagging.formats.layout import TOKEN, WORD_NAME, cells_of, find_layout
from compound_lib.tagging.formats.tokens import lines_of

MOST_ENTRIES = 1_000_000
MOST_NUMBERED = 30  # classes that are numbers, such as noun classes
NO_WORDS = {  # what keeps a headword from matching any text
    "a homograph number": r"[^\W\d] ?[(\[]?[1-9¹²³⁴₁₂₃₄][)\]]?$",
    "several spellings": r"\w ?[,;/~] ?\w|\w \(.+\)$",
}
OTHER_WORD_NAME = re.compile(r"(?i)head[ _-]?words?|lemmas?|lexemes?|entry|entries|lx")
CLASS_NAME = re.compile(
    r"(?i)(word[ _-]?)?(class(es)?|tags?|labels?|[ux]?pos([ _-]?tags?)?|parts?[ _-]of[ _-]speech"
    r"|category|ps)([ _-]?\d)?"
)
UNIMORPH = re.compile(r"[A-Z0-9][^;\s]*(;[^;\s]+)+")
BETWEEN_CLASSES = re.compile(r"(?<=[\w.$)]) *[,;/|] *(?=\w)")
HEAD_THEM = "Head the column of words `word`, and that of their classes `class`."


def _table(path: Path) -> tuple[pd.DataFrame, str]:
    """The cells by line and by column from 1, and the mark between them."""
    lines = lines_of(path)
    layout = find_layout(lines)
    if not layout:
        raise InputError(f"{path}: expected a word and its class on each line, with a tab between.")
    rows: dict[int, list[str]] = {}
    for number, line in lines:
        cells = cells_of(line, layout.separator, layout.quoted)
        if (
            cells[:2] == ["", ""]
            and any(cells[2:])
            and layout.separator in ",;|"
            and layout.width == 2
        ):
            cells = [layout.separator, *cells[2:]]  # the word is the separator itself
        is_comment = line.startswith("# ") or (line.startswith("#") and not any(cells[1:]))
        if layout.separator == " " and len(cells) > layout.width and rows and not is_comment:
            raise InputError(
                f"{path}, line {number}: this has {len(cells)} parts, and most lines have "
                f"{layout.width}. If a word holds a space, put tabs between the columns."
            )
        if any(cells) and not is_comment:
            rows[number] = cells
    if len(rows) > MOST_ENTRIES:
        raise InputError(f"{path} has more than {MOST_ENTRIES:,} entries, which is the limit.")
    width = max(map(len, rows.values()))
    padded = [cells + [""] * (width - len(cells)) for cells in rows.values()]
    table = pd.DataFrame(padded, list(rows), dtype="str")
    return table.rename(columns=lambda at: at + 1), layout.separator


def _columns_named(names: list[str]) -> tuple[int, list[int]] | None:
    """The column of words and those of classes, if these are their headings."""
    words, others, classes = (
        [at for at, name in enumerate(names, 1) if kind.fullmatch(name)]
        for kind in (WORD_NAME, OTHER_WORD_NAME, CLASS_NAME)
    )
    return ([*words, *others][0], classes) if classes and words + others else None


def _check_other_columns(path: Path, table: pd.DataFrame, classes: list[int]) -> None:
    """Further classes are mostly ones that the first column has too."""
    first = table[classes[0]]
    for other in classes[1:]:
        is_filled = table[other] != ""
        is_odd = is_filled & ~table[other].isin(first)
        if is_odd.sum() > 0.2 * is_filled.sum():
            line = is_odd.idxmax()
            raise InputError(
                f"{path}, line {line}: is {table[other][line]!r} in column {other} another class? "
                f"{HEAD_THEM} Give any other column another name."
            )


def _by_looks(path: Path, table: pd.DataFrame) -> tuple[pd.DataFrame, int, list[int]]:
    """The rows, the column of words and those of classes, with no header that we know."""
    has_begun = ((table != "").sum(axis=1) > 1).cummax()  # a title has one cell
    table = table[has_begun]
    table = table.loc[:, (table != "").any()]
    word, *classes = table.columns
    if len(classes) > 1 and table[classes[1]].str.fullmatch(UNIMORPH).mean() > 0.5:
        return table, classes[0], classes[1:2]  # lemma, form, features and any segments
    _check_other_columns(path, table, classes)
    first = table[classes[0]]
    top = first.iloc[0]
    stands_out = top[:1].isalpha() and not top.isupper() and first.str.isupper().mean() > 0.7
    if stands_out and (first == top).sum() == 1:
        warn(f"{path}, line {table.index[0]} is taken for a header.")
        table = table.iloc[1:]
    return table, word, classes


def _check(path: Path, words: pd.Series, classes: pd.DataFrame, separator: str) -> None:
    for column, cells in [(words.name, words), *classes.items()]:
        if problem := lost_cell(cells, column):
            raise InputError(f"{path}, {problem}")
    has_class = (classes != "").any(axis=1)
    if (has_class & (words == "")).any():
        line = (has_class & (words == "")).idxmax()
        raise InputError(f"{path}, line {line}: column {words.name} has no word.")
    known = set(classes.to_numpy().ravel())
    for line, word in words[~has_class].items():
        parts = TOKEN.findall(word.replace(",", " ").replace(";", " "))
        if len(parts) > 1 and parts[-1] in known:
            raise InputError(
                f"{path}, line {line}: put {separator!r} before the class, as elsewhere."
            )
    if not has_class.any():
        raise InputError(f"{path} gives no word a class.")
    first = classes.iloc[:, 0][has_class]
    numbers = pd.to_numeric(first, errors="coerce")
    if numbers.notna().mean() > 0.9 and (numbers.max() > MOST_NUMBERED or (numbers % 1).any()):
        raise InputError(
            f"{path}: column {first.name} has counts, and no word classes. {HEAD_THEM}"
        )
    kinds = first.str.partition(";")[0].nunique()
    if kinds > 2 * words[has_class].nunique() or (kinds > 30 and kinds > has_class.sum() / 3):
        raise InputError(
            f"{path}: column {classes.columns[0]} has {kinds:,} different values, so it holds no "
            f"word classes. {HEAD_THEM}"
        )


def as_entries(words: pd.Series, classes: pd.Series, tags: Collection[str] = ()) -> pd.DataFrame:
    """A row for each class of each word. A cell may have several, unless it is among `tags`.

    Spellings of one class, such as `Noun` and `noun.`, become the commonest.
    """
    classes = classes.str.normalize("NFC")
    parts = {c: [c] if c in tags else BETWEEN_CLASSES.split(c) for c in classes.unique()}
    entries = pd.DataFrame({"word": words.str.normalize("NFC"), "class": classes.map(parts)})
    entries = entries.explode("class").astype("str")
    entries = entries[~entries["class"].isin(["", "_"])]
    spellings = entries["class"].value_counts().index.to_series()
    plain = (
        spellings.str.normalize("NFKC").str.casefold().str.replace(r"(?<=\w)\.$", "", regex=True)
    )
    usual = spellings.groupby(plain).transform("first").mask(spellings.isin(tags), spellings)
    entries = entries.assign(**{"class": entries["class"].map(usual)})
    return entries.drop_duplicates().reset_index(drop=True)


def read_word_list(path: Path, tags: Collection[str] = ()) -> pd.DataFrame:
    """A row with `word` and `class` for each class of each word. A word with none is left out."""
    table, separator = _table(path)
    number, names = header_among(table.head(5).T.to_dict("list").items(), _columns_named) or (0, [])
    if named := _columns_named(names):
        word, columns = named
        table = table[(table.index > number) & (table != names).any(axis=1)]
        if len({re.sub(r"[\W\d_]", "", names[at - 1].lower()) for at in columns}) > 1:
            _check_other_columns(path, table, columns)
    else:
        table, word, columns = _by_looks(path, table)
    _check(path, table[word], table[columns], separator)
    for cause, sign in NO_WORDS.items():
        odd = table[word][table[word].str.contains(sign)]
        if len(odd) > max(1, len(table) / 100):
            warn(
                f"{path}, line {odd.index[0]}: {odd.iloc[0]!r} has {cause}, like {len(odd):,} "
                "headwords in all. They match only if your text writes them so."
            )
    cells = table[columns].stack().droplevel(1)
    entries = as_entries(table[word][cells.index], cells, tags)
    reading.info(
        f"Read {path.name} as a word list: {entries.word.nunique():,} words from column {word}, "
        f"in the classes {some_of(entries['class'].value_counts().index)}"
    )
    return entries
