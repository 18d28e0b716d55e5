"""List a form's items as CSV, or as a survey for Qualtrics."""

import csv
import html
import io
import re

from pipeline.constants import Instrument
from pipeline.ingest.columns import CONDITION_COLUMN
from pipeline.storage.files import FORMULA_START
from pipeline.storage.forms import Form, Item, Part

_COLUMNS = ["item", "instrument", "part", "foundation", "reverse", "passes", "scale", "text", "instructions"]


def _format_point(part: Part, point: int) -> str:
    return f"{point} = {label}" if (label := part.scale.get(point)) else str(point)


def format_item_csv(form: Form) -> str:
    """A part's instructions are in the row of its first item."""
    buffer = io.StringIO()
    writer = csv.writer(buffer, lineterminator="\n")
    writer.writerow(_COLUMNS)
    for part in form.parts:
        scale = "; ".join(_format_point(part, point) for point in part.points)
        for item in part.items:
            instructions = part.instructions if item is part.items[0] else ""
            key = [item.foundation or "", str(item.reverse).lower(), " ".join(map(str, item.passes))]
            cells = [item.id, part.instrument, part.id, *key, scale, item.text, instructions]
            writer.writerow(re.sub(FORMULA_START, r"'\1", cell) for cell in cells)
    return buffer.getvalue()


def _escape_for_qualtrics(text: str) -> str:
    """Qualtrics would parse HTML, [[tags]] and ${piped text}."""
    escaped = re.sub(r"[\[\]$]", lambda match: f"&#{ord(match[0])};", html.escape(text, quote=False))
    return "<br>".join(escaped.splitlines())


def _format_question(part: Part, item: Item) -> str:
    lines = ["[[Question:MC:SingleAnswer:Vertical]]", f"[[ID:{item.id}]]", _escape_for_qualtrics(item.text)]
    lines.append("[[AdvancedChoices]]")
    for point in part.points:
        lines += [f"[[Choice:{point}]]", _escape_for_qualtrics(_format_point(part, point))]
    return "\n".join(lines)


def format_qualtrics_survey(form: Form) -> str:
    """Write the Advanced Format: a block per part, and a question per item, since a matrix row takes no export tag."""
    sections = ["[[AdvancedFormat]]", f"[[ED:{CONDITION_COLUMN}]]"]
    for instrument in Instrument:
        for part in form.get_parts(instrument):
            instructions = _escape_for_qualtrics(part.instructions)
            sections.append(f"[[Block:{instrument.upper()} {part.id}]]")
            sections.append(f"[[Question:DB]]\n[[ID:instructions_{part.id}]]\n{instructions}")
            sections += [_format_question(part, item) for item in part.items]
    return "\n\n".join(sections) + "\n"
