from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from benchmarks.pages import definitions
from compound_lib import lookup_vectors
from compound_lib.compounds.analysis import shuffled_labels
from compound_lib.compounds.builders import Settings, build, seeded_starts
from compound_lib.compounds.networks import BUILDERS, MTL_F, STL, TL_E, TL_H
from compound_lib.compounds.splits import vocabulary
from compound_lib.compounds.training.catch_up import CatchUpAdam
from compound_lib.compounds.training.network_job import (
    fastest_epoch,
    network_job,
    outputs,
    train_network,
)
from compound_lib.compounds.training.step_loop import StepLoop
from compound_lib.errors import InputError
from compound_lib.jobs.backend import keras
from compound_lib.jobs.training import Recipe

RNG = np.random.default_rng(0)
MATRIX = RNG.normal(size=(30, 8)).astype("float32")
WORDS = RNG.integers(30, size=(203, 2)).astype("int32")  # the last batch is short
LABELS = np.column_stack([WORDS[:, 0] % 3, WORDS[:, 1] % 4])
ONES = np.ones(len(WORDS))


def network(model, seed=0, **settings):
    sizes = [3, 4] if model.startswith("MTL") else [3]
    builder = BUILDERS[model] if model.startswith("MTL") else STL
    return builder(MATRIX, list(sizes), Settings(**settings), seeded_starts(seed))


def equal_layers(first, second):
    def equal(layer):
        pairs = zip(layer.get_weights(), second.get_layer(layer.name).get_weights(), strict=True)
        return all((ours == theirs).all() for ours, theirs in pairs)

    return {layer.name for layer in first.layers if layer.weights and equal(layer)}


def plain_fit(network, optimizer):
    loop = StepLoop(network, Recipe.of(network, WORDS), optimizer, 5)
    loop.can_compile = False
    return loop


def both_ways(fast, plain):
    ours = fastest_epoch(fast, Settings(), WORDS)
    assert isinstance(ours, CatchUpAdam)
    return ours, plain_fit(plain, keras.optimizers.Adam())


def test_the_defaults_are_the_papers():
    assert Settings() == Settings(False, 5, 50, 5, "adam", "sigmoid", 0.0)
    hidden = network("STL").get_layer("hidden").layers[0]
    assert hidden.kernel.shape == (16, 8) and hidden.activation is keras.activations.sigmoid


@pytest.mark.parametrize(
    ("model", "copied"),
    [("TL_E", {"embedding"}), ("TL_H", {"hidden"}), ("TL_EH", {"embedding", "hidden"})],
)
def test_what_transfer_copies(model, copied):
    source = network("STL", seed=1)
    source.set_weights([weight + 1 for weight in source.get_weights()])
    target = build(BUILDERS[model], MATRIX, [3], Settings(), 0, source)
    assert equal_layers(target, source) == copied
    assert equal_layers(target, network("STL")) == {"embedding", "hidden", "relation_0"} - copied


@pytest.mark.parametrize(
    ("model", "untouched"), [("MTL_E", {"hidden_0", "relation_0"}), ("MTL_F", {"relation_0"})]
)
def test_what_one_tasks_labels_reach(model, untouched):
    trained = network(model)
    fastest_epoch(trained, Settings(), WORDS)(WORDS, np.where([True, False], -1, LABELS), ONES)
    assert equal_layers(trained, network(model)) == untouched


@pytest.mark.parametrize("optimizer", ["adam", "nadam"])
def test_each_head_learns_its_own_labels(optimizer):
    labels, settings = WORDS % 3, Settings(optimizer=optimizer, epochs=6, activation="relu")
    examples = np.tile(WORDS, (10, 1)), np.tile(labels, (10, 1)), np.tile(ONES, 10)
    data = examples, (WORDS, labels, ONES), WORDS
    result = train_network(MTL_F, MATRIX, [3, 3], settings, [0], *data, [0, 1], [[0]] * 2, False)
    for task in 0, 1:
        right = result[f"{task}/predicted"][:, None] == labels
        assert right[:, task].mean() > 0.9 > 0.6 > right[:, 1 - task].mean()


@pytest.mark.parametrize(("model", "frozen"), [("STL", False), ("STL", True), ("MTL_E", False)])
def test_catch_up_takes_the_steps_of_plain_fit(model, frozen):
    fast, plain = (network(model, freeze_embeddings=frozen) for _ in range(2))
    # No word twice in a batch: there Keras squares each gradient, and Adam proper their sum.
    words = np.concatenate([np.random.default_rng(n).permutation(30) for n in range(14)])
    words = words.reshape(-1, 2)[: len(WORDS)]
    labels = np.where(words % 7 == 0, -1, words % 3)[:, : len(fast.outputs)]
    for epoch in both_ways(fast, plain) * 2:
        epoch(words, labels, np.linspace(0.5, 1.5, len(words)))
    for ours, theirs in zip(fast.get_weights(), plain.get_weights(), strict=True):
        assert np.abs(ours - theirs).max() < 1e-4
    assert (fast.get_weights()[0] == MATRIX).all() == frozen


@pytest.mark.parametrize("optimizer", ["sgd", "rmsprop"])
def test_the_compiled_loop_takes_the_steps_of_fit_and_serves_several_networks(optimizer):
    networks = [network("MTL_F", seed=seed) for seed in (0, 1, 1)]
    loops = [fastest_epoch(n, Settings(optimizer=optimizer), WORDS) for n in networks[:2]]
    loops.append(plain_fit(networks[2], keras.optimizers.get(optimizer)))
    rows = WORDS[:23], np.where(WORDS % 7 == 0, -1, WORDS % 3)[:23], ONES[:23]
    loops[0](*rows)
    first = networks[0].get_weights()
    logs = [loop(*rows) for loop in loops[1:] * 2]
    assert loops[1].can_compile
    assert loops[0]._loop is loops[1]._loop or optimizer == "rmsprop"  # its branches get new names
    assert logs[2] == pytest.approx(logs[3], rel=1e-4)
    for ours, theirs in zip(networks[1].get_weights(), networks[2].get_weights(), strict=True):
        assert np.abs(ours - theirs).max() < 1e-4
    assert all(map(np.array_equal, first, networks[0].get_weights()))


def test_catch_up_predicts_as_plain_fit_on_the_real_data(fares):
    vectors = lookup_vectors("minilm", vocabulary(fares))
    job, _ = network_job(fares, vectors, Settings(), STL, ["pcedt"], 0)
    fast, plain = (STL(job.matrix, job.n_labels, Settings(), seeded_starts(0)) for _ in range(2))
    order = np.random.default_rng(0).permutation(len(job.train[0]))
    for epoch in both_ways(fast, plain):
        epoch(*(part[order] for part in job.train))
    ours, theirs = (outputs(n, job.to_predict, 0).argmax(1) for n in (fast, plain))
    assert (ours == theirs).mean() >= 0.995
    assert len(set(ours)) > 3


def test_each_task_stops_by_its_own_patience_and_keeps_its_best_epoch():
    settings = Settings(patience=2)

    def train(main):
        data = (WORDS, LABELS, ONES), (WORDS, LABELS, ONES), WORDS
        return train_network(
            MTL_F, MATRIX, [3, 4], settings, [0], *data, main, [[0]] * len(main), True
        )

    together = train([0, 1])
    for task in 0, 1:
        alone, scores = train([task]), together[f"{task}/history"][:, 1]
        assert together[f"{task}/best_epoch"] == np.argmax(scores) + 1 == len(scores) - 2
        assert all((alone[n] == together[n]).all() for n in alone if "history" not in n)


@pytest.fixture
def vectors(sample, tiny_vectors):
    return lookup_vectors(tiny_vectors, vocabulary(sample))


def test_transfer_starts_from_the_other_tasks_stl(sample, vectors):
    for main, other in ("nombank", "pcedt"), ("pcedt", "nombank"):
        job, _ = network_job(sample, vectors, Settings(), TL_E, [main], 0)
        source, _ = network_job(sample, vectors, Settings(), STL, [other], 0, keep_weights=True)
        assert job.needs[0].key == source.key and job.n_labels[0] == sample[main].nunique()
    with pytest.raises(InputError, match="needs two label sets"):
        network_job(sample.drop(columns="pcedt"), vectors, Settings(), TL_E, ["nombank"], 0)


def test_the_key_covers_all_that_decides_a_run(sample, vectors, monkeypatch):
    usual = Settings(epochs=2)

    def job(data=sample, vectors=vectors, settings=usual, model=TL_E, seed=0):
        return network_job(data, vectors, settings, model, ["nombank"], seed)[0]

    other = {"freeze_embeddings": True, "batch_size": 6, "epochs": 3, "patience": 1}
    other |= {"optimizer": "sgd", "activation": "relu", "dropout": 0.1, "learning_rate": 0.1}
    other["stop_on"] = "macro-F1"
    assert other.keys() == vars(usual).keys()
    settings = (replace(usual, **{name: value}) for name, value in other.items())
    jobs = [
        job(),
        job(seed=1),
        job(model=TL_H),
        job(data=shuffled_labels(sample, "nombank", 0)),
        job(vectors=replace(vectors, matrix=vectors.matrix + 1e-3)),
        *(job(settings=each) for each in settings),
        *(job(model=lambda matrix, sizes, n=n: n) for n in range(2)),
        *(job(model=(lambda k: lambda matrix, sizes: k)(n)) for n in range(2)),
        *(job().but(**{name: "another"}) for name in [*job().inputs, "a new input"]),
    ]
    keys = {each.key for each in jobs}
    assert len(keys) == len(jobs) and job(data=sample.copy()).key == job().key
    monkeypatch.setattr("compound_lib.jobs.keys._our_version", lambda *_: "edited")
    assert job().key not in keys


def test_controls_change_what_they_say_and_no_more(sample):
    variants = definitions("07")
    shuffled = shuffled_labels(sample, "nombank", 0)
    assert shuffled.drop(columns="pcedt").equals(sample.drop(columns="pcedt"))
    assert (
        shuffled.value_counts(["split", "pcedt"]).to_dict()
        == sample.value_counts(["split", "pcedt"]).to_dict()
    )
    assert (shuffled.pcedt == sample.pcedt).mean() < 0.5

    template = definitions("10")
    few, more = (template.in_situation(sample, "nombank", 0, n) for n in [*template.SITUATIONS][:2])
    train = sample.split == "train"
    assert few.nombank[train].count() == round(0.1 * train.sum())
    assert more.nombank[few.nombank.notna()].notna().all()
    assert few[~train].equals(sample[~train]) and few.pcedt.equals(sample.pcedt)

    apart, twin = (variants.in_word_fold(sample, 0, shares).split for shares in (False, True))
    assert apart.value_counts().equals(twin.value_counts())
    assert (apart == "test").equals(twin == "test")

    page = definitions(
        "09",
        study=pd.Series(dict.fromkeys(["tasks", "label_sets"], ["nombank", "pcedt"])),
        given=pd.Series({"split_by": "random"}),
    )
    folds = [page.in_fold(n, 5)(sample, "", 0).split for n in range(5)]
    assert (sum(split == "test" for split in folds) == 1).all()
    assert not folds[0].equals(page.in_fold(0, 5)(sample, "", 1).split)
