"""Trains networks over tasks, seeds and variants, and returns what happened as DataFrames."""

from collections.abc import Iterable, Mapping
from itertools import product

import pandas as pd

from compound_lib.compounds.jobs import Builder
from compound_lib.compounds.planning import Planner, held_out, label_names
from compound_lib.compounds.settings import MULTI_TASK
from compound_lib.compounds.splits import task_names
from compound_lib.compounds.variants import Variant, unchanged
from compound_lib.study.results import Results, describe_run, describe_training, history_rows
from compound_lib.study.workers import run_jobs


def prediction_rows(
    run: dict[str, object], compounds: pd.DataFrame, predicted: Iterable[str]
) -> pd.DataFrame:
    """`predicted` has a label for each dev and test compound; those with no gold one go."""
    rows = compounds[held_out(compounds)]
    columns = {"split": rows.split, "left": rows.left, "right": rows.right}
    table = pd.DataFrame(run | columns | {"gold": rows[run["task"]], "predicted": predicted})
    return table.dropna(subset="gold")


def run_networks(
    compounds: pd.DataFrame,
    planner: Planner,
    models: Iterable[str | Builder],
    variants: Mapping[str, Variant],
    seeds: int,
    jobs: int | None = None,
    scheduler: str | None = None,
) -> Results:
    tasks, plan = task_names(compounds), []
    for model, (name, variant), seed in product(models, variants.items(), range(seeds)):
        seen = {task: variant(compounds, task, seed) for task in tasks}
        for task, data in seen.items():
            # One MTL run serves every main task that sees the same data.
            main = [t for t in tasks if seen[t].equals(data)] if model in MULTI_TASK else [task]
            source_of_others = model == "STL" and variant is unchanged and len(tasks) > 1
            job, outputs = planner.job(data, model, main, seed, source_of_others)
            plan.append((job, outputs.index(task), data, (job.model, name, task, seed)))
    done = run_jobs((job for job, *_ in plan), jobs, scheduler)

    runs, predictions, histories = [], [], []
    for job, output, data, identity in plan:
        result, run = done[job.key], describe_run(job.key, *identity)
        history, best_epoch = result[f"{output}/history"], result[f"{output}/best_epoch"]
        runs.append(run | describe_training(history, best_epoch, result["seconds"]))
        predicted = label_names(data, identity[2])[result[f"{output}/predicted"]]
        predictions.append(prediction_rows(run, compounds.assign(split=data.split), predicted))
        histories.append(history_rows(run, history))
    return Results(
        pd.DataFrame(runs), *(pd.concat(t, ignore_index=True) for t in (predictions, histories))
    )
