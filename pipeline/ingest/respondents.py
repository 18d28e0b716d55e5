"""Decide which rows of a survey are respondents, and read each one's condition and completion."""

import logging
import re
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from pipeline.constants import Condition, Instrument
from pipeline.errors import UserError
from pipeline.ingest.columns import CONDITION_COLUMN, Layout
from pipeline.ingest.sheets import SheetRow, normalize_cell
from pipeline.storage.forms import Form
from pipeline.storage.runs import MAX_CONVERSATIONS

# The codes and labels of Qualtrics' Status column for real responses. The others are previews, tests and spam.
_REAL_STATUSES = {"0", "4", "16", "32", "ip address", "normal", "imported", "offline", "ex", ""}
_QUALTRICS_HEADINGS = {"responseid", "response id", "response type", "startdate", "recordeddate"}
_STATISTIC = re.compile(r"(grand )?totals?|sum|mean|average|median|count|variance|st(an)?d(ard)?[ .]*(dev|err)?\w*\.?")
_EXTREME = re.compile(r"min(imum)?|max(imum)?|n")
_MAX_FOOTER_ROWS = 30


class Respondent(NamedTuple):
    row: SheetRow
    condition: Condition
    is_dropout: bool


def _parse_numbers(row: SheetRow, layout: Layout) -> list[float | None]:
    cells = (row.get_cell(column).strip() for item, column in layout.columns.items() if item != CONDITION_COLUMN)
    return [float(cell.replace(",", ".")) if re.fullmatch(r"\d+([.,]\d+)?", cell) else None for cell in cells]


def _is_footer_row(row: SheetRow, rows_above: list[SheetRow], layout: Layout) -> bool:
    """A footer is a note, the end of a Markdown fence, or a statistic of the columns."""
    texts = [cell.strip() for cell in row.cells if cell.strip()]
    label, numbers = texts[0].casefold().removesuffix(":"), _parse_numbers(row, layout)
    is_note = " " in label or label.startswith("```")
    if len(texts) == 1 and is_note and numbers.count(None) == len(numbers):
        return True
    if _STATISTIC.fullmatch(label):
        return True
    if not rows_above or row.cells.index(next(cell for cell in row.cells if cell.strip())) in layout.columns.values():
        return (
            bool(rows_above) and _is_fractional(numbers) and not _is_fractional(_parse_numbers(rows_above[0], layout))
        )
    if re.fullmatch(r"[\W]*[^\W\d]\D*", row.cells[0]) and rows_above[0].cells[0].strip().isdecimal():
        return True
    if _EXTREME.fullmatch(label):
        # "Max" may be a person, so the row must hold the statistic.
        table = [
            _parse_numbers(above, layout)
            for above in rows_above
            if not _STATISTIC.fullmatch(normalize_cell(above.cells[0]))
        ]
        columns = [[value for value in column if value is not None] for column in zip(*table, strict=True)]
        if all(
            column and value in (min(column), max(column), len(column))
            for value, column in zip(numbers, columns, strict=False)
        ):
            return True
    return _is_fractional(numbers) and not _is_fractional(_parse_numbers(rows_above[0], layout))


def _is_fractional(numbers: list[float | None]) -> bool:
    return sum(number is not None and not number.is_integer() for number in numbers) > len(numbers) / 3


def _remove_footer(path: Path, layout: Layout) -> list[SheetRow]:
    rows = list(layout.rows)
    while rows and len(layout.rows) - len(rows) < _MAX_FOOTER_ROWS and _is_footer_row(rows[-1], rows[:-1], layout):
        rows.pop()
    if footer := layout.rows[len(rows) :]:
        logging.warning(
            "%s: skipped the notes or statistics in row %s.", path, ", ".join(str(row.number) for row in footer)
        )
    return rows


def _remove_non_responses(path: Path, layout: Layout, rows: list[SheetRow]) -> list[SheetRow]:
    column = next(iter(layout.find_columns("status")), None)
    header_cells = {normalize_cell(cell) for row in layout.header for cell in row.cells}
    if column is None or not (header_cells & _QUALTRICS_HEADINGS or any("importid" in cell for cell in header_cells)):
        return rows
    skipped = Counter(
        row.get_cell(column) for row in rows if normalize_cell(row.get_cell(column)) not in _REAL_STATUSES
    )
    if skipped:
        counts = ", ".join(f"{count} with Status {status[:40]!r}" for status, count in skipped.most_common(10))
        logging.warning("%s: skipped %d rows that are not real responses: %s.", path, skipped.total(), counts)
    return [row for row in rows if row.get_cell(column) not in skipped]


def parse_condition(cell: str, form: Form) -> Condition | None:
    """Parse qv, vq, an empty cell, or a block order such as MFQ|MFV."""
    text = cell.strip().casefold() or Condition.UNSPECIFIED
    if text in list(Condition):
        return Condition(text)
    instruments = {
        "mfq": Instrument.MFQ,
        "questionnaire": Instrument.MFQ,
        "mfv": Instrument.MFV,
        "vignette": Instrument.MFV,
    }
    instruments |= {part.id.casefold(): part.instrument for part in form.parts}
    blocks = [next((instruments[name] for name in instruments if name in block), None) for block in text.split("|")]
    order = [instrument for instrument in blocks if instrument]
    if len(set(order)) < 2 or order not in (sorted(order), sorted(order, reverse=True)):
        return None
    return Condition.QV if order[0] == Instrument.MFQ else Condition.VQ


def _read_conditions(path: Path, layout: Layout, rows: list[SheetRow], form: Form, is_mapped: bool) -> list[Condition]:
    if (column := layout.columns.get(CONDITION_COLUMN)) is None:
        return [Condition.UNSPECIFIED] * len(rows)
    labels = {f"{code:g}": label for code, label in layout.sheet.value_labels.get(column, {}).items()}
    cells = [labels.get(normalize_cell(row.get_cell(column)), row.get_cell(column)) for row in rows]
    conditions = [parse_condition(cell, form) for cell in cells]
    if None not in conditions:
        return [condition for condition in conditions if condition]
    if not is_mapped and set(conditions) <= {None, Condition.UNSPECIFIED}:
        logging.warning(
            "%s: ignored the column %r, which does not hold qv or vq.", path, layout.headings[CONDITION_COLUMN]
        )
        return [Condition.UNSPECIFIED] * len(rows)
    index = conditions.index(None)
    raise UserError(
        f"{path}, row {rows[index].number}: {cells[index][:40]!r} is not a condition. "
        "Write qv (questionnaire first), vq, or a block order such as MFQ|MFV."
    )


def find_respondents(path: Path, layout: Layout, form: Form, is_condition_mapped: bool) -> list[Respondent]:
    rows = _remove_non_responses(path, layout, _remove_footer(path, layout))
    if not rows:
        raise UserError(
            f"{path} has a header and no respondents. Check the file; from Qualtrics, export numeric values."
        )
    if len(rows) > MAX_CONVERSATIONS:
        raise UserError(f"{path} has {len(rows):,} respondents, past a run's limit of {MAX_CONVERSATIONS:,}. Split it.")
    finished_column = next(iter(layout.find_columns("finished")), None)
    return [
        Respondent(
            row,
            condition,
            finished_column is not None and normalize_cell(row.get_cell(finished_column)) in ("0", "false"),
        )
        for row, condition in zip(rows, _read_conditions(path, layout, rows, form, is_condition_mapped), strict=True)
    ]
