import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import accuracy_score, f1_score, mutual_info_score

from benchmarks import verdicts
from benchmarks.intervals import METRICS, error_rates, simulate, true_scores
from benchmarks.pages import definitions
from compound_lib import InputError, metrics, open_study
from compound_lib.compounds.builders import MODELS
from compound_lib.metrics import accuracy
from compound_lib.stats import (
    compare,
    holm,
    interval,
    multi_bootstrap,
    score_table,
    seed_scores,
    verdict,
)
from compound_lib.study.compounds.loading import CompoundParameters
from compound_lib.verdicts import ENOUGH_SEEDS

LABEL = st.sampled_from("abcd")
claims = definitions("07")


def judged(draws, **parameters):
    study = open_study(data="sample", **parameters)
    page = definitions("07", study=study, given=study.parameters)
    return page.judge_claims(draws, None).verdict


@given(st.lists(st.tuples(LABEL, LABEL), min_size=1))
def test_metrics_equal_scikit_learns(pairs):
    table = pd.DataFrame(pairs, columns=["gold", "predicted"]).assign(seed=0, model="m")
    ours = [metrics.accuracy, metrics.weighted_f1, metrics.macro_f1(), metrics.macro_f1(["a", "z"])]
    found = [seed_scores(table, metric, ["model"]).iloc[0, 0] / 100 for metric in ours]
    both = {"y_true": table.gold, "y_pred": table.predicted}
    assert found == pytest.approx(
        [
            accuracy_score(**both),
            f1_score(**both, average="weighted", zero_division=0),
            f1_score(**both, average="macro", labels=table.gold.unique(), zero_division=0),
            f1_score(**both, average="macro", labels=["a"]) if "a" in set(table.gold) else np.nan,
        ],
        nan_ok=True,
    )
    bits = mutual_info_score(table.gold, table.predicted) / np.log(2)
    assert metrics.mutual_information(table.gold, table.predicted) == pytest.approx(bits, abs=1e-9)


def test_calibration_error():
    right = np.array([1, 1, 1, 0, 1, 0])
    assert metrics.calibration_error(np.array([0.75] * 4 + [0.5] * 2), right) == 0
    assert metrics.calibration_error(np.ones(6), right) == pytest.approx(100 / 3)


def test_holm():
    corrected = holm(pd.Series([0.04, np.nan, 0.01, 0.03, 0.9]))
    assert corrected.tolist() == pytest.approx([0.09, np.nan, 0.04, 0.09, 0.9], nan_ok=True)


def test_intervals_cover_with_enough_seeds_and_not_with_one():
    rng = np.random.default_rng(0)
    truth = true_scores(rng)
    enough, one = (error_rates(truth, seeds, 100, rng) for seeds in (ENOUGH_SEEDS, 1))
    assert enough.covered.min() >= 88
    assert enough["called different"].max() <= 11
    assert one["called different"].max() > 20


@pytest.mark.parametrize("groups", [1, 3])
def test_a_few_sentences_raise_few_false_alarms(groups):
    rates = verdicts.error_rates(verdicts.accuracy_over_sentences, groups, 60)
    assert rates["false alarms"] <= 10 and rates["covered"] >= 90


def test_resamples_that_lose_rare_labels_do_not_lift_macro_f1():
    found = verdicts.all_label_macro_f1(60)
    assert abs(found["lift"]) < 0.3 and found["covered"] >= 88


def test_a_real_gain_is_found_and_a_copy_is_not():
    rng = np.random.default_rng(1)
    plain = simulate(rng, 5, 1500, "A")
    helped = plain.assign(model="B", predicted=plain.gold.where(plain.item < 150, plain.predicted))
    table = pd.concat([plain, helped, plain.assign(model="C")])
    gains = compare(table, METRICS["accuracy"], "A", ["model"], ["item"])
    assert gains.low.iloc[0] > 0 and gains.p.iloc[0] < 0.01
    assert gains.iloc[1].tolist() == [0, 0, 0, 1]


def test_resampling_groups_does_not_count_repeats_as_evidence():
    once = simulate(np.random.default_rng(2), 1, 200, "A")
    repeated = pd.concat([once] * 9).assign(token=range(1800))

    def width(table, unit):
        row = score_table(table, metrics.accuracy, ["model"], [unit]).iloc[0]
        return row.high - row.low

    assert width(repeated, "item") == pytest.approx(width(once, "item"))
    assert width(repeated, "token") == pytest.approx(width(once, "item") / 3, rel=0.15)


@pytest.mark.parametrize(
    ("gain", "high", "p", "claimed", "expected"),
    [
        (2, 3, 0.01, 2.5, "holds"),
        (2, 3, 0.01, np.nan, "holds"),
        (2, 3, 0.01, 8, "smaller than claimed"),
        (2, 3, 0.06, 8, "no clear effect"),
        (-2, -1, 0.01, 8, "reversed"),
    ],
)
def test_the_rule(gain, high, p, claimed, expected):
    assert verdict(gain, high, p, claimed) == expected


def test_a_planted_effect_gets_its_verdict_and_no_other_does(sample):
    rows = sample[sample.split == "test"]
    test = pd.concat(
        rows[["left", "right"]].assign(
            model=model,
            task=task,
            seed=seed,
            gold=rows[task],
            predicted=rows[task]
            if (model, task) == ("TL_H", "nombank")
            else sample[task].mode()[0],
        )
        for model in MODELS
        for task in ("nombank", "pcedt")
        for seed in range(3)
    )
    scored = {"nombank": ["ARG1", "ARGM-TMP"], "pcedt": ["RSTR", "TWHEN"]}
    draws, by_seed = claims.our_effects(test, sample, scored)
    assert by_seed.iloc[0, 0] == pytest.approx(100 * (rows.nombank != "ARG1").mean() / 5)
    found = judged(draws, seeds=ENOUGH_SEEDS).str.split().str[0].tolist()
    assert found == ["holds", "no", "no", "no", "reversed", "holds", "reversed"]
    parts = claims.unseen_gain_by_frequency(test, sample, "nombank").gain
    assert parts.tolist() == pytest.approx([0, draws.iloc[0, 5]])
    assert judged(draws, seeds=3).str.endswith("(provisional)").all()
    assert judged(draws, quick=True).str.startswith("no v").all()


def test_the_answer_does_not_count_memorizing_as_a_gain():
    stated = [*claims.contrasts(pd.DataFrame(), ["a", "b"]), claims.MEMORIZING]
    table = pd.DataFrame({"verdict": "no clear effect"}, stated)
    table.loc[table.index[[3, 7]], "verdict"] = "holds"
    page = definitions("07", first="a", second="b", given=CompoundParameters(), leads=None)
    assert "no clear gain" in page.answer(table)
    table.loc[table.index[1], "verdict"] = "smaller than claimed (provisional)"
    said = page.answer(table.assign(**{"paper's size": "ruled out"}))
    assert "clearly helps with: accuracy on b." in said and "provisional" in said
    assert "ruled out. But our word vectors (minilm) are not" in said


def test_borrowed_compounds_only_train_and_only_have_the_second_labels(sample):
    tratz = pd.DataFrame({"left": ["a", "b"], "right": "x", "fine": "L", "split": "train"})
    page = definitions("10", tratz=tratz, study=open_study(data="sample"))
    own, borrowed = (
        page.in_situation(sample, "nombank", 0, name) for name in [*page.SITUATIONS][::2]
    )
    assert borrowed[:-2].drop(columns="pcedt").equals(own.drop(columns="pcedt"))
    assert borrowed.pcedt.dropna().tolist() == ["L", "L"] and borrowed.nombank[-2:].isna().all()


def test_the_crossed_bootstrap_covers_a_mean_that_varies_by_seed_and_by_item():
    crossed_bootstrap = definitions("19").crossed_bootstrap
    rng, covered = np.random.default_rng(0), []
    seeds, items = pd.Series(np.repeat(range(10), 40)), pd.Index(np.tile(range(40), 10))
    for _ in range(200):
        scores = rng.normal(size=10)[seeds] + 2 * rng.normal(size=40)[items] + rng.normal(size=400)
        row = interval(crossed_bootstrap(pd.DataFrame({"a": scores}), seeds, items, 300)).iloc[0]
        covered.append(row.low < 0 < row.high)
    assert 0.9 < np.mean(covered) < 0.99


def scored_on(items, model, gold="a", seeds=1):
    rows = pd.DataFrame({"left": list(items), "right": "x", "gold": gold, "predicted": "a"})
    return pd.concat(rows.assign(model=model, task="t", seed=seed) for seed in range(seeds))


@pytest.mark.parametrize("other", [("abd", "a"), ("ab", "a"), ("abcc", "a"), ("abc", "b")])
def test_no_gain_over_a_baseline_with_other_items_or_labels(other):
    items, gold = other
    rows = pd.concat([scored_on("abc", "STL"), scored_on(items, "mine", gold, seeds=2)])
    for way in compare, multi_bootstrap:
        with pytest.raises(InputError, match="mine and STL were scored on different items"):
            way(rows, accuracy, by=["task", "model"])
    with pytest.raises(InputError, match="different items"):
        compare(rows.rename(columns={"model": "way"}), accuracy, by=["way"])
    assert len(score_table(rows, accuracy)) == 2
    languages = rows.rename(columns={"model": "language"})
    assert multi_bootstrap(languages, accuracy, ["language"]).shape[1] == 2


def test_two_lucky_seeds_make_no_clear_gain():
    def runs(model, scores):
        rows = scored_on(range(2000), model, seeds=len(scores))
        is_wrong = rows.left % 100 >= np.array(scores)[rows.seed]
        return rows.assign(predicted=np.where(is_wrong, "b", "a"))

    few = compare(pd.concat([runs("STL", [40, 44]), runs("mine", [52, 49])]), accuracy).iloc[0]
    assert few.gain == 8.5 and few.p > 0.1 and few.low < 0
    assert few.index.name == "provisional: 2 seeds"
    many = compare(pd.concat([runs("STL", [40]), runs("mine", [52, 49] * 5)]), accuracy).iloc[0]
    assert many.p < 0.01 and not many.index.name
