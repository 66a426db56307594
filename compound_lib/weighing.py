"""How far to trust each of several models, judged by held-out labels."""

import numpy as np
import scipy  # which loads `scipy.optimize` at its first use: tagging never needs it
from scipy.special import log_softmax


def fit_weights(
    scores: np.ndarray,
    gold: np.ndarray,
    row_weights: np.ndarray,
    usual: np.ndarray | None = None,
    pull: float = 1,
) -> tuple[np.ndarray, float]:
    """The weight of each model (first axis) that makes the gold labels likeliest, and the loss.

    A few rows may all be right. A `pull` towards the `usual` weights, by default equal ones, keeps
    that from meaning certainty.
    """
    start = np.full(len(scores), 1 / len(scores)) if usual is None else usual
    known = gold >= 0
    scores = scores[:, known].astype(float)
    gold = gold[known]
    row_weights = row_weights[known]
    rows = np.arange(len(gold))
    total = row_weights.sum()
    of_gold = scores[:, rows, gold] @ row_weights

    def loss_and_gradient(weights: np.ndarray) -> tuple[float, np.ndarray]:
        logs = log_softmax(np.tensordot(weights, scores, 1), axis=1)
        loss = pull * np.square(weights - start).sum() - row_weights @ logs[rows, gold]
        expected = np.tensordot(scores, np.exp(logs) * row_weights[:, None], 2)
        return loss / total, (2 * pull * (weights - start) + expected - of_gold) / total

    best = scipy.optimize.minimize(
        loss_and_gradient, start, jac=True, bounds=[(0.01, None)] * len(start)
    )
    return best.x, best.fun
