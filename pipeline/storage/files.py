"""List, copy, read, validate, hash and atomically replace files."""

import hashlib
import json
import os
import re
import shutil
import sys
from collections.abc import Hashable, Iterable, Iterator
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, TypeVar

import yaml
from pydantic import BaseModel, ConfigDict, ValidationError

from pipeline.errors import UserError

MEGABYTE = 1_000_000
MAX_TEXT_BYTES = 2 * MEGABYTE
PACKAGE_DIRECTORY = Path(__file__).parents[1]
DATA_DIRECTORY = PACKAGE_DIRECTORY / "data"
# A spreadsheet evaluates a cell that starts with this, unless an apostrophe comes first.
FORMULA_START = r"^(\s*[=+@-])"

_VALIDATION_MESSAGES = {
    "extra_forbidden": "not a known field",
    "date_from_datetime_parsing": "give a date such as 2024-05-13",
}

Model = TypeVar("Model", bound=BaseModel)


class StrictModel(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, defer_build=True)


class CorruptFileError(UserError):
    def __init__(self, location: Path | str, cause: Exception | str) -> None:
        reason = format_validation_error(cause) if isinstance(cause, ValidationError) else cause
        super().__init__(f"{location} is corrupt ({reason}). Restore it from git or a backup.")


def check_file_size(path: Path, max_bytes: int) -> None:
    if not path.is_file():
        raise UserError(f"There is no file {path}. Check the path, or restore the file.")
    if path.stat().st_size > max_bytes:
        raise UserError(f"{path} is larger than the limit of {max_bytes // MEGABYTE} MB. Split it, or check the path.")


def read_text(path: Path, max_bytes: int = MAX_TEXT_BYTES) -> str:
    """Read a user's text file in UTF-8, UTF-16 or Windows-1252."""
    from charset_normalizer import from_bytes

    check_file_size(path, max_bytes)
    decoded = from_bytes(path.read_bytes(), cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1).best()
    if decoded is None:
        raise UserError(f"{path} is not text. Save it as UTF-8.")
    return str(decoded)


class _StringLoader(yaml.BaseLoader):
    """Leaves type conversion to the schema, so that the item `no` and the code `010` stay strings."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Hashable, Any]:
        mapping = super().construct_mapping(node, deep)
        if len(mapping) < len(node.value):
            raise yaml.MarkedYAMLError(problem="a key is given twice", problem_mark=node.start_mark)
        return {key: value for key, value in mapping.items() if value not in ("", "null", "~")}


def read_yaml(path: Path, schema: type[Model]) -> Model:
    try:
        return schema.model_validate(yaml.load(read_text(path), _StringLoader) or {})
    except (yaml.YAMLError, RecursionError) as error:
        raise UserError(f"{path} is not valid YAML. Fix the syntax error:\n{error}") from None
    except ValidationError as error:
        raise UserError(f"{path}: {format_validation_error(error)}. Fix the file and try again.") from None


def read_versioned_json(path: Path, schema: type[Model], max_format: int) -> Model:
    """Read a stored file whose `format` field is at most `max_format`."""
    try:
        fields = json.loads(path.read_bytes())
        if (file_format := fields["format"]) > max_format:
            raise UserError(f"{path} is in format {file_format}, newer than {max_format}. Upgrade moral-hypocrisy.")
        return schema.model_validate(fields)
    except (ValueError, KeyError, TypeError, RecursionError) as error:
        raise CorruptFileError(path, error) from None


def format_validation_error(error: ValidationError) -> str:
    """Describe the first five errors, with list indices counted from 1."""
    messages = []
    for details in error.errors()[:5]:
        location = " > ".join(str(key + 1) if isinstance(key, int) else key for key in details["loc"])
        message = _VALIDATION_MESSAGES.get(details["type"], details["msg"]).removeprefix("Value error, ")
        messages.append(f"{location}: {message}" if location else message)
    return "; ".join(messages)


def copy_file(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(source, target)


def list_files(root: Path, *relative_paths: str) -> Iterator[str]:
    """Yield the relative paths of the files at or under `relative_paths`, except hidden files and bytecode."""
    for relative_path in relative_paths:
        for path in [root / relative_path, *sorted((root / relative_path).rglob("*"))]:
            if path.is_file() and not path.name.startswith(".") and "__pycache__" not in path.parts:
                yield path.relative_to(root).as_posix()


@contextmanager
def create_staging_directory(parent: Path) -> Iterator[Path]:
    """Create a temporary directory in `parent`. Git ignores it, even if a killed process leaves it behind."""
    parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=".staging-", dir=parent) as directory:
        # The pattern is written under the final name before any data, so no data file is ever visible to git.
        Path(directory, ".gitignore").write_text("*\n", encoding="utf-8")
        yield Path(directory)


@contextmanager
def replace_atomically(path: Path) -> Iterator[Path]:
    """Yield a temporary path that replaces `path` when the block succeeds."""
    with create_staging_directory(path.parent) as directory:
        temporary_path = directory / f"file{path.suffix}"
        yield temporary_path
        temporary_path.replace(path)


def write_text_durably(path: Path, text: str) -> None:
    with replace_atomically(path) as temporary_path, temporary_path.open("w", encoding="utf-8", newline="\n") as file:
        file.write(text)
        file.flush()
        os.fsync(file.fileno())


def add_ignore_patterns(directory: Path, patterns: Iterable[str]) -> None:
    """Append the patterns that the .gitignore of `directory` lacks."""
    path = directory / ".gitignore"
    lines = read_text(path).splitlines() if path.exists() else []
    if missing := [pattern for pattern in patterns if pattern not in lines]:
        write_text_durably(path, "\n".join([*lines, *missing, ""]))


def ignore_files(directory: Path, names: Iterable[str]) -> None:
    add_ignore_patterns(directory, ["/" + re.sub(r"([*?\[\\ ])", r"\\\1", name) for name in names])


def hash_texts(*texts: str) -> str:
    return hashlib.sha256("\0".join(texts).encode(errors="surrogatepass")).hexdigest()


def hash_file(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def list_installed_packages() -> list[str]:
    """Each entry holds a package's name and version."""
    return sorted(path.name for directory in sys.path if directory for path in Path(directory).glob("*.dist-info"))


def hash_code(patterns: Iterable[str], libraries: Iterable[str]) -> str:
    """Hash the package files that match `patterns`, and the versions of `libraries`."""
    paths = sorted(path for pattern in patterns for path in PACKAGE_DIRECTORY.glob(pattern))
    return hash_texts(*map(hash_file, paths), *map(version, libraries))
