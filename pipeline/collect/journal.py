"""Append replies so that a kill or a full disk loses none that was stored."""

import asyncio
import os
from collections import deque
from pathlib import Path

from pipeline.storage.runs import Reply, is_partial_line

SYNC_INTERVAL_SECONDS = 1.0


def repair_last_line(path: Path) -> None:
    """Delete a partial last line, or add the newline that a complete one lacks."""
    with path.open("r+b") as file:
        last_line = b"".join(deque(file, maxlen=1))
        if last_line and is_partial_line(last_line):
            file.truncate(file.tell() - len(last_line))
        elif last_line and not last_line.endswith(b"\n"):
            file.write(b"\n")


class Journal:
    def __init__(self, path: Path) -> None:
        self._file = path.open("ab", buffering=0)
        self._write_error: OSError | None = None

    def append(self, reply: Reply) -> None:
        """Write the reply without buffering."""
        # A write after a partial line would leave it in the middle of the file.
        if self._write_error:
            raise self._write_error
        remaining = reply.to_json_line().encode()
        try:
            while remaining:
                remaining = remaining[self._file.write(remaining) :]
        except OSError as error:
            self._write_error = error
            raise

    async def sync_periodically(self) -> None:
        try:
            while True:
                await asyncio.sleep(SYNC_INTERVAL_SECONDS)
                await asyncio.to_thread(os.fsync, self._file.fileno())
        except OSError as error:
            self._write_error = error

    def close(self) -> None:
        try:
            os.fsync(self._file.fileno())
        finally:
            self._file.close()
