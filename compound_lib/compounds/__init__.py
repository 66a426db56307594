"""Part one: the relations in noun–noun compounds. docs/api.md describes these names."""

from compound_lib.compounds import paper
from compound_lib.compounds.analysis import by_unseen, name_variants, shuffled_labels, unseen
from compound_lib.compounds.builders import multi_task, single_task, starts_from
from compound_lib.compounds.data import glossary
from compound_lib.compounds.splits import compound_folds, make_split, split_around

__all__ = [
    "by_unseen",
    "compound_folds",
    "glossary",
    "make_split",
    "multi_task",
    "name_variants",
    "paper",
    "shuffled_labels",
    "single_task",
    "split_around",
    "starts_from",
    "unseen",
]
