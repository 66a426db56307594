"""A researcher's experiment runs as written, or is refused."""

from dataclasses import replace

import numpy as np
import pytest
from corpora import invented_corpus

from compound_lib import open_question, open_study
from compound_lib.compounds.builders import Settings
from compound_lib.compounds.training.network_job import train_network
from compound_lib.errors import InputError
from compound_lib.jobs.backend import keras, layers, tf
from compound_lib.tagging import networks
from compound_lib.tagging.learners.bigru.learner import BiGRU
from compound_lib.tagging.learners.frozen.learner import Frozen
from compound_lib.tagging.learners.vectors import ContextVectors
from compound_lib.tagging.setup import combine

MATRIX = np.random.default_rng(0).normal(size=(30, 8)).astype("float32")
WORDS = np.random.default_rng(1).integers(30, size=(40, 2)).astype("int32")


def with_step(sign):
    """A kind of model whose step goes down the gradient, up it, or nowhere."""

    class Mine(keras.Model):
        def train_step(self, data):
            x, y, weights = keras.utils.unpack_x_y_sample_weight(data)
            with tf.GradientTape() as tape:
                loss = self.compute_loss(x, y, self(x, training=True), weights)
            gradients = tape.gradient(loss, self.trainable_variables)
            changed = [tf.math.scalar_mul(sign, gradient) for gradient in gradients]
            self.optimizer.apply_gradients(zip(changed, self.trainable_variables, strict=True))
            return {"loss": loss, "rows": tf.shape(y)[0]}

    return Mine


def trained(kind=None, between=lambda x: x, dense=None, **compiled):
    """The result of two epochs of a small network on compounds."""

    def builder(matrix, n_labels):
        words = keras.Input((2,), dtype="int32")
        pair = layers.Flatten()(layers.Embedding(*matrix.shape, weights=[matrix])(words))
        output = layers.Dense(3, kernel_initializer="zeros", **dense or {})(between(pair))
        network = (kind or keras.Model)(words, output)
        if compiled:
            network.compile(**compiled)
        return network

    examples = WORDS, WORDS[:, :1] % 3, np.ones(len(WORDS))
    data = examples, examples, WORDS
    return train_network(builder, MATRIX, [3], Settings(epochs=2), [0], *data, [0], [[0]], True)


@pytest.mark.parametrize("compiled", [{}, {"optimizer": "adam"}])
def test_a_models_own_train_step_is_called(compiled):
    assert not trained(with_step(0.0), **compiled)["0/weights/1"].any()
    assert trained(with_step(1.0), **compiled)["0/weights/1"].any()


def test_what_a_step_returns_is_kept_and_its_random_numbers_follow_the_seed():
    assert trained(with_step(1.0))["0/logs/rows"].tolist() == [5, 5]
    noisy = layers.Lambda(lambda x: x + tf.random.normal(tf.shape(x)), output_shape=(16,))
    weights = []
    for _ in range(2):
        keras.utils.set_random_seed(0)  # as a worker does
        weights.append(trained(with_step(1.0), noisy)["0/weights/1"])
    assert np.array_equal(*weights)


def test_added_losses_and_constraints_take_effect():
    class Costly(layers.Layer):
        def call(self, x, training=False):
            if training:
                self.add_loss(keras.ops.mean(x * 0) + 100)
            return x

    class Doubled(keras.Model):
        def compute_loss(self, *arguments, **options):
            return 1000 * super().compute_loss(*arguments, **options)

    assert trained(between=Costly())["0/history"][0, 0] > 100
    assert trained(Doubled)["0/history"][0, 0] > 100
    assert trained(dense={"kernel_constraint": "non_neg"})["0/weights/1"].min() == 0


def test_what_would_be_left_out_is_refused():
    class Guessing(keras.Model):
        def predict_step(self, data):
            return 0

    with pytest.raises(InputError, match="own `predict_step`"):
        trained(Guessing)
    with pytest.raises(InputError, match="reduction"):
        trained(loss=keras.losses.SparseCategoricalCrossentropy(reduction="sum"))


@pytest.mark.parametrize("network", ["three_readers", "bigru"])
def test_a_taggers_own_train_step_is_called_and_the_usual_one_changes_nothing(network):
    def losses(learner):
        return learner.fit(setup).record["history"][:, 0]

    def stepping(sign):
        def builder(*arguments):
            plain = getattr(networks, network)(*arguments)
            return with_step(sign)(plain.input, plain.output)

        return replace(usual, builder=builder)

    setup = combine(invented_corpus(2)[:5])
    usual = BiGRU(networks.BiGRUSettings("learnt", None, dropout=0, epochs=2))
    if network == "three_readers":
        usual = Frozen(ContextVectors.of("minilm"))
    expected = losses(usual)
    assert np.allclose(losses(stepping(1.0)), expected, rtol=0.05, atol=1e-3)
    assert losses(stepping(0.0))[-1] > 2 * expected[-1]


@pytest.mark.parametrize("renumber", [False, True])
def test_a_variant_may_reorder_the_rows(tiny_vectors, renumber):
    def backwards(compounds, task, seed):
        held_out = compounds[compounds.split != "train"][::-1]
        rows = compounds.loc[[*held_out.index, *compounds.index.difference(held_out.index)]]
        return rows.reset_index(drop=True) if renumber else rows

    def by_compound(results):
        columns = ["task", "split", "left", "right", "gold", "predicted"]
        return sorted(results.predictions[columns].to_numpy().tolist())

    study = open_study(data="sample", vectors=tiny_vectors, seeds=1, epochs=2, jobs=1)
    plain = by_compound(study.train(["STL"]))
    assert by_compound(study.train(["STL"], {"backwards": backwards})) == plain


def test_a_variant_that_hides_a_word_is_scored_under_the_compounds_names(tiny_vectors):
    def left_only(compounds, task, seed):
        compounds["right"] = compounds.left
        return compounds

    study = open_study(data="sample", vectors=tiny_vectors, seeds=1)
    run, _ = study.plan(["STL"], {"left only": left_only})
    held_out = study.compounds[study.compounds.split != "train"]
    assert run.items.right.tolist() == held_out.right.tolist() != held_out.left.tolist()


@pytest.mark.parametrize(
    ("grid", "message"),
    [
        ({"word": [250, 4000]}, "has 'word', but.*They take: words"),
        ({"word": [250]}, "has 'word'"),
        ({"model": ["a", "b"]}, "has 'model'"),
        ({"words": "250"}, "a list of values"),
        ({"seed": [1, 2]}, "`seeds`"),
    ],
)
def test_a_key_of_a_grid_that_would_change_nothing_is_refused(grid, message):
    def setup(words=100):
        return combine(invented_corpus(5))

    with pytest.raises(InputError, match=message):
        open_question("q").train(setup, BiGRU(networks.BiGRUSettings("learnt")), **grid)


def test_a_mistyped_setting_is_refused():
    with pytest.raises(ValueError, match="dropuot"):
        open_question("q").parameters.settings(dropuot=0.5)
