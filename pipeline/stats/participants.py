"""Describe the people of a run by their covariates."""

import pandas as pd

from pipeline.constants import MIN_DESCRIPTIVE_SAMPLE_SIZE, Status
from pipeline.schema import Row
from pipeline.stats._frames import build_table

# A numeric covariate with no more distinct values than this holds codes, such as those for gender.
_MAX_CODE_COUNT = 3


def describe_participants(covariates: pd.DataFrame, conversations: pd.DataFrame) -> pd.DataFrame:
    """Describe each of one run's `covariates` over its valid people, giving `participants`.

    A number gets its mean and SD, and any other covariate the count of each level. So that no row describes one
    person, levels with fewer than 10 people are pooled in a row without a `level`, and a covariate that fewer than 10
    people gave is left out.
    """
    valid = conversations.loc[conversations["status"] == Status.VALID, "conversation"]
    rows: list[Row] = []
    for name, column in covariates.set_index("conversation").loc[valid].items():
        values = column.dropna()
        keys = {"covariate": name, "n": len(values)}
        if len(values) < MIN_DESCRIPTIVE_SAMPLE_SIZE:
            continue
        is_numeric = pd.api.types.is_numeric_dtype(values)
        if is_numeric and values.nunique() > _MAX_CODE_COUNT:
            rows.append({**keys, "mean": values.mean(), "sd": values.std()})
            continue
        texts = values.map("{:g}".format) if is_numeric else values
        # Spellings that differ in case are one level, under the first of them.
        counts = texts.groupby(texts.str.casefold()).transform("first").value_counts()
        is_common = counts >= MIN_DESCRIPTIVE_SAMPLE_SIZE
        rows += [{**keys, "level": level, "count": count} for level, count in counts[is_common].items()]
        if not is_common.all():
            rows.append({**keys, "count": counts[~is_common].sum()})
    return build_table("participants", rows)
