"""The commands other than `collect`, `report` and `site`, and the Python API, from the shipped study to 400 runs."""

import csv
import sys
from functools import partial
from pathlib import Path

from benchmarks.measuring import Cost, measure_alternately, measure_command, print_ratio
from benchmarks.studies import clear_caches, create_benchmark_study
from pipeline.storage.study import Study
from tests.support.studies import COMMAND, ORIGINAL, create_sample

LOAD_EVERY_TABLE = "from pipeline import Results; results = Results(); [results[name] for name in results.names]"


def _measure_hypocrisy(study: Path, *arguments: object) -> Cost:
    return measure_command([*COMMAND, *arguments], study)


def _measure_study(name: str, study: Path, repeats: int) -> Cost:
    """Returns the cost of an export from cold."""
    run = Study(study).load_runs()[-1].name
    export, _, _, _, status, pandas = measure_alternately(
        {
            f"{name}: export, from cold": lambda: _measure_hypocrisy(clear_caches(study), "export", "tables"),
            f"{name}: export, unchanged": partial(_measure_hypocrisy, study, "export", "tables"),
            f"{name}: Python API, every table, unchanged": partial(
                measure_command, [sys.executable, "-c", LOAD_EVERY_TABLE], study
            ),
            f"{name}: show": partial(_measure_hypocrisy, study, "show", run),
            f"{name}: status, unchanged": partial(_measure_hypocrisy, study, "status"),
            "import pandas": partial(measure_command, [sys.executable, "-c", "import pandas"], study),
        },
        repeats,
    )
    print_ratio("status against importing pandas", status.seconds / pandas.seconds, "2 or less")
    return export


def _measure_import(work_directory: Path, people: int) -> Cost:
    study = create_benchmark_study(work_directory / "importing")
    with (study / "survey.csv").open("w", newline="") as file:
        csv.writer(file).writerows([ORIGINAL.items, *create_sample(n=people, seed=None).ratings.tolist()])
    return _measure_hypocrisy(study, "import", "survey.csv")


def run_benchmarks(work_directory: Path, repeats: int) -> None:
    measure_alternately(
        {
            "--help": partial(_measure_hypocrisy, work_directory, "--help"),
            "init": lambda: _measure_hypocrisy(create_benchmark_study(work_directory / "outer"), "init", "inner"),
            "fetch, with the files at hand": lambda: _measure_hypocrisy(
                create_benchmark_study(work_directory / "fetching"), "fetch"
            ),
            "import, 200 people": partial(_measure_import, work_directory, 200),
            "import, 20,000 people": partial(_measure_import, work_directory, 20_000),
        },
        repeats,
    )
    study = create_benchmark_study(work_directory / "study", shipped=True)
    _measure_study("shipped", study, repeats)
    measure_alternately({"shipped: bundle": partial(_measure_hypocrisy, study, "bundle")}, repeats)
    exports = {
        n: _measure_study(f"{n} runs", create_benchmark_study(work_directory / "study", simulated=n), repeats)
        for n in (10, 100, 400)
    }
    print_ratio("export from 10 to 100 runs, time", exports[100].seconds / exports[10].seconds, "11 or less")
    print_ratio("export from 10 to 100 runs, memory", exports[100].megabytes / exports[10].megabytes, "11 or less")
