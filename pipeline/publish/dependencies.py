"""Find the files of a study that its documents use."""

import os
import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import unquote

from pipeline.publish.project import OUTPUT_DIRECTORY, SITE_DIRECTORY, list_documents, read_document
from pipeline.publish.scaffold import DATA_PATHS
from pipeline.storage.files import list_files, read_text
from pipeline.storage.study import PLAN_FILE

_SOURCE_SUFFIXES = {".qmd", ".md", ".j2", ".py", ".r", ".yml", ".yaml"}
_SOURCE_SUFFIXES |= {".css", ".scss", ".typ", ".lua", ".tex", ".html", ".js"}
_ASSET_SUFFIXES = {".bib", ".csl", ".png", ".jpg", ".jpeg", ".gif", ".svg", ".webp", ".pdf", ".docx", ".ttf", ".otf"}
_SUFFIX = r"\.[^\W\d]\w{0,7}"
# A bare path, a quoted one, or a value in YAML. The last two may have spaces.
_PATH_PATTERNS = (
    re.compile(rf"(?<![\w./%-])[\w./%-]{{1,300}}{_SUFFIX}\b"),
    re.compile(rf"""(?<=["'(<])[^"'()<>\n]{{1,200}}{_SUFFIX}(?=["')>])"""),
    re.compile(rf"(?:(?<=[:,-] )|(?<=\[))[^\n:,\[\]]{{1,200}}{_SUFFIX}(?=[,\]]| *$)", re.MULTILINE),
)
_IMPORT = re.compile(r"^ *(?:from +(\.*[\w.]*) +import +\(?([\w, ]*)|import +([\w., ]+))", re.MULTILINE)
_FONT_PATHS = re.compile(r"font-paths:((?:[^\n]*)(?:\n *- [^\n]*)*)")
_SKIPPED_DIRECTORIES = {"runs", "pipeline", "_data", OUTPUT_DIRECTORY, SITE_DIRECTORY}


@dataclass
class Dependencies:
    """Paths are relative to the study."""

    files: set[str] = field(default_factory=set)
    # The documents name these, but they may hold people's rows.
    data_files: set[str] = field(default_factory=set)
    # The absolute paths of named files outside the study.
    external_files: set[str] = field(default_factory=set)


def _list_references(root: Path, text: str) -> set[str]:
    references = {unquote(path) for pattern in _PATH_PATTERNS for path in set(pattern.findall(text))}
    for package, members, modules in _IMPORT.findall(text):
        names = [f"{package}.{member}" for member in re.findall(r"\w+", members)] + re.findall(r"[\w.]+", modules)
        for parts in (name.strip(".").split(".") for name in [package, *names]):
            for length in range(1, len(parts) + 1):
                references |= {"/".join(parts[:length]) + suffix for suffix in (".py", "/__init__.py")}
    for name in re.findall(r"(?<![\w./])\w[\w/-]*", " ".join(_FONT_PATHS.findall(text))):
        references.update(list_files(root, name))
    return references


def find_named_files(root: Path, document: Path, text: str) -> set[Path]:
    """Return the existing files that `text`, a part of `document`, names."""
    candidates = {
        candidate
        for reference in _list_references(root, text)
        for candidate in ((root / document).parent / reference, root / reference.lstrip("/"))
    }
    # Unlike Path.is_file, this also accepts a name that is too long for the file system.
    return {Path(os.path.abspath(path)) for path in candidates if os.path.isfile(path)}  # noqa: PTH100, PTH113


def list_configuration(root: Path, documents: Iterable[Path]) -> list[str]:
    """Return the files that Quarto reads without their being named."""
    names = [path.name for pattern in ("_*.yml", "_*.yaml") for path in root.glob(pattern)]
    names += [(parent / "_metadata.yml").as_posix() for path in documents for parent in path.parents]
    extension_files = list_files(root, "_extensions")
    return names + [name for name in extension_files if Path(name).suffix in _SOURCE_SUFFIXES | _ASSET_SUFFIXES]


def follow_references(root: Path, starts: Iterable[str | Path], skipped: Collection[Path] = ()) -> Dependencies:
    """Follow the paths and the imports in the files `starts`, recursively, but never into `skipped`."""
    root, dependencies = root.absolute(), Dependencies()
    pending = [root / start for start in starts]
    while pending:
        path = pending.pop()
        if not path.is_relative_to(root):
            dependencies.external_files.add(str(path))
            continue
        relative_path, suffix = path.relative_to(root), path.suffix.lower()
        name = relative_path.as_posix()
        is_skipped = relative_path in skipped or relative_path.parts[0] in _SKIPPED_DIRECTORIES
        if is_skipped or name in dependencies.files or not path.is_file():
            continue
        if suffix not in _SOURCE_SUFFIXES | _ASSET_SUFFIXES:
            dependencies.data_files.add(name)
            continue
        dependencies.files.add(name)
        if suffix in _SOURCE_SUFFIXES:
            pending += find_named_files(root, relative_path, read_document(path))
    return dependencies


def _list_prompt_files(root: Path) -> list[str]:
    text = read_text(root / PLAN_FILE) if (root / PLAN_FILE).exists() else ""
    names = re.findall(r"""^[^#\n]*\b(?:system_prompt|personas): *["']?([^"',}#\n]{1,200})""", text, re.MULTILINE)
    return [name.strip() for name in names if (root / name.strip()).is_file()]


def find_dependencies(root: Path) -> Dependencies:
    """Return what it takes to render the study elsewhere. A link to a file outside the study is not followed."""
    root, documents = root.resolve(), list_documents(root)
    templates = [name for name in list_files(root, "templates") if Path(name).suffix in _SOURCE_SUFFIXES]
    dependencies = follow_references(root, [PLAN_FILE, *documents, *list_configuration(root, documents), *templates])
    names = {*dependencies.files, *list_files(root, *DATA_PATHS), *_list_prompt_files(root)}
    document_names = {path.as_posix() for path in documents}
    files = {name for name in names if (root / name).resolve().is_relative_to(root)} | document_names
    return Dependencies(files, dependencies.data_files - files)
