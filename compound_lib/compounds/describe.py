"""What the data looks like before any model has seen it."""

import numpy as np
import pandas as pd

from compound_lib.compounds.splits import SPLITS, make_split, task_names
from compound_lib.errors import InputError
from compound_lib.metrics import entropy, mutual_information

SIDES = "left", "right"


def training_rows(compounds: pd.DataFrame) -> pd.DataFrame:
    return compounds[compounds.split == "train"]


def compounds_with(compounds: pd.DataFrame, word: str) -> pd.DataFrame:
    """The compounds that have this word on either side, in any letter case."""
    found = compounds[list(SIDES)].map(str.lower).eq(word.strip().lower()).any(axis=1)
    if not found.any():
        raise InputError(f"None of these compounds has the word {word!r}.")
    return compounds[found]


def split_sizes(compounds: pd.DataFrame) -> pd.DataFrame:
    """Table 1."""
    sizes = {
        split: [
            len(rows),
            len({*rows.left, *rows.right}),
            rows.right.nunique(),
            rows.left.nunique(),
        ]
        for split in SPLITS
        for rows in [compounds[compounds.split == split]]
    }
    return pd.DataFrame(sizes, ["compounds", "vocabulary", "right words", "left words"])


def unseen(rows: pd.DataFrame, compounds: pd.DataFrame) -> pd.DataFrame:
    """Whether each row's left word, right word or both never stood in that place in train."""
    new = pd.DataFrame({s: ~rows[s].isin(training_rows(compounds)[s].unique()) for s in SIDES})
    return new.assign(both=new.left & new.right)


def split_overlap(compounds: pd.DataFrame) -> pd.DataFrame:
    held_out = compounds[compounds.split.isin(["dev", "test"])]
    pairs = (compounds.left + "\t" + compounds.right).groupby(compounds.split)
    repeated = (held_out.left + "\t" + held_out.right).isin(pairs.get_group("train"))
    flags = unseen(held_out, compounds).add_suffix(" unseen").assign(**{"also in train": repeated})
    groups = flags.groupby(held_out.split)
    return pd.concat({"compounds": groups.sum().T, "percent": 100 * groups.mean().T}, axis=1)


def allows_lexical_split(compounds: pd.DataFrame) -> bool:
    labelled = compounds[task_names(compounds)].groupby(make_split(compounds, "lexical")).count()
    return bool(labelled.reindex(SPLITS, fill_value=0).all(axis=None))


def common_labels(compounds: pd.DataFrame, least: float = 0.01) -> dict[str, list[str]]:
    """Per task, the labels with at least this share of train, most frequent first."""
    shares = {t: training_rows(compounds)[t].value_counts(True) for t in task_names(compounds)}
    return {t: s.index[s >= min(least, s.max())].tolist() for t, s in shares.items()}


def top_labels(compounds: pd.DataFrame, task: str, n: int = 7) -> list[str]:
    return training_rows(compounds)[task].value_counts().index[:n].tolist()


def label_shares(compounds: pd.DataFrame, n: int = 7) -> pd.DataFrame:
    """Figure 1: the percent of each split that has each of the `n` most frequent relations."""
    shares = {
        task: pd.crosstab(compounds[task], compounds.split, normalize="columns").loc[
            top_labels(compounds, task, n), list(SPLITS)
        ]
        for task in task_names(compounds)
    }
    return 100 * pd.concat(shares, names=["task", "relation"])


def correspondence(compounds: pd.DataFrame, given: str, other: str, n: int = 7) -> pd.DataFrame:
    """Tables 6 and 7: how the training compounds of each `given` relation divide over `other`."""
    train = training_rows(compounds)
    shares = pd.crosstab(train[other], train[given], normalize="columns")
    return shares.reindex(top_labels(train, other, n), columns=top_labels(train, given, n))


def label_information(compounds: pd.DataFrame) -> pd.DataFrame:
    """In bits, over the training compounds that have both labels."""
    train = training_rows(compounds)[task_names(compounds)].dropna()
    table = pd.DataFrame({"entropy": {task: entropy(train[task]) for task in train}})
    table["mutual information"] = mutual_information(*(train[task] for task in train))
    return table.assign(**{"left to learn": table.entropy - table["mutual information"]})


def specific_words(compounds: pd.DataFrame, n: int = 7) -> pd.DataFrame:
    """Figure 2: the percent of a relation's distinct words that occur with no other relation."""
    train = training_rows(compounds)

    def share(task: str, side: str) -> pd.Series:
        pairs = train[[side, task]].dropna().drop_duplicates()
        specific = ~pairs[side].duplicated(keep=False)
        return 100 * specific.groupby(pairs[task]).mean().loc[top_labels(train, task, n)]

    tables = {t: pd.DataFrame({s: share(t, s) for s in SIDES}) for t in task_names(compounds)}
    return pd.concat(tables, names=["task", "relation"]).rename_axis(columns="word")


def lexical_overlap(compounds: pd.DataFrame, task: str, side: str, n: int = 7) -> pd.DataFrame:
    """The percent of each row's distinct words that also occur with each column's relation."""
    train, labels = training_rows(compounds), top_labels(compounds, task, n)
    words = {label: set(train[side][train[task] == label]) for label in labels}
    shares = [
        [np.nan if a == b else 100 * len(words[a] & words[b]) / len(words[a]) for b in labels]
        for a in labels
    ]
    return pd.DataFrame(shares, labels, labels).rename_axis(index="words of", columns="also with")


def label_noise(occurrences: pd.DataFrame, tasks: list[str]) -> pd.DataFrame:
    """How often two articles give a compound the same label, and what a model could score.

    If a compound takes label i with probability p_i, two articles agree with probability Σp_i².
    Always answering the likeliest label scores max p_i, between that sum and its square root.
    """
    first = occurrences.drop_duplicates(["article", *SIDES])
    repeated = first[first.duplicated(list(SIDES), keep=False)]
    rows = {}
    for task in tasks:
        same = repeated.groupby([*SIDES, task]).size()
        n, agreeing = (x.groupby(list(SIDES)).sum() for x in (same, same * (same - 1)))
        agreement = (agreeing / (n * (n - 1))).mean()
        rows[task] = len(n), 100 * agreement, 100 * agreement, 100 * agreement**0.5
    columns = ["compounds", "agreement", "ceiling, at least", "ceiling, at most"]
    return pd.DataFrame(rows.values(), list(rows), columns).rename_axis("task")
