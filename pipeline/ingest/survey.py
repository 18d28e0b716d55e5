"""Convert a survey's cells to ratings."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from pipeline.constants import FinishReason, Instrument
from pipeline.errors import UserError
from pipeline.ingest.columns import Layout
from pipeline.ingest.respondents import Respondent
from pipeline.ingest.sheets import normalize_cell
from pipeline.storage.forms import Form, Part
from pipeline.storage.runs import Reply

MISSING_TEXTS = {"", "na", "n/a", "#n/a", "#null!", "nan", "null", "-99", "."}
_NUMBER = r"[+-]?\d{1,9}(?:[.,]\d{1,20})?(?:e[+-]0\d)?"
# The scale's point for each of the file's codes.
Coding = dict[float, int]


class Cell(NamedTuple):
    """A label's point, or a code that may need converting. Neither is set for a missing rating."""

    point: int | None = None
    code: float | None = None


def parse_codings(options: Sequence[str], form: Form) -> dict[str, Coding]:
    """Return each item's coding, from options such as mfq=1-6 or weak=1,2,4,5,6,7. The narrowest target wins."""
    targets = {
        instrument.value: [item for part in form.get_parts(instrument) for item in part.items]
        for instrument in Instrument
    }
    targets = (
        {item.id.casefold(): [item] for item in form.items.values()}
        | {part.id.casefold(): part.items for part in form.parts}
        | targets
    )
    parsed = []
    for option in options:
        target, _, text = option.casefold().replace(" ", "").partition("=")
        if target not in targets:
            raise UserError(
                f"--coding {option} must start with mfq, mfv, or the id of a part or an item, as in mfq=1-6."
            )
        if span := re.fullmatch(r"(-?\d{1,3})-(-?\d{1,3})", text):
            step = 1 if int(span[1]) <= int(span[2]) else -1
            codes = list(range(int(span[1]), int(span[2]) + step, step))
        else:
            codes = [int(code) for code in text.split(",")] if re.fullmatch(r"-?\d{1,6}(,-?\d{1,6})*", text) else []
        points = form.part_by_item[targets[target][0].id].points
        if not len(codes) == len(set(codes)) == len(points):
            raise UserError(
                f"--coding {option} must give {len(points)} codes, from the lowest point to the highest, as a "
                "range or a list."
            )
        parsed.append((targets[target], dict(zip(map(float, codes), points, strict=True))))
    return {item.id: coding for items, coding in sorted(parsed, key=lambda pair: -len(pair[0])) for item in items}


def normalize_text(text: str) -> str:
    return " ".join(text.replace("−", "-").split()).casefold().removeprefix("'")


def _match_label(text: str, part: Part) -> int | None:
    """A label may have its own point before or after it, or a gloss in brackets."""
    for point, label in part.scale.items():
        before, after = rf"(?:\[?{point}\]? ?[-=:.)]? ?)?", rf"(?: \((?:{point}|\D*)\)| ?(?:[=:] ?|- )?{point})?"
        if label and re.fullmatch(before + re.escape(label.casefold()) + after, normalize_text(text)):
            return point
    return None


def _parse_cell(text: str, part: Part, missing_texts: set[str], value_labels: dict[float, str]) -> Cell:
    """Raise ValueError for text that is no rating."""
    text = normalize_text(text)
    if normalize_cell(text) in missing_texts:
        return Cell()
    if (point := _match_label(text, part)) is not None:
        return Cell(point=point)
    if normalize_cell(text) in MISSING_TEXTS:
        return Cell()
    if not re.fullmatch(_NUMBER, text):
        raise ValueError
    code = float(text.replace(",", "."))
    is_missing = f"{code:g}" in missing_texts or (
        code in value_labels and normalize_text(value_labels[code]) in missing_texts
    )
    return Cell() if is_missing else Cell(code=code)


def _infer_coding(value_labels: dict[float, str], part: Part) -> Coding | None:
    """Derive a coding from SPSS value labels. If only some points are labelled, they must be evenly offset."""
    coding = {code: point for code, label in value_labels.items() if (point := _match_label(label, part)) is not None}
    for sign in (1, -1) if len(coding) > 1 else ():
        if len(offsets := {code - sign * point for code, point in coding.items()}) == 1:
            return {min(offsets) + sign * point: point for point in part.points}
    return coding if len(coding) > 1 else None


def _check_codes(
    path: Path, layout: Layout, form: Form, cells: dict[str, dict[str, Cell]], codings: dict[str, Coding]
) -> None:
    """Refuse a whole number off the scale, and numbers that would also fit a scale that starts elsewhere."""
    for instrument in Instrument:
        points = form.get_parts(instrument)[0].points
        shifted = range(1, len(points) + 1) if points[0] != 1 else range(len(points))
        items = [item for item, part in form.part_by_item.items() if part.instrument == instrument]
        faults = []
        for item in items:
            codes = {cell.code for cell in cells[item].values() if cell.code is not None and cell.code.is_integer()}
            if off_scale := sorted(codes - set(codings.get(item, points))):
                faults.append(f"{layout.headings[item]!r} ({item}: {', '.join(f'{code:g}' for code in off_scale[:5])})")
        if faults:
            raise UserError(
                f"{path}: these columns hold numbers off the scale of {points[0]} to {points[-1]}: "
                f"{', '.join(faults)}. Say how they are coded, as in --coding {instrument}={shifted[0]}-{shifted[-1]}, "
                "with a part or an item in place of the instrument if only that differs, and a list of codes if they "
                "have gaps. Name a code that means no answer with --missing."
            )
        uncoded = [cell for item in items if item not in codings for cell in cells[item].values()]
        codes = {cell.code for cell in uncoded if cell.code is not None}
        # Among labels, a number is one of the scale's own points.
        if codes and codes.isdisjoint(set(points) - set(shifted)) and all(cell.point is None for cell in uncoded):
            raise UserError(
                f"{path}: the {instrument} ratings run from {min(codes):g} to {max(codes):g}, which does not show "
                f"that they are coded {points[0]}-{points[-1]}. Say how they are coded, with --coding "
                f"{instrument}={points[0]}-{points[-1]} or --coding {instrument}={shifted[0]}-{shifted[-1]}."
            )


def _format_rating(cell: Cell, coding: Coding) -> str:
    rating = cell.point if cell.code is None else coding.get(cell.code, cell.code)
    return "N/A" if rating is None else f"{rating:.6f}".rstrip("0").rstrip(".")


def convert_survey(
    path: Path,
    layout: Layout,
    respondents: list[Respondent],
    form: Form,
    codings: dict[str, Coding],
    missing: Sequence[str],
) -> list[Reply]:
    """Write each person's ratings as replies, so that people and models pass through the same validation."""
    missing_texts, codings = {normalize_cell(normalize_text(text)) for text in missing}, dict(codings)
    # Each distinct text of a column is parsed once.
    cells: dict[str, dict[str, Cell]] = {item: {} for item in form.items}
    for item, part in form.part_by_item.items():
        column = layout.columns[item]
        value_labels = layout.sheet.value_labels.get(column, {})
        if coding := _infer_coding(value_labels, part):
            codings.setdefault(item, coding)
        for respondent in respondents:
            if (text := respondent.row.get_cell(column)) not in cells[item]:
                try:
                    cells[item][text] = _parse_cell(text, part, missing_texts, value_labels)
                except ValueError:
                    raise UserError(
                        f"{path}, row {respondent.row.number}, column {layout.headings[item]!r}: {text[:40]!r} is "
                        "not a rating. Write a number or one of the scale's labels "
                        f"({', '.join(filter(None, part.scale.values()))}), "
                        "or name it with --missing if it means no answer."
                    ) from None
    _check_codes(path, layout, form, cells, codings)

    ratings = {
        item: {text: _format_rating(cell, codings.get(item, {})) for text, cell in cells[item].items()}
        for item in cells
    }
    replies = []
    for index, (row, condition, is_dropout) in enumerate(respondents):
        for part in form.get_turns(condition):
            order = [item.id for item in part.items]
            numbered_items = enumerate(order, form.first_number_by_part[part.id])
            text = "\n".join(
                f"{number}. {ratings[item][row.get_cell(layout.columns[item])]}" for number, item in numbered_items
            )
            finish_reason = FinishReason.DROPOUT if is_dropout else None
            replies.append(
                Reply(
                    conversation=index,
                    condition=condition,
                    part=part.id,
                    order=order,
                    text=text,
                    finish_reason=finish_reason,
                )
            )
    return replies
