"""Test scores of `fast` and `best` on the Tratz splits, from one seed: python -m benchmarks.scores

Notebook 08 with `--data tratz-random -p full true` has the same models, and every step before them.
"""

import sys

from compound_lib import CompoundClassifier, load_compounds
from compound_lib.compounds.data import TRATZ
from compound_lib.compounds.splits import task_names
from compound_lib.metrics import weighted_f1
from compound_lib.stats import score_table

if __name__ == "__main__":
    for name in sys.argv[1:] or TRATZ:
        compounds = load_compounds(name)
        tasks = task_names(compounds)
        train = compounds[compounds.split == "train"]
        dev = compounds[compounds.split == "dev"]
        test = compounds[compounds.split == "test"]
        for model in "fast", "best":
            classifier = CompoundClassifier(model).fit(train, train[tasks], dev, dev[tasks])
            predicted = classifier.predict(test)[:, 0]
            rows = test.assign(model=model, seed=0, gold=test[tasks[0]], predicted=predicted)
            scores = score_table(rows, weighted_f1, ["model"]).drop(columns="sd")
            print(name, scores.round(1), sep="\n", flush=True)
