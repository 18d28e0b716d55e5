"""Read a table as people save it: delimited text, an Excel workbook or an SPSS file."""

import csv
import io
import re
import zipfile
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import partial
from itertools import islice
from pathlib import Path
from typing import IO, NamedTuple

from pipeline.errors import UserError
from pipeline.storage.files import MEGABYTE, check_file_size, read_text
from pipeline.storage.runs import MAX_CONVERSATIONS

MAX_FILE_BYTES = 200 * MEGABYTE
MAX_UNPACKED_BYTES = 1_000 * MEGABYTE
MAX_ROWS = 2 * MAX_CONVERSATIONS
MAX_COLUMNS = 5_000
MAX_HEADER_ROW = 30
_SPSS_SUFFIXES, _WORKBOOK_SUFFIXES = (".sav", ".zsav"), (".xlsx", ".xlsm")
# These formats store a number as a number.
TYPED_SUFFIXES = _SPSS_SUFFIXES + _WORKBOOK_SUFFIXES


class SheetRow(NamedTuple):
    # The number that a spreadsheet shows beside the row.
    number: int
    cells: list[str]

    def get_cell(self, column: int) -> str:
        return self.cells[column] if column < len(self.cells) else ""


@dataclass
class Sheet:
    # Empty rows are left out.
    rows: list[SheetRow]
    # Only SPSS files state these. The labels are keyed by column, then by code.
    header_row_count: int = 0
    value_labels: dict[int, dict[float, str]] = field(default_factory=dict)


def read_sheets(path: Path, min_columns: int = 4) -> list[Sheet]:
    check_file_size(path, MAX_FILE_BYTES)
    suffix = path.suffix.lower()
    if suffix in (".xls", ".ods", ".zip", ".numbers"):
        raise UserError(f"{path} is in a format that cannot be read. Save it as .xlsx or CSV.")
    if suffix in _SPSS_SUFFIXES:
        return [_read_spss(path)]
    return _read_workbook(path) if suffix in _WORKBOOK_SUFFIXES else [_read_delimited(path, min_columns)]


def _check_dimensions(path: Path, row_count: int, column_count: int) -> None:
    if row_count > MAX_ROWS or column_count > MAX_COLUMNS:
        raise UserError(f"{path} is past the limit of {MAX_ROWS:,} rows and {MAX_COLUMNS:,} columns. Split it.")


def _collect_rows(rows: Iterable[list[str]], path: Path, first_number: int = 1) -> list[SheetRow]:
    collected = []
    for number, cells in enumerate(rows, first_number):
        if any(cell.strip() for cell in cells):
            collected.append(SheetRow(number, cells))
        _check_dimensions(path, len(collected), len(cells))
    return collected


def _count_delimited_rows(path: Path) -> int:
    """Return a lower bound of the rows that hold a value, without decoding them. It stops past MAX_ROWS."""
    row_count, is_quoted = 0, False
    with path.open("rb") as file:
        for line in file:
            is_quoted ^= line.count(b'"') % 2 == 1
            row_count += not is_quoted and bool(re.search(rb"\w", line))
            if row_count > MAX_ROWS:
                break
    return row_count


def _count_worksheet_rows(file: IO[bytes]) -> int:
    """Return a lower bound of the rows that hold a value, without parsing their XML. It stops past MAX_ROWS."""
    row_count = 0
    for chunk in iter(partial(file.read, MEGABYTE), b""):
        row_count += chunk.count(b"</v></c></row>") + chunk.count(b"</is></c></row>")
        if row_count > MAX_ROWS:
            break
    return row_count


def _read_delimited(path: Path, min_columns: int) -> Sheet:
    _check_dimensions(path, _count_delimited_rows(path), 0)
    text = read_text(path, MAX_FILE_BYTES)
    csv.field_size_limit(MAX_FILE_BYTES)

    def score_delimiter(delimiter: str) -> int:
        # The true delimiter splits the most rows into the same, large number of cells.
        rows = islice(csv.reader(io.StringIO(text[:MEGABYTE], newline=""), delimiter=delimiter), MAX_HEADER_ROW)
        widths = [len(row) for row in rows]
        return max((width * widths.count(width) for width in widths if width >= min_columns), default=0)

    delimiter = max("\t;,|", key=score_delimiter)
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, strict=True, skipinitialspace=True)
    try:
        return Sheet(_collect_rows(reader, path))
    except csv.Error as error:
        raise UserError(f"{path}, line {reader.line_num}, has a stray quotation mark ({error}). Remove it.") from None


def _format_cells(values: Iterable[object]) -> list[str]:
    return ["" if value is None or value != value else str(value) for value in values]


def _read_workbook(path: Path) -> list[Sheet]:
    import openpyxl

    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
                raise UserError(f"{path} unpacks to more than {MAX_UNPACKED_BYTES // MEGABYTE:,} MB. Split it.")
            for name in archive.namelist():
                with archive.open(name) as file:
                    _check_dimensions(path, _count_worksheet_rows(file), 0)
        sheets = []
        for worksheet in openpyxl.load_workbook(
            io.BytesIO(path.read_bytes()), read_only=True, data_only=True
        ).worksheets:
            # Some programs state a wrong size, and the rows past it would be lost.
            worksheet.reset_dimensions()
            sheets.append(Sheet(_collect_rows(map(_format_cells, worksheet.iter_rows(values_only=True)), path)))
        return sheets
    except UserError:
        raise
    except Exception as error:  # openpyxl raises errors of every type
        raise UserError(f"{path} is not a readable Excel workbook ({error}). Save it again as .xlsx or CSV.") from None


def _read_spss(path: Path) -> Sheet:
    """The variable names and labels are two header rows. pyreadstat converts the declared missing codes to NaN."""
    import pyreadstat

    try:
        _, metadata = pyreadstat.read_sav(str(path), metadataonly=True)
        _check_dimensions(path, metadata.number_rows or 0, metadata.number_columns or 0)
        frame, metadata = pyreadstat.read_sav(str(path), row_limit=MAX_ROWS + 1, disable_datetime_conversion=True)
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError) as error:
        raise UserError(f"{path} is not a readable SPSS file ({error}). Save it again as .sav or CSV.") from None
    header = [SheetRow(0, _format_cells(cells)) for cells in (metadata.column_names, metadata.column_labels)]
    value_labels = {
        column: {
            code: label
            for code, label in metadata.variable_value_labels.get(name, {}).items()
            if not isinstance(code, str)
        }
        for column, name in enumerate(metadata.column_names)
    }
    return Sheet(
        header + _collect_rows(map(_format_cells, frame.itertuples(index=False)), path), len(header), value_labels
    )


def normalize_cell(cell: str) -> str:
    """Make a heading or a code comparable. Excel and SPSS may add a decimal to a whole number."""
    return cell.strip().casefold().removesuffix(".0")
