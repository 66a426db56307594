"""A file of words as it was read, and its columns of labels by number or name."""

import re
from collections.abc import Collection
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import pandas as pd

from compound_lib.errors import InputError, counted
from compound_lib.files.cells import ADVICE, ERROR, lost_cell, matching
from compound_lib.tagging.formats import marks
from compound_lib.tagging.formats.entity_tags import are_entities, normalised, with_outside

FIELDS = "id", "form", "lemma", "upos", "xpos", "feats", "head", "deprel", "deps", "misc"
NOTHING = "_"
FEATURE = re.compile(r"_|[\w\[\]]+=[^|=]+(\|[\w\[\]]+=[^|=]+)*")  # a cell of FEATS
NAMES_TAGS = re.compile(r"ner.*|(.*[\W_])?(tag|label|[ux]?pos|chunk|entit(y|ie))s?(_?ids?)?", re.I)
POS_NAME = re.compile("u?pos|tag", re.I)
NEARLY_ALWAYS = 0.95  # of the words
COMMON = 0.3  # of the words
Lines = list[tuple[int, str]]
Rows = list[tuple[int, list[str]]]  # a row with no cells ends a sentence


def escaped(tag: str) -> str:
    """A tag as a value in MISC, where a bar is written `\\p`."""
    unambiguous = re.sub(r"\\(?=[\\p|])", r"\\\\", tag)
    return unambiguous.replace("|", r"\p")


def unescaped(value: str) -> str:
    return re.sub(r"\\([\\p])", lambda found: "|" if found[1] == "p" else "\\", value)


def _values(cells: pd.Series, key: str) -> pd.Series:
    """In cells such as those of MISC, the value of the key that this pattern matches, or NaN."""
    pattern = re.compile(rf"(?:^|\|){key}=([^|]+)")
    found = {cell: pattern.search(cell) for cell in cells.unique()}
    values = {cell: unescaped(match[1]) for cell, match in found.items() if match}
    return cells.map(values).astype(cells.dtype)


def field_and_key(name: str, columns: Collection[str]) -> tuple[str, str]:
    """The two parts of a name such as feats:Case. A whole column has no key."""
    if name in columns:
        return name, ""
    field, _, key = name.partition(":")
    return field, key


def cell_table(path: Path, rows: Rows) -> tuple[pd.DataFrame, pd.Series]:
    """The cells by line and by column from 1, and where a sentence starts."""
    filled = [at for at, (_, cells) in enumerate(rows) if cells]
    if not filled:
        raise InputError(f"{path} holds no words.")
    table = pd.DataFrame(
        [rows[at][1] for at in filled], [rows[at][0] for at in filled], dtype="str"
    )
    starts = pd.Series([not at or not rows[at - 1][1] for at in filled], table.index)
    return table.rename(columns=lambda at: at + 1), starts


@dataclass(frozen=True)
class Sheet:
    """What else a file of columns has, so that rows can be added to it.

    `other_rows` has the cells of each line with no word. `roles` has the columns that hold a
    `split`, a `sentence`'s or a `document`'s name, or a word's `position`.
    """

    header_line: int
    headings: dict[int, str]
    other_rows: dict[int, list[str]]
    roles: dict[int, str]


@dataclass(frozen=True)
class TokenFile:
    """`words`, `starts` (of sentences), `cells` and `splits` are by line. Columns count from 1.

    `names` has the columns that can be labels, and `usual` is the one meant if none is named.
    """

    path: Path
    format: str
    cells: pd.DataFrame
    starts: pd.Series
    word_column: int = 1
    names: dict[int, str] = field(default_factory=dict)
    usual: int | None = None
    comments: Lines = field(default_factory=list)
    splits: pd.Series | None = None
    conllu: dict[int, str] | None = None  # the file's lines, if it is CoNLL-U
    sheet: Sheet | None = None  # if it is columns
    cut: list[str] | None = None  # the words as written, if it is running text

    @property
    def words(self) -> pd.Series:
        return self.cells[self.word_column]

    @property
    def sentences(self) -> pd.Series:
        """For each word, the first line of its sentence; or in running text, its number."""
        if self.cut:
            return self.starts.cumsum()
        return self.words.index.to_series().where(self.starts).ffill().astype(int)

    def column_of(self, name: str) -> int:
        return next(at for at, own in self.names.items() if own == name)

    def _marked(self, heading: str, key: str = "") -> pd.Series:
        """What stands under one of our headings, or in CoNLL-U under a key of MISC."""
        if self.conllu and "misc" in self.names.values():
            return _values(self.cells[self.column_of("misc")], f"(?i:{key})").fillna("")
        headings = self.sheet.headings if self.sheet else {}
        found = [self.cells[at] for at, name in headings.items() if name.lower() == heading.lower()]
        return found[0] if found else pd.Series("", self.cells.index)

    @cached_property
    def to_do(self) -> pd.Series:
        """The mark or the note that each word has from a round of labelling, or an empty text."""
        return self._marked(marks.TO_DO, marks.TO_DO_KEY)

    def suggestions(self, name: str) -> pd.Series:
        """Those for a column, or NaN. Under the bare heading, they are for any that they fit."""
        found = self._marked(marks.suggested_heading(name, True), marks.suggested_key(name))
        bare = self._marked(marks.SUGGESTED, marks.SUGGESTED)
        fitted = [
            own for at, own in self.names.items() if bare[bare != ""].isin(self.cells[at]).any()
        ]
        if (found == "").all() and (name in fitted or not fitted):
            found = bare
        return found.mask(found == "")

    @cached_property
    def source_texts(self) -> pd.Series:
        """For each sentence that notebook 18 added, by its first line, the text that it had."""
        if not self.conllu:
            texts = self._marked(marks.SOURCE_TEXT)
            return texts[texts != ""].groupby(self.sentences[texts != ""].to_numpy()).first()
        firsts = self.words.index[self.starts]
        texts = {}
        for number, comment in self.comments:
            if comment.startswith(marks.SOURCE_COMMENT) and number < firsts[-1]:
                first = firsts[firsts.searchsorted(number)]
                texts[first] = comment.removeprefix(marks.SOURCE_COMMENT)
        return pd.Series(texts, dtype="str")

    @cached_property
    def columns(self) -> list[str]:
        """The names of those that hold any label. Each key of FEATS and MISC counts as one."""
        names = []
        keys = set()
        for at, name in self.names.items():
            values = set(self.cells[at].unique()) - {NOTHING, ""}
            if values and not (self.conllu and name == "misc"):
                names.append(name)
            if self.conllu and name in ("feats", "misc"):
                entries = (entry for value in values for entry in value.split("|") if "=" in entry)
                keys |= {f"{name}:{entry.partition('=')[0]}" for entry in entries}
        return [name for name in names + sorted(keys) if not marks.NEVER_LABELS.fullmatch(name)]

    def find(self, column: str) -> str | None:
        """The column's own name, from a number or a name in any letter case."""
        column = column.strip()
        if re.fullmatch("[0-9]{1,9}", column):
            return self.names.get(int(column))
        known = [*self.names.values(), *(n for n in self.columns if n not in self.names.values())]
        alike = [name for name in known if name.lower() == column.lower()]
        found = [name for name in alike if name == column] or alike
        if len(found) > 1:
            raise InputError(f"{self.path} has several columns named {column!r}. Give a number.")
        return next(iter(found), None)

    def listed(self) -> str:
        shown = {name: name for name in self.columns}
        for at, name in self.names.items():
            hint = f"such as {self.cells[at].iloc[0]}" if name.isdigit() else at
            shown |= {name: f"{name} ({hint})"} if name in shown else {}
        return f"Its columns of labels are {', '.join(shown.values()) or 'none'}."

    def choose(self, column: str | None = None, like: str | None = None) -> str:
        """The column named, or else one `like` another file's, or else the usual one."""
        if column and not self.find(column):
            raise InputError(f"{self.path} has no column of labels {column!r}. {self.listed()}")
        if found := self.find(column or like or ""):
            return found
        filled = [name for name in self.columns if name != "misc:SpaceAfter"]
        if len(filled) == 1:
            return filled[0]
        if self.usual:
            return self.names[self.usual]
        choose = " Choose one as the task, or as FILE#COLUMN." if self.columns else ""
        raise InputError(f"{self.path}: which column has the tags? {self.listed()}{choose}")

    def labels(self, name: str, whole: bool = True) -> pd.Series:
        """NaN where a word has no label. That a word has no such feature is the label `_`.

        Unless the labelling is taken to be `whole`, a blank is never an O.
        """
        field, key = field_and_key(name, self.names.values())
        column = self.column_of(field)
        cells = self.cells[column]
        if key:
            cells = _values(cells, re.escape(key))
        cells = cells.mask(cells.isin([NOTHING, ""]))
        self._check_labels(cells, name, column)
        tags = normalised(cells, self.starts, f"{self.path}, line")
        if whole and are_entities(tags.unique()):
            return self._with_outside(tags)
        is_feats = field.lower() in ("feats", "features") and not self.conllu
        if is_feats and tags.dropna().str.fullmatch(FEATURE).all() and tags.count():
            return tags.mask(tags.isna() & self._is_annotated(tags.notna()), NOTHING)
        if not self.conllu or not (key or name in ("feats", "misc")):
            return tags
        if are_entities(tags.unique()) or not tags.count():
            return tags
        is_filled = self.cells[column] != NOTHING if field == "feats" else tags.notna()
        return tags.mask(tags.isna() & self._is_annotated(is_filled), NOTHING)

    def _with_outside(self, tags: pd.Series) -> pd.Series:
        """A sentence that notebook 18 added has no label at all, until someone has begun it."""
        is_added = self.sentences.isin(self.source_texts.index)
        if not is_added.any():
            return with_outside(tags)
        yours = tags[~is_added]
        if (yours == "O").any() or not yours.count():
            return tags
        is_begun = tags.notna().groupby(self.sentences).transform("any")
        return tags.mask(tags.isna() & (is_begun | ~is_added), "O")

    def variety(self, name: str) -> int:
        """The number of different labels in a column, or 0 if it cannot be read as labels."""
        try:
            return self.labels(name).nunique()
        except InputError:
            return 0

    def _is_annotated(self, is_filled: pd.Series) -> pd.Series:
        """For each word, whether someone has been through it for a field that it may leave empty.

        A sentence that leaves the field empty throughout may just have no use for it. But it was
        passed over if it has a part of speech that nearly always fills the field elsewhere.
        """
        fields = [at for at, own in self.names.items() if own != "misc"]
        has_any_field = ~self.cells[fields].isin([NOTHING, ""]).all(axis=1)
        is_begun = is_filled.groupby(self.sentences).transform("any")
        named = [at for at, own in self.names.items() if POS_NAME.fullmatch(own)]
        pos = self.cells[named[0]] if named else pd.Series(NOTHING, self.cells.index)
        share_filled = pos.map(is_filled[is_begun & (pos != NOTHING)].groupby(pos).mean())
        is_common = is_filled[is_begun].mean() >= COMMON  # the guide for any other part of speech
        expects_it = (share_filled >= NEARLY_ALWAYS) | (share_filled.isna() & is_common)
        was_passed_over = ~is_begun & expects_it.groupby(self.sentences).transform("any")
        return has_any_field & ~was_passed_over

    def _check_labels(self, cells: pd.Series, name: str, column: int) -> None:
        """Refuses a column whose cells cannot be what someone meant as labels."""
        if problem := lost_cell(cells, column):
            raise InputError(f"{self.path}, {problem}")
        errors = matching(cells[cells != self.words], ERROR)
        if len(errors) and not self.conllu:
            raise InputError(
                f"{self.path}, line {errors.index[0]}, column {column}: {errors.iloc[0]} is a "
                f"spreadsheet's error, and no label. {ADVICE}"
            )
        filled = cells.dropna()
        if len(filled) and NAMES_TAGS.fullmatch(name) and filled.str.fullmatch(r"-?\d+").all():
            raise InputError(
                f"{self.path} has numbers in {name}, from line {filled.index[0]} on. If they stand "
                "for tags such as B-PER or NOUN, write those. If the numbers are themselves the "
                "labels, head their column `class`."
            )

    def summary(self, *columns: str) -> str:
        """What was read, in one line, so that a wrong reading shows at once."""
        first = zip(self.words[:5], *(self.labels(name)[:5] for name in columns), strict=True)
        pairs = " ".join("/".join(map(str, pd.Series(row).fillna(NOTHING))) for row in first)
        labels = f", labels from {' and '.join(columns)}" if columns else ""
        sentences = counted(self.starts.sum(), "sentence")
        if self.format == "text" and self.comments:
            sentences += f" and {counted(len(self.comments), 'comment')} after #"
        return (
            f"Read {self.path.name} as {self.format}: {sentences}, "
            f"{counted(len(self.words), 'word')} from column {self.word_column}{labels}: {pairs} …"
        )
