"""What several notebooks on tagging share: corpora across languages, a baseline, and scores."""

from collections.abc import Iterable, Sequence

import pandas as pd

from compound_lib._files.tables import SPLITS
from compound_lib._notebook.results import Results
from compound_lib.metrics import accuracy, span_f1
from compound_lib.stats import SENTENCE, multi_bootstrap
from compound_lib.tagging.corpora import WORDS
from compound_lib.tagging.spans import span_rows

Corpora = Iterable[pd.DataFrame]


def sizes(corpus: pd.DataFrame) -> pd.DataFrame:
    """Words per language and split."""
    counts = corpus.groupby(["language", "split"], sort=False).size().unstack(fill_value=0)
    return counts.reindex(corpus.language.unique(), columns=list(SPLITS), fill_value=0)


def across(train: Corpora, test: Corpora, dev: Corpora = ()) -> pd.DataFrame:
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


def resampled_scores(
    results: Results,
    by: Sequence[str],
    split: str = "test",
    units: pd.Series | None = None,
    seed: int = 0,
) -> pd.DataFrame:
    """The Multi-Bootstrap of accuracy, or of span F1 for entities, over seeds and sentences.

    `units` maps each sentence to a group, if some are to be resampled together.
    """
    entities = any(run.job.setup.scheme for run, _ in results.done)
    parts = []
    for run, result in results.done:
        rows = run.predictions(result, split)[[*by, "seed", "sentence", "gold", "predicted"]]
        parts.append(span_rows(rows) if entities else rows)
    rows = pd.concat(parts, ignore_index=True)
    if units is not None:
        rows["sentence"] = rows.sentence.map(units)
    return multi_bootstrap(rows, span_f1 if entities else accuracy, by, SENTENCE, seed=seed)
