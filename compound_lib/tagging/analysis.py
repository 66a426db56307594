"""What several notebooks on tagging share: corpora across languages, and a baseline."""

from collections.abc import Iterable

import pandas as pd

from compound_lib.files.tables import SPLITS
from compound_lib.tagging.corpora import WORDS

Corpora = Iterable[pd.DataFrame]


def sizes(corpus: pd.DataFrame) -> pd.DataFrame:
    """Words per language and split."""
    counts = corpus.groupby(["language", "split"], sort=False).size().unstack(fill_value=0)
    return counts.reindex(corpus.language.unique(), columns=list(SPLITS), fill_value=0)


def join_splits(train: Corpora, test: Corpora, dev: Corpora = ()) -> pd.DataFrame:
    """One corpus, which takes each split from the corpora given for it and from no others."""
    splits = {"train": train, "dev": dev, "test": test}
    parts = (c[c.split == split] for split, corpora in splits.items() for c in corpora)
    return pd.concat(parts, ignore_index=True)


def usual_tags(corpus: pd.DataFrame, task: str) -> pd.Series:
    """The most frequent tag of each training word. A tie goes to the first in the alphabet."""
    counts = corpus[corpus.split == "train"].groupby(["word", task]).size()
    pairs = counts.sort_values(ascending=False, kind="stable").index.to_frame(index=False)
    return pairs.drop_duplicates("word").set_index("word")[task]


def most_frequent_tag(corpus: pd.DataFrame, task: str) -> pd.DataFrame:
    """Test predictions: a word's usual tag, or the commonest tag of all if it is unseen."""
    test = corpus[corpus.split == "test"].dropna(subset=task)
    commonest = corpus[task][corpus.split == "train"].mode()[0]
    predicted = test.word.map(usual_tags(corpus, task)).fillna(commonest)
    return test[WORDS].assign(gold=test[task], seed=0, predicted=predicted)
