"""Does a second task help at some weight of its loss? python -m benchmarks.auxiliary_weight

The treebanks are notebook 16's. Test stays out: other training sentences serve as dev.
"""

from functools import cache

import pandas as pd

from benchmarks.pages import definitions
from compound_lib import open_question
from compound_lib.tagging import Frozen, load_sample, subset

question = open_question("auxiliary_weight", seeds=2)
vectors = question.context_vectors()


@cache
def load(target: str) -> pd.DataFrame:
    corpus = load_sample(target, train=4000, test=0)
    for name, task in {"features": "feats", "lemmas": "lemma"}.items():
        corpus[name] = load_sample(target, task, name, test=0)[name]
    return corpus


def words(target: str) -> pd.DataFrame:
    corpus = load(target)
    is_learnt = corpus.index.isin(subset(corpus, 0, train=1000).index)
    return corpus.assign(split=corpus.split.where(is_learnt, "dev"))


def learner(weight: float) -> Frozen:
    return Frozen(vectors, auxiliary_weight=weight)


if __name__ == "__main__":
    trial = question.trial(
        words,
        ["features", "lemmas"],
        learner,
        controls=False,
        split="dev",
        over="target",
        target=definitions("16", tested=0).UD,
        weight=[0.1, 1.0, 3.0],
    )
    print(trial)
