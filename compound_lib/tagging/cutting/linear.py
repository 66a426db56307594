"""Hashes of texts and features, and yes-or-no decisions from them that start from what a rule says.

A saved tagger holds the hashes, so a change to any feature needs a new saved format.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from hashlib import blake2b

import numpy as np
import pandas as pd
import scipy  # which loads `scipy.optimize` at its first use: tagging never needs it
from scipy import sparse
from scipy.special import expit

MIXER = np.uint64(0x9E3779B97F4A7C15)
INVERSE = np.uint64(pow(int(MIXER), -1, 2**64))


@lru_cache(2**18)
def _hash(text: str) -> int:
    return int.from_bytes(blake2b(text.encode(errors="replace"), digest_size=8).digest())


def hashes(texts: Iterable[str]) -> np.ndarray:
    return np.array([_hash(text) for text in texts], "uint64")


def joined(*parts: np.ndarray) -> np.ndarray:
    """One hash for each combination of these numbers."""
    found = np.zeros(len(parts[0]), "uint64")
    for part in parts:
        found = (found + part.astype("uint64") + np.uint64(1)) * MIXER
        found ^= found >> np.uint64(32)
    return found


class RollingHash:
    """Hashes any stretch of some numbers in one step: it is a difference of two running sums."""

    def __init__(self, numbers: np.ndarray) -> None:
        powers = np.full(len(numbers), MIXER).cumprod()
        self._sums = np.concatenate([np.zeros(1, "uint64"), (numbers * powers).cumsum()])
        self._inverse_powers = np.full(len(numbers) + 1, INVERSE).cumprod()

    def between(self, starts: np.ndarray, stops: np.ndarray) -> np.ndarray:
        return joined((self._sums[stops] - self._sums[starts]) * self._inverse_powers[starts])


def feature_table(features: Sequence[np.ndarray]) -> np.ndarray:
    """A row for each case. Equal values of different features get different hashes."""
    numbers = np.arange(len(features), dtype="uint64")
    return np.column_stack(features).astype("uint64") * MIXER + numbers


@dataclass(frozen=True)
class Linear:
    """The weight of each feature. Their sum is added to the log-odds that the rule gives."""

    features: np.ndarray
    weights: np.ndarray

    @classmethod
    def fit(cls, table: np.ndarray, odds: np.ndarray, truth: np.ndarray, pull: float) -> "Linear":
        """Logistic regression. A `pull` to zero leaves the rule in force where data is thin."""
        ids, features = pd.factorize(table.ravel())
        if not len(features):
            return cls(features, np.zeros(0, "float32"))
        row_starts = np.arange(0, table.size + 1, table.shape[1])
        matrix = sparse.csr_array((np.ones(table.size), ids, row_starts))

        def loss_and_gradient(weights: np.ndarray) -> tuple[float, np.ndarray]:
            scores = odds + matrix @ weights
            loss = np.logaddexp(0, np.where(truth, -scores, scores)).sum()
            gradient = matrix.T @ (expit(scores) - truth)
            return loss + pull * np.square(weights).sum() / 2, gradient + pull * weights

        start = np.zeros(len(features))
        best = scipy.optimize.minimize(
            loss_and_gradient, start, (), "L-BFGS-B", True, options={"maxiter": 60}
        )
        matters = np.abs(best.x) > 0.005
        return cls(features[matters], best.x[matters].astype("float32"))

    @cached_property
    def _index(self) -> pd.Index:
        return pd.Index(self.features)

    def scores(self, table: np.ndarray, odds: np.ndarray) -> np.ndarray:
        """Above 0 means yes."""
        ids = self._index.get_indexer(table.ravel()).reshape(table.shape)
        return odds + np.append(self.weights, 0)[ids].sum(axis=1)
