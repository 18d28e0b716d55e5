"""Prepare the Jupyter kernel in which Quarto runs a document's cells."""

import atexit
import gc
import sys

from pipeline.garbage import freeze_imports, reduce_garbage_collection
from pipeline.storage.tracking import log_inputs

# A cell that imports more modules than this has loaded a library, whose objects are not garbage.
_MAX_SCANNED_MODULES = 50
_SHUTDOWN_TIMEOUT_SECONDS = 1


class _CellCollector:
    """Frees each cell's garbage, and scans its other objects no more."""

    def __init__(self) -> None:
        self._module_count = 0

    def prepare_cell(self, _: object) -> None:
        if not self._module_count:
            # Quarto's setup cell imports these, and its `%reset` would then scan them twice.
            # At start-up, building matplotlib's font cache could exceed the kernel's timeout.
            with freeze_imports():
                import matplotlib.pyplot  # noqa: F401
                import pandas  # noqa: F401
        self._module_count = len(sys.modules)

    def finish_cell(self, _: object) -> None:
        if len(sys.modules) - self._module_count <= _MAX_SCANNED_MODULES:
            gc.collect()
        gc.freeze()


def prepare_kernel() -> None:
    reduce_garbage_collection()
    log_inputs()
    if "ipykernel" not in sys.modules or not (shell := sys.modules["IPython"].get_ipython()):
        return
    collector = _CellCollector()
    shell.events.register("pre_run_cell", collector.prepare_cell)
    shell.events.register("post_run_cell", collector.finish_cell)
    # ipykernel can close its output while this thread still writes to it, and then hangs until it is terminated.
    if control_thread := shell.kernel.control_thread:
        atexit.register(control_thread.join, _SHUTDOWN_TIMEOUT_SECONDS)
