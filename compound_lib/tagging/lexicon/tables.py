"""Numbers for each word, from a table of forms or else from the forms with the same affixes.

A table is plain arrays under hashes, as a saved tagger holds it.
"""

import unicodedata
from collections.abc import Iterable

import numpy as np
import pandas as pd
from scipy import sparse

from compound_lib.files.archives import Arrays
from compound_lib.tagging.cutting.linear import hashes

SAME = str.maketrans(dict.fromkeys("’‘ʼʻ`´′ꞌ", "'") | {"\xad": ""})
AFFIXES = 5  # of each form
FEW_FORMS = 2  # an affix's mean is taken as if it had so many more forms, with zeros


def keys(words: Iterable[str]) -> list[str]:
    """What a list's word and a text's must share to meet."""
    return [unicodedata.normalize("NFC", word).translate(SAME) for word in words]


def _as_in(table: Arrays, words: Iterable[str]) -> list[str]:
    """A table of format 4 tells apostrophes apart."""
    return keys(words) if "by_keys" in table else [unicodedata.normalize("NFC", w) for w in words]


def _affixes(forms: Iterable[str]) -> np.ndarray:
    """A row of hashes for each form."""
    affixes = []
    for form in map(str.lower, forms):
        affixes += [f"<{form[:2]}", f"<<{form[:4]}", f"{form[-2:]}>", f"{form[-4:]}>>"]
        affixes.append(f"<{form[:3]} {form[-1:]}>")
    codes, distinct = pd.factorize(np.array(affixes, object))
    return hashes(distinct)[codes].reshape(-1, AFFIXES)


def table_of(forms: pd.Index, rows: np.ndarray) -> Arrays:
    """`forms` are keys. An affix that only one has is left out: it could tell only of that."""
    codes, affixes = pd.factorize(_affixes(forms).ravel())
    places = codes, np.repeat(np.arange(len(forms)), AFFIXES)
    sums = sparse.csr_array((np.ones(len(codes), "float32"), places)) @ rows.astype("float32")
    counts = np.bincount(codes)
    means = sums / (counts + FEW_FORMS)[:, None]
    table = {"forms": hashes(forms), "rows": rows.astype("float16"), "affixes": affixes[counts > 1]}
    return table | {"means": means[counts > 1].astype("float16"), "by_keys": np.array(True)}


def _rows_at(rows: np.ndarray, places: np.ndarray) -> np.ndarray:
    """Zeros at the place -1."""
    found = np.zeros((*places.shape, rows.shape[1]), "float32")
    found[places >= 0] = rows[places[places >= 0]]
    return found


def own_rows(table: Arrays, forms: list[str]) -> np.ndarray:
    """Each form's row as it is written, or else in lower case. Zeros if it has none."""
    known = pd.Index(table["forms"])
    forms = _as_in(table, forms)
    exact = known.get_indexer(hashes(forms))
    lower = known.get_indexer(hashes(form.lower() for form in forms))
    return _rows_at(table["rows"], np.where(exact >= 0, exact, lower))


def by_affixes(table: Arrays, forms: list[str]) -> np.ndarray:
    """For each form, the mean row of the forms that start or end as it does."""
    places = pd.Index(table["affixes"]).get_indexer(_affixes(_as_in(table, forms)).ravel())
    return _rows_at(table["means"], places.reshape(-1, AFFIXES)).mean(axis=1)


def shuffled_table(table: Arrays, seed: int) -> Arrays:
    """The control: each form and each affix gets another's numbers."""
    rng = np.random.default_rng(seed)
    return table | {name: rng.permutation(table[name]) for name in ("rows", "means")}
