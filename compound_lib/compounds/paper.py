"""The figures that Fares, Oepen and Velldal (2018) published. Nothing here is our result."""

from pathlib import Path

import pandas as pd


def _table(name: str, levels: int = 1) -> pd.DataFrame:
    path = Path(__file__).with_name("fares2018") / f"{name}.csv"
    return pd.read_csv(path, index_col=list(range(levels)))


def _by_model(name: str) -> pd.Series:
    return _table(name, levels=2).rename_axis(columns="model").stack()


TABLE_1 = _table("table_1")
TABLES_2_3 = _by_model("tables_2_3")
TABLES_4_5 = _by_model("tables_4_5")
# By the label set of the columns. Each column has the shares of that relation.
TABLES_6_7 = {"pcedt": _table("table_6"), "nombank": _table("table_7")}
TABLE_8 = _by_model("table_8")
TABLE_9 = _by_model("table_9")
FIGURE_1 = {"nombank": 71.18, "pcedt": 52.20}  # the top relation's percent of train
AIM_IN_RSTR = {"left": 78.35, "right": 73.26}

# The relations that Table 8 averages over.
SCORED = {
    task: list(scores.index.unique("measure")) for task, scores in TABLES_4_5.groupby(level="task")
}
_TEST = TABLES_2_3.xs("test", level="split")
ACCURACY_GAINS = _TEST.sub(_TEST.xs("STL", level="model"), level="task")
_ALL = pd.concat(
    {"accuracy": _TEST, "paper macro-F1": TABLE_8["paper macro-F1"]}, names=["measure"]
)
BEST = pd.concat({"best": _ALL.groupby(["measure", "task"]).max()}, names=["model"])  # of any model
