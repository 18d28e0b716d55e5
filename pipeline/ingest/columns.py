"""Find a survey's header, and the column of each item."""

import re
from dataclasses import dataclass
from pathlib import Path

from pydantic import RootModel

from pipeline.errors import UserError
from pipeline.ingest.sheets import MAX_HEADER_ROW, Sheet, SheetRow, normalize_cell, read_sheets
from pipeline.storage.files import read_yaml
from pipeline.storage.fingerprints import find_fingerprints
from pipeline.storage.forms import Form

CONDITION_COLUMN = "condition"
_MIN_HEADER_MATCHES = 4
_DISPLAY_ORDER = re.compile(r"_DO(_|$)|^DO-[QB]|- Display Order -")


@dataclass
class Layout:
    """`columns` and `headings` are keyed by item id, and by CONDITION_COLUMN."""

    sheet: Sheet
    header: list[SheetRow]
    rows: list[SheetRow]
    columns: dict[str, int]
    headings: dict[str, str]

    def find_columns(self, heading: str) -> list[int]:
        """The upper header row has priority, since Qualtrics repeats a name in the wording of related columns."""
        for row in self.header:
            cells = map(normalize_cell, row.cells)
            if columns := [column for column, cell in enumerate(cells) if cell == normalize_cell(heading)]:
                return columns
        return []


def read_map(path: Path, form: Form) -> dict[str, str]:
    """Return the item id for each normalised heading. The file may give each pair in either order."""
    is_yaml = path.suffix.lower() in (".yml", ".yaml", ".json")
    if is_yaml:
        pairs = list(read_yaml(path, RootModel[dict[str, str]]).root.items())
    else:
        rows = [[cell for cell in row.cells if cell.strip()] for row in read_sheets(path, min_columns=2)[0].rows]
        pairs = [(cells[0], cells[1]) for cells in rows if len(cells) > 1]
    targets = {normalize_cell(item): item for item in [*form.items, CONDITION_COLUMN]}
    if sum(normalize_cell(left) in targets for left, _ in pairs) > sum(
        normalize_cell(right) in targets for _, right in pairs
    ):
        pairs = [(right, left) for left, right in pairs]
    if pairs and not is_yaml and normalize_cell(pairs[0][1]) not in targets:
        pairs = pairs[1:]
    if not pairs:
        raise UserError(f"{path} maps nothing. Write a column's name and an item id on each line, as in `Q1_1,weak`.")
    mapping: dict[str, str] = {}
    for heading, item in pairs:
        if not (target := targets.get(normalize_cell(item))):
            raise UserError(
                f"{path} maps {heading!r} to {item!r}, which is no item of the form {form.name}. Fix the id."
            )
        if mapping.setdefault(normalize_cell(heading), target) != target:
            raise UserError(f"{path} maps {heading!r} to two items. Remove one.")
    return mapping


class _HeadingMatcher:
    def __init__(self, form: Form, mapping: dict[str, str]) -> None:
        self.mapping = mapping
        # R writes the column 102 as X102, and SPSS as @102.
        prefixes = ("x", "@", "mfq_", "mfv_", "")
        self._item_by_heading = {prefix + normalize_cell(item): item for prefix in prefixes for item in form.items}
        self._item_by_heading[CONDITION_COLUMN] = CONDITION_COLUMN
        self._item_by_fingerprint = {item.fingerprint: item.id for item in form.items.values()}

    def match_heading(self, cell: str, is_display_order: bool) -> str | None:
        """An item that --map assigns to one column is matched in no other."""
        if normalize_cell(cell) in self.mapping:
            return self.mapping[normalize_cell(cell)]
        item = self._item_by_heading.get(normalize_cell(cell))
        if item is None and len(fingerprints := find_fingerprints(cell, self._item_by_fingerprint)) == 1:
            item = self._item_by_fingerprint[fingerprints.pop()]
        return None if is_display_order or item in self.mapping.values() else item


def find_layout(path: Path, sheets: list[Sheet], form: Form, mapping: dict[str, str]) -> Layout:
    layouts = [_find_sheet_layout(path, sheet, _HeadingMatcher(form, mapping)) for sheet in sheets or [Sheet([])]]
    if sum(layout.columns.keys() >= form.items.keys() for layout in layouts) > 1:
        raise UserError(f"{path} has the survey's columns on more than one sheet. Save the one to import on its own.")
    layout = max(layouts, key=lambda layout: len(layout.columns.keys() & form.items.keys()))
    headings = {normalize_cell(cell) for row in layout.sheet.rows[:MAX_HEADER_ROW] for cell in row.cells}
    if absent := [
        f"{heading!r} ({item})"
        for heading, item in mapping.items()
        if heading not in headings and item not in layout.columns
    ]:
        raise UserError(f"--map names columns that are missing from {path}: {', '.join(absent)}. Check their spelling.")
    if missing := [item for item in form.items if item not in layout.columns]:
        raise UserError(
            f"{path} has no column for {len(missing)} of the {len(form.items)} items of the form {form.name}: "
            f"{', '.join(missing)}. Name the columns by item id, or assign them with --map."
        )
    return layout


def _is_wording_row(cells: list[str]) -> bool:
    """Questions differ from one column to the next and are more than a number. Ratings are neither."""
    texts = {cell for cell in cells if re.search(r"[^\W\d]", cell)}
    return len(texts) > 0.9 * len(cells) or (len(cells) > 10 and all(len(cell) > 40 for cell in cells))


def _find_sheet_layout(path: Path, sheet: Sheet, matcher: _HeadingMatcher) -> Layout:
    """The header is the first row that names several items, with the rows that Qualtrics puts around it."""
    top_rows = sheet.rows[: sheet.header_row_count or MAX_HEADER_ROW]
    display_order_columns = {
        column for row in top_rows for column, cell in enumerate(row.cells) if _DISPLAY_ORDER.search(cell)
    }
    has_import_ids = [any(re.match(r"""\{["']ImportId["']""", cell) for cell in row.cells) for row in top_rows]
    header_length = has_import_ids.index(True) + 1 if any(has_import_ids) else sheet.header_row_count
    items: dict[int, str] = {}
    headings: dict[int, str] = {}
    for index, (number, cells) in enumerate(top_rows):
        matches = {
            column: item
            for column, cell in enumerate(cells)
            if cell.strip() and (item := matcher.match_heading(cell, column in display_order_columns))
        }
        is_mapped = any(normalize_cell(cells[column]) in matcher.mapping for column in matches)
        if len(set(matches.values())) >= _MIN_HEADER_MATCHES or (
            not items and (is_mapped or CONDITION_COLUMN in matches.values())
        ):
            for column, item in matches.items():
                if items.setdefault(column, item) != item and normalize_cell(headings[column]) not in matcher.mapping:
                    raise UserError(
                        f"{path}, row {number}: the column {headings[column]!r} is headed both as {items[column]} and "
                        f"as {item}. Fix the header, or assign the column with --map."
                    )
                headings.setdefault(column, cells[column].strip()[:60])
            header_length = max(header_length, index + 1)
        elif len(items) >= _MIN_HEADER_MATCHES and index >= header_length:
            if index > header_length or not _is_wording_row(
                [cell for column, cell in enumerate(cells) if column in items]
            ):
                break
            header_length = index + 1
    columns: dict[str, int] = {}
    for column, item in items.items():
        if columns.setdefault(item, column) != column:
            raise UserError(
                f"{path}: columns {columns[item] + 1} and {column + 1} both hold {item}. Delete one, or use --map."
            )
    item_headings = {item: headings[column] for item, column in columns.items()}
    return Layout(sheet, sheet.rows[:header_length], sheet.rows[header_length:], columns, item_headings)
