"""`compound-study train`, `predict` and `evaluate`."""

import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from tqdm import tqdm

from compound_lib.compounds.classifier import CompoundClassifier
from compound_lib.compounds.columns import column_name, split_compound
from compound_lib.compounds.data import SAMPLE_FILES, SAMPLE_NOTICE, load_compounds
from compound_lib.compounds.fitted import BATCH, FORMAT, KIND, FittedClassifier, ranked
from compound_lib.compounds.splits import compound_ids, require_labels, task_names
from compound_lib.compounds.table import read_table, read_unlabelled
from compound_lib.encoders.lookup import MULTILINGUAL
from compound_lib.errors import InputError, counted, warn
from compound_lib.files.archives import check_target
from compound_lib.files.tables import for_spreadsheet, split_sheet
from compound_lib.metrics import calibration_error


def train(data: str, out: Path, model: str, vectors: str) -> None:
    compounds = load_compounds(data)
    tasks = task_names(compounds)
    require_labels(compounds, tasks, ["train"])
    check_target(out, KIND, FORMAT)
    train = compounds[compounds.split == "train"]
    dev = compounds[compounds.split == "dev"]
    test = compounds[compounds.split == "test"]
    notice = f" ({SAMPLE_NOTICE})" if data in SAMPLE_FILES else ""
    print(f"Training {model}{notice}", file=sys.stderr)
    if vectors in ("minilm", "glove"):
        print(
            f"The vectors, {vectors}, are English. For another language, give --vectors "
            f"{MULTILINGUAL}",
            file=sys.stderr,
        )
    validation = (dev, dev[tasks]) if len(dev) else ()
    classifier = CompoundClassifier(model, vectors=vectors, verbose=True)
    classifier.fit(train, train[tasks], *validation).save(out)
    learnt = len(classifier._fitted.arrays["examples"])
    print(
        f"Learnt {counted(learnt, 'compound')}, and calibrated on "
        f"{len(train) + len(dev) - learnt:,} others",
        file=sys.stderr,
    )
    for task, own in classifier._fitted.answers(test, test[tasks]).items():
        majority = (test[task].dropna() == train[task].mode()[0]).mean()
        print(
            f"{task}: accuracy {100 * own.right.mean():.1f}%, majority baseline {majority:.1%}, "
            f"calibration error {calibration_error(own.sure, own.right):.1f} points, "
            f"on {len(own):,} test compounds"
        )
    print(f"Saved {out}")


def predict(path: Path, file: Path | None, compounds: Sequence[str], top: int) -> Iterator[str]:
    """The table of predictions, part by part."""
    pairs = [split_compound(text, "Put each compound in quotes") for text in compounds]
    typed = pd.DataFrame(pairs, columns=["left", "right"])
    rows = pd.concat([typed, read_unlabelled(file)], ignore_index=True) if file else typed
    if rows.empty:
        raise InputError('Give compounds, such as "street protest", or --file.')
    model = FittedClassifier.load(path)
    starts = range(0, len(rows), BATCH)
    for start in tqdm(starts, "Predicting", unit="part", ncols=70, disable=len(starts) == 1):
        table = for_spreadsheet(ranked(model, rows[start : start + BATCH], top))
        yield table.to_csv(
            sep="\t", index=False, header=not start, lineterminator="\n", float_format="%.4f"
        )


def evaluate(path: Path, data: str, task: str | None) -> dict[str, dict[str, float]]:
    """The accuracies on the test split if the data says which that is, and else on every row."""
    model = FittedClassifier.load(path)
    own = split_sheet(Path(data))[0].is_file()
    compounds = read_table(Path(data)) if own else load_compounds(data)
    if "test" in set(compounds.get("split", [])):
        compounds = compounds[compounds.split == "test"]
    columns = task_names(compounds)
    pairs = {name: column_name(name) for name in model.tasks if column_name(name) in columns}
    if task and task.lower() not in columns:
        raise InputError(f"{data} has no label set {task!r}. It has {', '.join(columns)}.")
    if len(model.tasks) == 1 and (task or len(columns) == 1):
        pairs = {model.tasks[0]: task.lower() if task else columns[0]}
    pairs = {ours: theirs for ours, theirs in pairs.items() if not task or theirs == task.lower()}
    if not pairs:
        raise InputError(
            f"The model has {', '.join(model.tasks)}; {data} has {', '.join(columns)}."
        )
    print(f"Scoring {counted(len(compounds), 'compound')}", file=sys.stderr)
    learnt = pd.DataFrame(
        np.array(model.words)[model.arrays["examples"]], columns=["left", "right"]
    )
    if seen := compound_ids(compounds).isin(compound_ids(learnt)).sum():
        warn(f"The model learnt {seen:,} of these compounds, which flatters it.")
    gold = pd.DataFrame({ours: compounds[theirs] for ours, theirs in pairs.items()})
    answers = model.answers(compounds, gold, data)
    return {pairs[name]: {"accuracy": 100 * own.right.mean()} for name, own in answers.items()}
