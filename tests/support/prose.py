"""Evaluates a document's cells and inline code in this process, which gives its text without Quarto."""

import ast
import html
import re
from pathlib import Path
from unittest.mock import patch

from pipeline import report

_CODE = re.compile(r"^```\{python\}\n(.*?)^```$|`\{python\} ([^`]+)`", re.DOTALL | re.MULTILINE)


def _convert_output(value):
    if isinstance(value, report.Figure):
        return "[figure]" if value._pages else str(value.to_markdown())
    return "" if value is None else str(value)


def _convert_table(match):
    rows = (re.findall(r"<t[dh]\b[^>]*>(.*?)</t[dh]>", row, re.DOTALL) for row in match[0].split("<tr"))
    lines = (
        " | ".join(re.sub(r"<[^>]+>", "", cell.replace("<br>", " ")).strip() for cell in row) for row in rows if row
    )
    return "\n\n" + "\0".join(lines) + "\n\n"


def evaluate_document(path):
    """Returns one line per paragraph or table row. Figures are not drawn, and source folds are left out."""
    namespace, outputs = {"__name__": "__main__"}, []

    def evaluate_code(match):
        if match[2]:
            return "" if "show_source" in match[2] else _convert_output(eval(match[2], namespace))
        *statements, last = ast.parse(match[1]).body
        is_expression = isinstance(last, ast.Expr)
        exec(compile(ast.Module(statements if is_expression else [*statements, last], []), path, "exec"), namespace)
        value = eval(compile(ast.Expression(last.value), path, "eval"), namespace) if is_expression else None
        label = re.search(r"^#\| label: (.*)", match[1], re.MULTILINE)
        parts = [f"::: {{#{label[1]}}}" if label else "", *map(_convert_output, [*outputs, value])]
        outputs.clear()
        return "\n\n".join(parts)

    with (
        patch("IPython.display.display", outputs.append),
        patch.object(report, "show_source", return_value=""),
        patch.object(report.Figure, "_save_pages", return_value=[]),
        patch.object(report, "publish_findings", return_value=""),
    ):
        text = _CODE.sub(evaluate_code, Path(path).read_text(encoding="utf-8"))
    text = re.sub(r"```\{=html\}.*?```", _convert_table, text, flags=re.DOTALL)
    paragraphs = (" ".join(paragraph.split()) for paragraph in re.split(r"\n\s*\n", text))
    return html.unescape("\n".join(filter(None, paragraphs)).replace("\0", "\n")) + "\n"
