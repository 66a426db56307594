"""What the relations of NomBank, PCEDT and Tratz mean."""

from pathlib import Path

import pandas as pd


def glossary(task: str) -> pd.DataFrame:
    """`meaning` and `example` by relation. Empty for a label set of the user's own."""
    table = pd.read_csv(Path(__file__).with_suffix(".tsv"), sep="\t", na_filter=False, quoting=3)
    return table[table.task == task].set_index("relation")[["meaning", "example"]]


def describe_relations(compounds: pd.DataFrame, task: str) -> pd.DataFrame:
    """Every relation of the training split, most frequent first, with what is known of it."""
    counts = compounds[task][compounds.split == "train"].value_counts().rename_axis("relation")
    known = glossary(task).reindex(counts.index, fill_value="")
    return pd.concat([counts.rename("in train"), known.loc[:, known.ne("").any()]], axis=1)
