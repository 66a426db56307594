"""Is notebook 17's advice right where we know the answer? python -m benchmarks.adviser [NAME ...]

Each corpus is 2,000 words of POS tags from a published treebank, scored on 5,000 others. The
notebook itself is run on it, with ten seeds.
"""

import sys
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from compound_lib import gather_results, load_corpus
from compound_lib.batch import run_study
from compound_lib.tagging.corpora import shuffled_sentences

WORDS, LANGUAGES, DRAWS = 2000, ("da", "sv", "fi", "es", "he"), 8
Parts = dict[str, pd.DataFrame]


def corpora(language: str, draws: int) -> Iterator[Parts]:
    """Each draw divides the same sentences anew: into train, as many more, and dev."""
    whole = load_corpus(language)[["sentence", "word", "upos"]]
    lengths = shuffled_sentences(whole)
    pool = whole[whole.sentence.isin(lengths.index[lengths.cumsum() < 10_000])]
    for draw in range(draws):
        ends = pool.sentence.map(shuffled_sentences(pool, draw).cumsum())
        part = np.select([ends <= WORDS, ends <= 2 * WORDS], ["train", "more"], "dev")
        yield {name: pool[part == name] for name in ("train", "more", "dev")}


def advise(parts: Parts, kind: str, candidate: pd.DataFrame) -> pd.DataFrame:
    with TemporaryDirectory() as name:
        folder = Path(name)
        for split, words in {"train": parts["train"], "dev": parts["dev"], kind: candidate}.items():
            words.to_csv(folder / f"{split}.csv", index=False)
        run_study(["17"], {"data": name, kind: f"{name}/{kind}.csv", "out": f"{name}/out"})
        table = gather_results(folder / "out", "what_helps").drop(columns=["folder", "candidate"])
        return table.head(1).assign(expected_of_doubling=table.gain.iloc[-1])


def noise() -> pd.DataFrame:
    """Random labels: on the corpus's own sentences, or on new ones, in turn."""
    rng, tables = np.random.default_rng(0), []
    for language in LANGUAGES:
        for draw, parts in enumerate(corpora(language, DRAWS)):
            words = parts["more" if draw % 2 else "train"]
            labels = rng.integers(rng.integers(2, 20), size=len(words))
            tables.append(advise(parts, "aux", words.assign(upos=[f"N{n}" for n in labels])))
    return pd.concat(tables)


def planted() -> pd.DataFrame:
    """2,000 more words of the same corpus. Draw 0 served to choose the curve's form."""
    tables = {
        (language, draw): advise(parts, "also", parts["more"])
        for language in LANGUAGES
        for draw, parts in enumerate(corpora(language, 3))
        if draw
    }
    return pd.concat(tables)


if __name__ == "__main__":
    for name in sys.argv[1:] or ["planted", "noise"]:
        table = {"planted": planted, "noise": noise}[name]()
        print(table.round(2).to_string(), table.verdict.value_counts().to_string(), sep="\n")
