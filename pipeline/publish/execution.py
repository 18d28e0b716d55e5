"""Run a document's cells through Quarto, and keep the resulting Markdown until a cell or an input changes."""

import json
import os
import re
import shutil
import sys
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from pipeline import __version__
from pipeline.publish.project import load_project, read_document, split_front_matter
from pipeline.publish.quarto import KERNEL_STARTUP_PATH, Quarto
from pipeline.publish.staging import Stage, create_stage
from pipeline.storage.files import (
    DATA_DIRECTORY,
    PACKAGE_DIRECTORY,
    hash_file,
    hash_texts,
    list_files,
    list_installed_packages,
    write_text_durably,
)
from pipeline.storage.study import DISPLAY_FILE_PATTERN, Study
from pipeline.storage.tracking import INPUT_LOG_VARIABLE, NETWORK

# A cell, inline code or an include.
_CODE = re.compile(r"^ *(`{3,}) *\{\w.*?^ *\1 *$|`\{\w+\}\s[^`]+`|\{\{< *(?:include|embed) .*?>\}\}", re.DOTALL | re.M)
# The result of such code depends on more than the files that Python opens.
_UNTRACKED = re.compile(
    r"`\{(?:r|julia|bash)\b|^ *[!%]|\b(?:now|today|time|getenv|system|exists|is_file)\(|\benviron\b|\bsubprocess\b",
    re.M,
)
_ECHOED_CELL = re.compile(r"^(`{3,}) ?\{\.\w+ \.cell-code.*?^\1$", re.DOTALL | re.MULTILINE)
# Whether a file is in these directories matters, also to code that never opens it.
_LISTED_DIRECTORIES = ("runs", "stimuli", "human_baselines", "templates")
_RESULT_FILE = "result.json"
_NO_TYPESETTING = {"theme": "none", "minimal": True, "embed-resources": False, "citeproc": False, "toc": False}


class Execution(BaseModel):
    """A document after its cells have run."""

    markdown: str
    # HTML that an output needs, such as a plotting library, by Quarto's option for where it goes.
    includes: dict[str, list[str]] = {}
    # The figures and other files of the outputs, by their path in the project.
    files: dict[str, Path] = {}

    def create_stage(self, root: Path, document: Path, is_html: bool, with_data: bool) -> Stage:
        stage = create_stage(root, document, _ECHOED_CELL.sub("", self.markdown), with_data)
        stage.files |= {name: root / path for name, path in self.files.items()}
        # Quarto merges every YAML block of a document into its metadata.
        blocks = [
            f"\n\n---\n{option}: {json.dumps([{'text': text} for text in texts])}\n---\n"
            for option, texts in self.includes.items()
        ]
        stage.files[document.as_posix()] = self.markdown + "".join(blocks if is_html else [])
        return stage


class _CacheEntry(BaseModel):
    key: str
    # The hash of each file or directory that the cells opened.
    inputs: dict[str, str | None]
    prose: list[str]
    execution: Execution


def _split_source(source: str) -> tuple[list[str], list[str]]:
    """Return the front matter with each piece of code, and the prose that follows each of those."""
    front_matter, body = split_front_matter(source)
    matches = list(_CODE.finditer(body))
    starts, ends = [0, *(match.end() for match in matches)], [*(match.start() for match in matches), len(body)]
    return [front_matter, *(match[0] for match in matches)], [body[a:b] for a, b in zip(starts, ends, strict=True)]


def _replace_prose(markdown: str, old_prose: list[str], new_prose: list[str]) -> str | None:
    """Apply edits of the prose to executed Markdown. Return None unless each has exactly one position in it."""
    edits = []
    for old, new in zip(old_prose, new_prose, strict=True):
        if old != new:
            # Quarto normalises the blank lines around a cell, so only the text between them is replaced.
            has_same_margins = bool(new.strip()) and old.split(old.strip() or "\0") == new.split(new.strip())
            if not has_same_margins or markdown.count(old.strip()) != 1:
                return None
            edits.append((markdown.index(old.strip()), len(old.strip()), new.strip()))
    for start, length, text in sorted(edits, reverse=True):
        markdown = markdown[:start] + text + markdown[start + length :]
    return markdown


def _hash_input(path: Path) -> str | None:
    try:
        if path.is_dir():
            return hash_texts(*sorted(entry.name for entry in path.iterdir() if entry.name[0] not in "._"))
        return hash_file(path) if path.is_file() else None
    except OSError:
        return None


def _select_inputs(root: Path, names: list[str], staging_directory: Path) -> list[Path]:
    """Leave out derived files, and the hidden directories in which libraries keep their caches and their history."""
    paths = []
    for path in map(Path, names):
        base = next((base for base in (PACKAGE_DIRECTORY, root) if path.is_relative_to(base)), Path(path.anchor))
        parts = path.relative_to(base).parts
        is_derived = (base == root and parts[:1] == ("_data",)) or path.is_relative_to(staging_directory)
        if not is_derived and not any(part.startswith(".") for part in parts[:-1]):
            paths.append(path)
    return paths


class Executor:
    """Executes one document for `target`, which is html or docx. The result for html also suits PDF."""

    def __init__(self, study: Study, quarto: Quarto, document: Path, target: str, variables: Mapping[str, str]) -> None:
        self._root, self._quarto, self._document = study.root.resolve(), quarto, document
        self._target, self._variables = target, variables
        self._source = read_document(self._root / document)
        self._code, self._prose = _split_source(self._source)
        name = hash_texts(document.as_posix(), target, json.dumps(variables, sort_keys=True))[:24]
        self._directory = Path(study.cache_directory.name, "executed", name)

    def execute(self) -> Execution:
        if len(self._code) == 1 or self._document.suffix != ".qmd":
            return Execution(markdown=self._source)
        stage = create_stage(self._root, self._document, "\n".join(self._code[1:]), with_data=True)
        key = self._compute_key(stage)
        return self._load_cached(key) or self._run_cells(stage, key)

    def _compute_key(self, stage: Stage) -> str:
        """It covers the files that the code names, since a library in C opens those unseen."""
        files = {
            name: file
            for name, file in stage.files.items()
            if isinstance(file, Path) and not name.startswith("_extensions/") and file.suffix != ".bib"
        }
        return hash_texts(
            *(__version__, str(PACKAGE_DIRECTORY), sys.version, self._quarto.version, *list_installed_packages()),
            Stage(dict(files), stage.external_files).compute_hash(),
            *list_files(self._root, *_LISTED_DIRECTORIES),
            *self._code,
        )

    def _load_cached(self, key: str) -> Execution | None:
        with suppress(OSError, ValueError):
            entry = _CacheEntry.model_validate_json((self._root / self._directory / _RESULT_FILE).read_bytes())
            if entry.key == key and all(_hash_input(self._root / name) == old for name, old in entry.inputs.items()):
                markdown = _replace_prose(entry.execution.markdown, entry.prose, self._prose)
                if markdown and all((self._root / path).is_file() for path in entry.execution.files.values()):
                    return entry.execution.model_copy(update={"markdown": markdown})
        return None

    def _run_cells(self, stage: Stage, key: str) -> Execution:
        filters = [{"at": "pre-ast", "path": str(DATA_DIRECTORY / "execution" / "discard.lua")}]
        stage.files[self._document.as_posix()] = self._source
        stage.files[".options.yml"] = json.dumps(_NO_TYPESETTING | {"filters": filters, "freeze": False})
        is_in_root = load_project(self._root).execute_directory == "project"
        arguments = [f"./{self._document}", "--to", self._target, "--metadata-file", ".options.yml"]
        arguments += [
            "--no-execute-daemon",
            "--execute-dir",
            str(self._root / ("" if is_in_root else self._document.parent)),
        ]
        start_time = time.time()
        with stage.write_files() as directory:
            log_path = directory / ".inputs"
            log_path.touch()
            tracking = {INPUT_LOG_VARIABLE: str(log_path), "PYTHONSTARTUP": str(KERNEL_STARTUP_PATH)}
            self._quarto.render(directory, arguments, str(self._document), {**self._variables, **tracking})
            execution = self._store_outputs(directory / ".quarto" / "_freeze" / self._document.with_suffix(""))
            names = os.fsdecode(log_path.read_bytes()).split("\0")[:-1]
            inputs = _select_inputs(self._root, names, directory)
        included = [
            read_document(file)
            for file in stage.files.values()
            if isinstance(file, Path) and file.suffix in (".qmd", ".py")
        ]
        is_tracked = names and NETWORK not in names and not _UNTRACKED.search("\n".join([*self._code[1:], *included]))
        # A file that changed during the run was edited, or is a side effect that a cached run would not have.
        if is_tracked and not any(path.is_file() and path.stat().st_mtime > start_time for path in inputs):
            hashes = {str(self._make_relative(path)): _hash_input(path) for path in inputs}
            entry = _CacheEntry(key=key, inputs=hashes, prose=self._prose, execution=execution)
            write_text_durably(self._root / self._directory / _RESULT_FILE, entry.model_dump_json())
        return execution

    def _make_relative(self, path: Path) -> Path:
        """A copy of the study has the cache too, and must check its own files."""
        return path.relative_to(self._root) if path.is_relative_to(self._root) else path

    def _store_outputs(self, freeze_directory: Path) -> Execution:
        """Read what Quarto records for `freeze`. It records nothing for a document whose cells need no kernel."""
        shutil.rmtree(self._root / self._directory, ignore_errors=True)
        result_path = freeze_directory / "execute-results" / f"{self._target}.json"
        if not result_path.exists():
            return Execution(markdown=self._source)
        result: dict[str, Any] = json.loads(result_path.read_bytes())["result"]
        shutil.rmtree(result_path.parent)
        shutil.copytree(freeze_directory, self._root / self._directory / "files")
        prefix = f"{self._document.with_suffix('').as_posix()}_files"
        files = {f"{prefix}/{name}": self._directory / "files" / name for name in list_files(freeze_directory, ".")}
        files |= {name: Path(name) for name in DISPLAY_FILE_PATTERN.findall(result["markdown"])}
        return Execution(markdown=result["markdown"], includes=result.get("includes") or {}, files=files)
