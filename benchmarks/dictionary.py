"""A real dictionary, and no labels at all: python -m benchmarks.dictionary [SPLIT]

The dictionary is Apertium's of Welsh, and the raw text is the treebank's other training sentences.
The scores are on test, unless you name dev.
"""

import re
import sys
from functools import cache

import pandas as pd

from benchmarks.pages import definitions
from benchmarks.taggers import TABLES, Rows
from compound_lib import Tagger, load_corpus, published_file
from compound_lib.tagging import published_sources, subset

SPLIT = sys.argv[1] if sys.argv[1:] else "test"
CLASSES = {"n": "NOUN", "np": "PROPN", "vblex": "VERB", "adj": "ADJ", "adv": "ADV", "pr": "ADP"}
CLASSES |= {"det": "DET", "prn": "PRON", "num": "NUM", "cnjcoo": "CCONJ", "cnjsub": "SCONJ"}


@cache
def welsh_dictionary() -> pd.DataFrame:
    """An entry's class ends the name of its last paradigm."""
    xml = published_file("/apertium-cym.cym.dix").read_text("utf-8")
    entries = pd.DataFrame(re.findall(r'<e [^>]*lm="([^"]+)".*__(\w+)"', xml))
    return pd.DataFrame({"word": entries[0], "class": entries[1].map(CLASSES)}).dropna()


def from_no_labels() -> Rows:
    """Luganda's list is simulated. It has the 250 commonest forms."""
    for name, task in {"cy": "upos", "lug": "tag"}.items():
        corpus = load_corpus(name)
        train = corpus[corpus.split == "train"]
        scored = corpus[corpus.split == SPLIT]
        others = [words for lender, words in published_sources().items() if lender != name]
        pool = {"also": [(pd.concat(others, ignore_index=True), "pos")]}
        listed = {"word_list": welsh_dictionary()}
        if name == "lug":
            listed["word_list"] = definitions("20").simulated_list(train.assign(pos=train.tag), 250)
        ways = {
            "list and text": listed | {"text": train},
            "pool": pool,
            "pool and list": pool | listed,
            "pool, list and text": pool | listed | {"text": train},
        }
        scores = {way: 100 * Tagger().fit(**own).score(scored, task) for way, own in ways.items()}
        yield {"language": name, **scores}


def lemmas() -> Rows:
    """With no encoder. Elsewhere, the headwords are the lemmas of other training sentences."""
    for name in "cy", "gd", "gl", "af", "sme", "ta-ud2", "wo":
        corpus = load_corpus(name)
        train = corpus[corpus.split == "train"]
        others = train.tail(len(train) // 2)[["lemma", "upos"]].drop_duplicates()
        scored = corpus[corpus.split == SPLIT]
        for seed in range(3 if len(scored) else 0):
            words = subset(train.head(len(train) // 2), seed, train=500)
            row: dict[str, object] = {"language": name, "seed": seed}
            dictionary = welsh_dictionary() if name == "cy" else others
            for way, listed in {"alone": None, "with the list": dictionary}.items():
                tagger = Tagger("none", random_state=seed)
                tagger.fit(words, ["upos", "lemma"], word_list=listed)
                row[way] = 100 * tagger.score(scored, "lemma")
            yield row


if __name__ == "__main__":
    for group in lemmas, from_no_labels:
        table = pd.DataFrame(group()).round(1)
        if SPLIT == "test":
            table.to_csv(TABLES / f"dictionary_{group.__name__}.csv", index=False)
        print(table.to_string(index=False), flush=True)
