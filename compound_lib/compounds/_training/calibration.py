"""Turns one or more models' scores into calibrated probabilities, using dev alone."""

from collections.abc import Sequence

import numpy as np
from scipy.special import softmax

from compound_lib._weighing import fit_weights

STRENGTHS = 0.4, 0.3, 0.2, 0.1, 0.0  # of the correction for rare relations
FLOOR = 0.01  # added to each relation's share, so that the very rarest are not lifted without end


def rarity(labels: np.ndarray, n_labels: int, row_weights: np.ndarray) -> np.ndarray:
    """For each relation, minus the logarithm of its share."""
    totals = np.bincount(labels[labels >= 0], row_weights[labels >= 0], n_labels)
    return -np.log(totals / totals.sum() + FLOOR)


def calibrate(
    members: Sequence[np.ndarray],
    gold: np.ndarray,
    row_weights: np.ndarray,
    rarity: np.ndarray | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """A weight per member, and an offset per relation.

    With `rarity`, rare relations are lifted by the strength that gives the best dev accuracy.
    """
    weights, _ = fit_weights(np.array(members), gold, row_weights)
    scores = np.tensordot(weights, members, 1)
    if rarity is None:
        return weights, np.zeros(scores.shape[1])

    def right(strength: float) -> float:
        return row_weights[(scores + strength * rarity).argmax(axis=1) == gold].sum()

    offset = rarity * max(STRENGTHS, key=right)
    (scale,), _ = fit_weights((scores + offset)[None], gold, row_weights)
    return scale * weights, scale * offset


def joint_probabilities(
    members: Sequence[np.ndarray], weights: np.ndarray, offset: np.ndarray
) -> np.ndarray:
    return softmax(np.tensordot(weights, members, 1) + offset, axis=1)
