"""Vectors from raw text, and the sentences that a list labels. Notebook 20 shows this very code.

A text is a corpus with `sentence` and `word`.
"""

import numpy as np
import pandas as pd
from scipy import sparse


def surprise(rows: np.ndarray, columns: np.ndarray, n_rows: int) -> sparse.csr_array:
    """Positive PMI: how much more often each row meets each column than chance would have it."""
    counts = sparse.coo_array((np.ones(len(rows)), (rows, columns)), (n_rows, columns.max() + 1))
    counts.sum_duplicates()
    usual = counts.sum(axis=0) ** 0.75  # or rare columns would be the most surprising
    expected = counts.sum(axis=1)[counts.row] * usual[counts.col] / usual.sum()
    counts.data = np.log(counts.data / expected).clip(0)
    return counts.tocsr()


def neighbour_vectors(text: pd.DataFrame) -> pd.DataFrame:
    """64 numbers for each form in lower case. Forms with like neighbours get like numbers."""
    from sklearn.preprocessing import normalize  # slow to import, and `tag` has no need of it
    from sklearn.utils.extmath import randomized_svd

    lower = text.word.str.lower()
    counts = lower.value_counts()
    forms = counts.index
    form = forms.get_indexer(lower)
    sentence = pd.factorize(text.sentence)[0]
    common = np.arange(len(forms)).clip(max=500)  # all rarer forms count as one
    start = pd.factorize(forms.str[:2])[0]
    ending = pd.factorize(forms.str[-2:])[0]

    tables = []
    for step in -2, -1, 1, 2:
        is_there = np.roll(sentence, -step) == sentence
        for trait in [common, start, ending] if abs(step) == 1 else [common]:
            of_neighbour = np.where(is_there, trait[np.roll(form, -step)] + 1, 0)
            tables.append(surprise(form, of_neighbour, len(forms)))
    profiles = normalize(sparse.hstack(tables, "csr"))
    weighted = sparse.diags_array(np.log1p(counts.to_numpy())) @ profiles
    _, _, directions = randomized_svd(weighted, 64, n_iter=3, random_state=0)
    return pd.DataFrame(profiles @ directions.T, forms)


def covering_sentences(text: pd.DataFrame, forms: pd.Series, budget: int) -> pd.DataFrame:
    """Sentences of about `budget` words, which show as many listed forms as they can three times.

    `forms` has the listed form of each word of the text, or NaN.
    """
    sentence = pd.factorize(text.sentence)[0]
    length = np.bincount(sentence)
    form, distinct = pd.factorize(forms)
    pairs = sentence[form >= 0], form[form >= 0]
    shows = sparse.csr_array((np.ones(len(pairs[0]), bool), pairs), (len(length), len(distinct)))
    times = np.zeros(len(distinct))
    is_chosen = np.zeros(len(length), bool)
    while length[is_chosen].sum() < budget:
        wanted = np.where(times < 3, 0.5**times, 0)
        worth = np.where(is_chosen, 0, shows @ wanted / (length + 5))
        if not worth.any():
            break
        is_chosen[worth.argmax()] = True
        times[shows[[worth.argmax()]].indices] += 1
    return text[is_chosen[sentence]]
