"""Baselines, and tables about where the models go wrong."""

from collections.abc import Mapping, Sequence

import pandas as pd

from compound_lib.compounds.describe import training_rows, unseen
from compound_lib.compounds.experiment import scored_items
from compound_lib.compounds.splits import held_out, task_names
from compound_lib.metrics import Metric, accuracy, macro_f1
from compound_lib.study.results import describe_run

Scored = Mapping[str, Sequence[str]]


def baselines(compounds: pd.DataFrame) -> pd.DataFrame:
    """Predictions of the majority label, and of the right word's most frequent label in train.

    A tie goes to the label that is first in the alphabet.
    """
    tables, rows = [], compounds[held_out(compounds)]
    for task in task_names(compounds):
        train = training_rows(compounds).dropna(subset=task)
        majority = train[task].mode()[0]
        counts = train.groupby(["right", task]).size().reset_index(name="n")
        usual = counts.loc[counts.groupby("right").n.idxmax()].set_index("right")[task]
        guesses = {"majority": majority, "right word": rows.right.map(usual).fillna(majority)}
        for model, predicted in guesses.items():
            run = describe_run("", model, "", task, 0)
            items = scored_items(compounds, task).assign(predicted=predicted).dropna(subset="gold")
            tables.append(pd.DataFrame(run, items.index).join(items))
    return pd.concat(tables, ignore_index=True)


def main_metrics(scored: Scored) -> dict[str, Metric]:
    return {"accuracy": accuracy, "paper macro-F1": macro_f1(scored)}


def label_f1(labels: Sequence[str]) -> dict[str, Metric]:
    return {label: macro_f1([label]) for label in labels}


def by_unseen(predictions: pd.DataFrame, compounds: pd.DataFrame) -> pd.DataFrame:
    """The rows with an unseen left word, right word and both, stacked under a column `unseen`."""
    groups = unseen(predictions, compounds)
    return pd.concat([predictions[groups[name]].assign(unseen=name) for name in groups])


def across(table: pd.DataFrame, levels: list[str]) -> pd.DataFrame:
    """A score table for reading: `levels` across, `mean [low, high]` in each cell."""
    if "sd" in table:  # scores and not differences, which a widened interval may take out of range
        table = table.assign(low=table.low.clip(0), high=table.high.clip(upper=100))
    ours = [f"{row.mean:.1f} [{row.low:.0f}, {row.high:.0f}]" for row in table.itertuples()]
    cells = pd.Series(ours, table.index)
    if "paper" in table:
        published = table.paper.map("{:.1f}".format, na_action="ignore")
        cells = (
            pd.DataFrame({"ours": cells, "paper": published}).rename_axis(columns="source").stack()
        )
    columns = cells.reset_index().set_index(levels).index.unique()
    return cells.unstack(levels).reindex(cells.index.droplevel(levels).unique(), columns=columns)


def confusion(predictions: pd.DataFrame, labels: Sequence[str]) -> pd.DataFrame:
    """The percent of each gold relation that got each prediction, over all the given rows."""
    predicted = predictions.predicted.where(predictions.predicted.isin(labels), "(other)")
    shares = 100 * pd.crosstab(predictions.gold, predicted, normalize="index")
    present = [label for label in labels if label in shares.index]
    return shares.reindex(present, columns=[*labels, "(other)"], fill_value=0.0)


def never_predicted(predictions: pd.DataFrame, compounds: pd.DataFrame) -> pd.DataFrame:
    """Per task, the gold relations that no model gave under any seed."""
    table = {}
    for task, rows in predictions.groupby("task", sort=False):
        missed = sorted(set(rows.gold) - set(rows.predicted))
        in_train = training_rows(compounds)[task].value_counts().reindex(missed, fill_value=0)
        table[task] = {
            "relations in test": rows.gold.nunique(),
            "never predicted": len(missed),
            "percent of test": 100 * rows.gold.isin(missed).mean(),
            "which (count in train)": ", ".join(
                f"{label} ({n})" for label, n in in_train.sort_values(ascending=False).items()
            ),
        }
    return pd.DataFrame(table.values(), pd.Index(table, name="task"))


def fixes_and_breaks(predictions: pd.DataFrame, model: str, baseline: str = "STL") -> pd.DataFrame:
    """Compounds of one task on which two models differ, from most fixed to most broken."""
    right = (predictions.gold == predictions.predicted).mul(100).rename("right")
    keys = [predictions[name] for name in ("left", "right", "gold", "model")]
    table = right.groupby(keys).mean().unstack("model")[[baseline, model]]
    table = table.assign(change=table[model] - table[baseline]).rename_axis(columns=None)
    return table[table.change != 0].sort_values("change", ascending=False, kind="stable")


def name_variants(predictions: pd.DataFrame) -> pd.DataFrame:
    """Makes each variant a model of its own, such as "TL_E, same task"."""
    names = predictions.model + ", " + predictions.variant
    return predictions.assign(model=names.str.removesuffix(", "))
