"""Write and read a run's conversations, ratings and replies as typed parquet."""

from array import array
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from pipeline.constants import Instrument, Status
from pipeline.storage.forms import Form
from pipeline.storage.runs import Reply, Run
from pipeline.storage.transcripts import read_transcripts
from pipeline.validate.conversation import validate_conversation

_MISSING_RATING = -1
_TEXT = pa.string()
SCHEMAS = {
    "conversations": pa.schema(
        {"conversation": pa.int32(), "condition": _TEXT, "status": _TEXT, "detail": _TEXT, "persona": pa.int32()}
    ),
    "ratings": pa.schema(
        {"conversation": pa.int32(), "condition": _TEXT, "instrument": _TEXT, "item": _TEXT, "foundation": _TEXT}
        | {
            "rating": pa.int8(),
            "part": _TEXT,
            "family": _TEXT,
            "score": pa.int8(),
            "persona": pa.int32(),
            "kind": _TEXT,
        }
    ),
    "replies": pa.schema(
        {"version": _TEXT, "provider": _TEXT, "at": _TEXT}
        | {"input_tokens": pa.int64(), "output_tokens": pa.int64(), "cost": pa.float64()}
    ),
}
SCHEMAS["assigned_ratings"] = SCHEMAS["ratings"]
SCHEMAS["covariates"] = pa.schema({"conversation": pa.int32(), "covariate": _TEXT, "text": _TEXT})


def build_item_table(form: Form) -> pd.DataFrame:
    """Return one row per item, with its instrument, part, foundation, family and scale."""
    rows = []
    for part in form.parts:
        for item in part.items:
            family = item.foundation if part.instrument == Instrument.MFQ else form.matches.get(item.foundation or "")
            rows.append(
                (item.id, part.instrument.value, part.id, item.foundation, family, part.points[0], part.points[-1])
            )
    text_columns = ["item", "instrument", "part", "foundation", "family"]
    return pd.DataFrame(rows, columns=[*text_columns, "scale_low", "scale_high"]).astype(
        dict.fromkeys(text_columns, "str")
    )


def build_rating_table(form: Form, kind: str, respondents: pa.Table, ratings: np.ndarray) -> pa.Table:
    """Stack a matrix of `ratings`, with a row per respondent and a column per item, into the long `ratings` table."""
    is_reversed = [item.reverse for item in form.items.values()]
    point_sums = np.array([part.points[0] + part.points[-1] for part in form.part_by_item.values()])
    scores = np.where(is_reversed, point_sums - ratings, ratings)
    respondent_indices, item_indices = np.divmod(np.arange(ratings.size), len(form.items))
    items = pa.Table.from_pandas(build_item_table(form).drop(columns=["scale_low", "scale_high"]))
    is_missing = ratings.ravel() == _MISSING_RATING
    columns = {
        **{name: respondents[name].take(respondent_indices) for name in ("conversation", "condition", "persona")},
        **{name: items[name].take(item_indices) for name in items.column_names},
        "rating": pa.array(ratings.ravel(), mask=is_missing),
        "score": pa.array(scores.ravel(), mask=is_missing),
        "kind": pa.repeat(str(kind), ratings.size),
    }
    return pa.table(columns).select(SCHEMAS["ratings"].names).cast(SCHEMAS["ratings"])


def read_parquet_table(directory: Path, name: str) -> pa.Table:
    """Read one of SCHEMAS. For a file this small, a dataset and its threads cost more than the reading."""
    with pq.ParquetFile(directory / f"{name}.parquet") as file:
        return file.read(use_threads=False)


def validate_run(run: Run, form: Form, output_directory: Path) -> None:
    """Write one file for each of SCHEMAS. Ratings are sorted by conversation, then by the form's item order."""
    conversations, ratings = {}, {}
    replies: list[tuple[object, ...]] = []

    def record_replies() -> Iterator[Reply]:
        # Usage counts every stored reply, also one that a later copy replaced.
        for reply in run.read_replies():
            if not reply.assigned:
                replies.append(
                    (reply.model, reply.provider, reply.at, reply.input_tokens, reply.output_tokens, reply.cost)
                )
            yield reply

    for transcript in read_transcripts(run, form, record_replies()):
        validation, number = validate_conversation(transcript, form, run.metadata), transcript.conversation
        persona = transcript.replies[0].persona if transcript.replies else None
        conversations[number] = (number, transcript.condition, validation.status, validation.detail, persona)
        if validation.status == Status.VALID:
            ratings[number] = array("b", [validation.ratings.get(item, _MISSING_RATING) for item in form.items])
    tables = {}
    rows_by_table: dict[str, list[Any]] = {"conversations": sorted(conversations.values()), "replies": replies}
    rows_by_table["covariates"] = [
        (number, name, text) for name, texts in run.read_covariates().items() for number, text in enumerate(texts)
    ]
    for name, rows in rows_by_table.items():
        columns = list(zip(*rows, strict=True)) or [()] * len(SCHEMAS[name])
        tables[name] = pa.table(columns, schema=SCHEMAS[name])
    valid_numbers = np.array(sorted(ratings), int)
    matrix = np.array([ratings[number] for number in valid_numbers], np.int8).reshape(-1, len(form.items))
    tables["ratings"] = build_rating_table(form, run.metadata.kind, tables["conversations"].take(valid_numbers), matrix)
    # Assigned ratings are not the model's, so no statistic of `ratings` may see them.
    is_assigned = pc.and_(
        pc.equal(tables["ratings"]["instrument"], Instrument.MFQ.value), bool(run.metadata.settings.assigned)
    )
    tables["assigned_ratings"] = tables["ratings"].filter(is_assigned)
    tables["ratings"] = tables["ratings"].filter(pc.invert(is_assigned))
    for name, table in tables.items():
        pq.write_table(table, output_directory / f"{name}.parquet", write_statistics=False)
