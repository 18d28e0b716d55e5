"""The function and the inputs that produce each exported table."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import pandas as pd

from pipeline import stats
from pipeline.constants import Kind
from pipeline.storage.runs import RunMetadata

FrameFunction = Callable[..., pd.DataFrame]


def _is_any(metadata: RunMetadata) -> bool:
    return True


def _is_assigned(metadata: RunMetadata) -> bool:
    return bool(metadata.settings.assigned)


def _is_natural(metadata: RunMetadata) -> bool:
    return not metadata.settings.assigned


def _is_human(metadata: RunMetadata) -> bool:
    return metadata.kind == Kind.HUMAN


def _has_covariates(metadata: RunMetadata) -> bool:
    return bool(metadata.covariates)


@dataclass(frozen=True)
class Statistic:
    function: FrameFunction
    inputs: tuple[str, ...] = ("ratings",)
    applies_to: Callable[[RunMetadata], bool] = _is_natural

    @property
    def defaults(self) -> dict[str, Any]:
        return dict(getattr(self.function, "__kwdefaults__", None) or {})


# The inputs are one run's frames. A summary holds these tables.
RUN_STATISTICS = {
    "counts": Statistic(stats.count_statuses, ("conversations",), _is_any),
    "samples": Statistic(stats.describe_sample),
    "usage": Statistic(stats.summarize_usage, ("replies",), _is_any),
    "item_means": Statistic(stats.compute_item_means),
    "scores": Statistic(stats.describe_scores),
    "constant_items": Statistic(stats.count_constant_items, ("ratings", "items")),
    "alpha": Statistic(stats.compute_alpha, ("ratings", "items")),
    "order_tests": Statistic(stats.compare_order_alphas),
    "regressions": Statistic(stats.fit_scaled_regressions, ("ratings", "items")),
    "controlled_regressions": Statistic(stats.fit_controlled_regressions, ("ratings", "items")),
    "condition_anova": Statistic(stats.compute_condition_anova),
    "condition_tukey": Statistic(stats.compute_condition_tukey),
    "verdicts": Statistic(stats.compute_verdicts),
    "sensitivity": Statistic(stats.compute_sensitivity),
    "straight_lining": Statistic(stats.find_straight_lining),
    "influence": Statistic(stats.compute_influence),
    "harshness": Statistic(stats.compute_harshness),
    "selection": Statistic(stats.compare_exclusions, ("conversations",)),
    "readings": Statistic(stats.compare_readings, ("ratings", "conversations", "authors_ratings")),
    "responsiveness": Statistic(stats.estimate_responsiveness, ("assigned_ratings", "ratings", "items"), _is_assigned),
    "slopes": Statistic(stats.fit_slope_matrix, ("assigned_ratings", "ratings", "items"), _is_assigned),
    "reference_samples": Statistic(stats.summarize_reference, ("ratings", "items"), _is_human),
    "participants": Statistic(stats.describe_participants, ("covariates", "conversations"), _has_covariates),
}

_ANOVA_INPUTS = ("anova_agents", "alpha", "human_alpha")
# The inputs are tables of the whole study, and `forms` is the result of Results.describe_forms.
STUDY_STATISTICS = {
    "overview": Statistic(stats.summarize_runs, ("alpha", "regressions", "human_alpha", "human_regressions")),
    "anova_agents": Statistic(stats.select_anova_agents, ("runs", "alpha", "human_alpha")),
    "instrument_anova": Statistic(partial(stats.compare_agents, factor="instrument"), _ANOVA_INPUTS),
    "foundation_anova": Statistic(partial(stats.compare_agents, factor="foundation"), _ANOVA_INPUTS),
    "arm_differences": Statistic(stats.compare_arms, ("runs", "verdicts")),
    "norms": Statistic(stats.correlate_with_norms, ("runs", "item_means", "human_item_means")),
    "value_profiles": Statistic(
        stats.compute_value_profiles, ("runs", "item_means", "scores", "samples", "forms", "human_reference")
    ),
    "gaps": Statistic(stats.compute_gaps, ("value_profiles", "human_reference")),
    "item_gaps": Statistic(stats.compute_item_gaps, ("runs", "item_means", "forms", "human_reference")),
    "profiles": Statistic(stats.compare_profiles, ("runs", "item_means", "human_item_means")),
}
