"""Test scores of `fast` and `best` on the Tratz splits, from one seed: python -m benchmarks.scores

Notebook 08 with `--data tratz-random` gives the same, and also trains every other step.
"""

import sys

from compound_lib import open_study
from compound_lib.compounds.data import TRATZ
from compound_lib.compounds.steps import train_steps
from compound_lib.metrics import weighted_f1
from compound_lib.significance import score_table

if __name__ == "__main__":
    for name in sys.argv[1:] or TRATZ:
        study = open_study(data=name, seeds=1)
        scores = score_table(train_steps(study, ["fast", "best"]).test, weighted_f1)
        print(name, scores.loc[study.tasks[0]].drop(columns="sd").round(1), sep="\n")
