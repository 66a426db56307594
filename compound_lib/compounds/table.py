"""A user's file of compounds, and what may be wrong with it. The index has its row numbers."""

import re
from collections.abc import Iterable
from itertools import chain, islice, zip_longest
from pathlib import Path

import pandas as pd

from compound_lib.compounds.columns import (
    WORD_HEADERS,
    are_parts,
    as_label,
    column_name,
    names_words,
    with_split,
    with_words,
)
from compound_lib.compounds.splits import compound_ids, task_names
from compound_lib.errors import NO_WHOLE_TEXTS, InputError, some_of, warn
from compound_lib.files import tables
from compound_lib.files.cells import ERROR, are_dates, lost_cell
from compound_lib.files.tables import SEPARATORS, WORKBOOKS, Rows, split_sheet
from compound_lib.files.text import read_text

MOST_ROWS = 1_000_000
MOST_LINES = 3 * MOST_ROWS  # a compound takes three lines in the CoNLL layout
HEADER_WITHIN = 50  # rows
INDEX = "index", "unnamed: 0"
MOST_LABELS = 1000  # in a label set
GAPS = "na", "n/a", "nan", "null", "<na>", "?", "-"
NOTES = r"(note|comment|remark|sentence|example|context|definition|gloss|url)s?"


def _header(cells: list[str]) -> list[str] | None:
    names = list(map(column_name, cells))
    return names if names_words(names) else None


def _widest(readings: Iterable[Rows]) -> tuple[list[str], Rows] | None:
    """The header and the rows under it, by the reading that gives it most columns."""
    found = []
    for rows in readings:
        top = list(islice(rows, HEADER_WITHIN))
        if header := tables.header_among(top, _header):
            found.append((list(map(column_name, header[1])), chain(top[header[0] :], rows)))
    return max(found, key=lambda table: tables.header_width(table[0]), default=None)


def find_table(path: Path) -> tuple[list[str], Rows] | None:
    """The header and the rows under it."""
    path, wanted = split_sheet(path)
    if path.suffix.lower() not in WORKBOOKS:
        text = read_text(path, MOST_LINES)
        if not text.strip():
            raise InputError(f"{path} is empty.")
        return _widest(tables.text_rows(text + "\n", separator) for separator in SEPARATORS)
    sheets = tables.read_sheets(path)
    chosen = [name for name in sheets if not wanted or name.lower() == wanted.lower()]
    if not chosen:
        raise InputError(f"{path} has no sheet {wanted!r}. It has {', '.join(sheets)}.")
    found = {name: table for name in chosen if (table := _widest([sheets[name]]))}
    if len(found) > 1:
        raise InputError(
            f"{path} has compounds in several sheets: {', '.join(found)}. "
            f"Choose one, as {path.name}#{list(found)[-1]}."
        )
    return next(iter(found.values()), None)


def _cells(path: Path, header: list[str], rows: Rows) -> pd.DataFrame:
    names = [name for name in header if name]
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
    for _, column in table.loc[:, table.columns.isin(["id", *WORD_HEADERS])].items():
        _refuse_lost_cell(column, path)
    table = with_words(table, str(path))
    return table.drop(columns=[n for n in INDEX if n in table and table[n].str.isdigit().all()])


def read_table(path: Path) -> pd.DataFrame:
    if not (found := find_table(path)):
        raise InputError(
            f"{path}: no header with `compound`, or `left` and `right`, in the first "
            f"{HEADER_WITHIN} rows. Text must be UTF-8, split by commas, semicolons or tabs. "
            f"{NO_WHOLE_TEXTS}"
        )
    return with_label_sets(with_split(read_words(path, *found), str(path)), path)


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
    return with_words(pd.DataFrame({"compound": unquoted}), str(path))


def with_label_sets(table: pd.DataFrame, path: Path) -> pd.DataFrame:
    """Without columns of free text, of dates, or of the compounds' own words."""
    for task in task_names(table):
        spellings = {label: as_label(label) for label in table[task].dropna().unique()}
        table[task] = table[task].map(spellings).astype(table[task].dtype)
        filled = table[task].count()
        labels = table[task].dropna().drop_duplicates()
        prose = labels.str.count(" ").mean() >= 2
        most = (0.5 if prose else 0.9) * filled if filled >= 20 else filled
        notes = prose and pd.Series([task]).str.fullmatch(NOTES).all()
        words = len(labels) > 5 and are_parts(table[task], table.left + " " + table.right)
        if notes or words or are_dates(labels) or not 0 < len(labels) <= min(most, MOST_LABELS):
            warn(f"{path}: `{task}` ({len(labels)} values) is no label set and is left out.")
            table = table.drop(columns=task)
        else:
            _refuse_lost_cell(table[task], path)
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
