"""Covariances and alphas of many resamples at once.

A resample is a column of weights, so every covariance of every resample comes from one matrix product.
"""

from collections.abc import Callable, Sequence
from itertools import combinations

import numpy as np

from pipeline.stats._matrix import VARIANCE_TOLERANCE, RatingMatrix
from pipeline.stats._sharing import make_shareable

Pair = tuple[int, int]


class Covariances:
    """Pooled within-group covariances of `pairs` of columns, each over the rows in which both are present."""

    def __init__(self, variables: np.ndarray, pairs: Sequence[Pair], groups: np.ndarray) -> None:
        self._pairs = pairs
        self._left, self._right = np.array(pairs).T
        self._is_complete = not np.isnan(variables).any()
        self._terms = [(groups == name, self._build_terms(variables[groups == name])) for name in np.unique(groups)]

    def _build_terms(self, variables: np.ndarray) -> list[np.ndarray]:
        """Return the per-row terms whose sums give the covariances."""
        present = ~np.isnan(variables)
        centered = np.nan_to_num(variables - np.nansum(variables, axis=0) / np.maximum(present.sum(axis=0), 1))
        left, right = centered[:, self._left], centered[:, self._right]
        if self._is_complete:
            return [left * right, np.ones((len(variables), 1)), centered]
        both_present = present[:, self._left] & present[:, self._right]
        return [left * right, both_present.astype(float), left * both_present, right * both_present]

    def _compute(self, sum_rows: Callable[[np.ndarray, np.ndarray], np.ndarray]) -> dict[Pair, np.ndarray]:
        centered_products = total_counts = np.zeros(1)
        for mask, terms in self._terms:
            products, counts, *sums = (sum_rows(term, mask) for term in terms)
            left_sums, right_sums = (sums[0][self._left], sums[0][self._right]) if self._is_complete else sums
            centered_products = centered_products + (products - left_sums * right_sums / np.maximum(counts, 1))
            total_counts = total_counts + counts
        return dict(zip(self._pairs, centered_products / np.maximum(total_counts - 1, 1), strict=True))

    def compute_weighted(self, weights: np.ndarray) -> dict[Pair, np.ndarray]:
        """Return one covariance per column of `weights`."""
        return self._compute(lambda term, mask: term.T @ weights[mask])

    def compute_leave_one_out(self) -> dict[Pair, np.ndarray]:
        """Return one covariance per omitted row, and last that of all rows. There must be a single group."""
        return self._compute(lambda term, _: (term.sum(axis=0) - np.vstack([term, np.zeros_like(term[:1])])).T)


def list_total_pairs(items: np.ndarray, columns: range, total_column: int) -> list[Pair]:
    """Return the pairs whose covariances sum to the variance of a scale's total.

    With a missing rating the total is undefined, so its variance is the sum of the pairwise covariance matrix.
    """
    if not np.isnan(items).any():
        return [(total_column, total_column)]
    return [(column, column) for column in columns] + 2 * list(combinations(columns, 2))


def compute_alpha_from_variances(item_variance: np.ndarray, total_variance: np.ndarray, item_count: int) -> np.ndarray:
    """Return k / (k - 1) (1 - item_variance / total_variance), or NaN where it is undefined."""
    correction = item_count / (item_count - 1) if item_count > 1 else np.nan
    return correction * (1 - item_variance / np.where(total_variance > VARIANCE_TOLERANCE, total_variance, np.nan))


def _compute_leave_one_out_alphas(items: np.ndarray) -> np.ndarray:
    """Return alpha without each row of `items`, and last with all rows."""
    columns = range(items.shape[1])
    item_pairs = [(column, column) for column in columns]
    total_pairs = list_total_pairs(items, columns, columns.stop)
    variables = np.column_stack([items, items.sum(axis=1)])
    pairs = list(dict.fromkeys(item_pairs + total_pairs))
    covariances = Covariances(variables, pairs, np.zeros(len(items))).compute_leave_one_out()
    return compute_alpha_from_variances(
        sum_covariances(covariances, item_pairs), sum_covariances(covariances, total_pairs), len(columns)
    )


@make_shareable
def compute_scale_alphas(matrix: RatingMatrix) -> tuple[np.ndarray, np.ndarray]:
    """Return each scale's alpha, and a matrix of the alphas without each conversation."""
    alphas = np.column_stack(
        [_compute_leave_one_out_alphas(matrix.scores[:, scale.columns]) for scale in matrix.scales]
    )
    return alphas[-1], alphas[:-1]


def sum_covariances(covariances: dict[Pair, np.ndarray], pairs: Sequence[Pair]) -> np.ndarray:
    return np.sum([covariances[pair] for pair in pairs], axis=0)
