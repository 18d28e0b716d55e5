"""Each run's default tables, from its summary or from the cache. Reading them imports no scientific library."""

import os
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache, cached_property
from pathlib import Path

from pipeline import __version__
from pipeline.errors import UserError
from pipeline.garbage import reduce_garbage_collection
from pipeline.progress import show_progress
from pipeline.schema import Row
from pipeline.storage.files import (
    add_ignore_patterns,
    check_file_size,
    create_staging_directory,
    hash_code,
    hash_file,
    hash_texts,
    ignore_files,
)
from pipeline.storage.runs import (
    AUTHORS_RATINGS_FILE,
    COVARIATES_FILE,
    MAX_REPLIES_BYTES,
    PRIVATE_FILES,
    SUMMARY_DIRECTORY,
    Run,
)
from pipeline.storage.study import Study
from pipeline.storage.summaries import MANIFEST_FILE, Manifest, read_manifest, read_rows
from pipeline.tables import TABLES

_ANALYSIS_FILES = ["constants.py", "reasoning.py", "schema.py", "tables.py", "validate/*.py", "stats/*.py"]
_ANALYSIS_FILES += [f"storage/{name}.py" for name in ("files", "fingerprints", "forms", "quotations", "runs")]
_ANALYSIS_FILES += ["storage/summaries.py", "storage/transcripts.py"]
_ANALYSIS_FILES += [f"results/{name}.py" for name in ("building", "catalog", "inputs")]
_ANALYSIS_LIBRARIES = ["numpy", "pandas", "pingouin", "pyarrow", "scikit-learn", "scipy", "statsmodels"]
# Starting a worker process takes about as long as this many runs.
RUNS_PER_PROCESS = 15
# Holds the most processes that may analyse runs, this one included.
PROCESS_LIMIT_VARIABLE = "HYPOCRISY_PROCESS_LIMIT"


@cache
def hash_analysis_code() -> str:
    return hash_code(_ANALYSIS_FILES, _ANALYSIS_LIBRARIES)


class RunTables:
    def __init__(self, study: Study, run: Run) -> None:
        self.study, self.run = study, run
        self.is_summary, self.replies_sha256 = run.is_summary, None
        if run.is_summary:
            self.directory = run.directory / SUMMARY_DIRECTORY
            return
        check_file_size(run.replies_path, MAX_REPLIES_BYTES)
        self.replies_sha256 = hash_file(run.replies_path)
        other_inputs = [study.get_run_form_path(run), *run.directory.glob(AUTHORS_RATINGS_FILE)]
        other_inputs += run.directory.glob(COVARIATES_FILE)
        metadata = run.metadata.model_dump_json(
            include={"n": True, "kind": True, "source": True, "covariates": True, "settings": {"assigned"}}
        )
        key = hash_texts(
            __version__, hash_analysis_code(), metadata, self.replies_sha256, *map(hash_file, other_inputs)
        )
        self.directory = study.cache_directory / "runs" / run.directory.name / key[:24]

    @property
    def is_built(self) -> bool:
        return self.run.is_summary or (self.directory / MANIFEST_FILE).exists()

    @cached_property
    def manifest(self) -> Manifest:
        return read_manifest(self.directory)

    def read_rows(self, name: str) -> list[Row]:
        """Return no rows for a table that does not apply to the run, or that its summary lacks."""
        if name not in self.manifest.tables:
            return []
        path = self.directory / f"{name}.csv"
        try:
            return read_rows(path, TABLES[name].run_columns[:1])
        except UserError:
            if self.is_summary:
                raise
            self.build()
            return read_rows(path)

    def build(self) -> None:
        from pipeline.results.building import build_run_tables

        with create_staging_directory(self.study.cache_directory) as staging_directory:
            output_directory = staging_directory / "tables"
            output_directory.mkdir()
            build_run_tables(self.run, self.study.load_run_form(self.run), output_directory)
            shutil.rmtree(self.directory.parent, ignore_errors=True)
            self.directory.parent.mkdir(parents=True, exist_ok=True)
            output_directory.rename(self.directory)

    def write_summary(self, output_directory: Path) -> None:
        from pipeline.results.building import write_summary

        write_summary(self.run, self.directory, output_directory)

    def convert_to_summary(self) -> None:
        """From now on, answer only with what the run's summary would hold."""
        directory = self.directory / SUMMARY_DIRECTORY
        if not directory.exists():
            with create_staging_directory(self.directory) as staging_directory:
                self.write_summary(staging_directory / SUMMARY_DIRECTORY)
                (staging_directory / SUMMARY_DIRECTORY).rename(directory)
        self.is_summary, self.directory, self.manifest = True, directory, read_manifest(directory)


def _build_unless_locked(tables: RunTables, timeout: float = 0) -> None:
    """Leave a run that another process is building. With a `timeout` of -1, wait for it."""
    from filelock import FileLock, Timeout

    lock_path = tables.study.cache_directory / "locks" / hash_texts(tables.run.directory.name)[:24]
    with suppress(Timeout), FileLock(lock_path, timeout):
        if not tables.is_built:
            tables.build()


@contextmanager
def _start_workers(missing: list[RunTables]) -> Iterator[None]:
    """Let other processes build the runs beside this one, if there are enough runs and cores."""
    process_limit = int(os.environ.get(PROCESS_LIMIT_VARIABLE, len(missing)))
    with ExitStack() as stack:
        if (process_count := min(process_limit, len(missing) // RUNS_PER_PROCESS)) > 1:
            # Unlike the standard library's, this pool also starts from a notebook and from an unguarded script.
            from joblib.externals.loky import ProcessPoolExecutor, cpu_count

            if worker_count := min(process_count, cpu_count()) - 1:
                pool = ProcessPoolExecutor(worker_count, initializer=reduce_garbage_collection)
                stack.callback(pool.shutdown, kill_workers=True)
                # A run that fails in a worker stays unbuilt, and so fails again in this process.
                pool.map(_build_unless_locked, missing)
        yield


def ensure_run_tables(study: Study, runs: list[Run]) -> list[RunTables]:
    """Build the missing caches. Documents that render concurrently share the work."""
    all_tables = [RunTables(study, run) for run in runs]
    if missing := [tables for tables in all_tables if not tables.is_built]:
        # The cache holds every rating, so it ignores itself whatever the study's .gitignore says.
        add_ignore_patterns(study.cache_directory, ["*"])
        with _start_workers(missing):
            for tables in show_progress(missing, "Analysing", len(missing), "run"):
                _build_unless_locked(tables)
            for tables in missing:
                _build_unless_locked(tables, timeout=-1)
    return all_tables


def protect_private_rows(study: Study, run: Run) -> None:
    """Make git ignore the replies of a run with private rows, and write the summary that a clone renders from."""
    if run.metadata.has_private_rows and not run.is_summary:
        ignore_files(run.directory, PRIVATE_FILES)
        refresh_summary(study, run)


def refresh_summary(study: Study, run: Run) -> None:
    [tables] = ensure_run_tables(study, [run])
    with create_staging_directory(run.directory) as staging_directory:
        tables.write_summary(staging_directory / SUMMARY_DIRECTORY)
        shutil.rmtree(run.directory / SUMMARY_DIRECTORY, ignore_errors=True)
        (staging_directory / SUMMARY_DIRECTORY).rename(run.directory / SUMMARY_DIRECTORY)
