"""Which single words to label. Notebook 18 shows this very code, and notebook 16 uses it too.

A pool is a corpus with `sentence`, `word` and `doubt`. A word that has a label has no doubt: NaN.
"""

import pandas as pd


def choose_words(pool: pd.DataFrame, budget: int) -> pd.Index:
    words = pool.dropna(subset="doubt").sort_values("doubt", ascending=False, kind="stable")
    forms = words.groupby(words.word.str.lower())
    labelled = pool.word[pool.doubt.isna()].str.lower().value_counts()
    labels_so_far = words.word.str.lower().map(labelled).fillna(0) + forms.cumcount()
    worth = words.doubt * forms.doubt.transform("sum") / (1 + labels_so_far)
    return worth.sort_values(ascending=False, kind="stable").index[:budget]
