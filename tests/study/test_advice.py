"""What would help? The trial's fairness, and the verdicts drawn from it."""

import numpy as np
import pandas as pd
import pytest
from corpora import english_corpus

from benchmarks.pages import definitions
from compound_lib import open_question
from compound_lib.errors import InputError
from compound_lib.metrics import accuracy
from compound_lib.study.advice import Advice
from compound_lib.tagging.learners.frozen.learner import Frozen
from compound_lib.tagging.learners.vectors import ContextVectors
from compound_lib.tagging.sentences import sentence_folds
from compound_lib.tagging.setup import combine


def corpus(n, seed=0, task="pos"):
    words = english_corpus(n, seed).assign(language="en", split="train")
    return words[["language", "sentence", "split", "word", task]]


@pytest.fixture(scope="module")
def page():
    train = corpus(80)
    own = {"on_dev": False, "fold_of": sentence_folds(train, "pos", 2), "rounds": 1}
    return definitions("17", train=train, given=pd.Series({"folds": 2}), **own)


def test_the_seeds_take_turns_to_score_stretches_of_the_file(page):
    ours = [page.words_in(0, seed).query("split == 'dev'").sentence.tolist() for seed in range(3)]
    assert ours[0] == ours[2] and sorted(ours[0] + ours[1]) == page.train.sentence.tolist()
    assert np.median(ours[0]) < 25 < 55 < np.median(ours[1])


def test_a_source_is_picked_without_the_words_that_judge_it(page):
    right_in = {"lucky": [0, 1, 2], "steady": [1, 3]}  # sentences 0 to 2 are one fold
    guesses = pd.concat(
        pd.DataFrame({"source": name, "sentence": range(4), "gold": "X", "seed": 0}).assign(
            predicted=lambda rows, own=own: np.where(rows.sentence.isin(own), "X", "Y")
        )
        for name, own in right_in.items()
    )
    folds = pd.Series([0, 0, 0, 1])
    assert [page.pick_without(fold, guesses, folds, accuracy) for fold in (0, 1)] == [
        "steady",
        "lucky",
    ]


def test_a_candidate_that_changes_nothing_does_not_lower_the_gain_that_would_show():
    noise = np.r_[0, np.random.default_rng(0).normal(0, 0.715, 4000)]
    draws = pd.DataFrame({"alone": 80.0, "with a": 80 + noise, "shuffled a": 80.0})
    draws = draws.assign(**{"with b": 80.0, "shuffled b": 80.0})
    assert "miss a gain of less than 2.2 points" in Advice(draws, 10).in_words("accuracy")


def test_a_candidate_that_counts_for_nothing_leaves_the_main_training_as_it_was():
    def muted(vector, features, n_features, n_labels):
        from compound_lib.jobs.backend import keras, layers
        from compound_lib.tagging.learners.layers import FeatureSum

        shared = layers.Add()([layers.Dense(8)(vector), FeatureSum(n_features, 8, 0)(features)])
        network = keras.Model([vector, features], [layers.Dense(size)(shared) for size in n_labels])
        network.compile(keras.optimizers.SGD(0.1), loss_weights=[1, 0][: len(n_labels)])
        return network

    learner = Frozen(ContextVectors.of("minilm"), muted)
    setups = (combine(corpus(80), sources) for sources in ({}, {"aux": corpus(50, 1, "ner")}))
    first, second = (learner.fit(setup).record["history"][:, 0] for setup in setups)
    assert np.allclose(first, second, rtol=1e-3) and first[-1] < first[0] / 2


def test_too_few_words_to_judge():
    with pytest.raises(InputError, match="Too few words to judge.*takes 200"):
        open_question("q").need_enough(corpus(20))


def test_to_help_a_candidate_must_beat_its_control_and_the_correction():
    means = {"good": (3, 0), "machinery": (3, 3), "bad": (-3, 0), "borderline": (1.05, -9)}
    rng, columns = np.random.default_rng(0), {"alone": np.full(4001, 80.0)}
    for name, pair in means.items():
        for column, mean in zip((f"with {name}", f"shuffled {name}"), pair, strict=True):
            columns[column] = 80 + mean + np.r_[0, rng.normal(0, 0.5, 4000)]
    advice = Advice(draws := pd.DataFrame(columns), 10)
    assert advice.table.verdict.tolist() == ["helps", "no clear effect", "hurts", "no clear effect"]
    assert advice.table.low["borderline"] > 0 and advice.table.control_gain["machinery"] == 3
    said = advice.in_words("accuracy")
    assert said.startswith("Yes: use good. Adding good changes accuracy by +3.0 points (+2.0 to")
    assert advice.smallest() == pytest.approx(0.5 * (2.5 + 0.84), rel=0.05)
    assert Advice(draws[list(Advice.arms(["bad"]))], 10).in_words("").startswith("No:")

    one = draws[list(Advice.arms(["borderline"]))]
    both = Advice(pd.concat({"first": one, "second": one}, axis=1, names=["task", "arm"]), 10)
    assert Advice(one, 10).winner() == "borderline" and both.winner("first") is None


def test_a_gain_is_priced_on_the_learning_curve(page):
    curve = pd.Series({n: 100 - 400 / n**0.5 for n in (400, 800, 1600)})
    worth = page.worth_in_words(pd.Series([5, 0, -10, 12]), curve)
    assert worth.tolist()[:3] == [4800, 0, -1200] and np.isnan(worth[3])
    assert page.gain_from_more(curve, 6400, 19_200) == pytest.approx(2.5)
    assert page.worth_in_words(pd.Series([1.0]), curve * 0 + 90).isna().all()
    assert page.gain_from_more(180 - curve, 1600, 1000) == 0


def test_a_sure_but_tiny_effect_is_too_small_to_matter_and_equal_models_show_nothing():
    noise = np.r_[0, np.random.default_rng(0).normal(0, 0.02, 4000)]
    draws = pd.DataFrame({"alone": 80.0, "with a": 79.7 + noise, "shuffled a": 79 + noise})
    assert Advice(draws, 10).table.verdict.tolist() == ["too small to matter"]
    assert Advice(draws, 10, matters=0.1).table.verdict.tolist() == ["hurts"]
    assert "true gain" not in Advice(draws * 0 + 80, 10).in_words("accuracy")


@pytest.mark.filterwarnings("error")
def test_trials_need_not_be_in_alphabetical_order():
    arms = pd.MultiIndex.from_product(
        [["relation", "domain"], Advice.arms("ba")], names=["task", "arm"]
    )
    draws = pd.DataFrame(np.random.default_rng(0).normal(size=(500, len(arms))), columns=arms)
    draws["domain", "with b"] += 10
    advice = Advice(draws, 10)
    assert advice.in_words("accuracy", "domain").startswith("Yes: use b.")
    assert advice.in_words("accuracy", "relation").startswith("No")


def test_the_answer_has_each_candidates_figure():
    draws = pd.DataFrame({"alone": 80.0, "with list": [85.3, *range(70, 100)], "shuffled list": 80})
    assert "No clear effect: list, +5.3 points" in Advice(draws, 10).in_words("accuracy")
