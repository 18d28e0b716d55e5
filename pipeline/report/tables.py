"""great-tables tables in the house style. The extension's tables.lua typesets the same HTML for PDF and Word."""

import html
import re
from collections.abc import Iterable, Mapping, Sequence
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd
import pyarrow as pa

from pipeline import apa
from pipeline.report.cache import ensure_cached_file
from pipeline.report.formatting import (
    format_correlation,
    format_count,
    format_foundation,
    format_number,
    format_p_value,
)
from pipeline.report.markdown import Markdown, escape_braces
from pipeline.report.templates import render_template

if TYPE_CHECKING:
    from great_tables import GT

_MARK = re.compile(r"n\.e\.|^–$|(?<=\d)\*+|†")
_STAR_LEVELS = (0.1, 0.05, 0.01)
HOLM_LEVEL = 0.05


def style_table(table: "GT") -> Markdown:
    """Give a great-tables table the house style, in HTML, PDF and Word.

    Titles, spanners, row groups, stubs, notes, alignment and formatted values are kept. Colours, widths and images
    are not.

    Examples
    --------
    >>> report.style_table(GT(frame).fmt_number("estimate"))  # doctest: +SKIP
    """
    markup = table.tab_options(quarto_disable_processing=True).as_raw_html()
    markup = re.sub(r"<style>.*?</style>", "", markup, count=1, flags=re.DOTALL)
    # The headings' ids repeat from table to table, and their `scope` already ties them to the cells.
    markup = re.sub(r'(<th\b[^>]*?) id="[^"]*"', r"\1", re.sub(r'(<t[dh]\b[^>]*?) headers="[^"]*"', r"\1", markup))
    markup = re.sub(r"\n +<", "<", markup)
    return Markdown(f"```{{=html}}\n{escape_braces(markup).strip()}\n```")


def _build_gt(cells: dict[str, list[str]], groups: list[str], note: str, text_column_count: int) -> "GT":
    import great_tables as gt

    labels = {f"c{index}": label.rpartition(" | ") for index, label in enumerate(cells)}
    # great-tables reads cell by cell, which is twice as fast from pyarrow as from pandas.
    body = dict(zip(labels, cells.values(), strict=True))
    table = gt.GT(pa.table(body | {"group": groups}), groupname_col="group") if groups else gt.GT(pa.table(body))
    table = table.fmt(str, columns=list(labels)).cols_label({id: gt.md(label) for id, (_, _, label) in labels.items()})
    for spanner, members in groupby(labels, key=lambda id: labels[id][0]):
        if spanner:
            ids = list(members)
            table = table.tab_spanner(gt.md(spanner), columns=ids, id=f"spanner-{ids[0]}")
    table = table.cols_align("center").cols_align("left", list(labels)[:text_column_count])
    return table.tab_source_note(gt.md(note)) if note else table


def build_table(
    columns: Mapping[str, Iterable[Any]],
    *,
    groups: Iterable[str] = (),
    note: str = "",
    reasons: Iterable[str | None] = (),
    text_column_count: int = 1,
    bold: Mapping[str, Iterable[bool]] | None = None,
    superscripts: Mapping[str, Iterable[str]] | None = None,
) -> Markdown:
    """Build a table in the house style from columns of text.

    Parameters
    ----------
    columns : mapping
        Each column's label and cells. Labels are Markdown, and "A | b" puts the spanner A over b. Cells are plain
        text, and a missing one is a dash. Without rows, the output is `templates/no_results.md.j2`.
    groups : iterable of str
        Each row's group heading.
    note : str
        Markdown. `templates/table_note.md.j2` adds the meaning of the marks that the cells contain.
    reasons : iterable of str
        Why cells are not estimable, such as a table's column `note`.
    text_column_count : int
        The number of leading columns that hold words, and are left-aligned.
    bold, superscripts : mapping
        By column label: whether each cell is bold, and the letters that follow it.
    """
    cells, marks = {}, set()
    for label, values in columns.items():
        texts = [apa.NOT_APPLICABLE if pd.isna(value) else str(value) for value in values]
        marks |= {mark for text in texts for mark in _MARK.findall(text)}
        texts = [escape_braces(html.escape(text)).replace("\n", "<br>") for text in texts]
        for index, is_bold in enumerate((bold or {}).get(label, ())):
            texts[index] = f"<strong>{texts[index]}</strong>" if is_bold else texts[index]
        for index, letters in enumerate((superscripts or {}).get(label, ())):
            texts[index] += f"<sup>{html.escape(letters)}</sup>" if letters else ""
        cells[str(label)] = texts
    if not any(cells.values()):
        return render_template("no_results")
    reasons = [reason for reason in dict.fromkeys(reasons) if pd.notna(reason)]
    full_note = render_template("table_note", note=Markdown(note), marks=marks, reasons=reasons)
    content = (cells, list(groups), " ".join(str(full_note).split()), text_column_count)

    def write_table(path: Path) -> None:
        path.write_text(style_table(_build_gt(*content)), encoding="utf-8")

    return Markdown(ensure_cached_file(repr(content), "md", write_table).read_text(encoding="utf-8"))


def format_coefficients(regressions: pd.DataFrame) -> pd.Series:
    """Format each row's beta with its stars, a dagger if it survives Holm's adjustment, and its standard error."""
    texts = []
    for beta, se, p, p_holm in regressions.reindex(columns=["beta", "se", "p", "p_holm"]).itertuples(index=False):
        marks = "".join("*" for level in _STAR_LEVELS if p < level) + ("†" if p_holm < HOLM_LEVEL else "")
        texts.append(format_number(beta) if pd.isna(se) else f"{format_number(beta)}{marks} ({format_number(se)})")
    return pd.Series(texts, regressions.index, dtype="str")


def build_regression_table(regressions: pd.DataFrame, *, by: str = "label", note: str = "") -> Markdown:
    """Build a table with a row per outcome and a column per predictor, and the matched coefficients in bold.

    Parameters
    ----------
    regressions : DataFrame
        Rows of `regressions`, `controlled_regressions` or `human_regressions`.
    by : str
        The column that holds the group headings. Each group must have one row per outcome and predictor.
    note : str
        As in `build_table`.
    """
    rows = regressions.assign(text=format_coefficients(regressions)).set_index([by, "outcome"])
    outcomes = rows[~rows.index.duplicated()]
    columns = {"Outcome": format_foundation(outcomes.index.to_frame()["outcome"]).str.capitalize()}
    bold = {}
    for predictor, coefficients in rows.groupby("predictor", sort=False):
        label = f"Predictor | {Markdown.escape(format_foundation(predictor).capitalize())}"
        columns[label] = coefficients["text"].reindex(outcomes.index)
        bold[label] = coefficients["matched"].reindex(outcomes.index, fill_value=False)
    columns["*R*²"] = format_correlation(outcomes["r2"])
    columns["Adj. *R*²"] = format_correlation(outcomes["r2_adj"]).mask(
        outcomes["r2_adj"].isna() & outcomes["r2"].notna()
    )
    groups = outcomes.index.to_frame()[by] + ", n = " + format_count(outcomes["n"])
    return build_table(columns, groups=groups, note=note, reasons=rows["note"], bold=bold)


def build_anova_table(anova: pd.DataFrame, *, groups: Sequence[str] = (), note: str = "") -> Markdown:
    """Build a table from rows of an ANOVA table of `pipeline.stats`. `groups` and `note` are as in `build_table`."""
    columns = {
        "Term": anova["term"].fillna("all terms").str.replace(" x ", " × ").str.capitalize(),
        "*F*": format_number(anova["f"]),
        "*df*": (anova["df"].astype("str") + ", " + anova["df_residual"].astype("str")).where(anova["f"].notna(), ""),
        "*p*": format_p_value(anova["p"]),
        "Partial η²": format_correlation(anova["eta_squared"]),
    }
    return build_table(columns, groups=groups, note=note, reasons=anova["note"])
