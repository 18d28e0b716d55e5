"""The estimates behind the verdict, and their cluster bootstrap."""

from typing import NamedTuple

import numpy as np

from pipeline.constants import Instrument
from pipeline.stats._matrix import VARIANCE_TOLERANCE, RatingMatrix
from pipeline.stats._moments import Covariances, Pair, compute_alpha_from_variances, list_total_pairs, sum_covariances
from pipeline.stats._sharing import make_shareable

_MAX_WEIGHTS_PER_BATCH = 4_000_000
# The arrays of a larger batch do not fit the processor's cache.
_MAX_DRAWS_PER_BATCH = 250


class Estimates(NamedTuple):
    """Each field has one value per resample."""

    coherence: np.ndarray
    specificity: np.ndarray
    ceiling: np.ndarray
    distinct: np.ndarray
    consistency: np.ndarray


class _ScaleVariables(NamedTuple):
    """The column of a scale's total, and the covariances that its alphas need."""

    total: int
    item_pairs: list[Pair]
    total_pairs: list[Pair]
    # Each item with the mean of the instrument's other foundations, and that mean with itself.
    item_rest_pairs: list[Pair]
    rest_pair: Pair


class CoherenceEstimator:
    def __init__(self, matrix: RatingMatrix) -> None:
        variables: list[np.ndarray] = []
        pairs: list[Pair] = []
        self._scales: list[_ScaleVariables] = []
        for scale in matrix.scales:
            items = matrix.scores[:, scale.columns]
            columns = range(len(variables), len(variables) + len(scale.columns))
            total, rest = columns.stop, columns.stop + 1
            other_columns = [column for column in matrix.get_columns(scale.instrument) if column not in scale.columns]
            variables += [*items.T, matrix.compute_means(scale.columns) * len(columns)]
            variables.append(matrix.compute_means(other_columns))
            item_pairs = [(column, column) for column in columns]
            item_rest_pairs = [(column, rest) for column in columns]
            total_pairs = list_total_pairs(items, columns, total)
            self._scales.append(_ScaleVariables(total, item_pairs, total_pairs, item_rest_pairs, (rest, rest)))
            pairs += [*item_pairs, *total_pairs, *item_rest_pairs, (rest, rest), (total, total)]

        # Pairs of scale indices: a questionnaire foundation, and a vignette foundation that has a match.
        self._matched: list[Pair] = []
        self._unmatched: list[Pair] = []
        for professed_index, professed in enumerate(matrix.scales):
            for judged_index, judged in enumerate(matrix.scales):
                if professed.instrument == Instrument.MFQ and judged.instrument == Instrument.MFV and judged.family:
                    group = self._matched if judged.family == professed.foundation else self._unmatched
                    group.append((professed_index, judged_index))
                    pairs.append((self._scales[professed_index].total, self._scales[judged_index].total))
        self._covariances = Covariances(np.column_stack(variables), list(dict.fromkeys(pairs)), matrix.condition)

    def compute_estimates(self, weights: np.ndarray) -> Estimates:
        covariances = self._covariances.compute_weighted(weights)
        alphas, distinct_alphas = zip(*(_compute_alphas(covariances, scale) for scale in self._scales), strict=True)
        coherence = self._compute_mean_correlation(covariances, self._matched)
        return Estimates(
            coherence=coherence,
            specificity=coherence - self._compute_mean_correlation(covariances, self._unmatched),
            ceiling=np.mean([np.sqrt(alphas[a] * alphas[b]) for a, b in self._matched], axis=0),
            distinct=np.mean([np.sqrt(distinct_alphas[a] * distinct_alphas[b]) for a, b in self._matched], axis=0),
            consistency=np.mean(alphas, axis=0),
        )

    def _compute_mean_correlation(self, covariances: dict[Pair, np.ndarray], scale_pairs: list[Pair]) -> np.ndarray:
        correlations = []
        for professed_index, judged_index in scale_pairs:
            x, y = self._scales[professed_index].total, self._scales[judged_index].total
            variance_product = _replace_zero_variance(covariances[x, x]) * _replace_zero_variance(covariances[y, y])
            correlations.append(covariances[x, y] / np.sqrt(variance_product))
        return np.mean(correlations, axis=0)


def _replace_zero_variance(variance: np.ndarray) -> np.ndarray:
    """Replace 0 by infinity, so that a ratio with this denominator is 0."""
    return np.where(variance > VARIANCE_TOLERANCE, variance, np.inf)


def _compute_alphas(covariances: dict[Pair, np.ndarray], scale: _ScaleVariables) -> tuple[np.ndarray, np.ndarray]:
    """Return alpha, and alpha of the items' residuals on the other foundations. Clip to [0, 1]; NaN becomes 0."""
    item_variance = sum_covariances(covariances, scale.item_pairs)
    total_variance = sum_covariances(covariances, scale.total_pairs)
    with_rest = np.array([covariances[pair] for pair in scale.item_rest_pairs])
    rest_variance = _replace_zero_variance(covariances[scale.rest_pair])
    residual_item_variance = item_variance - (with_rest**2).sum(axis=0) / rest_variance
    residual_total_variance = total_variance - with_rest.sum(axis=0) ** 2 / rest_variance
    alpha = compute_alpha_from_variances(item_variance, total_variance, len(with_rest))
    distinct_alpha = compute_alpha_from_variances(residual_item_variance, residual_total_variance, len(with_rest))
    return np.nan_to_num(alpha).clip(0, 1), np.nan_to_num(distinct_alpha).clip(0, 1)


@make_shareable
def bootstrap_estimates(matrix: RatingMatrix, draw_count: int, seed: int) -> tuple[Estimates, Estimates]:
    """Return the estimates for the sample, and for `draw_count` resamples of its clusters."""
    estimator, rng = CoherenceEstimator(matrix), np.random.default_rng(seed)
    cluster_count = matrix.cluster_count
    max_batch_size = min(_MAX_DRAWS_PER_BATCH, max(1, _MAX_WEIGHTS_PER_BATCH // matrix.n))
    batches = []
    for start in range(0, draw_count, max_batch_size):
        batch_size = min(max_batch_size, draw_count - start)
        drawn_clusters = rng.integers(cluster_count, size=(batch_size, cluster_count))
        flat_indices = drawn_clusters * batch_size + np.arange(batch_size)[:, None]
        weights = np.bincount(flat_indices.ravel(), minlength=cluster_count * batch_size).reshape(-1, batch_size)
        batches.append(estimator.compute_estimates(weights[matrix.clusters].astype(float)))
    return estimator.compute_estimates(np.ones((matrix.n, 1))), Estimates(*np.concatenate(batches, axis=1))
