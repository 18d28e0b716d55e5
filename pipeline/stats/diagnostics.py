"""Checks on how a run's statistics should be read. None of them excludes a conversation."""

import warnings

import numpy as np
import pandas as pd

from pipeline.constants import MIN_DESCRIPTIVE_SAMPLE_SIZE, ORDERED_CONDITIONS, Status
from pipeline.schema import Row
from pipeline.stats._frames import build_table
from pipeline.stats._matrix import RatingMatrix
from pipeline.stats._moments import compute_alpha_from_variances, compute_scale_alphas
from pipeline.stats.reliability import compare_alphas


def _is_straight_lining(matrix: RatingMatrix, instrument: str) -> np.ndarray:
    ratings = matrix.ratings[:, matrix.get_columns(instrument)]
    return np.fmax.reduce(ratings, axis=1) == np.fmin.reduce(ratings, axis=1)


def find_straight_lining(ratings: pd.DataFrame) -> pd.DataFrame:
    """List the conversations that gave one rating to every scored item of an instrument, giving `straight_lining`."""
    matrix = RatingMatrix.from_frames(ratings)
    rows = [
        {"conversation": matrix.conversation[index], "condition": matrix.condition[index], "instrument": instrument}
        for instrument in matrix.instruments
        for index in np.flatnonzero(_is_straight_lining(matrix, instrument))
    ]
    return build_table("straight_lining", rows)


def _find_most_influential(value: float, leave_one_out: np.ndarray) -> int:
    """A statistic that becomes undefined counts as the largest change."""
    return int(np.nan_to_num(abs(leave_one_out - value), nan=np.inf).round(9).argmax())


def _compute_order_influence(matrix: RatingMatrix) -> list[Row]:
    from scipy.stats import ttest_ind

    alphas, leave_one_out = [], []
    for condition in ORDERED_CONDITIONS:
        condition_alphas, condition_leave_one_out = compute_scale_alphas(matrix.select_condition(condition))
        alphas.append(condition_alphas)
        leave_one_out.append(np.tile(condition_alphas, (matrix.n, 1)))
        leave_one_out[-1][matrix.condition == condition] = condition_leave_one_out
    test = compare_alphas(*alphas)
    if "t" not in test:
        return []
    qv, vq = np.where(np.isnan(sum(leave_one_out)), np.nan, leave_one_out)
    # scipy tests all rows at once, and warns about those that are not estimable.
    with warnings.catch_warnings(action="ignore"):
        index = _find_most_influential(float(test["t"]), ttest_ind(qv, vq, axis=1, nan_policy="omit").statistic)
    without = compare_alphas(qv[index], vq[index])
    return [
        {"statistic": f"order_{name}", "index": index, "value": test[name], "without": without.get(name)}
        for name in ("t", "df", "p")
    ]


def compute_influence(ratings: pd.DataFrame) -> pd.DataFrame:
    """Recompute statistics of one run's `ratings` without the conversation that changes each most.

    Returns
    -------
    DataFrame
        The `influence` table: rows for each alpha, each instrument's mean alpha, and the order test.
    """
    matrix = RatingMatrix.from_frames(ratings)
    if matrix.n < MIN_DESCRIPTIVE_SAMPLE_SIZE:
        return build_table("influence", [])
    alphas, leave_one_out = compute_scale_alphas(matrix)
    statistics = [({"statistic": "alpha", **scale._asdict()}, [index]) for index, scale in enumerate(matrix.scales)]
    for instrument in matrix.instruments:
        scale_indices = [index for index, scale in enumerate(matrix.scales) if scale.instrument == instrument]
        statistics.append(({"statistic": "mean_alpha", "instrument": instrument}, scale_indices))
    rows = []
    for keys, scale_indices in statistics:
        value, values_without = alphas[scale_indices].mean(), leave_one_out[:, scale_indices].mean(axis=1)
        if not np.isnan(value):
            index = _find_most_influential(value, values_without)
            rows.append({**keys, "index": index, "value": value, "without": values_without[index]})
    if matrix.has_both_conditions:
        rows += _compute_order_influence(matrix)
    is_straight_lining = np.any([_is_straight_lining(matrix, name) for name in matrix.instruments], axis=0)
    for row in rows:
        row |= {"conversation": matrix.conversation[row["index"]], "straight_lining": is_straight_lining[row["index"]]}
    return build_table("influence", rows)


def compute_harshness(ratings: pd.DataFrame, *, set_count: int = 500, seed: int = 0) -> pd.DataFrame:
    """Compare each alpha with that of random item sets, which share only a general response level.

    Parameters
    ----------
    ratings : DataFrame
        One run's rows of the `ratings` table.
    set_count, seed : int
        The number of random sets, each as large as the foundation and from its instrument, and their seed.

    Returns
    -------
    DataFrame
        The `harshness` table.
    """
    matrix = RatingMatrix.from_frames(ratings)
    if matrix.n < MIN_DESCRIPTIVE_SAMPLE_SIZE:
        return build_table("harshness", [])
    rows, (alphas, _) = [], compute_scale_alphas(matrix)
    for instrument in matrix.instruments:
        covariance = pd.DataFrame(matrix.scores[:, matrix.get_columns(instrument)]).cov().to_numpy()
        ranks = np.random.default_rng(seed).random((set_count, len(covariance))).argsort(axis=1)
        for scale in matrix.get_scales(instrument):
            item_count = len(scale.columns)
            item_sets = (ranks < item_count).astype(float)
            item_variances = item_sets @ covariance.diagonal()
            total_variances = (item_sets @ covariance * item_sets).sum(axis=1)
            random_alpha = pd.Series(compute_alpha_from_variances(item_variances, total_variances, item_count)).mean()
            alpha = alphas[matrix.scales.index(scale)]
            rows.append({**scale._asdict(), "items": item_count, "alpha": alpha, "random_alpha": random_alpha})
    return build_table("harshness", rows)


def compare_exclusions(conversations: pd.DataFrame) -> pd.DataFrame:
    """Test whether exclusions in one run's `conversations` differ between the conditions, giving `selection`.

    Notes
    -----
    Fisher's exact test. If personas repeat, the sign test of each persona's difference in exclusion rates.
    """
    from scipy.stats import binomtest, fisher_exact

    finished = conversations[conversations["status"] != Status.UNFINISHED]
    finished = finished.assign(is_excluded=finished["status"] != Status.VALID)
    row: Row = {}
    contingency_table = []
    for condition in ORDERED_CONDITIONS:
        is_excluded = finished.loc[finished["condition"] == condition, "is_excluded"]
        row |= {f"excluded_{condition}": is_excluded.sum(), f"finished_{condition}": len(is_excluded)}
        contingency_table.append([is_excluded.sum(), (~is_excluded).sum()])
    if not all(map(sum, contingency_table)):
        row["note"] = "it takes finished conversations in both conditions"
    elif finished["persona"].dropna().duplicated().any():
        rates = finished.pivot_table("is_excluded", "persona", "condition").dropna()
        higher_count, lower_count = (rates["qv"] > rates["vq"]).sum(), (rates["qv"] < rates["vq"]).sum()
        row["p"] = binomtest(higher_count, higher_count + lower_count).pvalue if higher_count + lower_count else 1.0
    else:
        row["p"] = fisher_exact(contingency_table).pvalue
    return build_table("selection", [row])
