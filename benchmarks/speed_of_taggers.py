"""The benchmarks of part two, for `benchmarks.speed`."""

import os
import re
import shutil
import time
from collections.abc import Callable
from itertools import cycle, islice
from pathlib import Path
from zipfile import ZipFile

import numpy as np
import pandas as pd
import psutil

from benchmarks.from_text import tag_udpipe, train_udpipe
from benchmarks.timing import command_alone, timed
from compound_lib import (
    load_corpus,
    published_file,
)
from compound_lib.cli.main import main
from compound_lib.encoders.encoder import Encoder
from compound_lib.encoders.hub import XLM_R
from compound_lib.jobs.workers import WORKER_ENVIRONMENT
from compound_lib.tagging import networks as taggers
from compound_lib.tagging.corpora import load_treebank, split_files, subset
from compound_lib.tagging.learners.bigru.learner import BiGRU
from compound_lib.tagging.learners.vectors import ContextVectors, WordVectors
from compound_lib.tagging.sentences import sentences_of
from compound_lib.tagging.setup import combine


def tagger(folder: Path) -> None:
    """Words + ResNet on UD English, on one thread as in a worker: one epoch, then tagging."""
    os.environ.update(WORKER_ENVIRONMENT)
    corpus = load_treebank("en")
    vectors = WordVectors.of("minilm").only([corpus])
    learner = BiGRU(taggers.BiGRUSettings(bypass=True, epochs=1), vectors)
    model = learner.fit(combine(corpus, tasks=["pos"]))
    rate = (corpus.split == "train").sum() / model.record["history"][0, 2]
    print(f"  training, with the tracing of its graph: {rate:,.0f} words a second")
    start = time.perf_counter()
    model.tag(corpus)
    print(f"  tagging: {len(corpus) / (time.perf_counter() - start):,.0f} words a second")


def _start_of(name: str, words: int, file: Path) -> Path:
    sentences = split_files(name)["train"].read_text("utf-8").split("\n\n")
    ends = np.cumsum([sum(line[:1].isdigit() for line in s.split("\n")) for s in sentences])
    file.write_text("\n\n".join(sentences[: sum(ends <= words)]), "utf-8")
    return file


def three_tasks(folder: Path, corpus: str = "sme", words: int = 500) -> None:
    """`train-tagger` for POS, features and lemmas on 500 words; and `tag`, twice."""
    file = _start_of(corpus, words, folder / "mine.conllu")
    tasks = "--task", "upos", "--task", "feats", "--task", "lemma"
    model = str(folder / "tagger")
    command_alone(f"{words:,} words", "train-tagger", "--train", str(file), *tasks, "--out", model)
    (folder / "new.txt").write_text("Mun lean dás.\n", "utf-8")
    for name in "first", "second":
        command_alone("tag", "tag", model, str(folder / "new.txt"), "--out", str(folder / name))


def three_tasks_large(folder: Path) -> None:
    """The same on 100,000 words of English."""
    three_tasks(folder, "en", 100_000)


def workbook(folder: Path) -> None:
    """A workbook of 500 words, with a million formatted empty rows below them."""
    words = subset(load_corpus("luo"), train=500).query("split == 'train'")
    words.to_excel(folder / "small.xlsx", columns=["sentence", "word", "tag"], index=False)
    empty = "".join(f'<row r="{n}"><c r="A{n}" s="0"/></row>' for n in range(1000, 1_001_000))
    with ZipFile(folder / "small.xlsx") as small, ZipFile(folder / "mine.xlsx", "w") as large:
        for name in small.namelist():
            end = "</sheetData>"
            large.writestr(name, small.read(name).decode().replace(end, empty + end))
    with timed("reading"):
        load_corpus(folder / "mine.xlsx")


def own_corpus(folder: Path) -> None:
    """Notebook 17 on one file of 10,000 words, so with cross-validation, and four candidates."""
    file = _start_of("no-entities", 10_000, folder / "mine.conllu")
    given = "-p task misc:name -p aux upos,deprel -p also da-entities,sk-entities"
    with timed("notebook 17"):
        command = ["run", "17", "--data", str(file), *given.split(), "--out", str(folder / "out")]
        main(command, standalone_mode=False)


def _words_of(name: str, words: int, file: Path) -> str:
    corpus = subset(load_corpus(name), train=words).query("split == 'train'")
    corpus.drop(columns=["language", "split"]).to_csv(file, index=False)
    return str(file)


def train_tagger(folder: Path) -> None:
    """`train-tagger` on 25,000 words of Luo, with encoding; and on a tenth of them."""
    for words in 25_000, 2500:
        shutil.rmtree(folder / "cache", ignore_errors=True)
        given = "--train", _words_of("luo", words, folder / "mine.csv"), "--out", str(folder / "t")
        with timed(f"{words:,} words"):
            main(["train-tagger", *given], standalone_mode=False)


def raw_text(folder: Path) -> None:
    """`train-tagger` on 2,500 words of Luo, with a million raw words and a list of 100,000."""
    languages = "luo", "ibo", "kin", "nya", "swa"
    texts = [published_file(f"/{name}/{name}.txt").read_text("utf-8") for name in languages]
    (folder / "raw.txt").write_text("\n".join(texts), "utf-8")
    forms = pd.Series(" ".join(texts).split()).drop_duplicates()
    forms = forms[forms.str.isalpha()].head(100_000)
    classes = pd.DataFrame({"word": forms, "class": "class " + (forms.str.len() % 9).astype("str")})
    classes.to_csv(folder / "list.csv", index=False)
    given = "--train", _words_of("luo", 2500, folder / "mine.csv"), "--out", str(folder / "t")
    text = "--text", str(folder / "raw.txt")
    listed = "--word-list", str(folder / "list.csv")
    for what, more in {"alone": (), "with the text": text, "with both": text + listed}.items():
        shutil.rmtree(folder / "cache", ignore_errors=True)
        command_alone(what, "train-tagger", *given, *more)


def labelling(folder: Path) -> None:
    """Notebook 18 with 4,000 labelled and 20,000 unlabelled words of Luo, after encoding."""
    luo = load_corpus("luo").query("split == 'train'")
    text = sentences_of(subset(luo, seed=1, train=20_000))
    (folder / "more.txt").write_text("\n".join(map(" ".join, text)), "utf-8")
    ContextVectors.of(XLM_R).only([luo])
    Encoder.unload()
    given = "--data", _words_of("luo", 4000, folder / "mine.csv"), "--out", str(folder / "out")
    with timed("notebook 18"):
        main(
            ["run", "18", *given, "-p", "unlabelled", str(folder / "more.txt")],
            standalone_mode=False,
        )


def no_encoder(folder: Path) -> None:
    """POS for 200,000 words of running Wolof beside UDPipe 1, on one core; and ten times that."""
    psutil.Process().cpu_affinity([0])
    train = _start_of("wo", 4000, folder / "train.conllu")
    lines = published_file("/wol/wol.txt").read_text("utf-8").splitlines()
    for name, words in {"raw.txt": 100_000, "text.txt": 200_000, "long.txt": 2_000_000}.items():
        again = list(islice(cycle(lines), words))
        enough = np.cumsum([len(re.findall(r"[\w'-]+|\S", line)) for line in again[: words // 5]])
        (folder / name).write_text("\n".join(again[: enough.searchsorted(words)]), "utf-8")
    model = folder / "ours"
    given = "--train", str(train), "--text", str(folder / "raw.txt"), "--encoder", "none"
    command_alone("training", "train-tagger", *given, "--out", str(model))
    print(f"  the file: {model.stat().st_size / 1e6:.1f} MB")
    for name in "text.txt", "long.txt":
        command_alone(name, "tag", str(model), str(folder / name), "--out", f"{folder / name}.out")
    train_udpipe(
        folder,
        "use_lemma=0;provide_lemma=0;use_xpostag=0;provide_xpostag=0;use_feats=0;provide_feats=0",
    )
    with timed("UDPipe 1 on text.txt, with no start"):
        tag_udpipe(folder)


BENCHMARKS: list[Callable[[Path], None]]
BENCHMARKS = [tagger, own_corpus, train_tagger, three_tasks, three_tasks_large]
BENCHMARKS += [workbook, raw_text, labelling, no_encoder]
