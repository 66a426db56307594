"""Trains a named model in this process, for a user's own use."""

from dataclasses import replace
from importlib import import_module

import pandas as pd

from compound_lib.compounds.calibration import calibrate, rarity
from compound_lib.compounds.frozen import features
from compound_lib.compounds.jobs import stored_weights
from compound_lib.compounds.kernel import fit_kernel
from compound_lib.compounds.model import Model, under
from compound_lib.compounds.planning import Planner, vocabulary, word_ids
from compound_lib.compounds.reading import Pieces
from compound_lib.compounds.settings import MODELS, MULTI_TASK, Settings
from compound_lib.compounds.steps import TUNING_EPOCHS
from compound_lib.storage import Arrays
from compound_lib.vectors import lookup_vectors


def path_weights(result: Arrays, model: str, output: int) -> Arrays:
    """The weights between the words and one output, by their position on the way."""
    weights, last = stored_weights(result, output), f"relation_{output}"
    hidden = f"hidden_{output}" if model == "MTL_E" else "hidden"
    path = "embedding.0", f"{hidden}.0", f"{hidden}.1", f"{last}.0", f"{last}.1"
    return {str(position): weights[name] for position, name in enumerate(path)}


def _fit_networks(model: Model, rows: pd.DataFrame, epochs: int | None, seed: int) -> Arrays:
    """The layers on each task's path through its network, at that task's best epoch."""
    import_module("compound_lib.backend")
    settings = Settings() if epochs is None else Settings(epochs=epochs)
    planner = Planner(pd.Index(model.words), model.arrays["vectors"], settings)
    arrays: Arrays = {}
    for main in [model.tasks] if model.name in MULTI_TASK else [[task] for task in model.tasks]:
        job, outputs = planner.job(rows, model.name, main, seed, keep_weights=True)
        result = job.run(job.source.run(None) if job.source else None)
        for task in main:
            layers = path_weights(result, model.name, outputs.index(task))
            arrays |= under(f"network/{model.tasks.index(task)}", layers)
    return arrays


def fit_model(blank: Model, rows: pd.DataFrame, epochs: int | None, seed: int, show: bool) -> Model:
    """`rows` has a train and a dev split, and per task the position of each label, or NaN."""
    words, sizes = vocabulary(rows), [len(classes) for classes in blank.classes]
    train = (rows.split == "train").to_numpy()
    ids, labels = word_ids(rows, pd.Index(words)), rows[blank.tasks].fillna(-1).to_numpy(int)
    matrix = lookup_vectors(blank.vectors, words).matrix
    arrays = {"vectors": matrix, "examples": ids[train], "labels": labels[train]}
    model = replace(blank, words=words, arrays=arrays)
    pairs, dev = (list(zip(rows.left[at], rows.right[at], strict=True)) for at in (train, ~train))

    if model.name in MODELS:
        arrays |= _fit_networks(model, rows, epochs, seed)
    else:
        blocks = features(model.encoder, pairs, matrix[ids[train]])
        held = features(model.encoder, dev, matrix[ids[~train]])
        arrays |= under("kernel", fit_kernel(blocks, labels[train], held, labels[~train], sizes))
        del blocks
    if model.name == "best":
        from compound_lib.compounds.fine_tuning import Tuned

        tuned = Tuned(model.encoder, sizes, seed)
        tuned.fit(Pieces.cut(model.encoder, pairs), labels[train], epochs or TUNING_EPOCHS, show)
        arrays |= under("tuned", tuned.export())
        del tuned

    for task, members in enumerate(model.member_scores(dev)):
        lift = None if model.name in MODELS else rarity(labels[train, task], sizes[task])
        weights, offset = calibrate(members, labels[~train, task], lift)
        arrays |= {f"weights/{task}": weights, f"offset/{task}": offset}
    return model
