"""Folders of a sweep against a baseline, from runs whose predictions are known."""

import shutil
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from compound_lib import InputError, Job, Run, compare_results, gather_results, open_question
from compound_lib.metrics import accuracy, macro_f1
from compound_lib.stats import compare

TAGS = np.array(["O", "B-PER", "B-LOC"])
WORDS = pd.DataFrame({"sentence": np.arange(600) // 5, "split": ["dev"] * 100 + ["test"] * 500})
WORDS["gold"] = TAGS[np.arange(600) % 3]


def guesses(gold, wrong, seed, setup=None):
    rng = np.random.default_rng([seed, round(1000 * wrong)])
    if gold.dtype.kind == "f":
        return {"predicted": gold + rng.normal(0, wrong, len(gold))}
    return {"predicted": np.where(rng.random(len(gold)) < wrong, "O", gold)}


def folder(out, wrong, seeds=10, items=WORDS, folds=1, setup=None):
    """A tagger that errs as often as `wrong` says, and one that the sweep leaves alone."""
    question = open_question("q", out=out, learning_rate=wrong, seeds=seeds)
    question.run = lambda jobs: [job.run() for job in jobs]
    runs = []
    for seed in range(seeds):
        for fold in range(folds):
            rows = items[items.sentence % folds == fold]
            variant = f"words=5, fold={fold}" if folds > 1 else ""
            for model, rate in ("swept", wrong), ("fixed", 0.5):
                gold = np.array(rows.gold.tolist())
                job = Job(guesses, gold=gold, wrong=rate, seed=seed, setup=setup)
                runs.append(Run(job, model, "pos", seed, rows, variant))
    return question.finish(runs)


def test_a_sweep_gets_the_gains_and_corrected_p_of_a_study(tmp_path):
    rates = {"usual": 0.3, "better": 0.1, "alike": 0.301}
    tests = [folder(tmp_path / name, rate).test.assign(folder=name) for name, rate in rates.items()]
    rows = pd.concat(tests).query("model == 'swept'").drop(columns="run_id")
    expected = compare(rows, accuracy, "usual", ["folder"])
    table = compare_results([tmp_path / name for name in rates], tmp_path / "usual")
    assert table.index.names == ["learning_rate", "measure", "task", "model"]
    assert table.index.tolist() == [(rate, "accuracy", "pos", "swept") for rate in (0.1, 0.301)]
    assert np.allclose(table.gain, expected.gain) and np.allclose(
        table.score - table.baseline, table.gain
    )
    assert np.allclose(table[["low", "high"]], expected[["low", "high"]], atol=0.2)
    assert table.p.iloc[0] == pytest.approx(2 * 2 / 4001) and table.p.iloc[1] > 0.05

    on_dev = compare_results(tmp_path / "better", tmp_path / "usual", {"F1": macro_f1()}, "dev")
    runs = gather_results(tmp_path / "better").query("model == 'swept'")
    assert on_dev.score.item() == pytest.approx(runs.dev_macro_f1.mean())


@pytest.mark.parametrize("kind", ["span F1", "Pearson"])
def test_entities_and_similarities_get_their_own_measure(tmp_path, kind):
    given = {"setup": SimpleNamespace(scheme="BIO")}
    if kind == "Pearson":
        given = {"items": WORDS.assign(sentence=range(600), gold=np.linspace(0, 1, 600))}
    folder(tmp_path / "a", 0.5, **given)
    folder(tmp_path / "b", 1e-9, **given)
    ((row, found),) = compare_results(tmp_path / "b", tmp_path / "a").iterrows()
    assert row[1] == kind and found.score == pytest.approx(100)
    assert found.baseline == pytest.approx({"span F1": 66.7, "Pearson": 43.4}[kind], abs=3)


def test_folds_are_joined_and_only_common_seeds_count(tmp_path):
    folder(tmp_path / "a", 0.3, seeds=3, folds=2)
    ours = folder(tmp_path / "b", 0.1, seeds=2, folds=2).where(model="swept").test
    with pytest.warns(match="fewer than 10 seeds"):
        table = compare_results(tmp_path / "b", tmp_path / "a", variant="words=5")
    assert table.seeds.tolist() == [2]
    assert table.score.item() == pytest.approx(100 * (ours.gold == ours.predicted).mean())


def test_what_cannot_be_paired_is_refused(tmp_path):
    folder(tmp_path / "a", 0.3, seeds=1)
    folder(tmp_path / "same", 0.3, seeds=1)
    folder(tmp_path / "other items", 0.1, seeds=1, items=WORDS[:-5])
    folder(tmp_path / "old", 0.1, seeds=1)
    shutil.rmtree(tmp_path / "old/predictions")
    for name, options, message in [
        ("a", {}, "besides the baseline"),
        ("same", {}, "nothing to compare"),
        ("other items", {}, "scored on different items"),
        ("other items", {"split": "Test"}, "no predictions of"),
        ("old", {}, "Run its notebook into that folder again"),
        ("old", {"model": "swep"}, "no model 'swep'. It has: "),
        ("old", {"modle": "swept"}, "not by 'modle'"),
        ("missing", {}, "no result folder"),
    ]:
        with pytest.raises(InputError, match=message):
            compare_results(tmp_path / name, tmp_path / "a", **options)
    assert len(gather_results(tmp_path / "old")) == 2
