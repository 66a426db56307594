"""The job that trains one network on compounds, with early stopping on dev."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import softmax

from compound_lib.compounds import splits
from compound_lib.compounds.builders import MODELS, Builder, Settings, build, name_of
from compound_lib.compounds.networks import BUILDERS
from compound_lib.compounds.training.catch_up import CatchUpAdam, can_catch_up
from compound_lib.compounds.training.step_loop import StepLoop
from compound_lib.encoders.lookup import Vectors
from compound_lib.errors import InputError
from compound_lib.files.archives import Arrays, with_prefix
from compound_lib.jobs.backend import keras
from compound_lib.jobs.job import Job
from compound_lib.jobs.training import (
    Logs,
    Recipe,
    are_probabilities,
    refuse_diverged,
    train_epochs,
)
from compound_lib.metrics import Counts, accuracy, macro_f1

Examples = tuple[np.ndarray, np.ndarray, np.ndarray]  # word ids, label ids per output, weights
Epoch = Callable[[np.ndarray, np.ndarray, np.ndarray], Logs]
RATES = {"adadelta": 1.0, "adagrad": 0.03}  # Keras gives them 0.001, at which they hardly learn


@dataclass(frozen=True)
class Source:
    """A network that is trained before another, and the output whose best epoch is kept."""

    builder: Builder
    n_labels: Sequence[int]
    seed: Sequence[int]
    output: int


def fastest_epoch(network: Any, settings: Settings, example: np.ndarray) -> Epoch:
    recipe = Recipe.of(network, example)
    rate = settings.learning_rate
    rate = rate or RATES.get(settings.optimizer)
    ours = {"class_name": settings.optimizer, "config": {"learning_rate": rate} if rate else {}}
    optimizer = recipe.optimizer or keras.optimizers.get(ours)
    way = CatchUpAdam if can_catch_up(network, optimizer, example) else StepLoop
    return way(network, recipe, optimizer, settings.batch_size)


def outputs(network: Any, words: np.ndarray, output: int) -> np.ndarray:
    batches = np.split(words, range(4096, len(words), 4096))
    return np.concatenate([keras.tree.flatten(network(batch))[output] for batch in batches])


def probabilities(network: Any, words: np.ndarray, output: int) -> np.ndarray:
    scores = outputs(network, words, output)
    return scores if are_probabilities(scores) else softmax(scores, axis=1)


def _dev_scores(scores: np.ndarray, gold: np.ndarray, weights: np.ndarray, counted: Any) -> Logs:
    """Accuracy, and the mean F1 of the `counted` labels."""
    known = gold >= 0
    size = scores.shape[1]
    gold = gold[known]
    predicted = scores.argmax(axis=1)[known]
    weights = weights[known]
    right = np.bincount(gold, weights * (gold == predicted), size)
    totals = np.bincount(gold, weights, size), np.bincount(predicted, weights, size)
    counts = Counts(None, pd.RangeIndex(size), right, *totals)
    return {
        "dev accuracy": float(accuracy(counts)),
        "dev macro-F1": float(macro_f1(counted)(counts)),
    }


def restore(network: Any, result: Arrays, output: int) -> Any:
    """The network, with the weights that a job kept. Rows for newer words stay as they are."""
    for at, weight in enumerate(network.weights):
        kept = result[f"{output}/weights/{at}"]
        whole = kept.shape == tuple(weight.shape)
        weight.assign(kept if whole else np.concatenate([kept, weight.numpy()[len(kept) :]]))
    return network


def train_network(
    builder: Builder,
    matrix: np.ndarray,
    n_labels: Sequence[int],
    settings: Settings,
    seed: Sequence[int],
    train: Examples,
    dev: Examples,
    to_predict: np.ndarray,
    main_tasks: Sequence[int],
    in_macro_f1: Sequence[np.ndarray],
    keep_weights: bool,
    sources: Sequence[Source] = (),
    source_results: Sequence[Arrays] = (),
) -> Arrays:
    """Trains a network, and predicts with each main task's best epoch.

    Labels are -1 where missing, and test labels never come here. Each of the `sources` starts from
    the one before it, and this network from the last.
    """
    source = None
    for earlier, result in zip(sources, source_results, strict=True):
        source = build(earlier.builder, matrix, earlier.n_labels, settings, earlier.seed, source)
        restore(source, result, earlier.output)
    network = build(builder, matrix, n_labels, settings, seed, source)
    words, labels, weights = train
    labels = labels[:, : len(network.outputs)]
    usable = np.flatnonzero((labels >= 0).any(axis=1))
    steps = fastest_epoch(network, settings, words[:8])
    rng = np.random.default_rng(seed)
    logs: list[Logs] = []

    def epoch(_: int) -> float | None:
        order = usable[rng.permutation(len(usable))]
        logs.append(steps(words[order], labels[order], weights[order]))
        return logs[-1].pop("loss", None)

    on_dev: dict[int, list[Logs]] = {task: [] for task in main_tasks}

    def dev_score(task: int, counted: np.ndarray) -> float:
        dev_words, dev_labels, dev_weights = dev
        scores = outputs(network, dev_words, task)
        refuse_diverged(scores, "an output of the network")
        on_dev[task].append(_dev_scores(scores, dev_labels[:, task], dev_weights, counted))
        return on_dev[task][-1][f"dev {settings.stop_on}"]

    watched = [partial(dev_score, *pair) for pair in zip(main_tasks, in_macro_f1, strict=True)]
    progress = train_epochs(epoch, watched, network.get_weights, settings.epochs, settings.patience)
    result = {}
    for task, best in zip(main_tasks, progress, strict=True):
        network.set_weights(best.weights)
        found = probabilities(network, to_predict, task)
        own = {"predicted": found.argmax(axis=1).astype("int16"), "confidence": found.max(axis=1)}
        watched_logs = pd.DataFrame(on_dev[task]).join(pd.DataFrame(logs))
        own |= {f"logs/{name}": values.to_numpy() for name, values in watched_logs.items()}
        if keep_weights:
            own |= {f"weights/{at}": array for at, array in enumerate(best.weights)}
        result |= with_prefix(str(task), own | best.record())
    return result


def builder_of(model: str | Builder) -> Builder:
    if isinstance(model, str) and model not in BUILDERS:
        raise InputError(f"No model {model!r}. Choose from {', '.join(MODELS)}, fast or best.")
    return BUILDERS[model] if isinstance(model, str) else model


def _in_macro_f1(data: pd.DataFrame, task: str, named: Sequence[str]) -> np.ndarray:
    """The ids of the `named` labels, or of the common ones if the task has none of those."""
    names = splits.label_names(data, task)
    return np.flatnonzero(
        names.isin(named if names.isin(named).any() else splits.common_labels(data, task))
    )


def network_job(
    data: pd.DataFrame,
    vectors: Vectors,
    settings: Settings,
    builder: Builder,
    main: list[str],
    seed: int,
    keep_weights: bool = False,
    weights: np.ndarray | None = None,
    scored: Mapping[str, Sequence[str]] | None = None,
) -> tuple[Job, list[str]]:
    """The job, and the task of each output. Only a multi-task job has several `main` tasks.

    `scored` may name the labels that a task's macro-F1 averages over.
    """
    everything = splits.task_names(data)
    learns = getattr(builder, "learns", None)
    if (learns == "all" or hasattr(builder, "source")) and len(everything) < 2:
        raise InputError(f"{name_of(builder)} needs two label sets, and there is only `{main[0]}`.")
    splits.require_labels(data, main, ["train", "dev"])
    main_first = main + [task for task in everything if task not in main]
    tasks = {"one": main, "all": everything, None: main_first}[learns]
    words = splits.word_ids(data, vectors.words)
    labels = splits.label_ids(data, tasks)
    weights = np.ones(len(data)) if weights is None else weights
    train = (data.split == "train").to_numpy()
    dev = (data.split == "dev").to_numpy()

    sources = []
    source_jobs = []
    if hasattr(builder, "source"):
        earlier = builder_of(builder.source)
        other = splits.auxiliary_task(data, main[0])
        lends = data
        if not data[other][dev].count():  # it only helps, and must still know when to stop
            lends = splits.with_dev(data, splits.training_rows(data).dropna(subset=other))
        first, _ = network_job(
            lends, vectors, settings, earlier, [other], seed, True, weights, scored
        )
        sources = [*first.sources, Source(earlier, first.n_labels, first.seed, first.main_tasks[0])]
        source_jobs = [*first.source_results, first]
    job = Job(
        train_network,
        builder=builder,
        matrix=vectors.matrix,
        n_labels=[data[task].nunique() for task in tasks],
        settings=settings,
        # A source and its target start from different weights; STL and TL from the same.
        seed=(seed, everything.index(tasks[0])),
        train=(words[train], labels[train], weights[train]),
        dev=(words[dev], labels[dev], weights[dev]),
        to_predict=words[splits.held_out(data)],
        main_tasks=[tasks.index(task) for task in main],
        in_macro_f1=[_in_macro_f1(data, task, (scored or {}).get(task, [])) for task in main],
        keep_weights=keep_weights,
        sources=sources,
        source_results=source_jobs,
    )
    return job.of_size(train.sum() * (len(tasks) if learns == "all" else 1)), tasks
