"""What a builder asks for with `compile` is what Keras's `fit` would do."""

import numpy as np
import pytest

from compound_lib import InputError, keras, layers, open_study
from compound_lib.compounds.builders import Settings
from compound_lib.compounds.training.network_job import fastest_epoch

RNG = np.random.default_rng(0)
WORDS = RNG.integers(20, size=(203, 2), dtype="int32")
LABELS = WORDS % 3
LOSS = "sparse_categorical_crossentropy"


def network(optimizer, heads=1, **asked):
    keras.utils.set_random_seed(0)
    words = keras.Input((2,), dtype="int32")
    pair = layers.Flatten()(layers.Embedding(20, 8)(words))
    outputs = [layers.Dense(3, "softmax", name=f"head_{at}")(pair) for at in range(heads)]
    model = keras.Model(words, outputs if heads > 1 else outputs[0])
    rate = {"sgd": 0.3, "adam": 0.01}[optimizer]
    model.compile(
        keras.optimizers.get({"class_name": optimizer, "config": {"learning_rate": rate}}), **asked
    )
    return model


def our_epochs(model, labels, epochs=1):
    epoch = fastest_epoch(model, Settings(), WORDS[:8])
    return [epoch(WORDS, labels, np.ones(len(WORDS))) for _ in range(epochs)]


@pytest.mark.parametrize("optimizer", ["sgd", "adam"])
@pytest.mark.parametrize("loss", [[LOSS, None], {"head_0": LOSS}])
def test_an_output_with_no_loss_is_not_trained(optimizer, loss):
    model = network(optimizer, heads=2, loss=loss)
    before = [model.get_layer(f"head_{at}").kernel.numpy() for at in (0, 1)]
    our_epochs(model, LABELS)
    assert not np.allclose(model.get_layer("head_0").kernel.numpy(), before[0])
    assert np.array_equal(model.get_layer("head_1").kernel.numpy(), before[1])


@pytest.mark.parametrize("optimizer", ["sgd", "adam"])
@pytest.mark.parametrize("heads", [1, 2])
def test_metrics_are_those_of_fit(optimizer, heads):
    asked = {"heads": heads, "loss": [LOSS] * heads, "metrics": ["accuracy"] * heads}
    gold = list(LABELS.T) if heads > 1 else LABELS[:, 0]
    fitted = network(optimizer, **asked).fit(WORDS, gold, 5, 2, verbose=0, shuffle=False)
    ours = our_epochs(network(optimizer, **asked), LABELS[:, :heads], epochs=2)
    name = "head_1_accuracy" if heads > 1 else "accuracy"
    assert [logs[name] for logs in ours] == pytest.approx(fitted.history[name], abs=0.011)


@pytest.mark.parametrize("optimizer", ["sgd", "adam"])
def test_a_metric_leaves_out_missing_labels(optimizer):
    labels = np.where(WORDS[:, 1:] < 10, LABELS[:, :1], -1)
    *_, last = our_epochs(network(optimizer, loss=LOSS, metrics=["accuracy"]), labels, epochs=8)
    assert last["accuracy"] > 0.98


def test_a_run_that_diverges_is_an_error_and_is_not_kept(cache, tiny_vectors):
    given = {"optimizer": "sgd", "learning_rate": 1e6, "activation": "relu", "epochs": 3}
    study = open_study(data="sample", vectors=tiny_vectors, seeds=1, jobs=1, **given)
    with pytest.raises(InputError, match="diverged"):
        study.train(["MTL_F"])
    assert not list(cache.glob("runs/*"))
