"""Consistency: Cronbach's alpha, and whether the order of the instruments changes it."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from pipeline.constants import ORDERED_CONDITIONS
from pipeline.stats._frames import build_table
from pipeline.stats._matrix import (
    CONDITION_TOO_SMALL,
    VARIANCE_TOLERANCE,
    RatingMatrix,
    Scale,
    describe_shortfall,
    group_scales,
)
from pipeline.stats._moments import compute_scale_alphas
from pipeline.stats._sharing import make_shareable

MIN_ALPHA_SAMPLE_SIZE = 3


def estimate_alpha(items: np.ndarray, cluster_count: int) -> Mapping[str, float | str]:
    """Return alpha with its interval, or a note that says why it is not estimable."""
    import pingouin as pg
    from scipy.special import fdtri

    n, item_count = items.shape
    if n < MIN_ALPHA_SAMPLE_SIZE:
        return {"note": describe_shortfall(n, MIN_ALPHA_SAMPLE_SIZE)}
    if item_count < 2:
        return {"note": "the scale has one item"}
    if not (np.fmax.reduce(items) > np.fmin.reduce(items)).any():
        return {"note": "every item is constant"}
    if np.ptp(items.sum(axis=1)) == 0:
        return {"note": "the items' total never varies"}
    with np.errstate(divide="ignore", invalid="ignore"):
        alpha, _ = pg.cronbach_alpha(pd.DataFrame(items), nan_policy="pairwise")
    if not np.isfinite(alpha):
        return {"note": "too few respondents answered the same items"}
    # pingouin rounds its interval to three decimals, and takes every row as independent.
    df = cluster_count - 1
    ci_low, ci_high = 1 - (1 - alpha) * fdtri(df, df * (item_count - 1), [0.975, 0.025])
    return {"alpha": alpha, "ci_low": ci_low, "ci_high": ci_high}


def _group_part_scales(matrix: RatingMatrix) -> list[Scale]:
    """Return the foundations of each part, for the instruments that have several parts."""
    items = matrix.items
    items = items[items.groupby("instrument")["part"].transform("nunique") > 1]
    scales = group_scales(items.assign(instrument=items["instrument"] + "_" + items["part"]))
    parts = list(dict.fromkeys(scale.instrument for scale in scales))
    foundations = [scale.foundation for scale in matrix.scales]
    return sorted(scales, key=lambda scale: (parts.index(scale.instrument), foundations.index(scale.foundation)))


def compute_alpha(ratings: pd.DataFrame, items: pd.DataFrame | None = None) -> pd.DataFrame:
    """Compute Cronbach's alpha for each foundation, overall and by condition and part.

    Parameters
    ----------
    ratings : DataFrame
        One run's rows of the `ratings` table.
    items : DataFrame, optional
        The form's items, with the columns item, instrument, part, foundation and family. With it, a run without
        ratings still gets its rows, each with a note.

    Returns
    -------
    DataFrame
        The `alpha` table.

    Notes
    -----
    For k items, alpha = k / (k - 1) * (1 - sum of item variances / variance of the total) [1]_, from pairwise
    covariances if ratings are missing. The 95% limits are 1 - (1 - alpha) * F(g - 1, (g - 1)(k - 1)) [2]_, where g
    is the number of clusters.

    References
    ----------
    .. [1] Cronbach, L. J. (1951). doi:10.1007/BF02310555
    .. [2] Feldt, L. S., Woodruff, D. J., & Salih, F. A. (1987). doi:10.1177/014662168701100107

    Examples
    --------
    >>> results.compute(stats.compute_alpha).query("condition == 'overall'")  # doctest: +SKIP
    """
    whole_sample = RatingMatrix.from_frames(ratings, items)
    scales = whole_sample.scales + _group_part_scales(whole_sample)
    rows = []
    for condition, matrix in whole_sample.split_by_condition():
        for scale in scales:
            row = {"condition": condition, **scale._asdict(), "n": matrix.n, "items": len(scale.columns)}
            if matrix.n > 1:
                row["constant_items"] = " ".join(matrix.find_constant_items(scale.columns))
            rows.append({**row, **estimate_alpha(matrix.scores[:, scale.columns], matrix.cluster_count)})
    return build_table("alpha", rows)


@make_shareable
def compare_alphas(qv: np.ndarray, vq: np.ndarray) -> Mapping[str, float | str]:
    """Return Student's t and Cohen's d over the scales that have an alpha in both conditions."""
    import pingouin as pg

    is_estimated = ~np.isnan(qv + vq)
    qv, vq = qv[is_estimated], vq[is_estimated]
    if len(qv) < 2 or qv.var() + vq.var() < VARIANCE_TOLERANCE:
        return {"note": "too few alphas exist, or they do not vary"}
    test = pg.ttest(qv, vq, correction=False).iloc[0]
    means = {"alpha_qv": qv.mean(), "alpha_vq": vq.mean()}
    return {**means, "t": test["T"], "df": test["dof"], "p": test["p_val"], "d": pg.compute_effsize(qv, vq)}


def compare_order_alphas(ratings: pd.DataFrame) -> pd.DataFrame:
    """Compare the foundations' alphas between the conditions of one run's `ratings`, giving `order_tests`.

    Notes
    -----
    Student's t test and Cohen's d = (mean qv - mean vq) / pooled SD. Each foundation of each instrument is one
    observation in each condition.
    """
    matrix = RatingMatrix.from_frames(ratings)
    if not matrix.has_both_conditions:
        return build_table("order_tests", [{"note": CONDITION_TOO_SMALL}])
    alphas = [compute_scale_alphas(matrix.select_condition(condition))[0] for condition in ORDERED_CONDITIONS]
    return build_table("order_tests", [compare_alphas(*alphas)])
