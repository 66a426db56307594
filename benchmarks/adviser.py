"""Is notebook 17's advice right where we know the answer? python -m benchmarks.adviser [NAME ...]

Each corpus is some words of POS tags from a published corpus, which the notebook itself
cross-validates.
"""

import sys
from itertools import cycle, islice
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from compound_lib import gather_results
from compound_lib.cli.run import run_study
from compound_lib.tagging.corpora import shuffled_sentences
from compound_lib.tagging.sources import read_inputs

WORDS = 1000
LANGUAGES = ("bam", "nya", "da")
CANDIDATES = 8


def two_parts(language: str) -> tuple[pd.DataFrame, pd.DataFrame]:
    """A corpus, and as many more words."""
    whole = read_inputs(language).corpus.query("split == 'train'")
    whole = whole[["sentence", "word", whole.columns[-1]]].set_axis(
        ["sentence", "word", "tag"], axis=1
    )
    ends = whole.sentence.map(shuffled_sentences(whole).cumsum())
    return whole[ends <= WORDS], whole[(ends > WORDS) & (ends <= 2 * WORDS)]


def advise(corpus: pd.DataFrame, kind: str, candidates: list[pd.DataFrame]) -> pd.DataFrame:
    with TemporaryDirectory() as name:
        files = [f"{name}/{at}.csv" for at in range(len(candidates) + 1)]
        for file, words in zip(files, [corpus, *candidates], strict=True):
            words.to_csv(file, index=False)
        run_study(["17"], {"data": files[0], kind: ",".join(files[1:]), "out": f"{name}/out"})
        return gather_results(f"{name}/out", "what_helps").drop(columns="folder")


def noise(language: str) -> pd.DataFrame:
    """Random labels: on the corpus's own sentences, or on new ones, in turn."""
    rng = np.random.default_rng([*language.encode()])
    parts = two_parts(language)
    candidates = []
    for words in islice(cycle(parts), CANDIDATES):
        labels = rng.integers(rng.integers(2, 20), size=len(words))
        candidates.append(words.assign(tag=[f"N{n}" for n in labels]))
    return advise(parts[0], "aux", candidates).head(CANDIDATES)


def planted(language: str) -> pd.DataFrame:
    """As many words again of the same corpus, beside what the notebook expects of doubling."""
    corpus, more = two_parts(language)
    table = advise(corpus, "also", [more])
    return table.head(1).assign(expected=table.gain.iloc[-1])


if __name__ == "__main__":
    for name in sys.argv[1:] or ["planted", "noise"]:
        trial = {"planted": planted, "noise": noise}[name]
        table = pd.concat({language: trial(language) for language in LANGUAGES})
        print(table.round(2).to_string(), table.verdict.value_counts().to_string(), sep="\n")
