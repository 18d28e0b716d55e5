"""Write the tables that a site offers: all results, and the rows of the runs that may be passed on."""

from functools import partial
from pathlib import Path
from typing import Any

import pyarrow as pa

from pipeline.publish.export import iterate_batches, write_codebook, write_csv, write_parquet
from pipeline.results.results import ROW_LEVEL_TABLES, Results
from pipeline.schema import Row
from pipeline.stats._frames import build_frame
from pipeline.storage.study import Study
from pipeline.tables import TABLES

# These are the report's own, and so follow its thresholds.
_REPORTED_TABLES = ("scoreboard", "changes")


def write_downloads(study: Study, findings: dict[str, Any], directory: Path) -> list[Row]:
    """Write each table that has rows, and return its `file` and its `description`."""
    results, files = Results(study.root), []
    results._withhold_private_rows()
    directory.mkdir(parents=True)
    write_codebook(directory)
    for name in dict.fromkeys([*_REPORTED_TABLES, *TABLES]):
        get_batches = partial(iterate_batches, results, name)
        if name in _REPORTED_TABLES:
            get_batches = partial(list, [pa.Table.from_pandas(build_frame(findings[name], TABLES[name].columns))])
        if not any(map(len, get_batches())):
            continue
        # As CSV, the ratings of a hundred runs would take hundreds of megabytes.
        if name in ROW_LEVEL_TABLES:
            write_parquet(results, name, directory)
        else:
            write_csv(get_batches, directory / f"{name}.csv")
        file_name = f"{name}.parquet" if name in ROW_LEVEL_TABLES else f"{name}.csv"
        files.append({"file": file_name, "description": TABLES[name].description})
    return files
