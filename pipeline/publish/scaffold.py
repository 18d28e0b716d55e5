"""Create a study from the template, and upgrade its copies of the template's files."""

import json
import shutil
from itertools import count
from pathlib import Path

from pipeline.errors import UserError
from pipeline.storage.files import (
    DATA_DIRECTORY,
    CorruptFileError,
    add_ignore_patterns,
    copy_file,
    hash_file,
    list_files,
    replace_atomically,
    write_text_durably,
)
from pipeline.storage.runs import PRIVATE_FILES
from pipeline.storage.study import PLAN_FILE, TEMPLATE_DIRECTORY, Study

# `upgrade` replaces these. The other files of a study are its data.
MANAGED_PATHS = (
    "_quarto.yml",
    "report.qmd",
    "appendix_conditions.qmd",
    "references.bib",
    "templates",
    "_extensions/hypocrisy",
    ".github/workflows/living-report.yml",
    ".github/constraints.txt",
)
# Listed by name, since users also save raw surveys in these directories.
DATA_PATHS = (
    *(f"stimuli/{name}" for name in ("original.yml", "open.yml", "personas.txt")),
    *(
        f"human_baselines/{name}"
        for name in ("README.md", "alpha.csv", "regressions.csv", "item_means.csv", "coherence.csv", "reference.csv")
    ),
)
SHIPPED_RUN_PATTERNS = ("gpt-4-0613", "claude-2.1", "gemini-pro", "smollm*")
# The hash of each managed file as installed, by which `upgrade` recognises an edit.
INSTALLED_FILE = "_extensions/hypocrisy/installed.json"
_IGNORE_PATTERNS = ("/_data/", "/_output/", "/_site/", "/.quarto/", "/.venv/", "/*_files/", "*.quarto_ipynb*", ".env")


def _hash_managed_files() -> dict[str, str]:
    return {name: hash_file(TEMPLATE_DIRECTORY / name) for name in list_files(TEMPLATE_DIRECTORY, *MANAGED_PATHS)}


def create_study(directory: Path, is_empty: bool) -> None:
    if existing := [name for name in (*MANAGED_PATHS, *DATA_PATHS, PLAN_FILE, "runs") if (directory / name).exists()]:
        raise UserError(f"{directory} already has {existing[0]}, which would be overwritten. Choose a new directory.")
    patterns = () if is_empty else SHIPPED_RUN_PATTERNS
    runs = [f"runs/{path.name}" for pattern in patterns for path in (TEMPLATE_DIRECTORY / "runs").glob(pattern)]
    for name in list_files(TEMPLATE_DIRECTORY, *MANAGED_PATHS, *DATA_PATHS, *runs):
        # A checkout may hold fetched replies, which a new study gets only through `fetch`.
        if not (Path(name).name in PRIVATE_FILES and (TEMPLATE_DIRECTORY / name).with_name("summary").is_dir()):
            copy_file(TEMPLATE_DIRECTORY / name, directory / name)
    (directory / "runs").mkdir(exist_ok=True)
    add_ignore_patterns(directory, _IGNORE_PATTERNS)
    # The shipped runs are complete, so a new study plans none of them.
    comments, key, _ = (TEMPLATE_DIRECTORY / PLAN_FILE).read_text(encoding="utf-8").partition("\nruns:\n")
    write_text_durably(directory / PLAN_FILE, comments + key)
    write_text_durably(directory / INSTALLED_FILE, json.dumps(_hash_managed_files(), indent=2) + "\n")


def _read_installed_hashes(study: Study) -> dict[str, str]:
    path = study.root / INSTALLED_FILE
    try:
        return dict(
            json.loads((path if path.exists() else DATA_DIRECTORY / "format_1" / "installed.json").read_bytes())
        )
    except ValueError as error:
        raise CorruptFileError(path, error) from None


def _find_backup_path(path: Path) -> Path:
    candidates = (path.with_name(f"{path.name}.orig{number or ''}") for number in count())
    return next(candidate for candidate in candidates if not candidate.exists())


def upgrade_files(study: Study) -> list[str]:
    """Install the managed files that changed since they were installed, and describe each step."""
    if study.root.resolve() == TEMPLATE_DIRECTORY.resolve():
        return []
    installed, current, messages = _read_installed_hashes(study), _hash_managed_files(), []
    for name in sorted(installed.keys() | current.keys()):
        path = study.root / name
        local_hash = hash_file(path) if path.is_file() else None
        is_edited = local_hash not in (None, installed.get(name))
        if local_hash == current.get(name) or (local_hash and installed.get(name) == current.get(name)):
            continue
        if name in current:
            backup_path = _find_backup_path(path)
            if is_edited:
                copy_file(path, backup_path)
            with replace_atomically(path) as temporary_path:
                shutil.copyfile(TEMPLATE_DIRECTORY / name, temporary_path)
            messages.append(
                f"Installed {name}." + (f" Your edited version is {backup_path.name}." if is_edited else "")
            )
        elif is_edited:
            messages.append(f"Kept {name}, which you edited. The new documents do not use it.")
        elif path.resolve().is_relative_to(study.root.resolve()):
            path.unlink()
            if not any(path.parent.iterdir()):
                path.parent.rmdir()
            messages.append(f"Removed {name}.")
    for name in DATA_PATHS:
        if not (study.root / name).exists():
            copy_file(TEMPLATE_DIRECTORY / name, study.root / name)
            messages.append(f"Installed {name}.")
    add_ignore_patterns(study.root, _IGNORE_PATTERNS)
    write_text_durably(study.root / INSTALLED_FILE, json.dumps(current, indent=2) + "\n")
    return messages
