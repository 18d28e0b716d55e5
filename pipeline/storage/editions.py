"""A stored edition: a dated scoreboard, with the report that it came from. docs/formats.md describes the files."""

import os
import shutil
from datetime import date
from itertools import count
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, AwareDatetime

from pipeline.errors import UserError
from pipeline.schema import Row, convert_row
from pipeline.storage.files import StrictModel, create_staging_directory, read_versioned_json, write_text_durably
from pipeline.storage.study import Study

EDITION_FORMAT = 1
EDITIONS_DIRECTORY = "editions"
EDITION_FILE = "edition.json"
PDF_FILE = "report.pdf"

Rows = Annotated[list[Row], AfterValidator(lambda rows: [convert_row(row) for row in rows])]


class Edition(StrictModel):
    format: int = EDITION_FORMAT
    created: AwareDatetime
    note: str
    version: str
    baselines_sha256: str
    # Against the edition before.
    changes: Rows
    scoreboard: Rows

    @property
    def day(self) -> date:
        return self.created.date()


def _load_edition(directory: Path) -> Edition:
    path = directory / EDITION_FILE
    try:
        return read_versioned_json(path, Edition, EDITION_FORMAT)
    except FileNotFoundError:
        raise UserError(f"{path} is missing. Restore it, or move {directory} out of {EDITIONS_DIRECTORY}/.") from None


def load_editions(study: Study) -> dict[str, Edition]:
    """Return the editions by the name of their directory, the newest first."""
    try:
        # A document's cache sees this call even if it fails, and so depends on the first edition too.
        entries = list(os.scandir(study.root / EDITIONS_DIRECTORY))
    except FileNotFoundError:
        return {}
    editions = {entry.name: _load_edition(Path(entry)) for entry in entries if entry.is_dir() and entry.name[0] != "."}
    return dict(sorted(editions.items(), key=lambda pair: pair[1].created, reverse=True))


def add_edition(study: Study, edition: Edition, pdf_path: Path) -> Path:
    """Store the edition completely or not at all, and never over another."""
    parent = study.root / EDITIONS_DIRECTORY
    names = (f"{edition.day}-{number}" if number > 1 else str(edition.day) for number in count(1))
    with create_staging_directory(parent) as staging_directory:
        directory = staging_directory / "edition"
        write_text_durably(directory / EDITION_FILE, edition.model_dump_json(indent=1) + "\n")
        shutil.copyfile(pdf_path, directory / PDF_FILE)
        return directory.rename(next(parent / name for name in names if not (parent / name).exists()))
