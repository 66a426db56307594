"""What earlier releases stored still opens.

75350f3 wrote format 1, 93a0036 format 2, b71a88f format 3, and ea4a9d6 format 4.
"""

import json
import lzma
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from compound_lib import CompoundClassifier, Tagger, gather_results, load_corpus, open_study

STORED = Path(__file__).parent / "stored"


def expected(release):
    return json.loads((STORED / release / "expected.json").read_bytes())


@pytest.fixture
def tiny_encoder(cache):
    """Some of the stored files were trained on an encoder with random weights, to stay small.

    Its twin is a RoBERTa with an unusual padding id, which formats 1 to 3 took no notice of.
    """
    for name in "encoder", "roberta":
        folder = cache / "models/tiny" / f"{name}@{'0' * 40}"
        shutil.copytree(STORED / "93a0036/encoder", folder)
    config = json.loads((folder / "config.json").read_bytes())
    config.update(model_type="roberta", pad_token_id=0)
    (folder / "config.json").write_text(json.dumps(config))


@pytest.mark.parametrize(
    ("release", "file", "key"),
    [
        ("75350f3", "fast.model", "fast"),
        ("93a0036", "fast.model", "fast.model"),
        ("93a0036", "best.model", "best.model"),
        ("93a0036", "TL_E.model", "TL_E.model"),
        ("b71a88f", "fast.model", "fast.model"),
        ("b71a88f", "roberta.model", "roberta.model"),
        ("ea4a9d6", "fast.model", "fast.model"),
    ],
)
def test_a_compound_model_gives_the_same_probabilities(tiny_encoder, release, file, key):
    then = expected(release)[key]
    found = CompoundClassifier.load(STORED / release / file).predict_proba(then["X"])
    for ours, theirs in zip(found, then["p"], strict=True):
        assert np.allclose(ours, theirs, atol=2e-3)


def test_a_tagger_of_format_1_gives_the_same_tags(cli, tmp_path):
    then, packed = expected("75350f3")["tagger"], STORED / "75350f3/words.tagger.xz"
    (tmp_path / "model").write_bytes(lzma.decompress(packed.read_bytes()))
    (tmp_path / "text").write_text(" ".join(then["words"]))
    output = cli("tag", tmp_path / "model", tmp_path / "text", "--read-as", "lines").stdout
    lines = output.splitlines()
    assert [line.split("\t")[3] for line in lines if "\t" in line] == then["tags"]


@pytest.mark.parametrize("file", ["frozen.tagger", "tuned.tagger", "bigru.tagger.xz"])
def test_a_tagger_of_format_2_gives_the_same_tags(tiny_encoder, file, tmp_path):
    content = (STORED / "93a0036" / file).read_bytes()
    (tmp_path / "model").write_bytes(lzma.decompress(content) if file.endswith("xz") else content)
    then = expected("93a0036")[file.removesuffix(".xz")]
    assert Tagger.load(tmp_path / "model").predict(then["sentences"]) == then["tags"]


@pytest.mark.parametrize(
    ("release", "name"),
    [
        ("b71a88f", "tasks.tagger"),
        ("b71a88f", "entities.tagger"),
        ("b71a88f", "roberta.tagger"),
        ("ea4a9d6", "tasks.tagger"),  # with raw text and a word list
    ],
)
def test_a_later_tagger_is_as_sure_of_the_same_tags(tiny_encoder, release, name, tmp_path):
    packed = STORED / release / f"{name}.xz"
    (tmp_path / "then").write_bytes(lzma.decompress(packed.read_bytes()))
    Tagger.load(tmp_path / "then").save(tmp_path / "saved again")
    then = expected(release)[name]
    words = pd.Series(then["sentences"]).str.split().explode()
    words = pd.DataFrame({"sentence": words.index, "word": words.to_numpy()})
    for file in "then", "saved again":
        tagger = Tagger.load(tmp_path / file)
        assert tagger.tasks_ == list(then["tags"])
        for task, (_, confidence) in tagger.model_.annotate(words).items():
            assert tagger.predict(then["sentences"], task) == then["tags"][task]
            assert np.allclose(confidence, then["confidence"][task], atol=0.005)


@pytest.mark.parametrize("release", ["75350f3", "93a0036"])
def test_a_result_folder_opens_and_takes_more(release, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(STORED / release, tmp_path / "copy"))
    for _ in "as it was", "after an addition":
        assert gather_results("folder").test_accuracy.count() == 2
        assert list(gather_results("folder", "scores"))[1:] == ["task", "split", "model", "mean"]
        assert gather_results("folder", "wide")["ours high"].tolist() == [2.5]
        study = open_study(data="mine.csv", vectors="tiny.txt", seeds=1, epochs=2, out="folder")
        study.table(pd.DataFrame({"a": [1]}), "new", "")
    assert "semantic_tags" in json.loads(Path("folder/run.json").read_bytes())["questions"]


@pytest.mark.parametrize("name", ["compounds", "taggers"])
def test_a_result_folder_of_either_part_has_its_scores(name):
    then = expected("ea4a9d6")[name]
    folder = STORED / "ea4a9d6" / name
    assert gather_results(folder).test_accuracy.round(4).tolist() == then["test_accuracy"]
    assert gather_results(folder, "scores")["mean"].tolist() == then["mean"]


@pytest.mark.filterwarnings("ignore::compound_lib.errors.DataWarning")
@pytest.mark.parametrize("name", ["round_2.conllu", "round_2.xlsx#Sheet"])
def test_a_filled_round_has_its_labels(name):
    then = expected("ea4a9d6")[name]
    corpus = load_corpus(STORED / "ea4a9d6" / name)
    assert " ".join(corpus.word) == then["words"]
    assert " ".join(corpus[then["task"]].fillna("_")) == then["tags"]
    assert corpus.sentence.nunique() == then["sentences"]
