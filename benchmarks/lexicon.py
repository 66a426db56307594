"""What raw text and word lists bring, on test: python -m benchmarks.lexicon [GROUP ...]

Each group writes docs/tables/lexicon_GROUP.csv. A gain's interval resamples seeds and sentences.
"""

import sys
from collections.abc import Iterator, Mapping, Sequence

import pandas as pd

from benchmarks.pages import definitions
from benchmarks.taggers import TABLES
from compound_lib import open_question, published_file
from compound_lib.encoders.hub import XLM_R
from compound_lib.stats import interval
from compound_lib.tagging import (
    PUBLISHED,
    Frozen,
    combine,
    load_sample,
    load_text,
    load_word_list,
    read_inputs,
    subset,
)
from compound_lib.tagging.lexicon.raw_text import RawText
from compound_lib.tagging.lexicon.sources import Source
from compound_lib.tagging.setup import Setup

LANGUAGES = PUBLISHED.index[PUBLISHED.collection == "MasakhaPOS"]
THREE = "bam", "lug", "wol"
TESTED = 3000  # words, as in notebook 20
Tables = Iterator[pd.DataFrame]


def gain(
    corpus: pd.DataFrame, sources: Mapping[str, Source], sizes: Sequence[int], seeds: int = 5
) -> pd.DataFrame:
    """A row for each number of training words."""

    def make_setup(words: int, helped: bool, seed: int) -> Setup:
        return combine(subset(corpus, seed, train=words), sources if helped else {}, quiet=True)

    question = open_question("lexicon", seeds=seeds)
    learner = Frozen(question.context_vectors())
    results = question.train(make_setup, learner, helped=[False, True], words=sizes)
    draws = results.bootstrap(["helped", "words"])
    table = interval(draws[True] - draws[False], "gain").reset_index()
    table.insert(0, "language", PUBLISHED.language[corpus.language.iloc[0]])
    table.insert(2, "alone", draws[False].iloc[0].to_numpy())
    return table


def news(language: str, corpus: pd.DataFrame) -> RawText:
    """It is cut as 250 words of the corpus show, and has no sentence of the whole corpus."""
    path = published_file(f"/language_corpus/{language}/{language}.txt")
    text = load_text(path, subset(corpus, train=250), read_as="text")
    return load_text(text, read_inputs(corpus.language.iloc[0]).corpus)


def text() -> Tables:
    for language in LANGUAGES:
        corpus = load_sample(language, train=5000, test=TESTED)
        yield gain(corpus, {"text": news(language, corpus)}, [250, 1000])


def text_and_list() -> Tables:
    """The list is simulated from other training sentences. It has 500 forms."""
    for language in THREE:
        corpus = load_sample(language, train=5000, test=TESTED)
        whole = load_sample(language, test=0)
        listed = definitions("20").simulated_list(whole.drop(corpus.index, errors="ignore"), 500)
        yield gain(corpus, {"text": news(language, corpus), "list": listed}, [250, 1000])


def unimorph() -> Tables:
    corpus = load_sample("sme", train=5000, test=TESTED)
    yield gain(corpus, {"list": load_word_list(published_file("/sme"))}, [250, 1000], seeds=10)


def all_of_train() -> Tables:
    for language in THREE:
        corpus = load_sample(language, test=TESTED)
        words = int((corpus.split == "train").sum())
        yield gain(corpus, {"text": news(language, corpus)}, [words], seeds=3)


def entities() -> Tables:
    """The score is span F1."""
    for language in THREE:
        corpus = load_sample(f"{language}-entities", called="entity", train=5000, test=8000)
        yield gain(corpus, {"text": news(language, corpus)}, [1000, 4000], seeds=3)


def no_encoder() -> Tables:
    """Accuracy with the raw text, from one seed."""
    question = open_question("no_encoder", seeds=1)
    for language in LANGUAGES:
        corpus = load_sample(language, train=5000, test=TESTED)
        setups = {
            words: combine(subset(corpus, train=words), {"text": text}, quiet=True)
            for text in [news(language, corpus)]
            for words in (500, 4000)
        }
        scores = question.train(
            lambda words, setups=setups: setups[words],
            lambda encoder: Frozen(question.context_vectors(encoder)),
            words=setups,
            encoder=[XLM_R, "none"],
        ).scores
        table = scores.pivot(index="words", columns="encoder", values="test").reset_index()
        yield table.rename(columns={XLM_R: "XLM-R"}).assign(language=PUBLISHED.language[language])


if __name__ == "__main__":
    for group in text, text_and_list, unimorph, all_of_train, entities, no_encoder:
        if group.__name__ in sys.argv[1:] or not sys.argv[1:]:
            table = pd.concat(group()).round(2)
            table.to_csv(TABLES / f"lexicon_{group.__name__}.csv", index=False)
            print(table.to_string(index=False), flush=True)
