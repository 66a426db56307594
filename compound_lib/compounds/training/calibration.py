"""Turns one or more models' scores into calibrated probabilities, using dev alone."""

from collections.abc import Sequence

import numpy as np
from scipy.special import softmax

from compound_lib.weighing import fit_weights

STRENGTHS = np.linspace(0, 0.4, 41)  # of the correction for rare relations
MOST_COST = 0.0025  # the accuracy that the correction may be expected to cost
FLOOR = 0.01  # added to each relation's share, so that the very rarest are not lifted without end


def rarity(labels: np.ndarray, n_labels: int, row_weights: np.ndarray) -> np.ndarray:
    """For each relation, minus the logarithm of its share."""
    totals = np.bincount(labels[labels >= 0], row_weights[labels >= 0], n_labels)
    return -np.log(totals / totals.sum() + FLOOR)


def strength_of(scores: np.ndarray, rarity: np.ndarray, row_weights: np.ndarray) -> float:
    """The strongest correction that costs little accuracy, by the calibrated `scores` themselves.

    Counting right answers would be unsteady: a few compounds would decide between far strengths.
    """
    probabilities = softmax(scores, axis=1)

    def expected_accuracy(strength: float) -> float:
        chosen = (scores + strength * rarity).argmax(axis=1)
        return np.average(probabilities[np.arange(len(chosen)), chosen], weights=row_weights)

    least = expected_accuracy(0) - MOST_COST
    return max(strength for strength in STRENGTHS if expected_accuracy(strength) >= least)


def calibrate(
    members: Sequence[np.ndarray],
    gold: np.ndarray,
    row_weights: np.ndarray,
    rarity: np.ndarray | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """A weight per member, and an offset per relation.

    With `rarity`, rare relations are lifted as far as that costs little accuracy on dev.
    """
    weights, _ = fit_weights(np.array(members), gold, row_weights)
    scores = np.tensordot(weights, members, 1)
    if rarity is None:
        return weights, np.zeros(scores.shape[1])
    is_dev = gold >= 0
    offset = rarity * strength_of(scores[is_dev], rarity, row_weights[is_dev])
    (scale,), _ = fit_weights((scores + offset)[None], gold, row_weights)
    return scale * weights, scale * offset


def joint_probabilities(
    members: Sequence[np.ndarray], weights: np.ndarray, offset: np.ndarray
) -> np.ndarray:
    return softmax(np.tensordot(weights, members, 1) + offset, axis=1)
