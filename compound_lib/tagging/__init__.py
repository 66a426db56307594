"""Part two: tagging words, across tasks and languages. docs/api.md describes these names."""

from compound_lib.tagging.analysis import join_splits, most_frequent_tag, sizes, usual_tags
from compound_lib.tagging.corpora import (
    label_columns,
    load_semantic_tags,
    load_treebank,
    shuffled_sentences,
    subset,
)
from compound_lib.tagging.labels.tag_sets import label_types
from compound_lib.tagging.learners import BiGRU, FineTuned, Frozen, choose_learner
from compound_lib.tagging.lexicon.loading import load_text, load_word_list
from compound_lib.tagging.networks import our_layers
from compound_lib.tagging.published import PUBLISHED
from compound_lib.tagging.rounds.choosing import choose_words
from compound_lib.tagging.sentences import sentence_folds, without_sentences
from compound_lib.tagging.setup import combine
from compound_lib.tagging.sources import load_sample, published_sources, read_inputs

__all__ = [
    "BiGRU",
    "FineTuned",
    "Frozen",
    "PUBLISHED",
    "choose_learner",
    "choose_words",
    "combine",
    "join_splits",
    "label_columns",
    "label_types",
    "load_sample",
    "load_semantic_tags",
    "load_text",
    "load_treebank",
    "load_word_list",
    "most_frequent_tag",
    "our_layers",
    "published_sources",
    "read_inputs",
    "sentence_folds",
    "shuffled_sentences",
    "sizes",
    "subset",
    "usual_tags",
    "without_sentences",
]
