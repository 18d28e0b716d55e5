"""Show progress on a terminal, once a step has taken more than a moment."""

import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import TypeVar

_DELAY_SECONDS = 1

Item = TypeVar("Item")


def show_progress(items: Iterable[Item], description: str, total: int, unit: str) -> Iterable[Item]:
    from tqdm import tqdm

    return tqdm(items, description, total, unit=unit, delay=_DELAY_SECONDS, disable=None, leave=False)


@contextmanager
def show_activity(description: str) -> Iterator[None]:
    """Show the elapsed time of a step whose size is not known."""
    from tqdm import tqdm

    finished = threading.Event()
    with tqdm(
        desc=description, bar_format="{desc} [{elapsed}]", delay=_DELAY_SECONDS, disable=None, leave=False
    ) as bar:

        def refresh_periodically() -> None:
            while not finished.wait(_DELAY_SECONDS):
                bar.update()

        thread = threading.Thread(target=refresh_periodically, daemon=True)
        thread.start()
        try:
            yield
        finally:
            finished.set()
            thread.join()
