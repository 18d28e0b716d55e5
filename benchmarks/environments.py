"""The alternatives, each installed apart, so that it changes none of our pinned versions."""

import subprocess
import sys
from pathlib import Path

from platformdirs import user_cache_path

from tests.support.studies import ROOT

INSPECT_VERSION = "0.3.299"
BASELINE_COMMIT = "29d5f7d"  # version 0.1.0
_UV = [sys.executable, "-m", "uv"]


def _install_packages(directory: Path, *arguments: str | Path) -> None:
    subprocess.run([*_UV, "venv", "--quiet", "--clear", "--python", sys.executable, directory], check=True)
    subprocess.run([*_UV, "pip", "install", "--quiet", "--python", directory, *arguments], check=True)


def clone_commit(commit: str, directory: Path) -> Path:
    subprocess.run(["git", "clone", "--quiet", ROOT, directory], check=True)
    subprocess.run(["git", "checkout", "--quiet", commit], cwd=directory, check=True)
    return directory


def ensure_inspect() -> Path:
    directory = user_cache_path("moral-hypocrisy") / f"inspect-ai-{INSPECT_VERSION}"
    if not (directory / "bin/inspect").exists():
        _install_packages(directory, "--compile-bytecode", f"inspect-ai=={INSPECT_VERSION}", "openai")
    return directory / "bin/inspect"


def ensure_baseline() -> Path:
    """Return the Python of an editable install of version 0.1.0."""
    directory = user_cache_path("moral-hypocrisy") / f"baseline-{BASELINE_COMMIT}"
    if not directory.exists():
        clone_commit(BASELINE_COMMIT, directory)
    if not (directory / ".venv/bin/hypocrisy").exists():
        _install_packages(directory / ".venv", "--constraint", directory / "constraints.txt", "--editable", directory)
    return directory / ".venv/bin/python"
