"""Kernel ridge regression: a compound gets the labels of the training compounds that resemble it.

Features come as blocks, each compounds × 2 words × numbers. Per word, the blocks are centred,
scaled to equal length and joined. With L and R the RBF similarity of two left and two right
words, two compounds are as similar as L/2 + R + L·R.
"""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy import linalg

from compound_lib.files.archives import Arrays
from compound_lib.weighing import fit_weights

Blocks = Sequence[np.ndarray]
RIDGES = 0.1, 0.3, 1.0  # dev chooses one per task
EXACT_UP_TO = 16_000  # training rows. The exact method needs memory for rows × rows numbers,
LANDMARKS = 6_000  # so larger data is compared with this many rows only (Nyström's method).
BATCH = 1024


def _unit(blocks: Blocks, centre: np.ndarray, rows: slice | np.ndarray) -> np.ndarray:
    """Words × compounds × numbers."""
    centres = np.split(centre, np.cumsum([block.shape[2] for block in blocks])[:-1], axis=1)
    parts = [block[rows] - middle for block, middle in zip(blocks, centres, strict=True)]
    parts = [part / np.linalg.norm(part, axis=2, keepdims=True).clip(1e-6) for part in parts]
    return (np.concatenate(parts, axis=2) / len(parts) ** 0.5).swapaxes(0, 1).copy()


def _similarities(blocks: Blocks, model: Arrays) -> Iterator[tuple[slice, np.ndarray]]:
    """Of each batch of compounds, to each supporting compound."""
    support = model["support"].astype("float32")
    for start in range(0, len(blocks[0]), BATCH):
        rows = slice(start, start + BATCH)
        left, right = np.exp(_unit(blocks, model["centre"], rows) @ support.swapaxes(1, 2) - 1)
        yield rows, left / 2 + right + left * right


def _matrix(blocks: Blocks, model: Arrays) -> np.ndarray:
    matrix = np.empty((len(blocks[0]), model["support"].shape[1]), "float32")
    for rows, similarities in _similarities(blocks, model):
        matrix[rows] = similarities
    return matrix


def _cholesky(matrix: np.ndarray, ridge: float | np.ndarray) -> np.ndarray:
    """The factor of `matrix` with `ridge` added to its diagonal. `matrix` is overwritten."""
    matrix[np.diag_indices(len(matrix))] += np.float32(ridge)
    return linalg.cholesky(matrix.T, lower=True, overwrite_a=True, check_finite=False)


def _exact(kernel: np.ndarray, targets: np.ndarray, weights: np.ndarray) -> Iterator[np.ndarray]:
    """The coefficients for each ridge. A row that counts twice has half the ridge."""
    known = weights > 0
    for ridge in RIDGES:
        factor = _cholesky(kernel[np.ix_(known, known)], ridge / weights[known])
        coefficients = np.zeros_like(targets)
        coefficients[known] = linalg.cho_solve((factor, True), targets[known])
        yield coefficients


def _approximate(
    blocks: Blocks, model: Arrays, landmarks: np.ndarray, targets: np.ndarray, weights: np.ndarray
) -> Iterator[np.ndarray]:
    root = _cholesky(_matrix([block[landmarks] for block in blocks], model), 0.01)
    gram = np.zeros_like(root)
    moments = np.zeros((len(root), targets.shape[1]), "float32")
    for rows, similarities in _similarities(blocks, model):
        scale = np.sqrt(weights[rows, None]).astype("float32")
        features = linalg.solve_triangular(root, (scale * similarities).T, lower=True)
        gram += features @ features.T
        moments += features @ (scale * targets[rows])
    for ridge in RIDGES:
        solution = linalg.cho_solve((_cholesky(gram.copy(), ridge), True), moments)
        yield linalg.solve_triangular(root, solution, lower=True, trans="T")


def _as_logits(estimates: np.ndarray) -> np.ndarray:
    return np.log(estimates.clip(0) + 0.01)  # regression on 0 and 1 gives rough probabilities


def fit_kernel(
    blocks: Blocks, labels: np.ndarray, weights: np.ndarray, n_train: int, n_labels: Sequence[int]
) -> Arrays:
    """Learns from the first `n_train` rows. The others choose the ridge.

    Labels have a column per task, with -1 where there is none. Tasks are solved apart.
    """
    train = [block[:n_train] for block in blocks]
    dev = [block[n_train:] for block in blocks]
    train_weights, dev_weights = np.split(weights, [n_train])
    exact = n_train <= EXACT_UP_TO
    rng = np.random.default_rng(0)
    support = np.arange(n_train) if exact else rng.choice(n_train, LANDMARKS, replace=False)
    sums = np.hstack([np.einsum("i,ijk->jk", train_weights, block) for block in train])
    centre = (sums / train_weights.sum()).astype("float32")
    model = {"centre": centre, "support": _unit(train, centre, support).astype("float16")}
    kernel = _matrix(train, model) if exact else None
    to_dev = _matrix(dev, model)
    for task, size in enumerate(n_labels):
        gold, dev_gold = np.split(labels[:, task], [n_train])
        targets = (gold[:, None] == np.arange(size)).astype("float32")
        counted = np.where(gold >= 0, train_weights, 0)
        prior = np.average(targets, axis=0, weights=counted).astype("float32")
        if kernel is None:
            solutions = list(_approximate(train, model, support, targets - prior, counted))
        else:
            solutions = list(_exact(kernel, targets - prior, counted))
        logits = [_as_logits(to_dev @ solution + prior) for solution in solutions]
        losses = [fit_weights(scores[None], dev_gold, dev_weights)[1] for scores in logits]
        model[f"prior/{task}"] = prior
        model[f"coefficients/{task}"] = solutions[np.argmin(losses)]
    return model


def kernel_scores(model: Arrays, blocks: Blocks) -> np.ndarray:
    """Logits, with the tasks' labels side by side."""
    tasks = range(sum(name.startswith("prior/") for name in model))
    weights = np.hstack([model[f"coefficients/{task}"] for task in tasks])
    prior = np.hstack([model[f"prior/{task}"] for task in tasks])
    return np.vstack([_as_logits(s @ weights + prior) for _, s in _similarities(blocks, model)])
