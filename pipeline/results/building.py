"""Compute all of one run's tables from its replies, and write them as a summary."""

from collections.abc import Callable, Iterable
from functools import cache, partial
from pathlib import Path

from pipeline import __version__
from pipeline.constants import MIN_DESCRIPTIVE_SAMPLE_SIZE, Kind, Status
from pipeline.results.catalog import RUN_STATISTICS
from pipeline.results.inputs import load_input
from pipeline.schema import Row
from pipeline.stats._frames import to_rows
from pipeline.stats._sharing import share_results
from pipeline.storage.forms import Form
from pipeline.storage.runs import Run
from pipeline.storage.summaries import Manifest, read_manifest, read_rows, write_manifest, write_rows
from pipeline.tables import TABLES
from pipeline.validate.parquet import validate_run

# Under 30 respondents, a row of `verdicts` is a count too.
_COUNT_TABLES = ("counts", "verdicts")


def _write_tables(directory: Path, manifest: Manifest, get_rows: Callable[[str], Iterable[Row]]) -> None:
    for name in manifest.tables:
        write_rows(directory / f"{name}.csv", get_rows(name), TABLES[name].run_columns)
    write_manifest(directory, manifest)


def build_run_tables(run: Run, form: Form, output_directory: Path) -> None:
    """Write the run's parquet files, and every statistic with its default parameters."""
    validate_run(run, form, output_directory)
    get_input = cache(partial(load_input, run=run, form=form, parquet_directory=output_directory))

    def compute_rows(name: str) -> list[Row]:
        statistic = RUN_STATISTICS[name]
        return to_rows(statistic.function(*map(get_input, statistic.inputs)))

    parameters = {
        name: statistic.defaults for name, statistic in RUN_STATISTICS.items() if statistic.applies_to(run.metadata)
    }
    with share_results():
        _write_tables(output_directory, Manifest(version=__version__, tables=parameters), compute_rows)


def write_summary(run: Run, tables_directory: Path, output_directory: Path) -> None:
    """Copy a run's tables, without any result that describes fewer than MIN_DESCRIPTIVE_SAMPLE_SIZE people."""
    manifest, is_human = read_manifest(tables_directory), run.metadata.kind == Kind.HUMAN
    counts = read_rows(tables_directory / "counts.csv")
    if is_human and sum(row["n"] for row in counts if row["status"] == Status.VALID) < MIN_DESCRIPTIVE_SAMPLE_SIZE:
        manifest.tables = {name: manifest.tables[name] for name in _COUNT_TABLES}

    def select_rows(name: str) -> list[Row]:
        rows = read_rows(tables_directory / f"{name}.csv")
        if is_human and name not in _COUNT_TABLES:
            return [row for row in rows if row.get("n", MIN_DESCRIPTIVE_SAMPLE_SIZE) >= MIN_DESCRIPTIVE_SAMPLE_SIZE]
        return rows

    output_directory.mkdir()
    _write_tables(output_directory, manifest, select_rows)
