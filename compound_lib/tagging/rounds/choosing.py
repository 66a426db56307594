"""Which single words to label. Notebook 18 shows this very code, and notebook 16 uses it too.

A pool is a corpus with `sentence`, `word` and `doubt`. A word that has a label has no doubt: NaN.
"""

import pandas as pd


def choose_words(pool: pd.DataFrame, budget: int) -> pd.Index:
    words = pool.dropna(subset="doubt").sort_values("doubt", ascending=False, kind="stable")
    forms = words.groupby(words.word.str.lower())
    ranked = words.assign(turn=forms.cumcount(), of_form=-forms.doubt.transform("sum"))
    return ranked.sort_values(["turn", "of_form"], kind="stable").index[:budget]
