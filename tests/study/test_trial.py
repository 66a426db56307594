"""`trial`, in both parts: its arms, its folds and its verdicts."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from corpora import english_corpus, invented_corpus

from compound_lib import InputError, Job, Run, open_question, open_study, plots
from compound_lib.metrics import accuracy
from compound_lib.stats import compare
from compound_lib.tagging import Frozen, combine, load_text
from compound_lib.tagging.sentences import sentence_texts


class ByEnding:
    """Gives each last letter its commonest tag."""

    def fit(self, setup, seed):
        usual = (
            setup.train.groupby(setup.train.word.str[-1])[setup.task]
            .agg(pd.Series.mode)
            .map(np.ravel)
            .str[0]
        )
        return SimpleNamespace(tag=lambda words: words.word.str[-1].map(usual).fillna("?"))


@pytest.fixture
def question():
    return open_question("q", seeds=2, jobs=1)


def setups(trial, **where):
    return [run.job.setup for run, _ in trial.results.where(seed=0, **where).done]


def corpus(n, seed=0):
    return english_corpus(n, seed).assign(language="en", split="train")[
        ["language", "sentence", "split", "word", "pos", "ner"]
    ]


def test_a_source_that_helps_gets_its_verdict_by_its_keys(question):
    words = invented_corpus(60).drop(columns="length")
    ours = words[(words.split != "train") | (words.pos != "NOUN")]
    more = invented_corpus(300).query("split == 'train'")[600:].drop(columns="length")
    trial = question.trial(ours, {"nouns": more, "ours": ours}, ByEnding(), seeds=9, words=[20, 50])
    assert trial.verdicts["nouns", 20] == "helps" != trial.verdicts["ours", 50]
    by_hand = trial.results.scores.groupby(["words", "arm"]).test.mean()[20]
    assert trial.table.gain[20, "nouns"] == pytest.approx(by_hand["with nouns"] - by_hand["alone"])
    assert trial.answer(20).startswith("Yes: use nouns") and "provisional" in repr(trial)
    assert trial.mean_over("words").table.gain["nouns"] == pytest.approx(
        trial.table.gain[:, "nouns"].mean()
    )
    assert plots.curves(trial.table, "words", "gain").axes


def test_no_scored_sentence_is_learnt_and_the_control_differs_only_in_its_labels(question):
    more = {"more": corpus(200).drop(columns="ner")}
    trial = question.trial(corpus(80), more, ByEnding(), folds=2)
    for fold in range(2):
        alone, helped, control = setups(trial, fold=fold)
        assert not set(sentence_texts(helped.train)) & set(sentence_texts(helped.test))
        assert len(helped.train) > 2 * len(alone.train) > 0 and alone.tasks == ["pos"]
        for setup in helped, control:
            assert setup.train.query("source == 0").equals(alone.train)
        assert sorted(helped.train.pos) == sorted(control.train.pos)
        assert (helped.train.pos != control.train.pos).mean() > 0.3
    assert len(trial.results.where(arm="alone", seed=0).test) == len(corpus(80))


def test_a_column_is_a_second_task_whose_control_is_shuffled(question):
    alone, helped, control = setups(question.trial(invented_corpus(40), ["length"], ByEnding()))
    assert alone.tasks == ["pos"] and helped.tasks == control.tasks == ["pos", "length"]
    assert control.train.pos.equals(alone.train.pos)
    assert not control.train.length.equals(helped.train.length)


def test_text_that_every_arm_has_is_not_shuffled(question):
    words = invented_corpus(9).drop(columns="length")
    more = invented_corpus(60).query("split == 'train'").drop(columns="length")
    alone, _, control = setups(
        question.trial((words, load_text(more, words)), {"more": more}, ByEnding())
    )
    assert alone.lexicon and all(
        np.array_equal(a, control.lexicon[n]) for n, a in alone.lexicon.items()
    )


def test_languages_are_resampled_and_few_of_them_prove_nothing(question):
    def ours(language):
        words = invented_corpus(60).drop(columns="length").assign(language=language)
        return words[(words.split != "train") | (words.pos != "NOUN")]

    more = {"nouns": invented_corpus(300).query("split == 'train'")[600:].drop(columns="length")}
    trial = question.trial(ours, more, ByEnding(), seeds=1, over="language", language=[*"abc"])
    assert trial.table.p["nouns"] >= 0.25 and "3 languages" in repr(trial)


@pytest.mark.parametrize(
    ("candidates", "options", "said"),
    [
        (["lenght"], {}, "no second column"),
        (["length"], {"controls": ["other"]}, "no candidate"),
        (["length"], {"size": [1, 2]}, "would give the same run"),
        (["length"], {"over": "language"}, "key of the grid"),
        (["length"], {"split": "eval"}, "no eval split"),
    ],
)
def test_a_trial_that_makes_no_sense_is_refused(question, candidates, options, said):
    with pytest.raises(InputError, match=said):
        question.trial(invented_corpus(20), candidates, ByEnding(), **options)


def test_compounds_get_the_runs_that_train_gives_them(tiny_vectors):
    study = open_study(data="sample", vectors=tiny_vectors, seeds=2, epochs=2, jobs=1)
    trial = study.trial(study.compounds, ["MTL_F"], "STL")
    by_hand = compare(study.train(["STL", "MTL_F"]).test, accuracy)
    assert trial.table.gain.tolist() == pytest.approx(by_hand.gain.tolist())
    assert trial.verdicts.index.tolist() == [("MTL_F", task) for task in study.tasks]
    real, control = (trial.results.where(arm=f"{arm} MTL_F") for arm in ("with", "shuffled"))
    assert not real.history["training loss"].equals(control.history["training loss"])

    assert set(trial.results.runs.run_id) > set(study.train(["STL", "MTL_F"]).runs.run_id)
    other = study.trial(study.compounds.assign(pcedt=study.compounds.nombank), [], "STL", seeds=1)
    assert set(other.results.runs.variant) == {"other compounds"}

    folded = study.trial(study.compounds, [], "STL", folds=2, seeds=1, task=["nombank"])
    assert len(folded.results.test.drop_duplicates(["left", "right"])) == len(study.compounds)


def test_a_learner_must_tag_every_word(question):
    learner = SimpleNamespace(fit=lambda setup, seed: SimpleNamespace(tag=lambda words: ["X"]))
    with pytest.raises(InputError, match="one tag for each row"):
        question.trial(invented_corpus(20), [], learner)


def test_a_second_task_at_a_weight_of_nought_teaches_nothing(question, tiny_encoder):
    def learnt(setup, weight):
        learner = Frozen(question.context_vectors(tiny_encoder), auxiliary_weight=weight)
        return learner.fit(setup, 0).probabilities(setup.test).to_numpy()

    real = combine(invented_corpus(40))
    assert np.allclose(learnt(real, 0), learnt(real.shuffled(0), 0), atol=1e-4)
    assert not np.allclose(learnt(real, 1), learnt(real.shuffled(0), 1), atol=1e-4)


def test_jobs_and_runs_on_a_table_of_ones_own(question, capsys):
    items = pd.DataFrame({"text": range(60), "split": "test", "gold": ["yes", "no", "no"] * 20})

    def always(label, n, seed):
        return {"predicted": np.array([label] * n, object)}

    results = question.finish(
        Run(Job(always, label=label, n=60, seed=seed), label, "answer", seed, items)
        for label in ("yes", "no")
        for seed in range(2)
    )
    gains = compare(results.test, accuracy, baseline="yes")
    assert gains.gain.item() == pytest.approx(100 / 3)
    assert results.bootstrap(["model"]).iloc[0].round().tolist() == [33, 67]
    question.table(gains.gain, "gains", "The gains.")
    assert "33.33" in (printed := capsys.readouterr().out) and "text/html" not in printed
