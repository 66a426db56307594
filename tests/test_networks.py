from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from compound_lib import lookup_vectors
from compound_lib.backend import keras
from compound_lib.compounds import training, variants
from compound_lib.compounds.catch_up import CatchUpAdam
from compound_lib.compounds.networks import build_network, named_weights, transfer
from compound_lib.compounds.planning import Planner, vocabulary
from compound_lib.compounds.settings import Settings
from compound_lib.errors import InputError

RNG = np.random.default_rng(0)
MATRIX = RNG.normal(size=(30, 8)).astype("float32")
WORDS = RNG.integers(30, size=(203, 2)).astype("int32")  # the last batch is short
LABELS = np.column_stack([WORDS[:, 0] % 3, WORDS[:, 1] % 4])


def network(model, seed=0, **settings):
    sizes = [3, 4] if model.startswith("MTL") else [3]
    return build_network(model, MATRIX, sizes, Settings(**settings), seed)


def equal_layers(first, second):
    first, second = named_weights(first), named_weights(second)
    different = {name.split(".")[0] for name in first if (first[name] != second[name]).any()}
    return {name.split(".")[0] for name in first} - different


def test_the_defaults_are_the_papers():
    assert Settings() == Settings(False, 5, 50, 5, "adam", "sigmoid", 0.0)
    hidden = network("STL").get_layer("hidden")
    assert hidden.kernel.shape == (16, 8) and hidden.activation is keras.activations.sigmoid


@pytest.mark.parametrize(
    ("model", "copied"),
    [("TL_E", {"embedding"}), ("TL_H", {"hidden"}), ("TL_EH", {"embedding", "hidden"})],
)
def test_what_transfer_copies(model, copied):
    source, target = network("STL", seed=1), network(model)
    source.set_weights([weight + 1 for weight in source.get_weights()])
    transfer(target, named_weights(source))
    assert equal_layers(target, source) == copied
    assert equal_layers(target, network("STL")) == {"embedding", "hidden", "relation_0"} - copied


@pytest.mark.parametrize(
    ("model", "untouched"), [("MTL_E", {"hidden_0", "relation_0"}), ("MTL_F", {"relation_0"})]
)
def test_what_one_tasks_labels_reach(model, untouched):
    trained = network(model)
    CatchUpAdam(trained, 5, model)(WORDS, np.where([True, False], -1, LABELS))
    assert equal_layers(trained, network(model)) == untouched


@pytest.mark.parametrize("optimizer", ["adam", "nadam"])
def test_each_head_learns_its_own_labels(optimizer):
    labels, settings = WORDS % 3, Settings(optimizer=optimizer, epochs=6, activation="relu")
    trained = build_network("MTL_F", MATRIX, [3, 3], settings)
    examples = np.tile(WORDS, (10, 1)), np.tile(labels, (10, 1))
    training.train(trained, examples, (WORDS, labels), [0, 1], settings, [0], "heads")
    for task in 0, 1:
        right = training.probabilities(trained, WORDS, task).argmax(1)[:, None] == labels
        assert right[:, task].mean() > 0.9 > 0.6 > right[:, 1 - task].mean()


@pytest.mark.parametrize(("model", "frozen"), [("STL", False), ("STL", True), ("MTL_E", False)])
def test_catch_up_takes_the_steps_of_plain_fit(model, frozen):
    fast, plain = (network(model, freeze_embeddings=frozen) for _ in range(2))
    # No word twice in a batch: there Keras squares each gradient, and Adam proper their sum.
    words = np.concatenate([np.random.default_rng(n).permutation(30) for n in range(14)])
    words = words.reshape(-1, 2)[: len(WORDS)]
    labels = np.where(words % 7 == 0, -1, words % 3)[:, : len(fast.outputs)]
    epochs = CatchUpAdam(fast, 5, model + "frozen" * frozen), training.plain_fit(plain, Settings())
    for epoch in epochs * 2:
        epoch(words, labels)
    for ours, theirs in zip(fast.get_weights(), plain.get_weights(), strict=True):
        assert np.abs(ours - theirs).max() < 1e-4
    assert (fast.get_weights()[0] == MATRIX).all() == frozen


def test_catch_up_predicts_as_plain_fit_on_the_real_data(fares):
    words = vocabulary(fares)
    planner = Planner(pd.Index(words), lookup_vectors("minilm", words).matrix, Settings())
    job, _ = planner.job(fares, "STL", ["pcedt"], 0)
    fast, plain = job.build(), job.build()
    order = np.random.default_rng(0).permutation(len(job.train[0]))
    for epoch in CatchUpAdam(fast, 5, job.architecture), training.plain_fit(plain, Settings()):
        epoch(job.train[0][order], job.train[1][order])
    ours, theirs = (training.probabilities(n, job.to_predict, 0).argmax(1) for n in (fast, plain))
    assert (ours == theirs).mean() >= 0.995
    assert len(set(ours)) > 3


def test_each_task_stops_by_its_own_patience_and_keeps_its_best_epoch():
    settings = Settings(patience=2)

    def train(main):
        examples = WORDS, LABELS
        return training.train(network("MTL_F"), examples, examples, main, settings, [0], "MTL_F")

    for task, together in train([0, 1]).items():
        alone, scores = train([task])[task], [score for _, score, _ in together.history]
        assert together.best_epoch == alone.best_epoch == np.argmax(scores) + 1 == len(scores) - 2
        assert all((a == b).all() for a, b in zip(together.weights, alone.weights, strict=True))


@pytest.fixture
def planner(sample, tiny_vectors):
    words = vocabulary(sample)
    return Planner(pd.Index(words), lookup_vectors(tiny_vectors, words).matrix, Settings(epochs=2))


def test_transfer_starts_from_the_other_tasks_stl(sample, planner):
    for main, other in ("nombank", "pcedt"), ("pcedt", "nombank"):
        job, _ = planner.job(sample, "TL_E", [main], 0)
        assert job.source.key == planner.job(sample, "STL", [other], 0, True)[0].key
        assert job.n_labels == (sample[main].nunique(),)
    with pytest.raises(InputError, match="needs two label sets"):
        planner.job(sample.drop(columns="pcedt"), "TL_E", ["nombank"], 0)


def test_the_key_covers_all_that_decides_a_run(sample, planner, monkeypatch):
    def key(planner=planner, data=sample, model="TL_E", seed=0):
        return planner.job(data, model, ["nombank"], seed)[0].key

    keys = [
        key(),
        key(seed=1),
        key(model="TL_H"),
        key(data=variants.shuffled_labels(sample, "nombank", 0)),
        key(replace(planner, matrix=planner.matrix + 1e-3)),
        key(replace(planner, settings=Settings(epochs=2, dropout=0.1))),
        key(model=lambda matrix, sizes: 1),
        key(model=lambda matrix, sizes: 2),
    ]
    assert key(data=sample.copy()) == keys[0]
    monkeypatch.setattr("compound_lib.compounds.jobs.code_version", lambda *modules: "edited")
    assert len({*keys, key()}) == len(keys) + 1


def test_controls_change_what_they_say_and_no_more(sample):
    shuffled = variants.shuffled_labels(sample, "nombank", 0)
    assert shuffled.drop(columns="pcedt").equals(sample.drop(columns="pcedt"))
    assert (
        shuffled.value_counts(["split", "pcedt"]).to_dict()
        == sample.value_counts(["split", "pcedt"]).to_dict()
    )
    assert (shuffled.pcedt == sample.pcedt).mean() < 0.5

    few, more = (variants.main_labels(share)(sample, "nombank", 0) for share in (0.1, 0.5))
    train = sample.split == "train"
    assert few.nombank[train].count() == round(0.1 * train.sum())
    assert more.nombank[few.nombank.notna()].notna().all()
    assert few[~train].equals(sample[~train]) and few.pcedt.equals(sample.pcedt)

    apart, twin = (
        v(sample, "", 0).split for v in (variants.no_shared_words, variants.shared_words)
    )
    assert apart.value_counts().equals(twin.value_counts())
    assert (apart == "test").equals(twin == "test")

    folds = [variants.fold(n, 5)(sample, "", 0).split for n in range(5)]
    assert (sum(split == "test" for split in folds) == 1).all()
