"""Render a study's Jinja templates, which hold the sentences that depend on the data."""

import re
from functools import cache
from pathlib import Path
from typing import Any

import jinja2
import pandas as pd

from pipeline.errors import UserError
from pipeline.report import formatting
from pipeline.report.markdown import Markdown, create_label, escape_text, join_words
from pipeline.stats._frames import to_rows
from pipeline.storage.study import TEMPLATE_DIRECTORY, find_study_root


@cache
def _create_environment(study_root: Path) -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader([study_root / "templates", TEMPLATE_DIRECTORY / "templates"], "utf-8-sig"),
        undefined=jinja2.StrictUndefined,
        extensions=["jinja2.ext.do"],
        autoescape=True,
        finalize=escape_text,
        lstrip_blocks=True,
        trim_blocks=True,
    )
    for name, function in vars(formatting).items():
        if name.startswith("format_"):
            environment.filters[name] = environment.globals[name] = function
    environment.filters["join_words"], environment.filters["create_label"] = join_words, create_label
    environment.filters["join"] = lambda words, separator="": Markdown(separator).join(words)
    return environment


def render_template(name: str, /, **variables: Any) -> Markdown:
    """Render `templates/NAME.md.j2` of the study that holds the current directory.

    Parameters
    ----------
    name : str
        The template's name, without its extension.
    **variables
        The template's variables. A DataFrame becomes a list of rows, in which a missing value is None.

    Returns
    -------
    Markdown
        The text, in which every value is escaped.

    Notes
    -----
    Each `format_` function of `pipeline.report` is a filter and a global. `join_words` and `create_label`
    are filters.
    """
    context = {key: to_rows(value) if isinstance(value, pd.DataFrame) else value for key, value in variables.items()}
    try:
        text = (
            _create_environment((find_study_root() or Path()).resolve()).get_template(f"{name}.md.j2").render(context)
        )
    except jinja2.TemplateError as error:
        line = f", line {error.lineno}" if isinstance(error, jinja2.TemplateSyntaxError) else ""
        raise UserError(f"templates/{name}.md.j2{line}: {type(error).__name__}: {error}. Fix the template.") from None
    # Indentation serves the template's reader; Markdown would take it for a code block.
    text = re.sub(r"^[ \t]+", "", text, flags=re.MULTILINE)
    return Markdown(re.sub(r"\n{3,}", "\n\n", text).strip())
