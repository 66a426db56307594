"""From raw text to tags, scored by UD's own script: python -m benchmarks.from_text [GROUP ...]

Each system learns from the start of a treebank's dev file. It is scored on up to 200 sentences from
the last third, joined as one paragraph. Each group writes docs/tables/text_GROUP.csv.
"""

import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import conllu
import pandas as pd
from udtools import udeval
from ufal import udpipe

from benchmarks.taggers import TABLES, Rows
from compound_lib import Tagger, load_corpus
from compound_lib.cli.tagging import tag
from compound_lib.encoders.encoder import Encoder
from compound_lib.encoders.hub import XLM_R
from compound_lib.tagging.corpora import AS_WRITTEN, learn_cutter
from compound_lib.tagging.cutting.cutter import Cutter
from compound_lib.tagging.formats.output import as_conllu, text_of
from compound_lib.tagging.formats.sentences import as_written
from compound_lib.tagging.formats.tokens import read_tokens
from compound_lib.tagging.published import PUBLISHED, published_files

TREEBANKS = "zh-ud2", "en-ud2", "fr-ud2", "he-ud2", "ga-ud2", "it-ud2", "wo"
SIZES = 500, 4000
SCORES = "Tokens", "Words", "Sentences", "UPOS", "UFeats", "Lemmas"
TOKENIZER_EPOCHS = 10  # UDPipe's default of 100 takes over five minutes on 4,000 words


def with_heads(text: str) -> str:
    """The script needs a tree, so every word depends on the first."""
    sentences = conllu.parse(text)
    for sentence in sentences:
        for word in sentence.filter(id=lambda id: type(id) is int):
            is_first = word["id"] == 1
            word.update(head=0 if is_first else 1, deprel="root" if is_first else "dep", deps=None)
    return "".join(own.filter(id=lambda id: "." not in str(id)).serialize() for own in sentences)


def prepared() -> Iterator[tuple[str, int, Path]]:
    """Each language and size, with a folder that has train.conllu, gold.conllu and text.txt."""
    for name in TREEBANKS:
        sentences = published_files(name)["dev"].read_text("utf-8").strip().split("\n\n")
        words = pd.Series(sentences).str.count(r"(?m)^\d+\t").cumsum()
        scored = sentences[len(sentences) * 2 // 3 :][:200]
        for size in SIZES:
            with tempfile.TemporaryDirectory() as place:
                folder = Path(place)
                train = sentences[: words.searchsorted(size) + 1]
                (folder / "train.conllu").write_text("\n\n".join([*train, ""]), "utf-8")
                gold = folder / "gold.conllu"
                gold.write_text(with_heads("\n\n".join([*scored, ""])), "utf-8")
                (folder / "text.txt").write_text(text_of(as_written(read_tokens(gold))), "utf-8")
                yield PUBLISHED.language[name], size, folder


def scores(output: str, folder: Path) -> dict[str, float]:
    (folder / "output.conllu").write_text(with_heads(output), "utf-8")
    gold = udeval.load_conllu_file(str(folder / "gold.conllu"))
    found = udeval.evaluate(gold, udeval.load_conllu_file(str(folder / "output.conllu")))
    return {name: 100 * found[name].f1 for name in SCORES}


def cutting() -> Rows:
    """The cutter beside its own rules, and as it learns from a file with no record of spaces."""
    pieces = Encoder.of(XLM_R).piece_starts
    for language, size, folder in prepared():
        corpus = load_corpus(folder / "train.conllu")
        cutters = {"rules": Cutter()} if size == SIZES[0] else {}
        cutters[f"from {size} words"] = learn_cutter(corpus, pieces)
        if size == SIZES[-1]:
            cutters[f"from {size} in columns"] = learn_cutter(
                corpus.drop(columns=AS_WRITTEN), pieces
            )
        for name, cutter in cutters.items():
            file = read_tokens(folder / "text.txt", [], read_as="text", cutter=cutter)
            found = scores(as_conllu(file, {}), folder)
            yield {"language": language, "cutter": name} | {n: found[n] for n in SCORES[:3]}


def train_ours(folder: Path, encoder: str | None = None) -> None:
    corpus = load_corpus(folder / "train.conllu")
    Tagger(encoder).fit(corpus, ["upos", "feats", "lemma"]).save(folder / "ours")


def tag_ours(folder: Path) -> str:
    return tag(folder / "ours", folder / "text.txt", "conllu", None, False, "text")


def train_udpipe(folder: Path, tagger: str = udpipe.Trainer.DEFAULT) -> None:
    reader = udpipe.InputFormat.newConlluInputFormat()
    reader.setText((folder / "train.conllu").read_text("utf-8"))
    sentences = udpipe.Sentences()
    while reader.nextSentence(sentence := udpipe.Sentence()):
        sentences.push_back(sentence)
    options = f"epochs={TOKENIZER_EPOCHS}", tagger, udpipe.Trainer.NONE
    model = udpipe.Trainer.train("morphodita_parsito", sentences, udpipe.Sentences(), *options)
    (folder / "udpipe").write_bytes(model)


def tag_udpipe(folder: Path) -> str:
    model = udpipe.Model.load(str(folder / "udpipe"))
    steps = udpipe.Pipeline(model, "tokenize", udpipe.Pipeline.DEFAULT, "none", "conllu")
    return steps.process((folder / "text.txt").read_text("utf-8"))


def to_tags() -> Rows:
    systems: dict[str, tuple[Callable[[Path], None], Callable[[Path], str]]] = {
        "ours": (train_ours, tag_ours),
        "no encoder": (partial(train_ours, encoder="none"), tag_ours),
        "UDPipe 1": (train_udpipe, tag_udpipe),
    }
    for language, size, folder in prepared():
        for system, (train, apply) in systems.items():
            train(folder)
            about = {"language": language, "words": size, "system": system}
            yield about | scores(apply(folder), folder)


if __name__ == "__main__":
    for group in cutting, to_tags:
        if group.__name__ in sys.argv[1:] or not sys.argv[1:]:
            table = pd.DataFrame(group()).round(1)
            table.to_csv(TABLES / f"text_{group.__name__}.csv", index=False)
            print(table.to_string(index=False), flush=True)
