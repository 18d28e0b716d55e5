"""Load the frames of one run that statistics take."""

from pathlib import Path

import pandas as pd
import pyarrow as pa

from pipeline.errors import UserError
from pipeline.storage.files import CorruptFileError
from pipeline.storage.forms import Form
from pipeline.storage.runs import AUTHORS_RATINGS_FILE, Run
from pipeline.validate.parquet import SCHEMAS, build_item_table, build_rating_table, read_parquet_table

INPUT_NAMES = (*SCHEMAS, "items", "authors_ratings")


def convert_to_frame(table: pa.Table) -> pd.DataFrame:
    frame = table.to_pandas()
    return frame.assign(persona=frame["persona"].astype("Int32")) if "persona" in frame else frame


def filter_ratings(ratings: pd.DataFrame, where: str | None) -> pd.DataFrame:
    try:
        return ratings.query(where, local_dict={}, global_dict={}) if where else ratings
    except (SyntaxError, NameError, KeyError, TypeError, ValueError) as error:
        raise UserError(f"where={where!r} failed ({error}). Use the columns {', '.join(ratings)}.") from None


def load_authors_ratings(run: Run, form: Form) -> pd.DataFrame:
    """Return the ratings that the original authors parsed, for the conversations that pass the attention checks."""
    path = run.directory / AUTHORS_RATINGS_FILE
    if not path.exists():
        return convert_to_frame(SCHEMAS["ratings"].empty_table())
    try:
        wide = pd.read_csv(path, usecols=["conversation", "condition", *form.items]).dropna()
    except ValueError as error:
        raise CorruptFileError(path, error) from None
    for item in form.items.values():
        if item.passes:
            wide = wide[wide[item.id].isin(item.passes)]
    respondents = pa.Table.from_pandas(wide[["conversation", "condition"]].assign(persona=None))
    return convert_to_frame(
        build_rating_table(form, run.metadata.kind, respondents, wide[list(form.items)].to_numpy(int))
    )


def _widen_covariates(covariates: pd.DataFrame) -> pd.DataFrame:
    """Return one row per person and one column per covariate, which is numeric if all of its values are."""
    wide = covariates.pivot(index="conversation", columns="covariate", values="text")[covariates["covariate"].unique()]
    for name, texts in wide.items():
        if texts.dropna().str.fullmatch(r"-?(0|[1-9]\d*)(\.\d+)?").all():
            wide[name] = texts.astype(float)
    return wide.rename_axis(columns=None).reset_index()


def load_input(name: str, run: Run, form: Form, parquet_directory: Path, where: str | None = None) -> pd.DataFrame:
    """Load one of INPUT_NAMES. `where` filters the ratings, and drops the items that have none left."""
    if name == "authors_ratings":
        return filter_ratings(load_authors_ratings(run, form), where)
    if name == "items":
        items = build_item_table(form)
        if where and len(ratings := load_input("ratings", run, form, parquet_directory, where)):
            assigned_ratings = load_input("assigned_ratings", run, form, parquet_directory, where)
            return items[items["item"].isin([*ratings["item"].unique(), *assigned_ratings["item"].unique()])]
        return items
    if name not in SCHEMAS:
        raise UserError(f"There is no input {name}. The inputs are {', '.join(INPUT_NAMES)}.")
    frame = convert_to_frame(read_parquet_table(parquet_directory, name))
    if name == "covariates":
        return _widen_covariates(frame)
    return filter_ratings(frame, where) if name.endswith("ratings") else frame
