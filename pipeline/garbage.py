"""Tune the garbage collector in the processes that this package starts."""

import atexit
import gc
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

_ALLOCATION_THRESHOLD = 20_000


@cache
def reduce_garbage_collection() -> None:
    """The libraries' many long-lived objects would be scanned during their import, and again at exit."""
    gc.set_threshold(_ALLOCATION_THRESHOLD)
    atexit.register(gc.freeze)


@contextmanager
def freeze_imports() -> Iterator[None]:
    """Never scan the objects that exist at the end of the block, which imports a large library."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
