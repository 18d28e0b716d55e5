"""Record an edition of the report."""

import json
import re
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from pipeline import __version__
from pipeline.errors import UserError
from pipeline.progress import show_activity
from pipeline.publish.execution import Execution
from pipeline.publish.project import QUARTO_FILE
from pipeline.publish.render import Renderer, open_renderer
from pipeline.storage.editions import Edition, add_edition, load_editions
from pipeline.storage.study import Study
from pipeline.tables import TABLES

MAX_NOTE_LENGTH = 2_000


def find_report_document(renderer: Renderer) -> Path:
    """Return the document that calls `report.publish_findings`.

    An edition and the site take their figures from there, so that they follow the author's thresholds.
    """
    for document in renderer.documents:
        if b"publish_findings(" in (renderer.study.root / document).read_bytes():
            return document
    raise UserError(
        f"No document under `render:` in {QUARTO_FILE} calls `report.publish_findings`. Run `hypocrisy upgrade`, or "
        "copy that cell from the report.qmd of a new study."
    )


def read_findings(root: Path, document: Path, execution: Execution) -> dict[str, Any]:
    if not (match := re.search(r"<!-- findings: (\S+) -->", execution.markdown)):
        raise UserError(f"{document} does not output `report.publish_findings(...)`. Make it the cell's last line.")
    return dict(json.loads((root / match[1]).read_bytes()))


def record_edition(study: Study, note: str, if_changed: bool) -> Path | None:
    """Return the edition's directory, or None if `if_changed` is set and no result has changed."""
    note = " ".join(note.split())
    if len(note) > MAX_NOTE_LENGTH or not note.isprintable():
        raise UserError(
            f"--note must be printable text of at most {MAX_NOTE_LENGTH:,} characters. Shorten or retype it."
        )
    # The PDF goes into git, so it may not quote the original items.
    with open_renderer(study, with_wording=False) as renderer:
        is_first = not load_editions(study)
        document = find_report_document(renderer)
        execution = renderer.execute(document)
        findings = read_findings(study.root, document, execution)
        if if_changed and not (findings["scoreboard"] if is_first else findings["changes"]):
            return None
        with show_activity("Rendering"):
            pdf_path = renderer.typeset(document, execution, "pdf")
        edition = Edition(
            created=datetime.now(UTC),
            note=note,
            version=__version__,
            baselines_sha256=study.hash_baselines(),
            changes=findings["changes"],
            scoreboard=[{name: row[name] for name in TABLES["scoreboard"].columns} for row in findings["scoreboard"]],
        )
        return add_edition(study, edition, pdf_path)
