"""Find or install Quarto, and run it. `python -m pipeline.publish.quarto ARGUMENTS` is `quarto ARGUMENTS`."""

import logging
import os
import re
import shutil
import signal
import subprocess
import sys
import sysconfig
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path

from filelock import FileLock
from platformdirs import user_cache_path

from pipeline.errors import UserError
from pipeline.publish.conda import ensure_conda_environment
from pipeline.publish.deferred import defer_html_blocks
from pipeline.storage.files import DATA_DIRECTORY, PACKAGE_DIRECTORY, create_staging_directory, hash_texts

QUARTO_VERSION = "1.9.38"
KERNEL_STARTUP_PATH = DATA_DIRECTORY / "execution" / "startup.py"
_MODULE = "pipeline.publish.quarto"
_LAUNCHERS = {
    "posix": ("quarto", f'#!/bin/sh\nexec "$(dirname "$0")/python" -m {_MODULE} "$@"\n'),
    "nt": ("quarto.cmd", f'@"%~dp0python.exe" -m {_MODULE} %*\n'),
}


def _find_installed_quarto() -> str | None:
    """Return the first Quarto on PATH that is not one of our launchers."""
    for directory in os.get_exec_path():
        if path := shutil.which("quarto", path=directory):
            with Path(path).open("rb") as file:
                if _MODULE.encode() not in file.read(200):
                    return path
    return None


def _install_launcher() -> None:
    """Give a virtual environment the command `quarto`. An entry point would overwrite a real one beside it."""
    name, script = _LAUNCHERS[os.name]
    path = Path(sysconfig.get_path("scripts"), name)
    if sys.prefix != sys.base_prefix:
        # The launcher may exist, or the environment may be read-only.
        with suppress(OSError), path.open("x", encoding="utf-8") as file:
            file.write(script)
            path.chmod(0o755)


class Quarto:
    """The Quarto on PATH, or else conda-forge's, with this interpreter and this copy of the package."""

    def __init__(self) -> None:
        environment = dict(os.environ)
        if not (path := _find_installed_quarto()):
            environment = ensure_conda_environment("quarto", QUARTO_VERSION, "https://quarto.org/docs/download")
            path = shutil.which("quarto", path=environment["PATH"])
            _install_launcher()
        if parser_path := environment.get("DENO_DOM_PLUGIN"):
            # conda-forge's build has a wrong path to its native HTML parser, and would use a slower one.
            environment["QUARTO_DENO_DOM"] = parser_path
        search_path = os.pathsep.join(filter(None, [str(PACKAGE_DIRECTORY.parent), environment.get("PYTHONPATH")]))
        self.path = str(path)
        self.environment = environment | {"QUARTO_PYTHON": sys.executable, "PYTHONPATH": search_path}
        self.environment.setdefault("PYTHONSTARTUP", str(KERNEL_STARTUP_PATH))
        self.environment.setdefault("OPENBLAS_NUM_THREADS", "1")
        # pyarrow's own allocator keeps about 40 MB that it has freed.
        self.environment.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")

    @cached_property
    def version(self) -> str:
        return subprocess.run([self.path, "--version"], env=self.environment, capture_output=True, text=True).stdout

    @contextmanager
    def _share_project_cache(self, directory: Path) -> Iterator[None]:
        """Quarto caches its analysis of a theme by content, but in the project, and each of ours is temporary."""
        local_directory = directory / ".quarto" / "project-cache"
        shared_directory = user_cache_path("moral-hypocrisy") / f"quarto-project-cache-{hash_texts(self.version)[:8]}"
        lock = FileLock(f"{shared_directory}.lock")
        with suppress(OSError), lock:
            shutil.copytree(shared_directory, local_directory)
        names = set(local_directory.glob("*"))
        yield
        if set(local_directory.glob("*")) - names - {local_directory / "deno-kv-file"}:
            with suppress(OSError), lock, create_staging_directory(shared_directory.parent) as staging_directory:
                shutil.copytree(local_directory, staging_directory / "new")
                if shared_directory.exists():
                    shared_directory.rename(staging_directory / "old")
                (staging_directory / "new").rename(shared_directory)

    def render(
        self, directory: Path, arguments: Sequence[str], subject: str, variables: Mapping[str, str] | None = None
    ) -> None:
        """Run `quarto render` in `directory`. `subject` names what is rendered, for an error message."""
        with self._share_project_cache(directory), defer_html_blocks(directory) as deferral:
            result = subprocess.run(
                [self.path, "render", *arguments],
                cwd=directory,
                env={**self.environment, **deferral, **(variables or {})},
                capture_output=True,
                encoding="utf-8",
                errors="replace",
            )
        if result.returncode:
            log = re.sub(r"\x1b\[[\d;]*m", "", result.stderr).strip()
            causes = re.findall(r"^(?:UserError|CorruptFileError|OutdatedStudyError): (.*)", log, re.MULTILINE)
            raise UserError(
                f"{subject}: {causes[-1]}" if causes else f"Quarto could not render {subject}:\n{log[-3000:]}"
            )


def main() -> int:
    logging.basicConfig(format="%(message)s")
    try:
        quarto = Quarto()
    except UserError as error:
        sys.exit(f"error: {error}")
    command = [quarto.path, *sys.argv[1:]]
    if os.name == "posix":
        os.execve(quarto.path, command, quarto.environment)
    # Quarto gets Ctrl-C too, and decides when to exit.
    signal.signal(signal.SIGINT, lambda *_: None)
    return subprocess.call(command, env=quarto.environment)


if __name__ == "__main__":
    sys.exit(main())
