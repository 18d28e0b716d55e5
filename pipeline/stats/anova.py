"""Two-way analysis of variance, and its use on the scores of one run."""

from collections.abc import Callable
from functools import cache
from itertools import combinations

import numpy as np
import pandas as pd

from pipeline.constants import ORDERED_CONDITIONS, Instrument
from pipeline.schema import Row
from pipeline.stats._frames import build_table
from pipeline.stats._matrix import CONDITION_TOO_SMALL, VARIANCE_TOLERANCE, RatingMatrix
from pipeline.stats._sharing import make_shareable

AnovaFunction = Callable[[pd.DataFrame], pd.DataFrame]
# Beyond this, the tail of the range of standard normal values is under the precision of a float.
_MAX_RANGE = 16


def _check_design(data: pd.DataFrame, dv: str, between: list[str]) -> str | None:
    cells, level_counts = data.groupby(between)[dv], data[between].nunique()
    if level_counts.min() < 2:
        return "a factor has one level"
    if cells.ngroups < level_counts.prod():
        return "a cell is empty"
    if cells.ngroups == len(data):
        return "no residual degrees of freedom"
    if cells.var().max() < VARIANCE_TOLERANCE:
        return "no residual variance"
    return None


def run_anova(data: pd.DataFrame, dv: str, between: list[str], fit: AnovaFunction | None = None) -> list[Row]:
    """Return one row per term, with a note if the design is not estimable. `fit` defaults to pingouin's type II."""
    import pingouin as pg

    if note := _check_design(data, dv, between):
        return [{"term": term, "note": note} for term in [*between, " x ".join(between)]]
    table = fit(data) if fit else pg.anova(data, dv=dv, between=between, ss_type=2)
    terms = table.iloc[:-1].rename(columns={"F": "f", "DF": "df", "p_unc": "p", "np2": "eta_squared"})
    return terms.assign(term=terms["Source"].str.replace("*", "x"), df_residual=table["DF"].iloc[-1]).to_dict("records")


@make_shareable
def _stack_scores(matrix: RatingMatrix) -> list[tuple[str, pd.DataFrame]]:
    """Return each instrument's scores, with one row per foundation, condition and cluster."""
    if not matrix.has_both_conditions:
        return []
    matrix, stacked = matrix.select_rows(np.isin(matrix.condition, ORDERED_CONDITIONS)), []
    cells = (matrix.condition == ORDERED_CONDITIONS[1]) * matrix.cluster_count + matrix.clusters
    _, first_rows, cell_indices, sizes = np.unique(cells, True, True, True)
    for instrument in matrix.instruments:
        scores = matrix.compute_foundation_scores(instrument)
        columns = {
            "condition": np.tile(matrix.condition[first_rows], len(scores)),
            "foundation": np.repeat(list(scores), len(sizes)),
            "score": np.concatenate([np.bincount(cell_indices, values) / sizes for values in scores.values()]),
        }
        stacked.append((instrument, pd.DataFrame(columns)))
    return stacked


def compute_condition_anova(ratings: pd.DataFrame) -> pd.DataFrame:
    """Test one run's scores by foundation and condition, for each instrument, giving `condition_anova`.

    Notes
    -----
    pingouin's ANOVA with type II sums of squares. An observation is a cluster's mean score in one condition.
    """
    matrix = RatingMatrix.from_frames(ratings)
    if not matrix.has_both_conditions:
        return build_table(
            "condition_anova", [{"instrument": name, "note": CONDITION_TOO_SMALL} for name in Instrument]
        )
    rows = [
        {"instrument": instrument, **term}
        for instrument, scores in _stack_scores(matrix)
        for term in run_anova(scores, "score", ["foundation", "condition"])
    ]
    return build_table("condition_anova", rows)


@cache
def _build_range_tail(group_count: int) -> Callable[[np.ndarray], np.ndarray]:
    """Return a spline of the upper tail of the range w of k standard normal values, up to _MAX_RANGE.

    The tail is 1 - k * integral of phi(z) (Phi(z + w) - Phi(z))^(k - 1) dz.
    """
    from scipy import interpolate, special

    nodes, weights = special.roots_legendre(96)
    z, z_weights = 8 * nodes, 8 * weights * np.exp(-32 * nodes**2) / np.sqrt(2 * np.pi)
    ranges = np.linspace(0, _MAX_RANGE, 1_001)
    interval_mass = special.ndtr(z + ranges[:, None]) - special.ndtr(z)
    return interpolate.make_interp_spline(ranges, 1 - group_count * interval_mass ** (group_count - 1) @ z_weights, k=5)


def compute_studentized_range_tail(ranges: np.ndarray, group_count: int, df: int) -> np.ndarray:
    """Return the upper tail of the studentised range, by Gauss-Legendre quadrature over all `ranges` at once.

    P(Q > q) is the mean over s of the normal range's tail at q s, where s^2 is chi-square(df) / df.
    scipy's studentized_range takes about 10 ms per value, which would dominate the time of a run.
    """
    from scipy import special

    s_low, s_high = np.sqrt(special.chdtri(df, [1 - 1e-13, 1e-13]) / df)
    nodes, weights = special.roots_legendre(40)
    s = s_low + (s_high - s_low) * (nodes + 1) / 2
    s_weights = weights * np.exp((df - 1) * np.log(s) - df * (s**2 - 1) / 2)
    tails = _build_range_tail(group_count)(np.multiply.outer(ranges, s).clip(max=_MAX_RANGE))
    return np.clip(tails @ s_weights / s_weights.sum(), 0, 1)


def compute_condition_tukey(ratings: pd.DataFrame) -> pd.DataFrame:
    """Compare every pair of the cells of `compute_condition_anova`, giving `condition_tukey`.

    Notes
    -----
    The Tukey-Kramer test: se = sqrt(pooled variance * (1 / n1 + 1 / n2)), and sqrt(2) * |difference| / se follows
    the studentised range.
    """
    rows = []
    for instrument, scores in _stack_scores(RatingMatrix.from_frames(ratings)):
        cells = scores.groupby(["foundation", "condition"], sort=False)["score"].agg(["mean", "size", "var"])
        means, sizes, variances = cells.to_numpy(float).T
        df = len(scores) - len(cells)
        if not (sum_of_squares := np.nansum(variances * (sizes - 1))) > VARIANCE_TOLERANCE:
            continue
        first, second = np.array(list(combinations(range(len(cells)), 2))).T
        names = np.array(["/".join(cell) for cell in cells.index])
        pairs = pd.DataFrame({"instrument": instrument, "first": names[first], "second": names[second]})
        pairs["difference"] = difference = means[first] - means[second]
        pairs["se"] = se = np.sqrt(sum_of_squares / df * (1 / sizes[first] + 1 / sizes[second]))
        pairs["p"] = compute_studentized_range_tail(np.sqrt(2) * abs(difference) / se, len(cells), df)
        rows += pairs.to_dict("records")
    return build_table("condition_tukey", rows)
