"""Each run's headline results, and how they changed between two editions."""

import math

import pandas as pd

from pipeline.constants import OVERALL, Cause, Change, Verdict
from pipeline.schema import Row
from pipeline.stats._frames import build_table, to_rows
from pipeline.stats.comparison import find_model_slopes

_NUMBERS = ("n", "finished", "coherence", "ci_low", "ci_high", "gap", "slope")
# Another processor or linear algebra library moves a result by less than this.
_TOLERANCE = 1e-6


def build_scoreboard(
    runs: pd.DataFrame, samples: pd.DataFrame, verdicts: pd.DataFrame, gaps: pd.DataFrame, responsiveness: pd.DataFrame
) -> pd.DataFrame:
    """Give each run its verdict, its largest gap and the slope of its model, from the tables of those names.

    `Results.build_scoreboard` calls it, and fills in `analysis_sha256`.
    """
    # The gap of a very small sample of people would describe one of them.
    evaluable = verdicts.loc[verdicts["verdict"] != Verdict.NOT_EVALUABLE, "run"]
    largest_gaps = gaps[(gaps["foundation"] != OVERALL) & gaps["run"].isin(evaluable)]
    largest_gaps = largest_gaps.sort_values("gap", key=abs, ascending=False, kind="stable")
    largest_gaps = largest_gaps.drop_duplicates("run").rename(columns={"ci_low": "gap_low", "ci_high": "gap_high"})
    slopes = find_model_slopes(runs, responsiveness)[["run", "slope", "ci_low", "ci_high", "verdict"]]
    table = (
        runs.merge(verdicts, on="run")
        .merge(samples[["run", "ratings_sha256"]], how="left")
        .merge(largest_gaps[["run", "foundation", "gap", "gap_low", "gap_high"]], how="left")
        .merge(slopes.set_axis(["run", "slope", "slope_low", "slope_high", "slope_verdict"], axis=1), how="left")
    )
    return build_table("scoreboard", to_rows(table), with_run=True)


def _has_moved(previous: Row, current: Row) -> bool:
    for name in _NUMBERS:
        before, after = previous[name], current[name]
        if (before is None) != (after is None) or not math.isclose(before or 0, after or 0, abs_tol=_TOLERANCE):
            return True
    return previous["verdict"] != current["verdict"]


def _has_other_data(previous: Row, current: Row) -> bool:
    """A summary has no replies, so it is compared by its ratings."""
    has_replies = previous["replies_sha256"] and current["replies_sha256"]
    return any(
        previous[name] != current[name] for name in ["finished", "replies_sha256" if has_replies else "ratings_sha256"]
    )


def compare_scoreboards(previous: pd.DataFrame, current: pd.DataFrame) -> pd.DataFrame:
    """List the runs that were added, removed or changed between two `scoreboard` tables, giving `changes`.

    A run has changed if its verdict, its counts, its coherence, its largest gap or its slope has. The `cause` is
    `data` if only its replies differ, and `code` if they are the same: then the code, its parameters or the reference
    people differ. A slope that a model has from its assigned arm counts for that arm alone.
    """
    before, after = (
        {row["run"]: row for row in to_rows(table.assign(slope=table["slope"].where(table["assigned"])))}
        for table in (previous, current)
    )
    rows = []
    for run in after | before:
        old, new = before.get(run, {}), after.get(run, {})
        row = old | new | {"previous_verdict": old.get("verdict"), "verdict": new.get("verdict")}
        row |= {f"previous_{name}": old.get(name) for name in ("n", "coherence")}
        if not old:
            rows.append(row | {"change": Change.ADDED})
        elif not new:
            rows.append(row | {"change": Change.REMOVED, "n": None, "coherence": None})
        elif _has_moved(old, new):
            cause = Cause.DATA if old["analysis_sha256"] == new["analysis_sha256"] else Cause.BOTH
            rows.append(row | {"change": Change.CHANGED, "cause": cause if _has_other_data(old, new) else Cause.CODE})
    return build_table("changes", rows, with_run=True)
