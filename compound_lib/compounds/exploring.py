"""The views behind part one's widgets. Each is a function of what the reader types or clicks."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from compound_lib.compounds.describe import training_rows
from compound_lib.compounds.explanation import Explanation, explain
from compound_lib.compounds.fitting import path_weights
from compound_lib.compounds.model import Model, under
from compound_lib.compounds.planning import label_ids, label_names, word_ids
from compound_lib.compounds.study import Study
from compound_lib.compounds.tables import split_compound
from compound_lib.study.workers import run_jobs


def stl_explainer(study: Study) -> Callable[[str], Explanation]:
    """What the study's STL runs of seed 0 make of any compound."""
    given, rows, tasks, planner = study.parameters, study.compounds, study.tasks, study.planner
    jobs = [planner.job(rows, "STL", [task], 0, keep_weights=True)[0] for task in tasks]
    done, train = run_jobs(jobs, given.jobs, given.scheduler), training_rows(rows)
    arrays = {"vectors": planner.matrix, "examples": word_ids(train, planner.words)}
    arrays["labels"] = label_ids(rows, tasks)[rows.split == "train"]
    for at, job in enumerate(jobs):
        arrays |= under(f"network/{at}", path_weights(done[job.key], "STL", 0))
        arrays |= {f"weights/{at}": np.ones(1), f"offset/{at}": np.zeros(job.n_labels)}
    classes, how = [list(label_names(rows, t)) for t in tasks], {"activation": given.activation}
    model = Model("STL", given.vectors, "", tasks, classes, False, how, study.words, arrays)
    return lambda text: explain(model, split_compound(text, "Compound"), 3, 5)


def mistakes(predictions: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """One model's confusions, commonest first: the compounds, and how many seeds got each wrong."""
    wrong = predictions[predictions.gold != predictions.predicted]
    tables = {}
    for (task, gold, predicted), rows in wrong.groupby(["task", "gold", "predicted"]):
        seeds = rows.groupby(["left", "right"]).seed.nunique().rename("seeds")
        table = seeds.sort_values(ascending=False, kind="stable").reset_index()
        tables[f"{task}: {gold} taken for {predicted} ({len(table)} compounds)"] = table
    return dict(sorted(tables.items(), key=lambda item: -len(item[1])))
