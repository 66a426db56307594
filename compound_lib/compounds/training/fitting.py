"""Fits a classifier to keep, by running the study's own jobs in this process."""

from dataclasses import replace

import numpy as np
import pandas as pd

from compound_lib.compounds.builders import MODELS, Settings, build
from compound_lib.compounds.fitted import FittedClassifier
from compound_lib.compounds.networks import BUILDERS, STL
from compound_lib.compounds.splits import task_names, vocabulary, word_ids
from compound_lib.compounds.training.calibration import calibrate
from compound_lib.compounds.training.ensemble import Ensembles
from compound_lib.compounds.training.network_job import network_job, restore
from compound_lib.encoders.lookup import Vectors, training_vectors
from compound_lib.files.archives import Arrays
from compound_lib.jobs.job import run_here


def _fit_networks(
    name: str,
    rows: pd.DataFrame,
    weights: np.ndarray,
    vectors: Vectors,
    settings: Settings,
    seed: int,
) -> Arrays:
    """The layers on each task's path through its network, at that task's best epoch."""
    builder = BUILDERS[name]
    tasks = task_names(rows)
    arrays: Arrays = {}
    for main in [tasks] if name.startswith("MTL") else [[task] for task in tasks]:
        job, outputs = network_job(rows, vectors, settings, builder, main, seed, True, weights)
        result = run_here([job])[job.key]
        shape = builder if name.startswith("MTL") else STL  # a TL network has the layers of STL
        network = build(shape, job.matrix, job.n_labels, settings, [0])
        for task in main:
            output = outputs.index(task)
            restore(network, result, output)
            hidden = f"hidden_{output}" if name == "MTL_E" else "hidden"
            path = [network.get_layer(n) for n in ("embedding", hidden, f"relation_{output}")]
            kept = [array for layer in path for array in layer.get_weights()]
            arrays |= {f"network/{task}/{at}": array for at, array in enumerate(kept)}
    return arrays


def _fit_ensemble(name: str, ensembles: Ensembles, seed: int) -> Arrays:
    members = ensembles.members_of(name, seed)
    tasks = range(len(ensembles.n_labels))
    jobs = [ensembles.join(members, task, lift_rare=True) for task in tasks]
    done = run_here(jobs)
    arrays: Arrays = {}
    for member in members:
        arrays |= {name: array for name, array in done[member.job.key].items() if "/" in name}
    for task, job in enumerate(jobs):
        arrays |= {f"{name}/{task}": done[job.key][name] for name in ("weights", "offset")}
    return arrays


def fit_model(
    blank: FittedClassifier, rows: pd.DataFrame, settings: Settings, seed: int, verbose: bool
) -> FittedClassifier:
    """The `blank` model with its weights.

    `rows` has train and then dev, a `weight`, and for each task's number its label ids or NaN.
    """
    weights = rows["weight"].to_numpy()
    rows = rows.drop(columns="weight")
    vectors = training_vectors(blank.vectors, vocabulary(rows))
    ids = word_ids(rows, vectors.words)
    labels = rows[task_names(rows)].fillna(-1).to_numpy(int)
    n_train = int((rows.split == "train").sum())
    pairs = list(zip(rows.left, rows.right, strict=True))
    arrays = {"vectors": vectors.matrix, "examples": ids[:n_train], "labels": labels[:n_train]}
    model = replace(blank, words=list(vectors.words), arrays=arrays)
    if model.name in MODELS:
        arrays |= _fit_networks(model.name, rows, weights, vectors, settings, seed)
        for task, members in enumerate(model.member_scores(pairs[n_train:])):
            calibration = calibrate(members, labels[n_train:, task], weights[n_train:])
            arrays[f"weights/{task}"], arrays[f"offset/{task}"] = calibration
        return model
    ensembles = Ensembles(
        encoder=model.reader,
        pairs=pairs,
        vectors=vectors.matrix[ids],
        labels=labels,
        weights=weights,
        n_labels=[len(classes) for classes in model.classes],
        n_train=n_train,
        epochs=settings.epochs,
        keep_weights=True,
        verbose=verbose,
    )
    arrays |= _fit_ensemble(model.name, ensembles, seed)
    return model
