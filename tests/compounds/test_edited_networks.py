"""An edit to the layers goes through notebooks 03, 04 and 05, as their text invites."""

import numpy as np
import pytest

from benchmarks.pages import definitions
from compound_lib import open_study

DROPOUT = "        layers.Dropout(settings.dropout),\n"
SECOND_LAYER = '        layers.Dense(7, "relu", kernel_initializer=start()),\n'


def deepen(cell):
    return cell.replace(DROPOUT, DROPOUT + SECOND_LAYER + DROPOUT)


@pytest.fixture(scope="module")
def study(tiny_vectors):
    return open_study(data="sample", vectors=tiny_vectors, seeds=1, epochs=1, jobs=1)


def widths(stack):
    return [layer.units for layer in stack.layers if hasattr(layer, "units")]


def test_every_model_gets_the_new_layer(study):
    shown = {"03": ["STL"], "04": ["STL", "TL_E", "TL_H", "TL_EH"], "05": ["STL", "MTL_E", "MTL_F"]}
    for number, names in shown.items():
        page = definitions(number, deepen)
        for name in names:
            network = study.build(getattr(page, name))
            stacks = [layer for layer in network.layers if layer.name.startswith("hidden")]
            assert len(stacks) == (2 if name == "MTL_E" else 1)
            assert all(widths(stack) == [16, 7] for stack in stacks), (number, name)


def test_transfer_copies_every_hidden_layer(study):
    page = definitions("04", deepen)
    source = study.build(page.STL)
    source.set_weights([weights + 1 for weights in source.get_weights()])
    start = page.keras.initializers.Zeros
    network = page.TL_H(study.vectors.matrix, [3], study.parameters.settings, start, source)
    theirs = source.get_layer("hidden").get_weights()
    assert len(theirs) == 4
    assert all(map(np.array_equal, network.get_layer("hidden").get_weights(), theirs))
    assert not network.get_layer("relation_0").get_weights()[0].any()


def test_results_hand_back_the_edited_model_that_made_their_predictions(study):
    transfer = definitions("04", deepen)
    results = study.train([transfer.TL_H, definitions("05", deepen).MTL_F])
    assert widths(results.model(model="TL_H").network("pcedt").get_layer("hidden")) == [16, 7]
    for name in "TL_H", "MTL_F":
        model = results.model(model=name)
        for at, task in enumerate(model.tasks):
            rows = results.where(model=name, task=task).test
            found = model.probabilities(list(zip(rows.left, rows.right, strict=True)))[at]
            assert np.array(model.classes[at])[found.argmax(axis=1)].tolist() == [*rows.predicted]
    assert "zebra" in repr(model.explain("zebra oil"))
