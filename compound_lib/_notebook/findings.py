"""The summary tables behind the findings, which ship with the package."""

from pathlib import Path

import pandas as pd

_PACKAGE = Path(__file__).parent.parent
_INSTALLED = _PACKAGE / "docs/tables"
FOLDER = _INSTALLED if _INSTALLED.is_dir() else _PACKAGE.parent / "docs/tables"


def summary_table(name: str, levels: int = 1) -> pd.DataFrame:
    """One of the tables in docs/tables. Its first `levels` columns name the rows."""
    return pd.read_csv(FOLDER / f"{name}.csv", index_col=list(range(levels)))
