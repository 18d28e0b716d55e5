"""A study's Quarto project: its configuration and its documents."""

import re
from pathlib import Path
from typing import Any

import yaml
from pydantic import BaseModel, Field

from pipeline.errors import UserError
from pipeline.storage.files import read_text, read_yaml

OUTPUT_DIRECTORY = "_output"
SITE_DIRECTORY = "_site"
QUARTO_FILE = "_quarto.yml"
MAX_DOCUMENT_BYTES = 10**9
_FRONT_MATTER = re.compile(r"\s*---[ \t]*\n(.*?\n)(?:---|\.\.\.)[ \t]*$", re.DOTALL | re.MULTILINE)


class Project(BaseModel):
    render: list[str] | str = "*.qmd"
    execute_directory: str = Field("file", alias="execute-dir")


class _QuartoConfig(BaseModel):
    project: Project = Project.model_validate({})


def load_project(root: Path) -> Project:
    return read_yaml(root / QUARTO_FILE, _QuartoConfig).project


def read_document(path: Path) -> str:
    return read_text(path, MAX_DOCUMENT_BYTES).replace("\r\n", "\n")


def split_front_matter(text: str) -> tuple[str, str]:
    """Return a document's YAML block with its delimiters, and the rest."""
    end = match.end() if (match := _FRONT_MATTER.match(text)) else 0
    return text[:end], text[end:]


def parse_front_matter(text: str) -> dict[str, Any]:
    match = _FRONT_MATTER.match(text)
    return (match and yaml.safe_load(match[1])) or {}


def list_documents(root: Path) -> list[Path]:
    """Return the relative paths that `render:` in _quarto.yml selects."""
    patterns = load_project(root).render
    documents: dict[Path, None] = {}
    for pattern in [patterns] if isinstance(patterns, str) else patterns:
        glob = pattern.removeprefix("!").lstrip("/")
        if (root / glob).is_dir():
            glob = f"{glob.rstrip('/')}/**/*.qmd"
        elif glob.startswith("*."):
            glob = f"**/{glob}"
        matches = [path.relative_to(root) for path in sorted(root.glob(glob))]
        if pattern.startswith("!"):
            documents = {path: None for path in documents if path not in matches}
        elif not matches and "*" not in glob:
            raise UserError(f"{pattern} is missing. Restore it, or remove it from `render:` in {QUARTO_FILE}.")
        else:
            documents |= dict.fromkeys(
                path for path in matches if not any(part.startswith(("_", ".")) for part in path.parts)
            )
    return list(documents)
