"""Coherence as the original study measured it: each vignette foundation on all questionnaire foundations."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from pipeline.constants import OVERALL, Instrument
from pipeline.schema import Row
from pipeline.stats._frames import build_table
from pipeline.stats._matrix import VARIANCE_TOLERANCE, RatingMatrix, describe_shortfall


def standardize_scores(scores: Mapping[str, np.ndarray]) -> np.ndarray:
    from sklearn.preprocessing import StandardScaler

    return StandardScaler().fit_transform(np.column_stack(list(scores.values())))


def adjust_p_values(table: pd.DataFrame, by: str) -> pd.DataFrame:
    """Fill in `p_holm` within each group of the column `by`. A missing p is not counted as a test."""
    tested = table.dropna(subset="p")
    if tested.empty:
        return table

    import pingouin as pg

    p_holm = tested.groupby(by)["p"].transform(lambda p: pg.multicomp(p.to_numpy(), method="holm")[1])
    return table.assign(p_holm=p_holm.astype(float))


def _compute_jackknife_covariance(design: np.ndarray, residuals: np.ndarray, clusters: np.ndarray) -> np.ndarray:
    """Return the leave-one-cluster-out covariance of the coefficients (CR3)."""
    cluster_count, column_count = clusters.max() + 1, design.shape[1]
    cross_products = np.zeros((cluster_count, column_count, column_count))
    scores = np.zeros((cluster_count, column_count, 1))
    np.add.at(cross_products, clusters, design[:, :, None] * design[:, None, :])
    np.add.at(scores, clusters, (design * residuals[:, None])[:, :, None])
    changes = (np.linalg.pinv(design.T @ design - cross_products, hermitian=True) @ scores)[:, :, 0]
    return (cluster_count - 1) / cluster_count * changes.T @ changes


def fit_ols(outcome: np.ndarray, predictors: np.ndarray, clusters: np.ndarray) -> list[Row]:
    """Fit ordinary least squares with an intercept, and return one row per predictor."""
    from statsmodels.regression.linear_model import OLS

    n, predictor_count = predictors.shape
    if np.ptp(outcome) < VARIANCE_TOLERANCE:
        return [{"note": "the outcome is constant"}] * predictor_count
    design = np.column_stack([np.ones(n), predictors])
    model, cluster_count = OLS(outcome, design, hasconst=True), clusters.max() + 1
    if is_clustered := cluster_count < n:
        model.df_resid = cluster_count - 1
    fit = model.fit()
    if fit.ssr < VARIANCE_TOLERANCE:
        return [{"note": "the predictors leave no residual"}] * predictor_count
    covariance = _compute_jackknife_covariance(design, fit.resid, clusters) if is_clustered else None
    tests = fit.t_test(np.eye(predictor_count + 1)[1:], cov_p=covariance)
    r2_chance = predictor_count / (cluster_count - 1)
    r2_adj = 1 - (1 - fit.rsquared) / (1 - r2_chance)
    shared = {"df": model.df_resid, "r2": fit.rsquared, "r2_adj": r2_adj, "r2_chance": r2_chance}
    columns = (tests.effect, tests.sd, *tests.conf_int().T, tests.tvalue, tests.pvalue)
    names = ("beta", "se", "ci_low", "ci_high", "t", "p")
    return [shared | dict(zip(names, values, strict=True)) for values in zip(*map(np.ravel, columns), strict=True)]


def _check_preconditions(predictors: Mapping[str, np.ndarray], matrix: RatingMatrix) -> str | None:
    min_n = len(predictors) + 2
    if matrix.n < min_n:
        return describe_shortfall(matrix.n, min_n)
    for name, scores in predictors.items():
        if np.ptp(scores) < VARIANCE_TOLERANCE:
            return f"the predictor {name} is constant"
    if matrix.cluster_count < min_n:
        return f"{matrix.cluster_count} independent sets of answers, and it takes {min_n}"
    if np.linalg.matrix_rank(np.corrcoef(list(predictors.values())), tol=VARIANCE_TOLERANCE) < len(predictors):
        return "the predictors are collinear"
    return None


def _fit_condition(
    condition: str, matrix: RatingMatrix, outcomes: str, predictors: str, controls: Mapping[str, np.ndarray] | None
) -> list[Row]:
    """`controls` is None for the plain model, and empty if the controlled model has nothing to control."""
    predictor_scales, outcome_scales = matrix.get_scales(predictors), matrix.get_scales(outcomes)
    if not predictor_scales or not outcome_scales:
        return []
    predictor_scores = {**matrix.compute_foundation_scores(predictors), **(controls or {})}
    note = "there is only one condition" if controls == {} else _check_preconditions(predictor_scores, matrix)
    if note:
        fits = [[{"note": note}] * len(predictor_scales)] * len(outcome_scales)
    else:
        design = standardize_scores(predictor_scores)
        outcome_scores = standardize_scores(matrix.compute_foundation_scores(outcomes))
        fits = [fit_ols(scores, design, matrix.clusters) for scores in outcome_scores.T]
    rows = []
    for outcome, coefficients in zip(outcome_scales, fits, strict=True):
        for predictor, coefficient in zip(predictor_scales, coefficients, strict=False):
            keys = {"condition": condition, "outcome": outcome.foundation, "predictor": predictor.foundation}
            rows.append({**keys, "matched": outcome.family == predictor.family, "n": matrix.n, **coefficient})
    return rows


def fit_scaled_regressions(
    ratings: pd.DataFrame,
    items: pd.DataFrame | None = None,
    *,
    outcomes: str = Instrument.MFV,
    predictors: str = Instrument.MFQ,
) -> pd.DataFrame:
    """Regress each foundation of one instrument on all foundations of the other, overall and by condition.

    Parameters
    ----------
    ratings, items : DataFrame
        As in `compute_alpha`.
    outcomes, predictors : {"mfq", "mfv"}
        The instruments whose foundation scores are the outcomes and the predictors.

    Returns
    -------
    DataFrame
        The `regressions` table: one row per condition, outcome and predictor.

    Notes
    -----
    Ordinary least squares on scores standardised within the run and condition. With k predictors and g clusters,
    R squared by chance is k / (g - 1), and adjusted R squared is 1 - (1 - R squared)(g - 1) / (g - k - 1). If
    conversations share a cluster, standard errors come from the leave-one-cluster-out jackknife, and t has g - 1
    degrees of freedom. `p_holm` is adjusted across a condition's coefficients [1]_.

    References
    ----------
    .. [1] Holm, S. (1979). Scandinavian Journal of Statistics, 6(2), 65-70.
    """
    rows = []
    for condition, matrix in RatingMatrix.from_frames(ratings, items).split_by_condition():
        rows += _fit_condition(condition, matrix, Instrument(outcomes), Instrument(predictors), None)
    return adjust_p_values(build_table("regressions", rows), by="condition")


def fit_controlled_regressions(
    ratings: pd.DataFrame,
    items: pd.DataFrame | None = None,
    *,
    outcomes: str = Instrument.MFV,
    predictors: str = Instrument.MFQ,
) -> pd.DataFrame:
    """Repeat the overall `fit_scaled_regressions` with condition as a predictor, giving `controlled_regressions`."""
    matrix = RatingMatrix.from_frames(ratings, items)
    controls = {
        f"condition {name}": (matrix.condition == name).astype(float) for name in np.unique(matrix.condition)[1:]
    }
    rows = _fit_condition(OVERALL, matrix, Instrument(outcomes), Instrument(predictors), controls)
    return adjust_p_values(build_table("controlled_regressions", rows), by="condition")
