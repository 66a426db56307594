"""What the default tagger adds to an encoder: spelling, confidence, lemmas and several tasks."""

import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from corpora import english_corpus, invented_corpus, write
from hypothesis import given
from hypothesis import strategies as st
from sklearn.model_selection import GroupKFold, KFold, cross_val_score

from compound_lib import CompoundClassifier, Tagger, load_corpus
from compound_lib.errors import InputError
from compound_lib.jobs.compiled import forget_graphs
from compound_lib.tagging.labels.head import Labels
from compound_lib.tagging.labels.lemmas import Rules, has_dotless_i, rule_for
from compound_lib.tagging.learners import load_tagger
from compound_lib.tagging.learners.agreement import agreeing, permitted
from compound_lib.tagging.learners.frozen.learner import Frozen
from compound_lib.tagging.learners.frozen.trust import Evidence, fit_trust
from compound_lib.tagging.learners.vectors import ContextVectors
from compound_lib.tagging.sentences import sentences_of
from compound_lib.tagging.setup import combine
from compound_lib.tagging.sources import read_inputs

SMALL = "--encoder", "minilm"


class Noise(ContextVectors):
    """An encoder that knows nothing of the language."""

    def __call__(self, corpus):
        return np.random.default_rng(len(corpus)).normal(size=(len(corpus), 384)).astype("float16")


def treebank(corpus):
    row = "{}\t{}\t{}\t{}\t_\t{}\t_\t_\t_\t_\n".format
    lemmas = corpus.word.str.replace("is$", "a", regex=True)
    feats = corpus.pos.map({"NOUN": "Case=Nom", "VERB": "Tense=Past"}).fillna("_")
    places = corpus.groupby("sentence").cumcount() + 1
    return "".join(map(row, places, corpus.word, lemmas, corpus.pos, feats)).replace("\n1", "\n\n1")


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def entity_tagger(tmp_path_factory):
    path = tmp_path_factory.mktemp("tagger") / "model"
    Tagger("minilm").fit(english_corpus(), "ner").save(path)
    return path


def test_with_a_useless_encoder_it_trusts_spelling_and_knows_how_sure_it_is():
    corpus = invented_corpus(600).drop(columns="length")
    corpus["split"] = np.where(corpus.index < 900, "train", "test")
    corpus = corpus.assign(sentence=corpus.sentence + corpus.split)
    slips = np.random.default_rng(0).random(len(corpus)) < 0.2
    setup = combine(corpus.assign(pos=corpus.pos.mask(slips, "X")))
    model = Frozen(Noise.of("minilm")).fit(setup)
    tags, confidence = model.annotate(setup.test)["pos"]
    assert (tags == corpus.pos[900:]).mean() > 0.95
    assert confidence.mean() == pytest.approx((tags == setup.test.gold).mean(), abs=0.05)


@given(*[st.text('abcAİßé"', min_size=1, max_size=6)] * 2)
def test_a_rule_turns_its_word_into_its_lemma(word, lemma):
    assert dict(Rules([rule_for(word, lemma)]).lemmas(word)) == {0: lemma}


def test_the_two_capital_is_of_turkish():
    rules = Rules([rule_for("Evler", "ev", dotless=True)], dotless=True)
    assert [dict(rules.lemmas(word))[0] for word in ("İzler", "Işler")] == ["iz", "ış"]
    assert has_dotless_i(["ev", "kaldı"]) and not has_dotless_i(["It"] * 200 + ["İzmir"])


def test_a_word_gets_only_features_that_its_part_of_speech_permits():
    feats = ["Case=Gen", "Case=Nom", "Mood=Ind"]
    tasks = {"upos": Labels(["NOUN", "VERB"]), "feats": Labels(feats)}
    tables = permitted(tasks, pd.DataFrame({"upos": ["NOUN", "VERB"], "feats": feats[1:]}))
    scores = [np.log([[0.6, 0.4], [0.9, 0.1]]), np.log([[0.1, 0.1, 0.8], [0.3, 0.1, 0.6]])]

    def best(**kept):
        return [own.argmax(axis=1).tolist() for own in agreeing(scores, tasks, tables, kept)]

    assert best() == [[1, 0], [2, 0]]
    assert best(upos=pd.Series([None, "VERB"])) == [[1, 1], [2, 2]]
    assert best(feats=pd.Series(["Case=Nom", None])) == [[0, 0], [1, 0]]


def test_three_tasks_fill_three_fields_and_each_is_scored(cli):
    corpus = invented_corpus()
    for split in "train", "test":
        Path(split).write_text(treebank(corpus[corpus.split == split]))
    tasks = "--task", "upos", "--task", "feats", "--task", "lemma"
    trained = cli("train-tagger", "--train", "train", *tasks, *SMALL, "--out", "model")
    assert len(re.findall(r"Estimated accuracy .* \(95% interval", trained.stdout)) == 3
    assert "Read train as CoNLL-U: 200 sentences" in trained.stderr and " ka/" in trained.stderr
    Path("new").write_text("ka zuzo wewis\n")
    rows = [line.split("\t") for line in cli("tag", "model", "new").stdout.splitlines()[2:5]]
    assert [row[2:6] for row in rows] == [
        ["ka", "DET", "_", "_"],
        ["zuzo", "NOUN", "_", "Case=Nom"],
        ["wewa", "VERB", "_", "Tense=Past"],
    ]
    scores = cli("evaluate", "model", "test").stdout.splitlines()[1:]
    assert scores == [f"{task}\taccuracy\t100.00" for task in tasks[1::2]]
    assert Tagger.load("model").predict(["ka wewis"], "lemma") == [["ka", "wewa"]]


def test_the_printed_score_is_of_words_that_were_not_learnt(cli):
    corpus = invented_corpus(150)
    corpus["pos"] = np.random.default_rng(0).choice([*"ABCD"], len(corpus))
    said = cli("train-tagger", "--train", write(Path("a"), corpus, "pos"), *SMALL, "--out", "model")
    score, low, high = map(float, re.findall(r"\d+\.\d+", said.stdout))
    assert low < 25 < high and score < 33 < 50 < 100 * Tagger.load("model").score(corpus, "pos")


def test_probabilities_and_confidence_agree(cli, entity_tagger):
    tagger, sentence = Tagger.load(entity_tagger), "Zoe Berg left Oslo ."
    found, empty = tagger.predict_proba([sentence, []])
    assert np.allclose(found.sum(axis=1), 1) and empty.shape == (0, len(tagger.classes_))
    Path("new").write_text(sentence)
    line = json.loads(cli("tag", entity_tagger, "new", "--format", "jsonl").stdout)
    columns = [[*tagger.classes_].index(tag) for tag in line["tags"]]
    assert line["confidence"] == pytest.approx(found[range(5), columns], abs=1e-3)


def test_entities_go_to_misc_and_are_read_back(cli, entity_tagger):
    corpus = english_corpus(5, 3)
    Path("mine.conllu").write_text(treebank(corpus))
    Path("tagged.conllu").write_text(cli("tag", entity_tagger, "mine.conllu").stdout)
    tagged = load_corpus("tagged.conllu")
    assert [*tagged.upos] == [*corpus.pos] and [*tagged["misc:ner"]] == [*corpus.ner]
    assert "span_f1\t100.00" in cli("evaluate", entity_tagger, "tagged.conllu").stdout


def test_keep_fills_only_the_gaps_and_completes_an_entity(cli, entity_tagger):
    Path("part").write_text("Anna\tB-LOC\nBerg\t_\nloves\tO\nRome\t_\n.\t_\n")
    filled = cli("tag", entity_tagger, "part", "--keep", "--format", "columns").stdout.split()[1::2]
    assert filled[0] == "B-LOC" and filled[1] != "I-PER" and filled[2:] == ["O", "B-LOC", "O"]


def test_a_field_name_matches_in_any_case(cli):
    corpus = english_corpus().rename(columns={"pos": "XPOS"})
    Tagger("minilm").fit(corpus, "XPOS").save("model")
    Path("mine.conllu").write_text("1\tAnna\t_\tMINE\t_\t_\t_\t_\t_\t_\n")
    assert cli("tag", "model", "mine.conllu").stdout.split("\t")[3:5] == ["MINE", "PROPN"]


def test_saving_destroys_no_other_file_and_keeps_the_mode(entity_tagger):
    Path("corpus").write_text("mine")
    classifier = CompoundClassifier.load(Path(__file__).parents[1] / "stored/format_1.model")
    for estimator, name in (Tagger.load(entity_tagger), "a"), (classifier, "b"):
        with pytest.raises(InputError, match="left as it is"):
            estimator.save("corpus")
        estimator.save(name)
        Path(name).chmod(0o600)
        estimator.save(name)
        assert Path(name).stat().st_mode & 0o777 == 0o600
    assert Path("corpus").read_text() == "mine"


def test_a_corpus_that_was_split_by_word_is_refused():
    corpus, tagger = english_corpus(40), Tagger("minilm")
    with pytest.raises(InputError, match="GroupKFold"):
        cross_val_score(tagger, corpus, corpus.pos, cv=KFold(2, shuffle=True), error_score="raise")
    scores = cross_val_score(tagger, corpus, corpus.pos, cv=GroupKFold(2), groups=corpus.sentence)
    assert min(scores) > 0.95


def test_an_edited_network_is_saved_if_it_can_be_and_tags_as_keras_does():
    def deeper(vector, features, n_features, n_labels, activation="tanh"):
        from compound_lib.jobs.backend import keras, layers
        from compound_lib.tagging.learners.layers import FeatureSum

        joined = layers.Add()([layers.Dense(8)(vector), FeatureSum(n_features, 8, 0.1)(features)])
        hidden = layers.Dense(8, activation)(joined)
        return keras.Model([vector, features], [layers.Dense(n)(hidden) for n in n_labels])

    def tanh_by_another_name(*arguments):
        from compound_lib.jobs.backend import keras

        return deeper(*arguments, lambda x: keras.ops.tanh(x))

    corpus = invented_corpus(40).drop(columns="length")
    setup, vectors = combine(corpus), ContextVectors.of("minilm")
    plain, other = (Frozen(vectors, b).fit(setup) for b in (deeper, tanh_by_another_name))
    plain.save(Path("model"))
    saved = load_tagger(Path("model"))
    assert np.allclose(saved.probabilities(setup.test), other.probabilities(setup.test), atol=0.01)
    with pytest.raises(InputError, match="compared but not saved"):
        other.save(Path("other"))


def test_a_language_lends_todays_tags_and_the_replication_keeps_its_own(real):
    mine = write(Path("mine"), english_corpus(), "pos")
    with pytest.warns(match="Universal Dependencies 1"):
        lent = real(read_inputs, mine, also=["English", "zulu", "Arabic"]).sources
    assert lent["English"].query("word == 'is'").tag.mode()[0] == "AUX"
    assert set(lent["zulu"].language) == {"zul"}
    assert sentences_of(load_corpus("da")) != sentences_of(load_corpus("da-ud2"))
    assert "CONJ" in set(load_corpus("da").upos)


def test_the_network_on_your_words_is_shared_between_arms_and_changes_no_result():
    words = invented_corpus(40).query("split == 'train'")
    mine, learner = words.drop(columns="length"), Frozen(ContextVectors.of("minilm"))
    helped = combine(mine, {"aux": invented_corpus(60).drop(columns="pos")})
    forget_graphs()
    afresh = learner.fit(helped)
    relabelled = learner.fit(combine(mine.assign(pos=mine.pos.to_numpy()[::-1])))
    alone, again = learner.fit(combine(mine)), learner.fit(helped)
    name = next(name for name in alone.arrays if name.startswith("network/0/kernel"))
    assert again.arrays[name] is alone.arrays[name]
    assert np.array_equal(afresh.arrays[name], alone.arrays[name])
    assert not np.array_equal(relabelled.arrays[name], alone.arrays[name])
    assert afresh.probabilities(mine).equals(again.probabilities(mine))


def test_the_estimate_is_of_words_that_had_no_say_and_leaves_the_tagger_as_it_is():
    corpus = invented_corpus(60).query("split == 'train'")
    rng = np.random.default_rng(0)
    corpus = corpus.assign(
        word=[f"w{n}" for n in range(len(corpus))], pos=rng.choice([*"AB"], len(corpus))
    )
    corpus = corpus.drop(columns="length").assign(lemma=corpus.word + corpus.word.str[::-1])
    setup = combine(corpus, outputs=["pos", "lemma"], quiet=True)
    learner = Frozen(Noise.of("minilm"))
    model, tags = learner.fit_and_estimate(setup)
    right = tags == corpus[["pos", "lemma"]].reset_index(drop=True)
    assert 0.35 < right.pos.mean() < 0.65 and not right.lemma.any()
    plain = learner.fit(setup)
    assert all(np.array_equal(model.arrays[name], plain.arrays[name]) for name in plain.arrays)


def test_the_likeliest_labels_give_the_trust_that_all_labels_give():
    rng = np.random.default_rng(0)
    truth = rng.normal(0, 4, (300, 500))
    found = np.array([truth + rng.normal(0, noise, truth.shape) for noise in (1, 3)], "float32")
    gold = (truth + rng.gumbel(size=truth.shape)).argmax(axis=1)
    gold[::10] = -1
    whole, usual = Evidence(found, np.zeros(300, bool), gold), np.full((2, 2), 0.5)
    few = whole.of_likeliest(usual)
    assert few.found.shape[2] == 100
    assert np.allclose(fit_trust(*few, usual), fit_trust(*whole, usual), atol=0.02)
