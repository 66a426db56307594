"""The summary tables behind the findings, which ship with the package."""

import pandas as pd

from compound_lib.files.paths import shipped_folder

FOLDER = shipped_folder("docs/tables")


def summary_table(name: str, levels: int = 1) -> pd.DataFrame:
    """One of the tables in docs/tables. Its first `levels` columns name the rows."""
    return pd.read_csv(FOLDER / f"{name}.csv", index_col=list(range(levels)))
