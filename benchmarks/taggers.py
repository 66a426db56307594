"""The default tagger beside a plain CRF, on test: python -m benchmarks.taggers [GROUP ...]

Each group writes docs/tables/tagger_GROUP.csv: the mean and standard deviation over seeds, and
`overconfidence`, which is the mean confidence minus the accuracy by word.
"""

import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import pycrfsuite

from compound_lib.encoders.hub import XLM_R
from compound_lib.tagging.corpora import label_columns
from compound_lib.tagging.labels.scores import Scores
from compound_lib.tagging.learners.frozen.learner import Frozen
from compound_lib.tagging.learners.frozen.spelling import shape
from compound_lib.tagging.learners.vectors import ContextVectors
from compound_lib.tagging.published import PUBLISHED
from compound_lib.tagging.sentences import sentences_of
from compound_lib.tagging.setup import combine
from compound_lib.tagging.sources import read_inputs

SEEDS = 3
TABLES = Path(__file__).parent.parent / "docs/tables"
Rows = Iterator[dict[str, object]]


def first(words: pd.DataFrame, count: int | None) -> pd.DataFrame:
    """The sentences that end within the first `count` words."""
    return words[~words.sentence.isin(words.sentence.iloc[count:])] if count else words


def crf_features(sentence: tuple[str, ...]) -> Iterator[list[str]]:
    lower = ["", "", *(word.lower() for word in sentence), "", ""]
    for at, word in enumerate(sentence, 2):
        affixes = [f for n in (1, 2, 3, 4) for f in (f"<{lower[at][:n]}", f">{lower[at][-n:]}")]
        near = [f"{step}:{lower[at + step]}" for step in (-2, -1, 0, 1, 2)]
        yield ["bias", f"shape {shape(word)}", *affixes, *near]


def crf_tags(train: pd.DataFrame, test: pd.DataFrame, task: str) -> np.ndarray:
    trainer = pycrfsuite.Trainer(
        params={"c1": 0.05, "c2": 0.05, "max_iterations": 100}, verbose=False
    )
    for words, tags in zip(sentences_of(train), sentences_of(train, task), strict=True):
        trainer.append(list(crf_features(words)), [str(tag) for tag in tags])
    with tempfile.TemporaryDirectory() as folder:
        trainer.train(f"{folder}/crf")
        (tagger := pycrfsuite.Tagger()).open(f"{folder}/crf")
        found = [tag for words in sentences_of(test) for tag in tagger.tag([*crf_features(words)])]
    return np.array(found, object)


def measure(
    name: str,
    tasks: list[str] | None = None,
    words: int | None = None,
    test_words: int | None = None,
    bits: int = 8,
    crf: bool = True,
    estimate: bool = False,
) -> Rows:
    corpus = read_inputs(name, tasks).corpus
    train = corpus[corpus.split == "train"]
    test = corpus[corpus.split == "test"]
    train = first(train, words)
    test = first(test, test_words)
    tasks = label_columns(corpus)
    setup = combine(train, outputs=tasks)
    learner = Frozen(ContextVectors.of(XLM_R, bits))
    runs = []
    held_out = []
    for seed in range(SEEDS):
        if estimate:
            model, tags = learner.fit_and_estimate(setup, seed)
            held_out.append(tags)
        else:
            model = learner.fit(setup, seed)
        runs.append(model.annotate(test))
    for task in tasks:
        gold = test.assign(gold=test[task])
        scores = pd.Series([Scores(gold, gold.gold, run[task][0]).value for run in runs])
        gaps = [(sure - (tags == gold.gold)).mean() for tags, sure in (run[task] for run in runs)]
        peer = Scores(gold, gold.gold, crf_tags(train, test, task)).value if crf else np.nan
        about = {"corpus": name, "language": PUBLISHED.language[name], "task": task, "bits": bits}
        found = {"ours": scores.mean(), "sd": scores.std(), "overconfidence": 100 * np.mean(gaps)}
        if estimate:
            learnt = train.assign(gold=train[task])
            scored = [(learnt.iloc[tags.index], tags[task].to_numpy()) for tags in held_out]
            guesses = [Scores(words, words.gold, tags).value for words, tags in scored]
            found["estimate"] = np.mean(guesses)
        yield about | {"words": words or len(train)} | found | {"CRF": peer}


def masakhane() -> Rows:
    for name in PUBLISHED.index[PUBLISHED.collection == "MasakhaPOS"]:
        yield from measure(name)


def five_hundred() -> Rows:
    """The first 500 words of each, with the estimate that `train-tagger` would print."""
    for name in PUBLISHED.index[PUBLISHED.collection == "MasakhaPOS"]:
        yield from measure(name, None, 500, 5000, estimate=True)
    for name in "mr", "ta-ud2", "sme", "wo":
        yield from measure(name, ["upos", "feats", "lemma"], 500, 5000, crf=False, estimate=True)


def few_words() -> Rows:
    for name in "got", "wol", "wo", "bam", "zul", "da":
        for words in 500, 4000:
            yield from measure(name, None, words, 5000)


def morphology() -> Rows:
    for name in "mr", "ta-ud2", "sme", "wo":
        yield from measure(name, ["upos", "feats", "lemma"], crf=False)


def entities() -> Rows:
    for name in "bam-entities", "lug-entities", "wol-entities":
        yield from measure(name)


def known_languages() -> Rows:
    yield from measure("da", words=4000)
    yield from measure("da-entities", words=10_000)
    yield from measure("en", crf=False)


def float32() -> Rows:
    """To set beside `few_words`."""
    for name in "got", "wo", "bam", "zul", "da":
        yield from measure(name, None, 4000, 5000, bits=32, crf=False)


if __name__ == "__main__":
    groups = masakhane, five_hundred, few_words, morphology, entities, known_languages, float32
    for group in (g for g in groups if g.__name__ in sys.argv[1:] or not sys.argv[1:]):
        table = pd.DataFrame(group()).round(2)
        table.to_csv(TABLES / f"tagger_{group.__name__}.csv", index=False)
        print(table.to_string(index=False), flush=True)
