"""A word list that grew with its corpus knows the words that are scored, and few of new text.

So to be scored, it loses rare forms of the corpus, until it covers those as it does new words.
"""

import numpy as np
import pandas as pd

from compound_lib.holding_out import assign_folds
from compound_lib.tagging.cutting.linear import hashes
from compound_lib.tagging.lexicon.raw_text import RawText
from compound_lib.tagging.lexicon.tables import keys

FOLDS = 3  # as the tagger holds out


def _forms(words: pd.Series) -> pd.Series:
    distinct = words.unique()
    return words.map(dict(zip(distinct, keys(map(str.lower, distinct)), strict=True)))


def _share_to_keep(listed: pd.Series, forms: pd.Series, text: RawText | None) -> float:
    """A form that the corpus has once is as likely to be listed as a new word is (Good 1953)."""
    once = forms.drop_duplicates(keep=False)
    covered = once.isin(listed).mean()
    if text:
        counts = text.words.word.value_counts()
        new = counts.set_axis(_forms(counts.index.to_series())).drop(forms, errors="ignore")
    if text and new.sum() > len(once):
        usual = new[new.index.isin(listed)].sum() / new.sum()
    else:  # it takes a list far longer than the corpus to cover nearly all of them by itself
        others = listed[~listed.isin(forms)].nunique()
        usual = others / max(1, others + (10 if covered > 0.9 else 1) * len(once))
    by_luck = 3 * np.sqrt(usual * (1 - usual) / max(1, len(once)))
    return usual / covered if covered - usual > max(by_luck, (1 - usual) / 4) else 1.0


def is_echo(entries: pd.Series, words: pd.DataFrame, text: RawText | None) -> pd.Series:
    """For each listed word, whether it counts as there only because of the labelled `words`."""
    forms = _forms(words.word)
    listed = _forms(entries)
    is_learnt = (words.split == "train").to_numpy()
    folds = assign_folds(words.sentence[is_learnt], FOLDS, seed=None).to_numpy()
    spread = pd.Series(folds).groupby(forms[is_learnt].to_numpy()).nunique()
    is_rare = listed.isin(forms) & ~listed.isin(spread.index[spread > 1])
    return is_rare & (hashes(listed) % 1000 >= 1000 * _share_to_keep(listed, forms, text))
