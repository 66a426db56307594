"""The steps from the paper's network to `best`, run and stored like the paper's models."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import product

import numpy as np
import pandas as pd

from compound_lib.compounds.calibration import calibrate, combine, rarity
from compound_lib.compounds.experiment import prediction_rows
from compound_lib.compounds.frozen import KernelJob
from compound_lib.compounds.planning import held_out, label_ids, label_names, word_ids
from compound_lib.compounds.study import Study
from compound_lib.compounds.tuning_job import TuningJob
from compound_lib.errors import InputError
from compound_lib.storage import code_version, digest
from compound_lib.study.results import Results, describe_run
from compound_lib.study.workers import run_jobs

TUNING_EPOCHS, QUICK_ROWS = 4, 500
STEPS = {  # each step's members, and whether it corrects for rare relations
    "kernel": (["words"], False),
    "frozen encoder": (["context"], False),
    "fast": (["context"], True),
    "tuned on one task": (["one task"], False),
    "tuned on all tasks": (["all tasks"], False),
    "ensemble": (["context", "all tasks"], False),
    "best": (["context", "all tasks"], True),
}


@dataclass
class _Data:
    """The study's compounds as the jobs take them. A quick study has little of train."""

    study: Study

    def __post_init__(self) -> None:
        given, compounds = self.study.parameters, self.study.compounds
        train = compounds[compounds.split == "train"]
        if given.quick:
            train = train.sample(min(QUICK_ROWS, len(train)), random_state=0)
        rows = pd.concat([train, compounds[held_out(compounds)]])
        labels = label_ids(compounds, self.study.tasks)[rows.index]
        self.labels = np.where((rows.split == "test").to_numpy()[:, None], -1, labels)
        self.n_labels = tuple(compounds[task].nunique() for task in self.study.tasks)
        self.pairs, self.n = list(zip(rows.left, rows.right, strict=True)), len(train)
        self.vectors = self.study.vectors.matrix[word_ids(rows, pd.Index(self.study.words))]
        self.encoder = self.study.encoder
        self.epochs = 1 if given.quick else min(given.epochs, TUNING_EPOCHS)

    def job(self, member: str, task: int, seed: int) -> tuple[KernelJob | TuningJob, slice]:
        """The job, and the columns of its scores that belong to `task`."""
        tasks = [task] if member == "one task" else list(range(len(self.n_labels)))
        sizes = tuple(self.n_labels[t] for t in tasks)
        start = sum(sizes[: tasks.index(task)])
        columns = slice(start, start + self.n_labels[task])
        if member in ("words", "context"):
            data = self.pairs, self.vectors, self.labels, sizes, np.arange(len(self.pairs)) < self.n
            return KernelJob(self.encoder if member == "context" else None, *data), columns
        train = self.pairs[: self.n], self.labels[: self.n, tasks], sizes
        return TuningJob(self.encoder, *train, self.pairs[self.n :], self.epochs, seed), columns


def train_steps(study: Study, names: Iterable[str]) -> Results:
    """Predictions also have a `confidence`. Kernel models use no randomness, and run once."""
    data, given, plan = _Data(study), study.parameters, {}
    for name, task in product(names, range(len(study.tasks))):
        if name not in STEPS:
            raise InputError(f"No step {name!r}. The steps are {', '.join(STEPS)}.")
        kinds, _ = STEPS[name]
        for seed in range(1 if kinds[-1] in ("words", "context") else given.seeds):
            plan[name, task, seed] = [data.job(member, task, seed) for member in kinds]
    wanted = (job for members in plan.values() for job, _ in members)
    done = run_jobs(wanted, given.jobs, given.scheduler)

    runs, predictions = [], []
    for (name, task, seed), members in plan.items():
        stored = [done[job.key] for job, _ in members]
        scores = [done[job.key]["scores"][:, columns] for job, columns in members]
        train, dev = np.split(data.labels[:, task], [data.n])
        lift = rarity(train, data.n_labels[task]) if STEPS[name][1] else None
        probabilities = combine(scores, *calibrate(scores, dev, lift))

        key = digest([job.key for job, _ in members], code_version("compounds/calibration"))
        run = describe_run(key, name, "", study.tasks[task], seed)
        epochs = stored[-1].get("epoch_seconds", np.zeros(0))
        runs.append(
            run
            | {"epochs": len(epochs), "best_epoch": len(epochs)}
            | {"seconds": round(sum(float(result["seconds"]) for result in stored), 2)}
            | {"epoch_seconds": round(float(np.median(epochs)), 4) if len(epochs) else None}
        )
        predicted = label_names(study.compounds, study.tasks[task])[probabilities.argmax(axis=1)]
        rows = prediction_rows(run, study.compounds, predicted)
        held = study.compounds.index[held_out(study.compounds)]
        predictions.append(rows.assign(confidence=pd.Series(probabilities.max(axis=1), held)))
    results = Results(pd.DataFrame(runs), pd.concat(predictions, ignore_index=True), pd.DataFrame())
    return study.record(results)
