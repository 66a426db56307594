"""Keeps a word's features to those that its part of speech permits.

A part of speech permits a feature, such as Mood, if any of its words had that feature in training.
"""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from scipy.special import log_softmax

from compound_lib.files.archives import Arrays
from compound_lib.tagging.formats.token_file import FEATURE, NOTHING
from compound_lib.tagging.labels.head import IMPOSSIBLE, Labels
from compound_lib.tagging.labels.tag_sets import standard_set


def _pos_task(tasks: Mapping[str, Labels]) -> str | None:
    universal = [t for t in tasks if standard_set(pd.Series(tasks[t].names)) == "POS"]
    named = [task for task in tasks if task.lower() in ("upos", "pos", "xpos", "tag")]
    return next(iter(universal + named), None)


def _features_in(task: str, labels: Labels) -> np.ndarray | None:
    """Whether each label has each feature. None if the task is not one of features."""
    names = pd.Series(labels.names)
    if task.lower().startswith("feats:"):
        return (names != NOTHING).to_numpy()[:, None]
    if not names.str.fullmatch(FEATURE).all():
        return None
    keys = names.str.replace("=[^|]*", "", regex=True).str.get_dummies("|")
    return keys.drop(columns=NOTHING, errors="ignore").to_numpy(bool)


def permitted(tasks: Mapping[str, Labels], train: pd.DataFrame) -> Arrays:
    """For each task of features, by its number: whether each part of speech permits each label."""
    pos = _pos_task(tasks)
    tables = {}
    for at, (task, labels) in enumerate(tasks.items()):
        has = _features_in(task, labels)
        if pos and task != pos and has is not None:
            counts = pd.crosstab(train[pos], train[task])
            counts = counts.reindex(index=tasks[pos].names, columns=labels.names, fill_value=0)
            never_had = counts.to_numpy() @ has == 0
            table = never_had.astype(int) @ has.T == 0
            table[counts.sum(axis=1) == 0] = True  # nothing is known of that part of speech
            tables[str(at)] = table
    return tables


def agreeing(
    scores: list[np.ndarray],
    tasks: Mapping[str, Labels],
    tables: Arrays,
    kept: Mapping[str, pd.Series],
) -> list[np.ndarray]:
    """The logits, changed so that each task's best label is part of the best permitted whole.

    `kept` has any labels that are to stay.
    """
    pos = _pos_task(tasks)
    if not pos or not tables:
        return scores
    names = list(tasks)

    def logs_of(at: int) -> np.ndarray:
        labels = tasks[names[at]].names
        logs = log_softmax(scores[at][:, : len(labels)], axis=1)
        given = pd.Index(labels).get_indexer(kept.get(names[at], [None] * len(logs)))[:, None]
        return np.where((given >= 0) & (given != np.arange(len(labels))), IMPOSSIBLE, logs)

    of_features = {int(at): logs_of(int(at)) for at in tables}
    of_pos = logs_of(names.index(pos))
    for at, logs in of_features.items():
        best = [np.where(row, logs, IMPOSSIBLE / 2).max(axis=1) for row in tables[str(at)]]
        of_pos = of_pos + np.column_stack(best)
    changed = list(scores)
    changed[names.index(pos)] = of_pos
    for at, logs in of_features.items():
        changed[at] = np.where(tables[str(at)][of_pos.argmax(axis=1)], logs, logs + IMPOSSIBLE / 2)
    return changed
