"""Record the files that Python code opens, so that a cache of its result can depend on them."""

import os
import site
import sys
import sysconfig
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from importlib.util import source_from_cache
from pathlib import Path
from typing import Any

# Stands for an input that cannot be hashed.
NETWORK = "network:"
# Names the file to which a kernel appends its inputs.
INPUT_LOG_VARIABLE = "HYPOCRISY_INPUT_LOG"

_EVENTS = frozenset({"open", "os.listdir", "os.scandir", "sqlite3.connect", "socket.connect"})
_PACKAGE_PREFIX = f"{Path(__file__).parents[1]}{os.sep}"
# On Windows, the site directories include the root of the environment.
_SITE_DIRECTORIES = [
    name for name in (*site.getsitepackages(), site.getusersitepackages()) if name.endswith("-packages")
]
_LIBRARY_PREFIXES = tuple(directory + os.sep for directory in (sysconfig.get_path("stdlib"), *_SITE_DIRECTORIES))
_SYSTEM_PREFIXES = ("/proc/", "/sys/", "/dev/", "/usr/share/")
# Each takes an input's name, and whether it is opened only to be written.
_listeners: list[Callable[[str, bool], object]] = []


def is_library_path(name: str) -> bool:
    """Whether an absolute path is part of Python or of an installed library, and so is identified by a version."""
    return (name + os.sep).startswith(_LIBRARY_PREFIXES)


def _handle_event(event: str, arguments: tuple[Any, ...]) -> None:
    # Every call of id() is an event too, so most return here.
    if event not in _EVENTS or not _listeners:
        return
    # An import lists each directory of sys.path, but depends only on the module that it opens.
    if event == "os.listdir" and "importlib" in sys._getframe(1).f_code.co_filename:
        return
    if event == "socket.connect":
        name = NETWORK
    elif not isinstance(arguments[0], int):
        name = os.path.abspath(os.fsdecode(arguments[0] or "."))  # noqa: PTH100
        if "__pycache__" in name:
            with suppress(ValueError):
                name = source_from_cache(name)
        is_ignored = is_library_path(name) or (name + os.sep).startswith(_SYSTEM_PREFIXES)
        if "__pycache__" in name or (is_ignored and not name.startswith(_PACKAGE_PREFIX)):
            return
    else:
        return
    for listener in _listeners:
        listener(name, event == "open" and bool(arguments[2] & os.O_WRONLY))


@cache
def _install_hook() -> None:
    sys.addaudithook(_handle_event)


@contextmanager
def track_inputs() -> Iterator[set[str]]:
    """Collect the absolute paths of the files and directories that the block reads, other than libraries'."""
    _install_hook()
    names: set[str] = set()
    _listeners.append(lambda name, is_written: None if is_written else names.add(name))
    try:
        yield names
    finally:
        _listeners.pop()


def log_inputs() -> None:
    """Append each file that this process opens to the file that INPUT_LOG_VARIABLE names, if it is set."""
    if INPUT_LOG_VARIABLE not in os.environ:
        return
    log = Path(os.environ.pop(INPUT_LOG_VARIABLE)).open("ab", buffering=0)  # noqa: SIM115
    _install_hook()
    _listeners.append(cache(lambda name, _: log.write(os.fsencode(name) + b"\0")))
