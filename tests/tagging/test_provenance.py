"""A tagger knows what it learnt from, says under which licence, and is not flattered by it."""

import re
from pathlib import Path

import pandas as pd
import pytest
from corpora import english_corpus, invented_corpus, write

from compound_lib import Tagger, load_corpus
from compound_lib.errors import DataWarning, InputError
from compound_lib.files.downloads import published_file
from compound_lib.metrics import macro_f1
from compound_lib.stats import score_table
from compound_lib.tagging.corpora import subset
from compound_lib.tagging.published import PUBLISHED
from compound_lib.tagging.sentences import sentences_of
from compound_lib.tagging.sources import read_inputs

ROOT = Path(__file__).parents[2]


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_training_names_the_licences_and_evaluate_the_sentences_that_were_learnt(cli, real):
    lent = real(published_file, "mr_ufal-ud-train.conllu")
    mine = write(
        Path("mine.tsv"), subset(load_corpus("mr").query("split == 'dev'"), dev=150), "upos"
    )
    given = "--train", mine, "--dev", mine, "--also", "Marathi", "--encoder", "minilm"
    with pytest.warns(DataWarning, match="sentences that the tagger learnt"):
        said = cli("train-tagger", *given, "--out", "model").stderr
    assert "Marathi (UD 2) under CC BY-SA 4.0" in said
    sources = Tagger.load("model").sources_.fillna("").to_numpy().tolist()
    assert sources == [["mine.tsv", ""], ["Marathi (UD 2)", "CC BY-SA 4.0"]]

    both = load_corpus("mr").query("split != 'dev'")
    with pytest.warns(DataWarning, match=r"of the 3,409 words scored .* On the others, its acc"):
        cli("evaluate", "model", write(Path("both.tsv"), both, "upos"))
    with pytest.warns(DataWarning, match="2,997 of the 2,997 words"):
        cli("evaluate", "model", lent)


def test_the_estimator_records_a_published_source(real, capsys):
    polish = subset(real(load_corpus, "pl-ud2"), train=100)
    mine = english_corpus(20)
    with pytest.warns(DataWarning):
        tagger = Tagger("minilm").fit(mine, "pos", aux=[(polish, "upos")])
        tagger.score(mine, "pos")
    assert tagger.sources_.licence.dropna().tolist() == ["CC BY-NC-SA 4.0"]
    assert "forbids commercial use" in capsys.readouterr().err


def test_the_credits_give_each_treebank_the_licence_that_a_tagger_records():
    credits = (ROOT / "docs/credits.md").read_text("utf-8")
    rows = {row[0]: row[1:] for row in re.findall(r"(?m)^\| (.*?) \|(.*?)\|(.*?)\|$", credits)}
    for about in PUBLISHED[PUBLISHED.collection.str.startswith("UD")].itertuples():
        treebank = about.files.split("/")[1].removeprefix("UD_").replace("_", " ")
        assert treebank in rows[about.licence][int(about.collection[-1]) - 1]


def test_no_test_file_is_lent(cache, no_data, monkeypatch):
    def noting(name, sha256):
        fetched.append(name)
        return mine

    fetched = []
    mine = write(Path("mine"), english_corpus(), "pos")
    with pytest.raises(InputError, match="no test file is lent"):
        read_inputs(mine, also=["Kazakh"])
    monkeypatch.setattr("compound_lib.tagging.published.fetch", noting)
    with pytest.raises(InputError):  # each now holds the user's own sentences
        read_inputs(mine, also=["all-languages"])
    assert len(set(fetched)) == 50 and not [name for name in fetched if "test" in Path(name).name]


@pytest.mark.parametrize("option", [["--vectors", "none"], ["--fine-tune", "--encoder", "minilm"]])
def test_without_dev_the_test_sentences_still_leave_a_source(cli, monkeypatch, option):
    class Reached(Exception):
        pass

    def fit(learner, setup, seed):
        raise Reached(set(sentences_of(setup.train)))

    corpus = invented_corpus(30)
    Path("mine").mkdir()
    for split in "train", "test":
        write(Path("mine", split), corpus[corpus.split == split], "pos")
    more = write(Path("more"), corpus[corpus.split != "train"], "pos")
    monkeypatch.setattr("compound_lib.tagging.learners.bigru.learner.BiGRU.fit", fit)
    monkeypatch.setattr("compound_lib.tagging.learners.fine_tuned.FineTuned.fit", fit)
    with pytest.raises(Reached) as reached:
        cli("train-tagger", "--train", "mine", "--also", more, *option, "--out", "model")
    (learnt,) = reached.value.args
    assert learnt >= set(sentences_of(corpus[corpus.split == "dev"]))
    assert not learnt & set(sentences_of(corpus[corpus.split == "test"]))


def test_a_relation_with_no_test_compound_is_left_out_of_macro_f1():
    rows = pd.DataFrame({"gold": [*"AABB"], "predicted": [*"AABC"], "item": range(4)})
    rows = rows.assign(seed=0, model="STL")
    scores = score_table(rows, macro_f1(["A", "B", "C", "TWHEN"]), ["model"], ["item"])
    assert scores["mean"].item() == pytest.approx((100 + 200 / 3) / 2)
