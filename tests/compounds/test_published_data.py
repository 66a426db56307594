"""The real data against the paper's tables."""

import pandas as pd
import pytest

from benchmarks.label_noise import label_noise, load_occurrences
from benchmarks.pages import definitions
from compound_lib import load_compounds, open_study
from compound_lib.compounds import paper
from compound_lib.compounds.data import TRATZ, glossary
from compound_lib.compounds.splits import compound_ids, task_names, training_rows
from compound_lib.metrics import accuracy, entropy, mutual_information
from compound_lib.stats import seed_scores

TASKS = ["nombank", "pcedt"]
data, labels, single_task, claims = map(definitions, ["01", "02", "03", "07"])


def test_table_1(fares):
    assert data.split_sizes(fares).equals(paper.TABLE_1)


def test_label_counts(fares):
    assert fares.groupby("split").nombank.nunique().to_dict() == {
        "train": 17,
        "dev": 12,
        "test": 16,
    }
    assert (fares.nombank.nunique(), fares.pcedt.nunique()) == (18, 35)
    train = training_rows(fares)
    assert (train.nombank == "ARG1").sum() == 4934
    assert train.pcedt.value_counts()[["RSTR", "ACT-arg"]].tolist() == [3618, 274]
    assert [labels.label_shares(fares, t).train.max().round(2) for t in TASKS] == [71.18, 52.19]


def test_unseen_goes_by_position(fares):
    assert data.split_overlap(fares)["compounds", "test"].tolist() == [351, 286, 72, 1]


def test_tables_6_and_7_differ_from_the_paper_in_one_cell(fares):
    differences = {}
    for given, other in ("pcedt", "nombank"), ("nombank", "pcedt"):
        ours = labels.correspondence(training_rows(fares), given, other).round(2)
        differences |= ours[ours != paper.TABLES_6_7[given]].stack().dropna().to_dict()
    assert differences == {("ARG0", "ACT-arg"): 0.46}


def test_aim_hides_behind_rstr(fares):
    overlaps = [
        labels.lexical_overlap(training_rows(fares), "pcedt", side) for side in ("left", "right")
    ]
    assert [round(table.loc["AIM", "RSTR"], 2) for table in overlaps] == [78.35, 73.63]


def test_information(fares):
    both = [training_rows(fares)[task] for task in TASKS]
    assert [round(entropy(one), 2) for one in both] == [1.60, 2.26]
    assert round(mutual_information(*both), 2) == 0.19


def test_baselines(fares):
    test = pd.concat(single_task.baselines_for(fares, task) for task in TASKS)
    scores = seed_scores(test, accuracy, ["model", "task"]).round(1)
    assert scores.iloc[0].tolist() == [72.9, 51.2, 77.2, 50.9]


def test_two_articles_often_disagree(real):
    noise = label_noise(real(load_occurrences), ["nombank", "pcedt"]).round()
    assert noise.compounds.tolist() == [2246, 2246]
    assert noise.agreement.tolist() == [96, 52]
    assert noise.loc["pcedt", "ceiling, at most"] == 72


def test_table_8_is_the_mean_of_tables_4_and_5():
    means = paper.TABLES_4_5.groupby(["task", "model"]).mean()
    assert (means - paper.TABLE_8["paper macro-F1"]).abs().max() < 0.01


def test_the_contrasts_give_the_effects_that_the_paper_states(fares):
    effects = claims.paper_effects(fares)
    assert effects.iloc[1] == pytest.approx(57.42 - 56.05)
    assert 7 < effects.iloc[2] < 8
    assert (effects > 0).all()


def test_lemmas(fares):
    lemmas = load_compounds("fares2016", word_form="lemma")
    assert lemmas.nombank.equals(fares.nombank)
    assert lemmas.right.nunique() < fares.right.nunique()


@pytest.mark.parametrize(("name", "sizes"), [*zip(TRATZ, (14369, 4730, 14093, 4746), strict=True)])
def test_tratz(real, sample, name, sizes):
    compounds = real(load_compounds, name)
    assert task_names(compounds) == (["coarse"] if "coarse" in name else ["fine", "coarse"])
    assert (compounds.split == "train").sum() == sizes
    assert compounds.groupby(["left", "right"]).split.nunique().max() == 1
    assert not compound_ids(sample).isin(compound_ids(compounds)).any()
    for task in task_names(compounds):
        assert set(compounds[task].dropna()) == set(glossary(task).index)


def test_the_sample_is_skewed_like_the_real_data_and_shares_no_compound(fares, sample):
    assert not compound_ids(sample).isin(compound_ids(fares)).any()
    assert 900 < len(sample) == compound_ids(sample).nunique()
    for task in "nombank", "pcedt":
        assert set(sample[task]) <= set(fares[task]) == set(glossary(task).index)
        ours, theirs = (data[task].value_counts(normalize=True) for data in (sample, fares))
        assert ours.sub(theirs, fill_value=0).abs().max() < 0.04


def test_stl_is_as_good_as_the_papers_and_beats_the_right_word_rule(fares):
    test = open_study(data="fares2016", seeds=3, jobs=1).train(["STL"]).test
    assert test.groupby(["task", "seed"]).size().tolist() == [1759] * 6
    scores = seed_scores(test, accuracy, ["task"]).mean()
    # On NomBank the rule alone gets 77.2, which is above the paper's 76.75.
    assert 77.5 < scores["nombank"] < 80 and 55.55 < scores["pcedt"] < 58.5
    assert test.groupby(["task", "seed"]).predicted.nunique().min() >= 5
