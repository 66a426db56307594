"""Treebanks, the labels made from them, and the statistics of part two."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import spearmanr
from sklearn.metrics import mutual_info_score

from benchmarks.pages import definitions
from compound_lib import label_information
from compound_lib.errors import InputError
from compound_lib.stats import interval, shuffled
from compound_lib.tagging.analysis import most_frequent_tag, sizes
from compound_lib.tagging.corpora import load_semantic_tags, load_treebank, subset
from compound_lib.tagging.published import LANGUAGES

page = definitions("12")


@pytest.fixture(scope="module")
def swedish(real):
    return page.with_grains(real(load_treebank, "Swedish"))


def test_english_has_the_published_sizes_and_baseline(real):
    english = real(load_treebank, "en")
    assert sizes(english).loc["en"].tolist() == [204_586, 25_148, 25_096]
    assert sizes(real(load_semantic_tags)).loc["en"].tolist() == [50_408, 7_368, 6_821]
    baseline = most_frequent_tag(english, "pos")
    assert 100 * (baseline.gold == baseline.predicted).mean() == pytest.approx(85.07, abs=0.7)


def test_without_a_train_file_dev_is_divided_and_test_is_untouched(swedish):
    train, dev, test = sizes(swedish).loc["sv"]
    assert (train + dev, test) == (9_797, 20_377) and 0.1 < dev / 9_797 < 0.2
    assert swedish.groupby("sentence").split.nunique().max() == 1


def test_a_subset_keeps_whole_sentences(swedish):
    lengths = subset(swedish, train=1000, test=0).query("split != 'dev'").sentence.value_counts()
    assert 1000 <= lengths.sum() < 1000 + lengths.max()
    assert lengths.equals(swedish.sentence.value_counts()[lengths.index])


def test_an_unknown_language_lists_the_known_ones():
    assert len(LANGUAGES) == 35
    with pytest.raises(InputError, match=r"Klingon.*cs \(Czech\)"):
        load_treebank("Klingon")


def test_grains():
    relations = ["nmod:poss", "nsubj", "root", "punct"]
    grains = page.with_grains(
        pd.DataFrame({"sentence": 1, "head": [2, 3, 0, 3], "relation": relations})
    )
    assert grains.direction.tolist() == ["right", "right", "root", "left"]
    assert grains.dependents.tolist() == ["none", "left", "both", "none"]
    assert grains.iloc[0, 3:].tolist() == ["nmod", "nmod:poss", "nmod right", "nmod none"]


@pytest.mark.parametrize(("overlap", "shared"), [("full", 1), ("partial", 0.5), ("none", 0)])
def test_overlap_moves_the_auxiliary_words_only(swedish, overlap, shared):
    corpus = page.overlapping(swedish, "relation", overlap, 3)
    main, auxiliary = corpus.pos[corpus.split == "train"].notna(), corpus.relation.notna()
    assert auxiliary[main.index][main].mean() == pytest.approx(shared, abs=0.02)
    assert auxiliary.sum() == pytest.approx(main.sum(), rel=0.03)
    assert corpus.pos.equals(page.overlapping(swedish, "direction", "full", 3).pos)


def test_shuffling_keeps_the_entropy_and_loses_the_information(swedish):
    control = swedish.assign(relation=shuffled(swedish.relation, 0, within=swedish.sentence))
    real, fake = (c.groupby(["sentence", "relation"]).size() for c in (swedish, control))
    assert real.equals(fake)
    real, fake = (label_information(c.pos, c.relation) for c in (swedish, control))
    assert fake["mutual information"] < 0.1 < 2 < real["mutual information"]


@given(st.lists(st.tuples(st.sampled_from("abc"), st.sampled_from("wxyz")), min_size=1))
def test_information_agrees_with_scikit_learn(pairs):
    main, auxiliary = zip(*pairs, strict=True)
    alone, given_main, shared = label_information([*main, None], [*auxiliary, "w"])
    assert shared == pytest.approx(mutual_info_score(main, auxiliary) / np.log(2), abs=1e-9)
    assert alone == pytest.approx(mutual_info_score(auxiliary, auxiliary) / np.log(2), abs=1e-9)
    assert given_main == pytest.approx(alone - shared, abs=1e-9)


def test_repeating_a_languages_results_does_not_narrow_the_interval():
    values = np.random.default_rng(0).normal(size=(12, 4))
    points = pd.DataFrame(values, columns=[*page.MEASURES, "gain"])
    points = points.assign(language=range(12), overlap="none")
    once, often = (interval(page.correlation_draws(pd.concat([points] * n))) for n in (1, 5))
    assert once["mean"].iloc[0] == pytest.approx(spearmanr(points.entropy, points.gain).statistic)
    assert np.allclose(once, often)


def test_a_gain_is_over_the_same_language_and_seed():
    alone = pd.DataFrame(
        {"language": [*"aabb"], "seed": [0, 1] * 2, "dev": 0, "test": [1, 2, 5, 9]}
    )
    scores = alone.assign(grain="g", test=[2, 5, 5, 7])[::-1]
    gains = page.gains_over(scores, alone, ["grain"])
    assert gains.set_index("language").gain.to_dict() == {"a": 2, "b": -1}
    assert page.mean_draws(gains, ["grain"]).iloc[0].tolist() == [0.5]
