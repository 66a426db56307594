"""One run's predictions as a small file of the result folder."""

import zipfile
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from compound_lib.errors import InputError
from compound_lib.files.archives import read_arrays, write_arrays
from compound_lib.resampling import item_names

CORRELATION = "Pearson"  # the measure of a run that predicts numbers
LABELLED = "split", "gold", "predicted"


class Scored(NamedTuple):
    """The rows that a measure counts. Rows of one `item` are resampled together."""

    measure: str
    rows: pd.DataFrame  # `split`, `item`, `gold` and `predicted`

    @classmethod
    def of(cls, predictions: pd.DataFrame, measure: str = "accuracy") -> "Scored":
        """An item is a sentence, a compound, or else a row. A hash stands in for its name."""
        names = item_names(predictions)
        if names.columns.empty:
            names = predictions.index.to_frame()
        items = pd.util.hash_pandas_object(names.astype(object), index=False)
        rows = predictions[list(LABELLED)].assign(item=items)
        are_numbers = pd.api.types.is_float_dtype(rows.predicted)
        return cls(CORRELATION if are_numbers else measure, rows)

    def write(self, path: Path) -> None:
        arrays = {"measure": np.array(self.measure)}
        for name, column in self.rows.items():
            codes, values = pd.factorize(column)
            is_number = pd.api.types.is_numeric_dtype(column)
            arrays[f"{name}/codes"] = codes.astype("int32")
            arrays[f"{name}/values"] = np.asarray(values, None if is_number else str)
        write_arrays(path, arrays, compressed=True)

    @classmethod
    def read(cls, path: Path) -> "Scored":
        try:
            arrays = read_arrays(path)
            columns = {n: arrays[f"{n}/values"][arrays[f"{n}/codes"]] for n in (*LABELLED, "item")}
            return cls(str(arrays["measure"]), pd.DataFrame(columns))
        except (zipfile.BadZipFile, KeyError, IndexError) as error:
            raise InputError(
                f"{path} is damaged. Delete it, and run its notebook again."
            ) from error
