"""The tagger on an encoder: its commands, its estimator, and the corpora that it reads."""

import json
import re
from dataclasses import replace
from pathlib import Path

import pytest
from corpora import english_corpus, write
from sklearn.base import clone
from sklearn.model_selection import cross_val_score

from compound_lib import Tagger, load_corpus
from compound_lib.tagging import choose_learner, combine, label_types
from compound_lib.tagging.sentences import sentences_of
from compound_lib.tagging.sources import read_inputs

SMALL = "--encoder", "none"
NEW, ENTITIES = "Peter Berg loves San Diego .", ["B-PER", "I-PER", "O", "B-LOC", "I-LOC", "O"]


@pytest.fixture(scope="module")
def corpus():
    return english_corpus()


@pytest.fixture
def mine(corpus, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("new.txt").write_text(NEW)
    write(Path("more.tsv"), english_corpus(30, 1), "ner")
    return write(Path("mine.tsv"), corpus, "pos", "ner", header=True)


def test_train_with_both_kinds_of_help_then_tag_and_evaluate(cli, mine):
    helped = "--task", "ner", "--aux", "pos", "--also", "more.tsv"
    trained = cli("train-tagger", "--train", mine, *helped, *SMALL, "--out", "model")
    assert "Estimated span F1 100.00%" in trained.stdout and "of more.tsv" in trained.stderr
    columns = cli("tag", "model", "new.txt", "--format", "columns").stdout
    assert columns.split()[::2] == NEW.split() and columns.split()[1::2] == ENTITIES
    found = json.loads(cli("tag", "model", "new.txt", "--format", "jsonl").stdout)["entities"]
    assert [(e["text"], e["type"]) for e in found] == [("Peter Berg", "PER"), ("San Diego", "LOC")]

    Path("gold.tsv").write_text(columns.replace("I-LOC", "B-LOC"))
    assert cli("evaluate", "model", "gold.tsv").stdout.splitlines() == [
        "task\tmetric\tvalue",
        "tag\taccuracy\t83.33",
        "tag\tprecision\t50.00",
        "tag\trecall\t33.33",
        "tag\tspan_f1\t40.00",
    ]
    assert "not this tagger's" in cli("evaluate", "model", mine, "--task", "pos").stderr


def test_a_conllu_field_is_learnt_and_written_where_it_stood(cli, corpus, mine):
    row = "{}\t{}\t_\t{}\t_\t_\t_\t_\t_\tKeep=Me|name={}\n".format
    places = corpus.groupby("sentence").cumcount() + 1
    text = "".join(map(row, places, corpus.word, corpus.pos, corpus.ner)).replace("\n1", "\n\n1")
    Path("mine.conllu").write_text(text)
    Path("blank.conllu").write_text(text.replace("|name=O", "").replace("-LOC", "-PER"))
    cli("train-tagger", "--train", "mine.conllu", "--task", "misc:name", *SMALL, "--out", "model")
    assert re.sub("(?m)^#.*\n", "", cli("tag", "model", "blank.conllu").stdout) == text + "\n"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((), "which column has the tags? Its columns of labels are pos (2), ner (3)"),
        (("--task", "upos"), "no column of labels 'upos'. Its columns of labels are pos (2)"),
        (("--task", "pos", "--aux", "chunk"), "no file, no published language, and no column"),
        (("--task", "pos", "--aux", "2"), "is the task itself"),
        (
            ("--task", "pos", "--also", "more.tsv"),
            "Only yours has: PROPN, VERB, PUNCT. Give it as aux",
        ),
        (("--task", "pos", "--encoder", "./nowhere"), "Cannot get config.json"),
        (("--task", "pos", "--vectors", "none", "--fine-tune"), "no encoder to use or tune"),
    ],
)
def test_mistakes_are_refused_before_any_training(cli, mine, monkeypatch, arguments, message):
    monkeypatch.setattr("compound_lib.tagging.learners.frozen.learner.Frozen.fit", None)
    result = cli("train-tagger", "--train", mine, *arguments, "--out", "model")
    assert result.exit_code == 1 and message in result.stderr and not Path("model").exists()


def test_a_candidate_loses_the_sentences_of_dev(corpus, mine):
    dev = write(Path("dev.tsv"), corpus[corpus.sentence < 10], "ner")
    setup = combine(*read_inputs(write(Path("a.tsv"), corpus, "ner"), also=["mine.tsv#3"], dev=dev))
    held, other = set(sentences_of(setup.dev)), setup.train.query("source == 1")
    assert set(sentences_of(other)) == set(sentences_of(corpus)) - held


def test_the_estimator(corpus, mine):
    X, y = sentences_of(corpus), sentences_of(corpus, "pos")
    tagger = Tagger("minilm", random_state=1)
    assert clone(tagger).get_params() == tagger.get_params()
    assert min(cross_val_score(tagger, X, y, cv=2)) > 0.98
    tagger.fit(load_corpus(mine), "ner").save("model")
    loaded = Tagger.load("model")
    assert loaded.get_params() == tagger.get_params()
    assert loaded.predict([NEW, [], NEW.split()]) == [ENTITIES, [], ENTITIES]
    assert len(loaded.predict([NEW.split() * 200])[0]) == 1200


def test_entities_come_out_in_the_scheme_that_went_in(corpus):
    tagger = Tagger("minilm").fit(corpus, corpus.ner.str.replace("B-", "I-"))
    assert tagger.predict([NEW]) == [[tag.replace("B-", "I-") for tag in ENTITIES]]


def test_fine_tuning_learns_and_is_saved(corpus, tiny_encoder, tmp_path):
    Tagger(tiny_encoder, fine_tune=True).fit(corpus, "ner").save(tmp_path / "model")
    assert Tagger.load(tmp_path / "model").score(english_corpus(20, 2), "ner") > 0.9


def test_fine_tuning_takes_its_rate_and_length(mine, tiny_encoder):
    learner = choose_learner(tiny_encoder, fine_tune=True)
    setup = combine(read_inputs("more.tsv").corpus)
    still = replace(learner, learning_rate=1e-9, epochs=2).fit(setup).record["history"]
    moving = replace(learner, epochs=2).fit(setup).record["history"]
    assert len(still) == len(moving) == 2
    assert moving[-1, 0] < still[-1, 0] - 0.02  # the loss


def test_a_tagger_saved_in_format_2_still_tags():
    assert Tagger.load(Path(__file__).parents[1] / "stored/format_2.tagger").predict([NEW]) == [
        ENTITIES
    ]


@pytest.mark.parametrize(
    "name", ["da-entities", "no-entities", "sk-entities", "sv-entities", "Luganda-entities"]
)
def test_the_entity_corpora(real, name):
    setup = combine(real(read_inputs, name).corpus)
    assert setup.scheme == "IOB2" and len(setup.test)
    assert {"PER", "LOC", "ORG"} <= set(label_types(setup.train, setup.task))
