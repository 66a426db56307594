"""Which words to label next. Notebook 18 shows this very code, and notebook 16 prices gains by it.

A pool is a corpus with `sentence`, `word` and `doubt`. A word that has a label has no doubt: NaN.
"""

import numpy as np
import pandas as pd


def choose_words(pool: pd.DataFrame, budget: int) -> pd.Index:
    words = pool.dropna(subset="doubt").sort_values("doubt", ascending=False, kind="stable")
    forms = words.groupby(words.word.str.lower())
    ranked = words.assign(turn=forms.cumcount(), of_form=-forms.doubt.transform("sum"))
    return ranked.sort_values(["turn", "of_form"], kind="stable").index[:budget]


def choose_sentences(pool: pd.DataFrame, budget: int) -> pd.Index:
    words = pool.dropna(subset="doubt")
    sentence, _ = pd.factorize(words.sentence)
    form, forms = pd.factorize(words.word.str.lower())
    labelled = pool.word[pool.doubt.isna()].str.lower().value_counts().reindex(forms, fill_value=0)
    of_form, length = (
        np.bincount(form, words.doubt) / (1 + labelled.to_numpy()),
        np.bincount(sentence),
    )
    is_first = ~pd.MultiIndex.from_arrays([sentence, form]).duplicated()
    is_free = np.ones(len(length), bool)
    chosen: list[int] = []
    while (fits := is_free & (length <= budget - len(chosen))).any():
        per_word = np.bincount(sentence, of_form[form] * is_first) / length
        best = np.where(fits, per_word, -1).argmax()
        chosen += words.index[sentence == best].tolist()
        of_form[form[sentence == best]] = 0  # a form counts once
        is_free[best] = False
    return pd.Index(chosen, dtype=words.index.dtype)
