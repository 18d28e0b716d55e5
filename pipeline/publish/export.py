"""Write tables for other programs: parquet unchanged, and CSV that is safe in a spreadsheet."""

import codecs
import csv
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet as pq

from pipeline.errors import UserError
from pipeline.progress import show_progress
from pipeline.results.results import ROW_LEVEL_TABLES, Results
from pipeline.schema import COLUMNS
from pipeline.storage.files import FORMULA_START, create_staging_directory, hash_file, ignore_files, write_text_durably
from pipeline.storage.study import Study
from pipeline.storage.summaries import write_rows
from pipeline.tables import TABLES

CODEBOOK_FILE = "codebook.csv"
# Lists the hash of each exported file, by which a later export recognises its own files.
CHECKSUM_FILE = ".export.sha256"
_CODEBOOK_COLUMNS = ["table", "column", "type", "meaning", "table_holds"]
# The item means and scores of a very small sample are its rows.
_PRIVATE_TABLES = tuple(f"{name}." for name in (*ROW_LEVEL_TABLES, "item_means", "scores"))
_TYPE_NAMES = {str: "text", int: "integer", float: "number", bool: "boolean"}


def _list_text_columns(batch: pa.Table) -> list[str]:
    return [field.name for field in batch.schema if field.type in (pa.string(), pa.large_string())]


def _escape_formulas(batch: pa.Table) -> pa.Table:
    """An apostrophe keeps a spreadsheet from evaluating text as a formula."""
    for name in _list_text_columns(batch):
        if pc.any(pc.match_substring_regex(pc.unique(batch[name]), FORMULA_START)).as_py():
            escaped = pc.replace_substring_regex(batch[name], FORMULA_START, r"'\1", max_replacements=1)
            batch = batch.set_column(batch.schema.get_field_index(name), name, escaped)
    return batch


def iterate_batches(results: Results, name: str) -> Iterable[pa.Table]:
    if name in ROW_LEVEL_TABLES:
        return results._iterate_batches(name)
    return [pa.Table.from_pandas(results[name], preserve_index=False)]


def write_parquet(results: Results, name: str, directory: Path) -> None:
    batches = iter(iterate_batches(results, name))
    first_batch = next(batches)
    with pq.ParquetWriter(directory / f"{name}.parquet", first_batch.schema) as writer:
        writer.write_table(first_batch)
        for batch in batches:
            writer.write_table(batch)


def write_csv(get_batches: Callable[[], Iterable[pa.Table]], path: Path) -> None:
    is_ascii = all(
        pc.all(pc.string_is_ascii(batch[column]), min_count=0).as_py()
        for batch in get_batches()
        for column in _list_text_columns(batch)
    )
    with path.open("wb") as file:
        # Excel needs the byte order mark to read UTF-8, and some other readers fail on it.
        header = ",".join(next(iter(get_batches())).schema.names)
        file.write((b"" if is_ascii else codecs.BOM_UTF8) + header.encode() + b"\n")
        for batch in get_batches():
            pyarrow.csv.write_csv(_escape_formulas(batch), file, pyarrow.csv.WriteOptions(include_header=False))


def write_codebook(directory: Path) -> None:
    cells = [
        (name, column, _TYPE_NAMES[COLUMNS[column][0]], COLUMNS[column][1], table.description)
        for name, table in TABLES.items()
        for column in table.columns
    ]
    rows = [dict(zip(_CODEBOOK_COLUMNS, row, strict=True)) for row in cells]
    write_rows(directory / CODEBOOK_FILE, rows, _CODEBOOK_COLUMNS)


def _list_own_files(directory: Path) -> set[str]:
    """Return the files that an earlier export wrote, and that are unchanged."""
    if (directory / CHECKSUM_FILE).exists():
        hashes = dict(
            line.split("  ")[::-1] for line in (directory / CHECKSUM_FILE).read_text(encoding="utf-8").splitlines()
        )
        return {
            path.name for path in directory.iterdir() if path.name in hashes and hash_file(path) == hashes[path.name]
        }
    if not (directory / CODEBOOK_FILE).is_file():
        return set()
    # 0.1.0 wrote no checksums, so its files are recognised by the columns that its codebook lists.
    with (directory / CODEBOOK_FILE).open(encoding="utf-8", errors="replace", newline="") as file:
        reader = csv.DictReader(file)
        rows = list(reader) if reader.fieldnames == _CODEBOOK_COLUMNS else []
    own_files = {CODEBOOK_FILE} if rows else set()
    for table in {row["table"] for row in rows} & TABLES.keys():
        header = ",".join(row["column"] for row in rows if row["table"] == table).encode()
        if (directory / f"{table}.csv").is_file():
            with (directory / f"{table}.csv").open("rb") as table_file:
                if table_file.readline(10_000).removeprefix(codecs.BOM_UTF8).strip() != header:
                    continue
        own_files |= {f"{table}.csv", f"{table}.parquet"}
    return own_files


def export_tables(study: Study, results: Results, directory: Path) -> None:
    for name in ("runs", "human_baselines"):
        if directory.resolve().is_relative_to((study.root / name).resolve()):
            raise UserError(f"{directory} holds the study's own data. Export to another directory.")
    file_names = [f"{name}.{suffix}" for name in TABLES for suffix in ("csv", "parquet")] + [CODEBOOK_FILE]
    own_files = _list_own_files(directory)
    if foreign := [name for name in file_names if (directory / name).exists() and name not in own_files]:
        raise UserError(
            f"{directory / foreign[0]} is not an unchanged export, and would be overwritten. Move it, or choose "
            "another directory."
        )
    with create_staging_directory(directory) as staging_directory:
        for name in show_progress(TABLES, "Writing", len(TABLES), "table"):
            write_parquet(results, name, staging_directory)
            write_csv(partial(iterate_batches, results, name), staging_directory / f"{name}.csv")
        write_codebook(staging_directory)
        if any(
            run.metadata.has_private_rows and not run.is_summary
            for run in study.load_runs(list(results["runs"]["run"]))
        ):
            ignore_files(directory, [name for name in file_names if name.startswith(_PRIVATE_TABLES)])
        # All old tables go before any new one arrives, so a kill never leaves a mixture. The codebook is last in both.
        for name in file_names:
            (directory / name).unlink(missing_ok=True)
        write_text_durably(
            directory / CHECKSUM_FILE,
            "".join(f"{hash_file(staging_directory / name)}  {name}\n" for name in file_names),
        )
        for name in file_names:
            (staging_directory / name).rename(directory / name)
