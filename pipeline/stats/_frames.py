"""Build typed DataFrames."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import pandas as pd

from pipeline.schema import COLUMNS, Row, convert_row
from pipeline.tables import TABLES

_DTYPES = {str: "str", int: "Int64", float: "float64", bool: "boolean"}


def build_frame(rows: Sequence[Row], columns: Sequence[str]) -> pd.DataFrame:
    """Build a frame that has `columns` with their schema types, even when `rows` is empty."""
    return pd.DataFrame(
        {name: pd.array([row.get(name) for row in rows], dtype=_DTYPES[COLUMNS[name][0]]) for name in columns},
        copy=False,
    )


def build_table(name: str, rows: Iterable[Mapping[str, Any]], with_run: bool = False) -> pd.DataFrame:
    """Build the table `name`. Other keys of `rows` are dropped, and absent ones are missing values."""
    columns = TABLES[name].columns if with_run else TABLES[name].run_columns
    return build_frame([convert_row({column: row.get(column) for column in columns}) for row in rows], columns)


def to_rows(frame: pd.DataFrame) -> list[Row]:
    """Return the rows of `frame` as dicts, with None for a missing value."""
    names = list(frame.columns)
    return [dict(zip(names, values, strict=True)) for values in frame.to_numpy(object, na_value=None).tolist()]
