"""A user's own table of compounds, and what may be wrong with it. The index has its row numbers."""

import re
from collections.abc import Iterable
from itertools import chain, islice, zip_longest
from pathlib import Path
from unicodedata import normalize

import pandas as pd

from compound_lib._errors import NO_WHOLE_TEXTS, InputError, some_of, warn
from compound_lib._files.cells import ERROR, are_dates, lost_cell
from compound_lib._files.tables import (
    SEPARATORS,
    SPLIT_NAMES,
    WORKBOOKS,
    Rows,
    read_sheets,
    split_sheet,
    text_rows,
)
from compound_lib._files.text import read_text
from compound_lib.compounds.splits import compound_ids, task_names

MOST_ROWS = 1_000_000
MOST_LINES = 3 * MOST_ROWS  # a compound takes three lines in the CoNLL layout
HEADER_WITHIN = 50  # rows
SIDES = [
    *(("left", "right"), ("modifier", "head"), ("mod", "head"), ("first", "second")),
    *((f"{stem}1", f"{stem}2") for stem in ("word", "word_", "word ", "w", "noun", "noun_", "n")),
]
INDEX = "index", "unnamed: 0"
MOST_LABELS = 1000  # in a label set
MOST_WORDS = 6  # in the median compound
GAPS = "na", "n/a", "nan", "null", "<na>", "?", "-"
NOTES = r"(note|comment|remark|sentence|example|context|definition|gloss|url)s?"


def _header(cells: list[str]) -> list[str] | None:
    """The names in lower case, with `left` and `right` in place of others for them."""
    names = [normalize("NFC", cell).lower() for cell in cells]
    for pair in SIDES[:1] if "compound" in names else SIDES:
        if set(pair) <= set(names):
            return [dict(zip(pair, SIDES[0], strict=True)).get(name, name) for name in names]
    return names if "compound" in names else None


def _widest(readings: Iterable[Rows]) -> tuple[list[str], Rows] | None:
    """A title or a row may say "compound" too: the first of the widest lines is the header."""
    found = []
    for rows in readings:
        top = list(islice(rows, HEADER_WITHIN))
        for position, (_, cells) in enumerate(top, 1):
            if names := _header(cells):
                width = max(names.index(name) for name in names if name)
                found.append((width, names, chain(top[position:], rows)))
    return max(found, key=lambda table: table[0])[1:] if found else None


def find_table(path: Path) -> tuple[list[str], Rows] | None:
    """The header and the rows under it."""
    path, wanted = split_sheet(path)
    if path.suffix.lower() not in WORKBOOKS:
        text = read_text(path, MOST_LINES)
        if not text.strip():
            raise InputError(f"{path} is empty.")
        return _widest(text_rows(text + "\n", separator) for separator in SEPARATORS)
    sheets = read_sheets(path)
    chosen = [name for name in sheets if not wanted or name.lower() == wanted.lower()]
    if not chosen:
        raise InputError(f"{path} has no sheet {wanted!r}. It has {', '.join(sheets)}.")
    tables = {name: _widest([sheets[name]]) for name in chosen}
    filled = [name for name in tables if tables[name]]
    if len(filled) > 1:
        raise InputError(
            f"{path} has compounds in several sheets: {', '.join(filled)}. "
            f"Choose one, as {path.name}#{filled[-1]}."
        )
    return tables[filled[0]] if filled else None


def split_compound(text: str, where: str) -> tuple[str, str]:
    """The last noun is the right constituent, and all before it the left."""
    *left, right = text.split() or [""]
    if not left:
        raise InputError(f"{where}: {text!r} is not two or more words with a space between.")
    return " ".join(left), right


def _cells(path: Path, header: list[str], rows: Rows) -> pd.DataFrame:
    names = [name for name in header if name]
    if twice := [name for name in names if names.count(name) > 1]:
        raise InputError(f"{path}: the header names {twice[0]!r} twice.")
    first = next((i for i, name in enumerate(header) if name), 0)  # before it: a saved index
    kept = {}
    for number, cells in rows:
        if not any(cells) or _header(cells) == header:
            continue
        pairs = list(zip_longest(header, cells, fillvalue=""))[first:]
        if stray := [cell for name, cell in pairs if cell and not name]:
            raise InputError(f"{path}, row {number}: {stray[0]!r} is in a column with no header.")
        kept[number] = [cell or None for name, cell in pairs if name]
        if len(kept) > MOST_ROWS:
            raise InputError(f"{path} has more than {MOST_ROWS:,} rows, which is the limit.")
    if not kept:
        raise InputError(f"{path} has a header but no compounds.")
    return pd.DataFrame(kept.values(), list(kept), names, dtype="str")


def _refuse_lost_cell(column: pd.Series, path: Path) -> None:
    if problem := lost_cell(column, str(column.name)):
        raise InputError(f"{path}, {problem}")


def read_words(path: Path, header: list[str], rows: Rows) -> pd.DataFrame:
    """Every column of the table, with `left` and `right` filled, indexed by row number."""
    table = _cells(path, header, rows)
    for name in table.filter(["compound", "left", "right", "id"]):
        _refuse_lost_cell(table[name], path)
    if not {"left", "right"} <= set(table):
        texts = table.compound.fillna("").items()
        table[["left", "right"]] = [split_compound(t, f"{path}, row {n}") for n, t in texts]
    half = table.left.isna() | table.right.isna()
    if half.any():
        raise InputError(f"{path}, row {half.idxmax()}: a compound needs a left and a right word.")
    refuse_sentences(table, path)
    numbers = [n for n in INDEX if n in table and table[n].str.isdigit().all()]
    return table.drop(columns=["compound", *numbers], errors="ignore")


def read_table(path: Path) -> pd.DataFrame:
    if not (found := find_table(path)):
        raise InputError(
            f"{path}: no header with `compound`, or `left` and `right`, in the first "
            f"{HEADER_WITHIN} rows. Text must be UTF-8, split by commas, semicolons or tabs. "
            f"{NO_WHOLE_TEXTS}"
        )
    return with_label_sets(with_split(read_words(path, *found), path), path)


def read_unlabelled(path: Path) -> pd.DataFrame:
    """Compounds to predict: a table with a header, or one compound a line."""
    if found := find_table(path):
        return read_words(path, *found).filter(["left", "right", "id"])
    text = "" if split_sheet(path)[0].suffix.lower() in WORKBOOKS else read_text(path, MOST_LINES)
    lines = {n: line.strip() for n, line in enumerate(text.split("\n"), 1) if line.strip()}
    if any(all(separator in line for line in lines.values()) for separator in SEPARATORS):
        raise InputError(
            f"{path} is a table: it needs a header with `compound`, or `left` and `right`."
        )
    for number, line in lines.items():
        if mark := re.search(r"[\t;|]|(?<!\d),|,(?!\d)|(^| )[#(]", re.sub(r'^".*"$', "", line)):
            raise InputError(
                f"{path}, line {number}: {mark[0].strip(' ')!r} seems to start a note or another "
                "column. Take that out, or put the whole compound in quotes."
            )
    unquoted = {n: re.sub(r'^"(.*)"$', r"\1", line) for n, line in lines.items()}
    pairs = [split_compound(line, f"{path}, line {number}") for number, line in unquoted.items()]
    compounds = pd.DataFrame(pairs, list(lines), ["left", "right"], dtype="str")
    refuse_sentences(compounds, path)
    return compounds


def refuse_sentences(compounds: pd.DataFrame, path: Path) -> None:
    spaces = compounds.left.str.count(" ")
    ended = (spaces > 1) & compounds.right.str.contains(r"[.!?]$")
    odd = ended | (spaces + 2 > MOST_WORDS)
    if odd.mean() > 0.5:
        raise InputError(
            f"{path}, row {odd.idxmax()}: this holds sentences, not compounds such as "
            f"'cheese knife'. {NO_WHOLE_TEXTS} For words tagged in sentences, see train-tagger."
        )


def with_split(table: pd.DataFrame, path: Path) -> pd.DataFrame:
    """A column that holds nothing but names of splits is the split, whatever its header."""
    known = SPLIT_NAMES | {"unused": "unused"}
    if "split" in table and table.split.isna().all():
        table = table.drop(columns="split")
    for name in task_names(table):
        splits = table[name].dropna().str.lower().map(known)
        if "split" not in table and splits.notna().mean() > 0.9 and "train" in set(splits):
            table = table.rename(columns={name: "split"})
    if "split" not in table:
        return table
    split = table.split.str.lower().map(known)
    if split.isna().any():
        number = split.isna().idxmax()
        name = table.split.fillna("")[number]
        raise InputError(f"{path}, row {number}: split {name!r} is not train, dev or test.")
    return table.assign(split=split)


def with_label_sets(table: pd.DataFrame, path: Path) -> pd.DataFrame:
    """Without columns of free text or dates. Accents are composed, and `1.0` beside `1` is `1`."""
    for task in task_names(table):
        table[task] = table[task].str.normalize("NFC")
        filled = table[task].count()
        labels = table[task].dropna().drop_duplicates()
        prose = labels.str.count(" ").mean() >= 2
        most = (0.5 if prose else 0.9) * filled if filled >= 20 else filled
        notes = prose and pd.Series([task]).str.fullmatch(NOTES).all()
        if notes or are_dates(labels) or not 0 < len(labels) <= min(most, MOST_LABELS):
            warn(f"{path}: `{task}` ({len(labels)} values) is no label set and is left out.")
            table = table.drop(columns=task)
        else:
            _refuse_lost_cell(table[task], path)
            whole = table[task].str.replace(r"^(-?[0-9]+)[.,]0+$", r"\1", regex=True)
            table[task] = whole.where(whole.isin(labels), table[task])
    if not task_names(table):
        raise InputError(f"{path} has no label column.")
    return table


def check_rows(compounds: pd.DataFrame, path: Path) -> None:
    """Warns of repeats, conflicts and leaks, by the rows in the index. Every row is kept."""
    ids = compound_ids(compounds)
    tasks = task_names(compounds)
    repeated = compounds[ids.duplicated(keep=False).to_numpy()]
    names = compound_ids(repeated)
    variety = repeated.groupby(names).nunique()
    conflict = variety[tasks].gt(1).any(axis=1)
    leak = variety.get("split", pd.Series(1, variety.index)).gt(1)
    problems = {"conflicting labels": conflict, "a leak between splits": leak}
    for problem, found in (problems | {"duplicates": ~conflict & ~leak}).items():
        shown = [
            f"{name!r} in rows {', '.join(map(str, names.index[names == name][:10]))}"
            for name in found.index[found][:20]
        ]
        if shown:
            more = f"; and {found.sum() - len(shown)} more" if found.sum() > len(shown) else ""
            warn(f"{path} has {problem}: {'; '.join(shown)}{more}. All rows are kept.")
    for task in tasks:
        labels = compounds[task].dropna().drop_duplicates()
        alike = labels[labels.str.casefold().duplicated(keep=False)]
        if len(alike):
            listed = ", ".join(f"{label!r} (row {row})" for row, label in alike.items())
            warn(f"{path}: labels of `{task}` differ only in case, and count apart: {listed}.")
        gaps = labels[labels.str.lower().isin(GAPS) | labels.str.fullmatch(ERROR)]
        if len(gaps):
            warn(
                f"{path}, row {gaps.index[0]}: {gaps.iloc[0]!r} counts as a label of `{task}`. "
                "If the label is missing, leave the cell empty."
            )
        if len(labels) == 1:
            warn(f"{path}: `{task}` has only the label {labels.iloc[0]!r}, so nothing to learn.")


def check_test_labels(compounds: pd.DataFrame, path: Path) -> None:
    for task in task_names(compounds):
        train = compounds[task][compounds.split == "train"].dropna()
        test = compounds[task][compounds.split == "test"].dropna()
        new = sorted(set(test) - set(train))
        if len(train) and new:
            listed = some_of(new)
            warn(f"{path}: labels of `{task}` in test and not in train are never right: {listed}.")
