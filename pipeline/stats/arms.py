"""Runs of one model under different protocols."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable
from statistics import NormalDist

import pandas as pd

from pipeline.constants import MIN_VERDICT_SAMPLE_SIZE, Kind, Role, Source
from pipeline.schema import Row
from pipeline.stats._frames import build_table, to_rows
from pipeline.stats._matrix import VARIANCE_TOLERANCE
from pipeline.stats.regression import adjust_p_values
from pipeline.storage.forms import ORIGINAL_FORM

_SETTING_LABELS = {
    "form": "form",
    "temperature": "temperature",
    "reasoning_effort": "reasoning effort",
    "system_prompt_sha256": "system prompt",
    "structured": "structured replies",
    "personas_sha256": "personas",
    "token_limit": "token limit",
    "seed": "seed",
    "model": "route",
    "params": "provider settings",
}


def _rank_arm(arm: Row) -> tuple[bool | int | str, ...]:
    """Rank an arm by its departure from the original protocol, then by size. No result enters the rank."""
    return (
        arm["duplicate_of"] is not None,
        arm["personas"] > 0,
        arm["assigned"],
        arm["valid"] < MIN_VERDICT_SAMPLE_SIZE,
        arm["form"] != ORIGINAL_FORM,
        bool(arm["system_prompt_sha256"]),
        arm["structured"],
        -arm["valid"],
        sum(arm[setting] is not None for setting in ("temperature", "reasoning_effort", "params")),
        arm["run"],
    )


def _group_by_model(runs: Iterable[Row], per_pool: bool = False) -> list[list[Row]]:
    """A sample of people is a group of its own, and simulated runs never share one with real runs."""
    groups = defaultdict(list)
    for run in runs:
        scope = run["pool"] if per_pool else run["source"] == Source.SIMULATED
        groups[scope, run["kind"], run["model_id"] or run["run"]].append(run)
    return list(groups.values())


def _get_role(run: Row, reference: Row) -> Role:
    if run["duplicate_of"]:
        return Role.DUPLICATE
    if run["kind"] == Kind.HUMAN:
        return Role.PEOPLE
    if run["personas"]:
        return Role.PERSONA
    return Role.MODEL if run is reference else Role.ARM


def classify_runs(runs: list[Row]) -> pd.DataFrame:
    """Build the `runs` table, with each model's arms after it, then people and simulated runs."""
    first_run_by_hash: dict[tuple[str, str], str] = {}
    for run in sorted(runs, key=lambda run: (run["source"] != Source.ARCHIVE, -run["valid"], run["created"] or "")):
        keys = [(run["pool"], run[column]) for column in ("ratings_sha256", "first_ratings_sha256") if run.get(column)]
        run["duplicate_of"] = next((first_run_by_hash[key] for key in keys if key in first_run_by_hash), None)
        first_run_by_hash |= dict.fromkeys(keys, run["duplicate_of"] or run["run"])
    representatives = {min(arms, key=_rank_arm)["run"] for arms in _group_by_model(runs, per_pool=True)}
    models = _group_by_model(runs)
    models.sort(key=lambda arms: (arms[0]["source"] == Source.SIMULATED, arms[0]["kind"] == Kind.HUMAN))
    rows = []
    for arms in models:
        reference = min(arms, key=_rank_arm)
        for run in sorted(arms, key=lambda run: run is not reference):
            role = _get_role(run, reference)
            rows.append(
                {**run, "representative": run["run"] in representatives, "role": role, "model_group": reference["run"]}
            )
    # Tables and figures identify a run by its label.
    label_counts = Counter(row["label"] for row in rows)
    for row in rows:
        if label_counts[row["label"]] > 1 and row["label"] != row["run"]:
            row["label"] = f"{row['label']} ({row['run']})"
    return build_table("runs", rows, with_run=True)


def _format_setting(arm: Row, setting: str) -> str:
    value = arm[setting]
    if setting == "personas_sha256" and value:
        return f"{arm['personas_used'] or arm['personas']}, set {value[:6]}"
    if setting == "system_prompt_sha256":
        return f"own, {value[:6]}" if value else "the form's"
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return f"{value:g}"
    return "none" if value is None else str(value)


def _describe_differences(arm: Row, reference: Row) -> str:
    differences = [
        f"{label}: {_format_setting(arm, setting)} against {_format_setting(reference, setting)}"
        for setting, label in _SETTING_LABELS.items()
        if arm[setting] != reference[setting]
    ]
    if arm["form"] == reference["form"] and arm["pool"] != reference["pool"]:
        differences.append("the form's contents")
    return "; ".join(differences) or "no recorded setting"


def run_z_test(arm: Row, reference: Row, statistic: str, missing_note: str) -> Row:
    if arm[statistic] is None or reference[statistic] is None:
        return {"note": missing_note}
    se = math.hypot(arm[f"{statistic}_se"], reference[f"{statistic}_se"])
    if se < VARIANCE_TOLERANCE:
        return {"note": "neither arm varies"}
    difference, margin = arm[statistic] - reference[statistic], NormalDist().inv_cdf(0.975) * se
    interval = {"difference": difference, "ci_low": difference - margin, "ci_high": difference + margin}
    return {**interval, "z": difference / se, "p": math.erfc(abs(difference / se) / math.sqrt(2))}


def compare_arms(runs: pd.DataFrame, verdicts: pd.DataFrame) -> pd.DataFrame:
    """Compare each arm's coherence and consistency with its model's reference arm, giving `arm_differences`.

    Notes
    -----
    z = difference / sqrt(se_arm^2 + se_reference^2), with bootstrap standard errors. `p_holm` is adjusted within
    the model. The reference is the arm closest to the original protocol, and then the largest.
    """
    rows = []
    for arms in _group_by_model(to_rows(runs[~runs["assigned"]].merge(verdicts, on="run"))):
        reference = min(arms, key=_rank_arm)
        for arm in arms:
            if arm is not reference:
                keys = {name: arm[name] for name in ("model_id", "run")}
                keys |= {"reference": reference["run"], "differs_in": _describe_differences(arm, reference)}
                for statistic in ("coherence", "consistency"):
                    test = run_z_test(
                        arm, reference, statistic, "an arm has too few valid conversations, or does not vary"
                    )
                    if arm["duplicate_of"]:
                        test = {"note": "it repeats another run's ratings"}
                    rows.append({**keys, "statistic": statistic, **test})
    return adjust_p_values(build_table("arm_differences", rows, with_run=True), by="reference")
