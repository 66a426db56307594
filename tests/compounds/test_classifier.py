import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, KFold, cross_val_score

from compound_lib import CompoundClassifier, load_compounds, open_study
from compound_lib.compounds.data import SAMPLES
from compound_lib.compounds.fitted import NAMES
from compound_lib.compounds.training import calibration, kernel
from compound_lib.compounds.training.ensemble import pair_windows
from compound_lib.encoders.encoder import Encoder
from compound_lib.encoders.hub import MINILM
from compound_lib.errors import DataWarning, InputError
from compound_lib.files.archives import read_arrays, write_arrays

TASKS = ["nombank", "pcedt"]


@pytest.fixture(scope="module")
def parts(sample):
    return [sample[sample.split == split] for split in ("train", "dev", "test")]


@pytest.fixture(scope="module")
def fast(parts):
    train, dev, _ = parts
    return CompoundClassifier(encoder="minilm").fit(train, train[TASKS], dev, dev[TASKS])


@pytest.fixture
def small(tiny_vectors):
    return CompoundClassifier("STL", vectors=tiny_vectors, epochs=3)


def test_fast_learns_both_label_sets(fast, parts):
    test = parts[2]
    assert fast.score(test, test[TASKS]) > 0.9
    assert fast.predict(test).shape == (len(test), 2)
    assert all(np.allclose(p.sum(axis=1), 1) for p in fast.predict_proba(test))


def test_strings_and_columns_are_the_same_and_the_last_noun_is_the_right(fast):
    pair = "olive oil", "bottle"
    forms = (
        [" olive  oil bottle"],
        [pair],
        np.array([pair]),
        pd.DataFrame({"right": [pair[1]], "left": [pair[0]]}),
    )
    assert len({fast.predict_proba(X)[0].tobytes() for X in forms}) == 1
    assert pair_windows(Encoder.of(MINILM), [pair])[0].bounds.tolist() == [1, 3, 4]
    assert fast.predict([]).shape == (0, 2)


@pytest.mark.parametrize("X", [["teapot"], [None], [("a", "b", "c")], [("a", " ")], "olive oil"])
def test_bad_compounds(fast, X):
    with pytest.raises(InputError):
        fast.predict(X)


def test_explain(fast):
    explanation = fast.explain("<b>kitten</b> bite", top=2, neighbours=4)
    assert explanation.relations.loc[("nombank", 1), "meaning"].startswith("The left noun does")
    assert len(explanation.relations) == len(explanation.neighbours) == 4
    assert explanation.neighbours.index[0] == "dog bite"
    assert "<b>" not in explanation._repr_html_()


@pytest.mark.parametrize("name", NAMES)
def test_every_model_saves_and_handles_new_words(name, parts, tiny_encoder, tiny_vectors, tmp_path):
    train = parts[0].head(120).copy()
    train.loc[train.index[::3], "pcedt"] = None
    model = CompoundClassifier(name, vectors=tiny_vectors, encoder=tiny_encoder, epochs=1)
    model.fit(train, train[TASKS]).save(tmp_path / "m")
    loaded, X = CompoundClassifier.load(tmp_path / "m"), ["zebra cake", "qwzx cake"]
    assert loaded.get_params() == model.get_params()
    for before, after in zip(model.predict_proba(X), loaded.predict_proba(X), strict=True):
        assert (before == after).all() and (before[0] != before[1]).any()


@pytest.mark.parametrize("name", ["TL_EH", "MTL_E"])
def test_a_network_predicts_what_it_does_in_the_study(name, parts, tiny_vectors):
    train, dev, test = parts
    given = {"vectors": tiny_vectors, "epochs": 8}
    rows = open_study(given, data="sample", seeds=1, jobs=1).train([name]).test
    model = CompoundClassifier(name, **given).fit(train, train[TASKS], dev, dev[TASKS])
    studied = np.column_stack([rows.predicted[rows.task == task] for task in TASKS])
    assert (model.predict(test) == studied).mean() > 0.9
    assert len(np.unique(studied[:, 1])) > 1


def test_scikit_learn(small, sample):
    X, y = (sample.left + " " + sample.right).tolist(), (sample.nombank == "ARG1").astype(int)
    assert clone(small).get_params() == small.get_params()
    with pytest.raises(NotFittedError):
        small.predict(X)
    assert np.isfinite(cross_val_score(small, X, y, cv=2, scoring="neg_log_loss")).all()
    search = GridSearchCV(small, {"epochs": [1, 25]}, cv=KFold(2, shuffle=True, random_state=0))
    assert search.fit(X, y.to_numpy()).best_params_ == {"epochs": 25}
    assert search.classes_.tolist() == [0, 1] and search.predict(X).dtype.kind == "i"


@pytest.mark.parametrize("gap", [None, np.nan])
def test_partly_labelled_rows_a_random_state_and_weights(gap, parts, tiny_vectors):
    X = parts[0].head(200)
    y = [gap if at % 5 == 0 else "ab"[at % 2] for at in range(len(X))]
    for name in "STL", "fast":
        model = CompoundClassifier(name, vectors=tiny_vectors, encoder="minilm", epochs=20)
        model.set_params(random_state=np.random.RandomState(0))
        shares = {}
        for heavy in "ab":
            model.fit(X, y, sample_weight=[1 if label == heavy else 0.01 for label in y])
            assert model.classes_.tolist() == ["a", "b"]
            shares[heavy] = (model.predict(parts[2]) == "a").mean()
        assert shares["a"] - shares["b"] > 0.5


def test_a_weight_counts_as_so_many_copies_and_is_not_rounded(parts, tiny_vectors):
    train, dev, test = (part.head(100) for part in parts)
    model = CompoundClassifier(vectors=tiny_vectors, encoder="minilm")

    def probabilities(rows, weights=None):
        return model.fit(rows, rows.pcedt, dev, dev.pcedt, weights).predict_proba(test)

    twice = probabilities(pd.concat([train, train.head(30)]))
    assert np.allclose(probabilities(train, [2] * 30 + [1] * 70), twice, atol=0.005)
    assert not np.allclose(probabilities(train, [2.3] * 30 + [1] * 70), twice, atol=0.005)


def test_a_handful_of_compounds_trains_with_a_warning(small):
    with pytest.warns(DataWarning, match="not calibrated"):
        assert small.fit(["dog bite", "tea pot"], ["a", "b"]).classes_.tolist() == ["a", "b"]


def test_german():
    german = load_compounds(SAMPLES / "german.csv")
    model = CompoundClassifier(
        vectors="hf:sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
    )
    new = [("Holz", "Kiste"), ("Winter", "Abend"), ("Berg", "Kapelle")]
    assert model.fit(german, german.relation).predict(new).tolist() == ["material", "zeit", "ort"]


def test_calibration_undoes_overconfidence_and_ignores_noise():
    rng = np.random.default_rng(0)
    truth = 2 * rng.normal(size=(4000, 5))
    gold = (truth + rng.gumbel(size=truth.shape)).argmax(axis=1)
    weights, _ = calibration.calibrate(
        [4 * truth, rng.normal(size=truth.shape)], gold, np.ones(4000)
    )
    assert weights == pytest.approx([0.25, 0], abs=0.04)


def test_the_approximate_kernel_agrees_with_the_exact_one(monkeypatch):
    rng = np.random.default_rng(0)
    blocks = [rng.normal(size=(2500, 2, 4)).astype("float32")]
    labels = (blocks[0][:, :, 0] > 0).astype(int)
    dev = [blocks[0][2000:]]
    labels[:2000:2, 1] = -1

    def predictions():
        model = kernel.fit_kernel(blocks, labels, np.ones(2500), 2000, [2, 2])
        return model["support"].shape[1], kernel.kernel_scores(model, dev).reshape(-1, 2, 2).argmax(
            2
        )

    _, exact = predictions()
    monkeypatch.setattr(kernel, "EXACT_UP_TO", 1000)
    monkeypatch.setattr(kernel, "LANDMARKS", 300)
    size, approximate = predictions()
    assert size == 300
    assert (approximate == exact).mean() > 0.97 and (exact == labels[2000:]).mean() > 0.95


def test_a_model_of_format_1_still_loads():
    model = CompoundClassifier.load(Path(__file__).parents[1] / "stored" / "format_1.model")
    assert model.predict(["dog bite", "tea pot"]).tolist() == ["ARG0", "ARG1"]


def test_what_is_no_model_is_refused(fast, tmp_path):
    fast.save(path := tmp_path / "m")
    arrays = read_arrays(path)
    path.write_bytes(path.read_bytes()[:-200])
    with pytest.raises(InputError, match="damaged"):
        CompoundClassifier.load(path)
    with path.open("wb") as file:
        np.savez(file, **arrays | {"vectors": np.array([print], object)})
    with pytest.raises(InputError, match="damaged"):
        CompoundClassifier.load(path)
    about = json.dumps(json.loads(arrays["about"].tobytes()) | {"format": 99}).encode()
    write_arrays(path, {"about": np.frombuffer(about, "uint8")})
    with pytest.raises(InputError, match="later release"):
        CompoundClassifier.load(path)


def test_train_then_predict_in_a_new_process(cli, sample, tiny_vectors, tmp_path):
    data, model = tmp_path / "mine.csv", tmp_path / "new" / "model"
    sample.replace({"ARG1": "=1+1"}).to_csv(data, index=False)
    trained = cli("train", data, "--out", model, "--model", "STL", "--vectors", tiny_vectors)
    assert "nombank: accuracy" in trained.stdout and "calibration error" in trained.stdout

    command = [
        sys.executable,
        "-c",
        "from compound_lib.cli.main import main; main()",
        "predict",
        model,
    ]
    printed = subprocess.check_output(
        [*command, "cheese shop", "null nan", "--top", "2"], text=True
    )
    header, *rows = (line.split("\t") for line in printed.splitlines())
    assert header == ["left", "right", "task", "rank", "relation", "probability"]
    assert rows[0][:5] == ["cheese", "shop", "nombank", "1", "'=1+1"]
    assert [row[0] for row in rows] == ["cheese"] * 4 + ["null"] * 4

    for content in "cheese shop\r\n\r\nnull nan", "Left;Right;x\ncheese;shop;1\nnull;nan;\n":
        (file := tmp_path / "new.txt").write_text(content)
        assert cli("predict", model, "--file", file, "--top", 2).stdout == printed
    for content, cause in (
        ("a b\nteapot\n", "row 2"),
        ("a b,X\nc d,Y\n", "needs a header"),
        ("a b\nbread bin, check this one\nc d\n", "line 2: ',' seems to start a note"),
    ):
        file.write_text(content)
        result = cli("predict", model, "--file", file)
        assert result.exit_code == 1 and cause in result.stderr and not result.stdout

    scored = [line.split("\t") for line in cli("evaluate", model, data).stdout.splitlines()]
    assert scored[0] == ["task", "metric", "value"] and scored[1][:2] == ["nombank", "accuracy"]
    test = load_compounds(data).query("split == 'test'")
    right = CompoundClassifier.load(model).predict(test)[:, 0] == test.nombank
    assert float(scored[1][2]) == pytest.approx(100 * right.mean(), abs=0.01)

    before = data.read_bytes()
    assert "left as it is" in cli("train", data, "--out", data).stderr
    assert data.read_bytes() == before


def test_the_correction_for_rare_relations_is_steady_and_costs_little():
    rng = np.random.default_rng(0)
    shares = np.array([0.7, 0.15, 0.1, 0.04, 0.01])
    rarity = -np.log(shares + 0.01)
    strengths = []
    for _ in range(10):
        scores = np.log(shares) + rng.normal(0, 2, (1000, 5))
        gold = (scores + rng.gumbel(size=scores.shape)).argmax(axis=1)
        (weight,), offset = calibration.calibrate([scores], gold, np.ones(1000), rarity)
        strengths.append(offset[0] / weight / rarity[0])
        lifted = (weight * scores + offset).argmax(axis=1)
        assert (lifted == gold).mean() > (scores.argmax(axis=1) == gold).mean() - 0.025
    assert min(strengths) > 0.05 and max(strengths) - min(strengths) < 0.08
