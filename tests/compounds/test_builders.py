"""A reader's own builders, in both parts, and those that the notebooks show."""

import importlib
import json
import random
import re
import sys
from dataclasses import replace

import nbformat
import numpy as np
import pandas as pd
import pytest
from corpora import invented_corpus

from compound_lib import gather_results, open_question, open_study
from compound_lib.compounds import networks
from compound_lib.compounds.builders import starts_from
from compound_lib.compounds.training.network_job import network_job
from compound_lib.errors import DataWarning, InputError
from compound_lib.jobs.backend import keras, layers
from compound_lib.jobs.job import run_here
from compound_lib.jobs.keys import digest
from compound_lib.study.notebooks import find_notebooks
from compound_lib.tagging import networks as taggers
from compound_lib.tagging.learners.bigru.learner import BiGRU
from compound_lib.tagging.networks import BiGRUSettings
from compound_lib.tagging.setup import combine

SOURCE = """
from compound_lib.jobs.backend import keras, layers

def mine(matrix, n_labels):
    words = keras.Input((2,), dtype="int32")
    pair = layers.Flatten()(layers.Embedding(*matrix.shape, weights=[matrix])(words))
    network = keras.Model(words, layers.Dense(n_labels[0])(pair))
    network.compile(keras.optimizers.Adam({rate}))
    return network
"""


@pytest.fixture(scope="module")
def study(tiny_vectors):
    return open_study(data="sample", vectors=tiny_vectors, seeds=1, epochs=2, jobs=1)


def job_of(study, builder, **changes):
    settings = replace(study.parameters.settings, **changes)
    return network_job(study.compounds, study.vectors, settings, builder, ["nombank"], 0, True)[0]


def trained(job):
    return run_here([job])[job.key]


@pytest.mark.parametrize(
    ("number", "home", "names"),
    [
        ("3", networks, ["STL"]),
        ("4", networks, ["TL_E", "TL_H", "TL_EH"]),
        ("5", networks, ["MTL_E", "MTL_F"]),
        ("11", taggers, ["bigru"]),
        ("17", taggers, ["three_readers"]),
    ],
)
def test_a_notebook_trains_what_it_shows_and_shares_its_runs_until_edited(number, home, names):
    cells = [c.source for c in nbformat.read(*find_notebooks([number]), 4).cells if "outputs" in c]
    imports = cells[1].split("\n\n")[:-1]
    shown = [c for c in cells if (found := re.search(r"def (\w+)", c)) and hasattr(home, found[1])]

    def keys(edit):
        notebook = {"__name__": "__main__"}
        for source in *imports, *shown:
            exec(edit(source), notebook)
        return [digest(notebook[name]) for name in names]

    ours = [digest(getattr(home, name)) for name in names]
    assert keys(str) == ours and not {*ours} & {*keys(lambda s: s.replace("return ", "return 0,"))}
    used = "".join(cell for cell in cells if re.search(r"(\.train|BiGRU|Frozen)\(", cell))
    assert all(name in used and f'"{name}"' not in used for name in names)


def test_a_builder_whose_file_is_edited_keeps_its_own_results(study, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    (file := tmp_path / "my_models.py").write_text(SOURCE.format(rate=0.01))
    module = importlib.import_module("my_models")
    first = module.mine
    file.write_text(SOURCE.format(rate=1e-9))
    learnt = study.train([first]).history["training loss"].to_numpy()
    second = importlib.reload(module).mine
    with pytest.warns(DataWarning, match="Two models are named 'mine'"):
        loss = study.train([first, second]).history.groupby("model")["training loss"].agg(list)
    assert np.allclose(loss["mine"], learnt) and learnt[1] < 0.9 * learnt[0]
    assert loss["mine 2"][1] == pytest.approx(loss["mine 2"][0], rel=0.01)


def test_a_builder_that_reads_a_file_trains_again_when_the_file_changes(study, tmp_path):
    folder = str(tmp_path)

    def mine(matrix, n_labels):
        with open(f"{folder}/rate") as file:  # noqa: PTH123
            rate = float(file.read())
        words = keras.Input((2,), dtype="int32")
        pair = layers.Flatten()(layers.Embedding(*matrix.shape, weights=[matrix])(words))
        network = keras.Model(words, layers.Dense(n_labels[0])(pair))
        network.compile(keras.optimizers.Adam(rate))
        return network

    def fall_in_loss(rate):
        (tmp_path / "rate").write_text(rate)
        first, second = study.train([mine]).history["training loss"][:2]
        return 1 - second / first

    assert fall_in_loss("0.01") > 0.1 and abs(fall_in_loss("1e-9")) < 0.01


def test_a_builder_with_a_source_two_heads_of_logits_and_loss_weights(study):
    @starts_from("STL")
    def mine(matrix, n_labels, source):
        hidden = source.get_layer("hidden")
        hidden.trainable = False
        read = source.get_layer("relation_0").input
        heads = [layers.Dense(n, name=f"head_{at}") for at, n in enumerate(n_labels)]
        network = keras.Model(source.input, [head(read) for head in heads])
        network.compile(keras.optimizers.SGD(0.1), loss_weights={"head_1": 0.0})
        return network

    job = job_of(study, mine)
    done = run_here([job])
    ours, theirs = done[job.key], done[job.needs[0].key]
    assert (ours["0/weights/1"] == theirs["0/weights/1"]).all()
    assert ours["0/weights/4"].any() and not ours["0/weights/6"].any()  # the two heads' biases


@pytest.mark.parametrize("optimizer", ["adadelta", "adagrad"])
def test_every_optimiser_gets_a_rate_at_which_it_learns(study, optimizer):
    def loss(rate):
        job = job_of(study, networks.STL, optimizer=optimizer, learning_rate=rate)
        return trained(job)["0/history"]

    assert loss(None)[-1, 0] < 0.8 * loss(0.001)[-1, 0]


def test_training_leaves_the_callers_generators_alone(study):
    def draws(work):
        random.seed(5), np.random.seed(5), work()
        return random.random(), np.random.random()

    setup = combine(invented_corpus(5), tasks=["pos"])
    for work in job_of(study, networks.STL).run, lambda: BiGRU(BiGRUSettings("learnt")).fit(setup):
        assert draws(work) == draws(list)


def test_a_word_that_a_variant_brings_in_gets_its_own_vector(study):
    data = study.compounds.assign(left=study.compounds.left.mask(lambda s: s.index == 0, "zebra"))
    (run, _) = study.plan(["STL"], {"new": lambda *_: data}, 1)
    assert data.split[0] == "train" and run.job.train[0][0, 0] == len(study.words)
    assert not (run.job.matrix[-1] == study.vectors.matrix).all(axis=1).any()


def test_a_word_outside_the_corpora_of_a_lookup_gets_its_own_vector(tmp_path):
    (file := tmp_path / "vectors").write_text("a 1 0 0\nb 0 1 0\nc 0 0 1\n")
    corpus = pd.DataFrame({"language": "xx", "word": [*"acb"]})
    vectors = open_question("q", vectors=str(file)).word_vectors().only([corpus[:2]])
    assert vectors(corpus).argmax(axis=1).tolist() == [0, 2, 1]


def test_a_taggers_builder_with_a_source_probabilities_and_its_own_optimiser():
    def spelt(inputs, sizes, settings, source=None):
        x = keras.ops.concatenate(taggers.word_features(inputs, sizes, settings), -1)
        network = keras.Model(inputs, [layers.Dense(n, "softmax")(x) for n in sizes.labels])
        if source:
            network.get_layer("speller").set_weights(source.get_layer("speller").get_weights())
            network.get_layer("speller").trainable = False
        network.compile(keras.optimizers.RMSprop(0.01), loss_weights=[1, 0][: len(sizes.labels)])
        return network

    corpus, settings = invented_corpus(), BiGRUSettings(None, epochs=2)
    source = combine(corpus.replace({"word": {"ka": "kæ"}}), tasks=["pos"])
    setup, alone = combine(corpus), BiGRU(settings, builder=spelt)
    model = replace(alone, start_from=source).fit(setup)
    assert model.weights[-3].any() and not model.weights[-1].any()
    held = setup.held_out
    assert (model.tag(held) == held.gold)[held.word != "ka"].mean() > 0.95
    copied = replace(alone, start_from=setup).fit(setup)
    assert (copied.weights[0] == alone.fit(setup).weights[0]).all()
    with pytest.raises(InputError, match="an output for each"):
        replace(alone, builder=lambda *_: None).fit(setup)


@pytest.mark.slow
def test_a_notebook_of_ones_own_keeps_its_defaults_and_ids(cli, sample, tiny_vectors, tmp_path):
    sample.assign(id=[f"{n:04}" for n in range(len(sample))]).to_csv(
        data := tmp_path / "d.csv", index=False
    )
    typed = f"data = {str(data)!r}\nvectors = {tiny_vectors!r}\n"
    typed += "seeds = 1\nepochs = 1\njobs = 1\nwidth = 7\nout = None"
    cells = [nbformat.v4.new_code_cell(typed, metadata={"tags": ["parameters"]})]
    code = "from compound_lib import open_study\nopen_study(globals()).train(['STL'])"
    cells.append(nbformat.v4.new_code_cell(code))
    kernel = {"name": "python3", "language": "python", "display_name": "Python"}
    notebook = nbformat.v4.new_notebook(cells=cells, metadata={"kernelspec": kernel})
    nbformat.write(notebook, path := tmp_path / "mine.ipynb")
    assert cli("run", path, "--out", tmp_path / "a").exit_code == 0
    assert cli("run", path, "-p", "width", 8, "--out", tmp_path / "b").exit_code == 0
    assert json.loads((tmp_path / "a/run.json").read_bytes())["parameters"]["width"] == 7
    both = gather_results([tmp_path / "a", tmp_path / "b"])
    assert both.width.tolist() == [7, 7, 8, 8] and set(both.epochs) == {1}
    found = pd.read_csv(tmp_path / "a/predictions.csv", dtype="str", keep_default_na=False)
    assert (
        found.left.tolist() == sample.left[found.id.astype(int)].tolist() and found.id[0][0] == "0"
    )
