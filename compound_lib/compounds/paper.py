"""The figures that Fares, Oepen and Velldal (2018) published. Nothing here is our result."""

import pandas as pd

from compound_lib.compounds._builders import MODELS

SCORED = {  # the relations of Tables 4 and 5, which Table 8 averages over
    "nombank": ["ARG0", "ARG1", "ARG2", "ARG3", "ARGM-LOC", "ARGM-MNR", "ARGM-TMP"],
    "pcedt": ["ACT-arg", "TWHEN", "APP", "PAT-arg", "REG", "RSTR"],
}


def _by_model(names: list[str], rows: dict[tuple[str, ...], list[float]]) -> pd.Series:
    values = {(*k, m): v for k, row in rows.items() for m, v in zip(MODELS, row, strict=True)}
    return pd.Series(values).rename_axis([*names, "model"])


TABLE_1 = pd.DataFrame(
    [[6932, 920, 1759], [4102, 1163, 1772], [2304, 624, 969], [2405, 618, 985]],
    ["compounds", "vocabulary", "right words", "left words"],
    ["train", "dev", "test"],
)

FIGURE_1 = {"nombank": 71.18, "pcedt": 52.20}  # the top relation's percent of train
AIM_IN_RSTR = {"left": 78.35, "right": 73.26}

TABLES_2_3 = _by_model(
    ["task", "split"],
    {
        ("nombank", "dev"): [78.15, 78.37, 78.15, 78.48, 77.93, 76.74],
        ("nombank", "test"): [76.75, 78.05, 78.00, 78.00, 78.45, 78.51],
        ("pcedt", "dev"): [58.80, 59.57, 59.24, 59.89, 59.89, 58.91],
        ("pcedt", "test"): [56.05, 57.42, 56.51, 56.68, 56.96, 56.00],
    },
)

_TEST = TABLES_2_3.xs("test", level="split")
ACCURACY_GAINS = _TEST.sub(_TEST.xs("STL", level="model"), level="task")

TABLES_4_5 = _by_model(
    ["task", "measure"],
    {
        ("nombank", "ARG0"): [49.82, 55.02, 54.81, 53.62, 54.07, 53.09],
        ("nombank", "ARG1"): [87.54, 87.98, 87.93, 87.95, 88.34, 88.41],
        ("nombank", "ARG2"): [45.78, 41.61, 42.51, 42.70, 42.86, 38.14],
        ("nombank", "ARG3"): [60.81, 60.14, 60.00, 61.11, 61.97, 62.69],
        ("nombank", "ARGM-LOC"): [28.57, 27.91, 25.00, 29.27, 30.00, 0.00],
        ("nombank", "ARGM-MNR"): [29.41, 33.33, 35.29, 33.33, 28.57, 0.00],
        ("nombank", "ARGM-TMP"): [66.67, 63.83, 65.31, 65.22, 66.67, 52.17],
        ("pcedt", "ACT-arg"): [43.90, 49.37, 53.99, 49.08, 54.09, 47.80],
        ("pcedt", "TWHEN"): [42.11, 70.97, 62.07, 64.52, 66.67, 42.11],
        ("pcedt", "APP"): [22.78, 27.67, 25.00, 28.57, 24.05, 25.64],
        ("pcedt", "PAT-arg"): [42.83, 41.60, 43.01, 42.91, 42.03, 40.73],
        ("pcedt", "REG"): [20.51, 30.77, 26.09, 28.57, 27.21, 19.22],
        ("pcedt", "RSTR"): [68.81, 69.67, 68.99, 69.08, 69.31, 68.89],
    },
)

_NOMBANK = ["ARG1", "ARG2", "ARG0", "ARG3", "ARGM-LOC", "ARGM-TMP", "ARGM-MNR"]
_PCEDT = ["RSTR", "PAT-arg", "REG", "APP", "ACT-arg", "AIM", "TWHEN"]
TABLES_6_7 = {  # by the label set of the columns; each column is shares of that relation
    "pcedt": pd.DataFrame(
        [
            [0.70, 0.90, 0.78, 0.62, 0.47, 0.65, 0.10],
            [0.11, 0.05, 0.10, 0.21, 0.03, 0.12, 0.03],
            [0.06, 0.01, 0.04, 0.13, 0.47, 0.07, 0.00],
            [0.06, 0.02, 0.06, 0.02, 0.01, 0.06, 0.00],
            [0.02, 0.01, 0.00, 0.01, 0.01, 0.01, 0.02],
            [0.01, 0.00, 0.00, 0.00, 0.00, 0.00, 0.80],
            [0.02, 0.00, 0.00, 0.00, 0.01, 0.00, 0.00],
        ],
        _NOMBANK,
        _PCEDT,
    ),
    "nombank": pd.DataFrame(
        [
            [0.51, 0.54, 0.47, 0.63, 0.66, 0.36, 0.78],
            [0.24, 0.09, 0.03, 0.08, 0.07, 0.00, 0.05],
            [0.12, 0.11, 0.07, 0.13, 0.02, 0.01, 0.01],
            [0.06, 0.14, 0.13, 0.03, 0.05, 0.01, 0.00],
            [0.03, 0.01, 0.26, 0.01, 0.03, 0.00, 0.03],
            [0.02, 0.02, 0.02, 0.02, 0.01, 0.00, 0.00],
            [0.00, 0.00, 0.00, 0.00, 0.01, 0.46, 0.00],
        ],
        _PCEDT,
        _NOMBANK,
    ),
}

TABLE_8 = _by_model(
    ["measure", "task"],
    {
        ("paper macro-F1", "nombank"): [52.66, 52.83, 52.98, 53.31, 53.21, 42.07],
        ("paper macro-F1", "pcedt"): [40.15, 48.34, 46.52, 47.12, 47.23, 40.73],
    },
)

BEST = (  # of any model, listed under ours of that name
    pd.concat({"accuracy": _TEST, "paper macro-F1": TABLE_8["paper macro-F1"]}, names=["measure"])
    .groupby(["measure", "task"])
    .max()
    .pipe(lambda best: pd.concat({"best": best}, names=["model"]))
)

TABLE_9 = _by_model(
    ["task", "unseen"],
    {
        ("nombank", "left"): [27.92, 25.93, 26.21, 26.50, 24.50, 22.79],
        ("nombank", "right"): [39.51, 36.71, 38.11, 38.81, 33.22, 34.27],
        ("nombank", "both"): [50.00, 48.61, 50.00, 52.78, 38.89, 40.28],
        ("pcedt", "left"): [45.01, 43.87, 46.15, 45.87, 44.44, 44.16],
        ("pcedt", "right"): [47.55, 47.55, 49.30, 47.55, 47.20, 47.90],
        ("pcedt", "both"): [41.67, 41.67, 47.22, 43.06, 43.06, 38.89],
    },
)
