"""The studies that are timed."""

import shutil
from pathlib import Path

from pipeline.publish.scaffold import create_study
from pipeline.storage.study import Study
from tests.support.examples import add_many_runs


def create_benchmark_study(directory: Path, *, shipped: bool = False, simulated: int = 0) -> Path:
    """The simulated runs are drawn afresh each time, so that nothing can be tuned to them."""
    shutil.rmtree(directory, ignore_errors=True)
    create_study(directory, is_empty=not shipped)
    add_many_runs(Study(directory), simulated, seed=None)
    return directory


def clear_caches(study: Path) -> Path:
    for derived in ("_data", "_output", ".quarto"):
        shutil.rmtree(study / derived, ignore_errors=True)
    return study
