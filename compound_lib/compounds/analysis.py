"""Controls and groups of compounds that several notebooks share."""

import pandas as pd

from compound_lib.compounds.splits import task_names, training_rows
from compound_lib.errors import InputError
from compound_lib.stats import shuffled

SIDES = "left", "right"


def shuffled_labels(compounds: pd.DataFrame, task: str, seed: int) -> pd.DataFrame:
    """The control: the compounds with their auxiliary labels shuffled within each split."""
    others = [name for name in task_names(compounds) if name != task]
    if not (training_rows(compounds)[others].nunique() > 1).any():
        raise InputError(
            f"This control would change nothing: besides `{task}`, train has no label set with two "
            "labels to shuffle."
        )
    controls = {name: shuffled(compounds[name], seed, within=compounds.split) for name in others}
    return compounds.assign(**controls)


def unseen(rows: pd.DataFrame, compounds: pd.DataFrame) -> pd.DataFrame:
    """Whether each row's left word, right word or both never stood in that place in train."""
    new = pd.DataFrame({s: ~rows[s].isin(training_rows(compounds)[s].unique()) for s in SIDES})
    return new.assign(both=new.left & new.right)


def by_unseen(predictions: pd.DataFrame, compounds: pd.DataFrame) -> pd.DataFrame:
    """The rows with an unseen left word, right word and both, stacked under a column `unseen`."""
    groups = unseen(predictions, compounds)
    return pd.concat([predictions[groups[name]].assign(unseen=name) for name in groups])


def name_variants(predictions: pd.DataFrame) -> pd.DataFrame:
    """Makes each variant a model of its own, such as "TL_E, same task"."""
    names = predictions.model + ", " + predictions.variant
    return predictions.assign(model=names.str.removesuffix(", "))
