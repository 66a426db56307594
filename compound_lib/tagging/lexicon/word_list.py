"""A list of words and their classes, as a source for a tagger."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from compound_lib.errors import warn
from compound_lib.files.archives import Arrays
from compound_lib.tagging.corpora import label_columns
from compound_lib.tagging.labels.tag_sets import STANDARD_SETS, standard_set
from compound_lib.tagging.lexicon.grown import is_echo
from compound_lib.tagging.lexicon.methods import covering_sentences
from compound_lib.tagging.lexicon.raw_text import Covering, RawText
from compound_lib.tagging.lexicon.tables import by_affixes, keys, own_rows, table_of

CLASSES = 40  # the commonest, of all lists together, are told to the network
GAIN = 20  # the size of a class beside the numbers of the encoder, which are far more
OWN_TAGS = 0.8  # a list is in a task's tags if that share of its entries is
PLACES = 8  # in the raw text, at which a listed form gets its tag
MOST_ALONE = 3000  # entries that are learnt with no text around them


def _classes_by_form(entries: pd.DataFrame) -> pd.DataFrame:
    """The entries, and each again in lower case unless the list has that form too."""
    entries = entries.assign(word=keys(entries.word))
    lower = entries.assign(word=entries.word.str.lower())
    return pd.concat([entries, lower[~lower.word.isin(entries.word)]]).drop_duplicates()


def table_of_classes(entries: pd.DataFrame, classes: Collection[str]) -> Arrays:
    """For each form, 1 in the column of each class that it has."""
    entries = _classes_by_form(entries)
    form, forms = pd.factorize(entries.word)
    column = pd.Index(classes).get_indexer(entries["class"])
    rows = np.zeros((len(forms), len(classes)), "float32")
    rows[form[column >= 0], column[column >= 0]] = 1
    return table_of(forms, rows)


def disagrees(entries: pd.DataFrame, words: pd.Series, tags: pd.Series) -> bool:
    """Whether the list has no tag of the user's for most of the forms that both have."""
    yours = pd.DataFrame({"word": keys(words.str.lower()), "class": tags})
    yours = yours.dropna().drop_duplicates()
    theirs = entries.assign(word=keys(entries.word.str.lower()))
    shared = yours.word[yours.word.isin(theirs.word)].nunique()
    return shared >= 15 and yours.merge(theirs).word.nunique() < shared / 3


def numbers_from_list(table: Arrays, forms: list[str]) -> np.ndarray:
    """Each form's classes, and the usual classes of the forms with its affixes."""
    spare = (0, 0), (0, CLASSES - table["rows"].shape[1])
    parts = own_rows(table, forms), by_affixes(table, forms)
    return GAIN * np.hstack([np.pad(part, spare) for part in parts])


@dataclass(frozen=True)
class WordList:
    """`entries` has a row with `word` and `class` for each class of each word.

    `method` chooses the sentences of a raw text in which they get their tags.
    """

    entries: pd.DataFrame = field(repr=False)
    name: str = "word list"
    method: Covering = covering_sentences

    def __len__(self) -> int:
        return self.entries.word.nunique()

    @cached_property
    def table(self) -> Arrays:
        common = self.entries["class"].value_counts().index[:CLASSES]
        return table_of_classes(self.entries, common)

    def for_scoring(self, corpus: pd.DataFrame, text: RawText | None = None) -> Self:
        """The list as it would be without the corpus's train and dev: as a rule, just the same."""
        words = corpus[corpus.split != "test"].dropna(subset=label_columns(corpus), how="all")
        if words.empty or not (echoes := is_echo(self.entries.word, words, text)).any():
            return self
        warn(
            f"{self.name} knows your corpus's rare words far better than new words, as if it grew "
            f"with the corpus. So {echoes.sum():,} entries are left out while the tagger is scored."
        )
        return replace(self, entries=self.entries[:1] if echoes.all() else self.entries[~echoes])

    def in_tags(self, tags: pd.Series) -> pd.DataFrame | None:
        """The entries, spelt as these tags are, if the classes are of their tag set."""
        known = [*STANDARD_SETS.get(standard_set(tags) or "", []), *tags.unique()]
        classes = self.entries["class"]
        in_any_case = classes.str.casefold().map({tag.casefold(): tag for tag in known})
        respelt = classes.where(classes.isin(known), in_any_case)
        if respelt.notna().mean() < OWN_TAGS:
            return None
        return self.entries.assign(**{"class": respelt}).dropna()

    def labelled(self, entries: pd.DataFrame, text: RawText | None) -> pd.DataFrame:
        """Sentences in which listed words have their first class as `tag`.

        With no text, each word is a sentence by itself.
        """
        if text is None:
            alone = entries.drop_duplicates("word")
            alone = alone.iloc[:: len(alone) // MOST_ALONE + 1].rename(columns={"class": "tag"})
            return alone.assign(sentence=range(len(alone))).reset_index(drop=True)
        tags = _classes_by_form(entries).drop_duplicates("word").set_index("word")["class"]
        words = text.showing(frozenset(tags.index), self.method)
        is_early = words.groupby("form").cumcount() < PLACES
        return words[["sentence", "word"]].assign(tag=words.form.map(tags).where(is_early))
