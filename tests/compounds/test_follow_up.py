"""What a researcher does next: another stopping rule, another corpus, `fast`, and a search."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import f1_score
from sklearn.model_selection import GridSearchCV

from compound_lib import CompoundClassifier, InputError, gather_results, open_study


@pytest.fixture
def opened(tiny_vectors, tiny_encoder, scheduler):
    small = {"vectors": tiny_vectors, "encoder": tiny_encoder, "scheduler": scheduler}
    usual = {"data": "sample", "seeds": 1, "epochs": 2, "batch_size": 50} | small
    return lambda **changes: open_study(usual | changes)


@pytest.mark.parametrize("stop_on", ["accuracy", "macro-F1"])
def test_the_epoch_that_is_kept_is_the_best_by_the_score_asked_for(opened, stop_on):
    study = opened(stop_on=stop_on, epochs=6, learning_rate=0.05)
    results = study.train(["STL", "MTL_F"])
    for run, history in results.history.groupby("run_id"):
        (kept,) = history[history.kept].to_dict("records")
        assert kept[f"dev {stop_on}"] == history[f"dev {stop_on}"].max()
        dev = results.dev[results.dev.run_id == run]
        labels = [label for label in study.scored[kept["task"]] if label in set(dev.gold)]
        expected = f1_score(dev.gold, dev.predicted, labels=labels, average="macro")
        assert kept["dev macro-F1"] == pytest.approx(100 * expected)
        assert kept["dev accuracy"] == pytest.approx(100 * (dev.gold == dev.predicted).mean())


def test_a_label_set_with_only_training_labels_helps_and_is_not_scored(opened, sample, tmp_path):
    table = sample.assign(pcedt=sample.pcedt.where(sample.split == "train"))
    table.to_csv(tmp_path / "mine.csv", index=False)
    study = opened(data=tmp_path / "mine.csv")
    results = study.train(["STL", "TL_E", "MTL_F"])
    assert study.tasks == ["nombank"] and set(results.test.task) == {"nombank"}
    assert results.test.groupby("model").confidence.sum().nunique() == 3


@pytest.mark.parametrize("folds", [{}, {"folds": 3}])
def test_scored_compounds_leave_a_second_table(opened, sample, tmp_path, folds):
    sample.iloc[::2].drop(columns="pcedt").to_csv(tmp_path / "mine.csv", index=False)
    sample.drop(columns=["nombank", "split"]).to_csv(tmp_path / "other.csv", index=False)
    study = opened(data=tmp_path / "mine.csv", aux=tmp_path / "other.csv", **folds)
    lent = study.compounds.dropna(subset="pcedt")
    scored = sample.iloc[::2] if folds else sample.iloc[::2].query("split != 'train'")
    assert len(lent) == len(sample) - len(scored) and set(lent.split) == {"train"}
    assert lent.merge(scored, on=["left", "right"]).empty and study.tasks == ["nombank"]


def test_fast_in_a_study_is_the_classifiers_and_every_run_has_its_confidence(
    opened, sample, tiny_vectors, tiny_encoder, tmp_path
):
    results = opened(out=tmp_path).train(["fast", "STL"], tasks=["nombank"])
    train, dev, test = (sample[sample.split == split] for split in ("train", "dev", "test"))
    classifier = CompoundClassifier(vectors=tiny_vectors, encoder=tiny_encoder)
    classifier.fit(train, train.nombank, dev, dev.nombank)
    fast = results.where(model="fast").test
    assert (fast.predicted == classifier.predict(test)).mean() > 0.97
    assert np.allclose(fast.confidence, classifier.predict_proba(test).max(axis=1), atol=0.03)
    stored = pd.read_csv(tmp_path / "predictions.csv")
    assert stored.confidence.between(0, 1).all() and len(gather_results(tmp_path)) == 2


def test_a_search_over_the_training_parameters(sample, tiny_vectors, tmp_path):
    classifier = CompoundClassifier("STL", vectors=tiny_vectors, epochs=2, activation="relu")
    search = GridSearchCV(classifier, {"learning_rate": np.array([1e-7, 0.01])}, cv=2)
    best = search.fit(sample[["left", "right"]], sample.nombank).best_estimator_
    assert best.learning_rate == 0.01 and best.score(sample, sample.nombank) > 0.6
    best.save(tmp_path / "model")
    loaded = CompoundClassifier.load(tmp_path / "model")
    assert loaded.activation == "relu" and (loaded.predict(sample) == best.predict(sample)).all()


@pytest.mark.parametrize(
    ("given", "said"),
    [
        ({"learning_rate": 0.1}, "fast ignores it"),
        ({"model": "best", "stop_on": "macro-F1"}, "best ignores it"),
        ({"model": "STL", "dropout": 2}, "dropout must be less than 1"),
    ],
)
def test_a_setting_that_is_ignored_or_wrong_is_refused(sample, given, said):
    with pytest.raises(InputError, match=said):
        CompoundClassifier(**given).fit(sample, sample.nombank)


def test_train_gives_the_baseline_and_the_vectors_language(cli, sample, tmp_path):
    result = cli("train", "sample", "--model", "STL", "--out", tmp_path / "model")
    commonest = sample.query("split == 'train'").nombank.mode()[0]
    share = (sample.query("split == 'test'").nombank == commonest).mean()
    assert f"majority baseline {share:.1%}" in result.stdout
    assert "are English" in result.stderr and "--vectors hf:" in result.stderr
