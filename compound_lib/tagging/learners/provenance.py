"""What a tagger keeps of where its labels came from: the corpora, and a hash of each sentence."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from compound_lib.tagging.cutting.linear import hashes
from compound_lib.tagging.labels.spans import sentence_starts
from compound_lib.tagging.published import PUBLISHED
from compound_lib.tagging.sentences import sentence_texts
from compound_lib.tagging.setup import Setup

Source = dict[str, str | None]  # its `corpus` and `licence`. Of the user's own, we know no licence
MOST_NAMED = 3  # corpora under one licence, in a sentence


def sources_of(setup: Setup) -> list[Source]:
    found: list[Source] = []
    for name in map(str, pd.Series(setup.train.get("language")).dropna().unique()):
        if name in PUBLISHED.index:
            about = PUBLISHED.loc[name]
            corpus = f"{about.language} ({about.collection})"
            found.append({"corpus": corpus, "licence": about.licence})
        else:
            found.append({"corpus": Path(name).name, "licence": None})
    known = [source["corpus"] for source in found]
    for name in (Path(name).name for name in setup.unlabelled):
        if name not in known:
            found.append({"corpus": name, "licence": None})
    return found


def licences_in_words(sources: Sequence[Source]) -> str:
    """A line on the published corpora among the sources. It is empty if there are none."""
    published = pd.DataFrame(sources, columns=["corpus", "licence"]).dropna()
    if published.empty:
        return ""
    parts = []
    for licence, corpora in published.groupby("licence").corpus:
        named = ", ".join(corpora) if len(corpora) <= MOST_NAMED else f"{len(corpora)} corpora"
        parts.append(f"{named} under {licence}")
    said = f"The tagger learns from published data: {'; '.join(parts)}."
    if published.licence.str.contains("-NC").any():
        said += " A licence with NC forbids commercial use."
    return said


def sentence_hashes(words: pd.DataFrame) -> np.ndarray:
    """For each word, the hash of its sentence."""
    starts = sentence_starts(words)
    return hashes(sentence_texts(words)[starts])[starts.cumsum() - 1]
