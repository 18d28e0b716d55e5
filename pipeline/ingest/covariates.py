"""Read the columns of a survey that `--keep` names."""

import re
import unicodedata
from collections.abc import Sequence
from decimal import Decimal
from pathlib import Path

from pipeline.errors import UserError, suggest_name
from pipeline.ingest.columns import Layout
from pipeline.ingest.respondents import Respondent
from pipeline.ingest.sheets import TYPED_SUFFIXES
from pipeline.ingest.survey import MISSING_TEXTS, normalize_text
from pipeline.storage.runs import Covariates

# The columns that a covariate is merged with.
_RESERVED_NAMES = ("run", "conversation")


def _find_column(path: Path, layout: Layout, name: str) -> int:
    if name.casefold() in _RESERVED_NAMES or not name.strip() or not name.isprintable():
        raise UserError(f"--keep {name!r} cannot be the name of a covariate. Rename that column in {path}.")
    columns = layout.find_columns(name)
    if len(columns) > 1:
        raise UserError(f"{path}: columns {columns[0] + 1} and {columns[1] + 1} are both {name!r}. Rename one.")
    if columns:
        return columns[0]
    hint = suggest_name(name, [cell.strip() for row in layout.header for cell in row.cells])
    raise UserError(f"--keep {name} names no column of {path}.{hint} Check its spelling.")


def _normalize_value(cell: str) -> str:
    text = " ".join(unicodedata.normalize("NFKC", cell).replace("−", "-").split())
    return re.sub(r"^(-?\d+)[.,]0{1,2}$", r"\1", text)


def _parse_numbers(texts: set[str], decimal_mark: str, separator: str) -> dict[str, str] | None:
    """Return each text as a plain number, or None if one is not a number with these marks."""
    integer = rf"\d+|[1-9]\d{{0,2}}(?:[{separator} ']\d{{3}})+"
    if not all(re.fullmatch(rf"[+-]?(?:{integer})(?:[{decimal_mark}]\d+)?(?:[eE][+-]?\d\d?)?", text) for text in texts):
        return None
    plain = {text: re.sub(f"[{separator} ']", "", text).replace(decimal_mark, ".") for text in texts}
    return {text: f"{Decimal(number).normalize():f}" for text, number in plain.items()}


def _normalize_numbers(path: Path, name: str, values: list[str | None]) -> list[str | None]:
    """Give a column of numbers one spelling. A code with a leading zero, such as a postcode, makes it text."""
    texts = {value for value in values if value}
    if any(re.match(r"0\d", text) for text in texts):
        return values
    with_point, with_comma = _parse_numbers(texts, ".", ","), _parse_numbers(texts, ",", ".")
    if with_point and with_comma and with_point != with_comma and path.suffix.lower() not in TYPED_SUFFIXES:
        example = min(text for text in texts if with_point[text] != with_comma[text])
        raise UserError(
            f"{path}, column {name!r}: {example} may have decimals or thousands. Save the column without thousands "
            "separators, or save the file as .xlsx."
        )
    numbers = with_point or with_comma
    return [numbers[value] if numbers and value else value for value in values]


def split_missing_options(options: Sequence[str], names: Sequence[str]) -> tuple[list[str], dict[str, list[str]]]:
    """Separate the values of --missing that apply to all columns from those of the form COVARIATE=VALUE."""
    general, by_name = [], dict[str, list[str]]()
    for option in options:
        if name := next((name for name in names if option.casefold().startswith(f"{name.casefold()}=")), None):
            by_name.setdefault(name, []).append(option[len(name) + 1 :])
        else:
            general.append(option)
    return general, by_name


def read_covariates(
    path: Path, layout: Layout, respondents: list[Respondent], names: Sequence[str], missing: Sequence[str]
) -> Covariates:
    general, by_name = split_missing_options(missing, names)
    general_texts = {normalize_text(_normalize_value(text)) for text in general}
    general_codes = {text for text in general_texts - MISSING_TEXTS if re.fullmatch(r"-?[\d.]+", text)}
    covariates = {}
    for name in names:
        column = _find_column(path, layout, name)
        values = [_normalize_value(respondent.row.get_cell(column)) for respondent in respondents]
        if name not in by_name and (codes := sorted(general_codes.intersection(values))):
            raise UserError(
                f"{path}: the column {name!r} holds {codes[0]}, which --missing names for the ratings. Add "
                f"--missing {name}={codes[0]} if it means no answer there too, or --missing {name}= if it is a value."
            )
        own_texts = {normalize_text(_normalize_value(text)) for text in by_name.get(name, [])}
        missing_texts = MISSING_TEXTS | (general_texts - general_codes) | own_texts
        present = [None if normalize_text(value) in missing_texts else value for value in values]
        covariates[name] = _normalize_numbers(path, name, present)
    return covariates
