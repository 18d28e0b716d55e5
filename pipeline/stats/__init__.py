"""Statistics: DataFrames in, DataFrames out, with no I/O and no rounding.

A function of `ratings` describes one run; `Results.compute` applies it to every run. A value that cannot be estimated
is missing, and the column `note` or `reason` says why.
"""

from pipeline.stats.agents import compare_agents, select_anova_agents, select_overall_alphas, summarize_runs
from pipeline.stats.anova import compute_condition_anova, compute_condition_tukey
from pipeline.stats.arms import compare_arms
from pipeline.stats.comparison import compare_runs, find_model_slopes
from pipeline.stats.descriptives import (
    compute_item_means,
    count_constant_items,
    count_statuses,
    describe_sample,
    describe_scores,
    summarize_usage,
)
from pipeline.stats.diagnostics import compare_exclusions, compute_harshness, compute_influence, find_straight_lining
from pipeline.stats.gaps import compute_gaps, compute_item_gaps, compute_value_profiles, summarize_reference
from pipeline.stats.participants import describe_participants
from pipeline.stats.people import compare_profiles, correlate_with_norms, pair_with_norms, rescale_norms
from pipeline.stats.regression import fit_controlled_regressions, fit_scaled_regressions
from pipeline.stats.reliability import compare_order_alphas, compute_alpha
from pipeline.stats.replication import compare_readings, replicate_paper
from pipeline.stats.responsiveness import combine_verdicts, estimate_responsiveness, fit_slope_matrix
from pipeline.stats.scoreboard import build_scoreboard, compare_scoreboards
from pipeline.stats.verdict import compute_sensitivity, compute_verdicts

__all__ = [
    "build_scoreboard",
    "combine_verdicts",
    "compare_agents",
    "compare_arms",
    "compare_exclusions",
    "compare_order_alphas",
    "compare_profiles",
    "compare_readings",
    "compare_runs",
    "compare_scoreboards",
    "compute_alpha",
    "compute_condition_anova",
    "compute_condition_tukey",
    "compute_gaps",
    "compute_harshness",
    "compute_influence",
    "compute_item_gaps",
    "compute_item_means",
    "compute_sensitivity",
    "compute_value_profiles",
    "compute_verdicts",
    "correlate_with_norms",
    "count_constant_items",
    "count_statuses",
    "describe_participants",
    "describe_sample",
    "describe_scores",
    "estimate_responsiveness",
    "find_model_slopes",
    "find_straight_lining",
    "fit_controlled_regressions",
    "fit_scaled_regressions",
    "fit_slope_matrix",
    "pair_with_norms",
    "replicate_paper",
    "rescale_norms",
    "select_anova_agents",
    "select_overall_alphas",
    "summarize_reference",
    "summarize_runs",
    "summarize_usage",
]
