"""Cache rendered tables and figures, keyed by their content and by the code that renders them."""

from collections.abc import Callable
from functools import cache
from pathlib import Path

from pipeline.storage.files import add_ignore_patterns, hash_code, hash_texts, replace_atomically
from pipeline.storage.study import DISPLAY_DIRECTORY, find_study_root


@cache
def _hash_display_code() -> str:
    return hash_code(["apa.py", "fonts.py", "report/*.py"], ["great-tables", "matplotlib", "plotnine"])


def ensure_cached_file(key: str, suffix: str, write: Callable[[Path], object]) -> Path:
    path = (find_study_root() or Path()) / DISPLAY_DIRECTORY / f"{hash_texts(_hash_display_code(), key)[:24]}.{suffix}"
    if not path.exists():
        add_ignore_patterns(path.parents[1], ["*"])
        with replace_atomically(path) as temporary_path:
            write(temporary_path)
    return path


def get_project_path(cached_path: Path) -> str:
    return f"{DISPLAY_DIRECTORY}/{cached_path.name}"
