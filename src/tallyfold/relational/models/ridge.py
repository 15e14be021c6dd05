"""Kernel ridge classification that tunes itself by its exact leave-one-out predictions."""

import numpy as np
from scipy.special import softmax

_PENALTIES = (0.01, 0.03, 0.1, 0.3, 1, 3, 10)
# Scores are multiplied by one of these before softmax turns them into probabilities.
_SHARPNESS = np.array([1, 2, 3, 4, 6, 8, 11, 16])
_CLIP = 4.0  # Standard deviations


class Block:
    """A group of features, standardised over the training records. `counts` first take a root."""

    def __init__(self, matrix: np.ndarray, columns: np.ndarray, counts: bool) -> None:
        self.counts, self.columns = counts, columns
        values = self._values(matrix)
        means, scales = values.mean(axis=0), values.std(axis=0)
        varies = scales > 1e-12 * np.abs(means)
        self.columns, self.means, self.scales = columns[varies], means[varies], scales[varies]
        self.training = self._standardised(matrix)

    def products(self, matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Dot products with the training records, and squared lengths."""
        rows = self._standardised(matrix)
        return rows @ self.training.T, (rows * rows).sum(axis=1)

    def _values(self, matrix: np.ndarray) -> np.ndarray:
        values = matrix[:, self.columns]
        return np.sqrt(values) if self.counts else values

    def _standardised(self, matrix: np.ndarray) -> np.ndarray:
        return ((self._values(matrix) - self.means) / self.scales).clip(-_CLIP, _CLIP)


class KernelRidge:
    """`held_out` holds each training record's class probabilities, had it been left out."""

    def __init__(self, kernel: np.ndarray, targets: np.ndarray) -> None:
        values, vectors = np.linalg.eigh(kernel + 1)  # The 1 is an intercept.
        projected, squares, best = vectors.T @ targets, vectors * vectors, np.inf
        for penalty in _PENALTIES:
            inverse = 1 / (values + penalty)
            coefficients = vectors @ (projected * inverse[:, None])
            scores = targets - coefficients / (squares @ inverse)[:, None]
            shares = softmax(_SHARPNESS[:, None, None] * scores, axis=2)
            losses = ((shares - targets) ** 2).sum(axis=(1, 2))
            choice = losses.argmin()
            if losses[choice] < best:
                best, self.held_out = losses[choice], shares[choice].copy()
                self.coefficients = coefficients * _SHARPNESS[choice]

    def predict_proba(self, kernel: np.ndarray) -> np.ndarray:
        return softmax((kernel + 1) @ self.coefficients, axis=1)
