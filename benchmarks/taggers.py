"""The default tagger's scores, over seeds: python -m benchmarks.taggers [dev | test] [NAME ...]"""

import sys

import pandas as pd

from compound_lib.tagging.learners import choose_learner
from compound_lib.tagging.setup import combine
from compound_lib.tagging.sources import read_inputs
from compound_lib.tagging.spans import main_score

SEEDS = 5


def first(words: pd.DataFrame, count: int) -> pd.Series:
    """Whether a word's sentence ends within the first `count` of `words`."""
    return ~words.sentence.isin(words.sentence.iloc[count:])


def corpus_of(name: str) -> pd.DataFrame:
    """Danish POS learns from the start of UD dev, and the rest of that file is its dev."""
    words = read_inputs(name).corpus
    train, dev, test = (words[words.split == split] for split in ("train", "dev", "test"))
    if name == "da":
        file = train if dev.empty else dev
        train, dev = file[first(file, 4000)], file[~first(file, 4000)]
    elif name != "en":
        train = train[first(train, 10_000)]
    return pd.concat([train.assign(split="train"), dev.assign(split="dev"), test])


def scores(name: str, split: str) -> pd.Series:
    corpus = corpus_of(name)
    setup, learner = combine(corpus), choose_learner(corpus)
    held = getattr(setup, split)
    models = (learner.fit(setup, seed) for seed in range(SEEDS))
    return pd.Series([main_score(held, model.tag(held))[1] for model in models])


if __name__ == "__main__":
    split, *names = sys.argv[1:] or ["test"]
    for name in names or ["da", "da-entities", "en"]:
        found = scores(name, split)
        print(f"{name}, {split}: {found.mean():.2f} ± {found.std():.2f}", flush=True)
