"""The figure size that a document or the running cell asks for. Quarto tells a kernel only the document's."""

import os
import re
import sys
from functools import cache
from pathlib import Path

_CELL = re.compile(r"^```+ *\{python\}\n((?:#\|.*\n)*)((?s:.*?))^```+ *$", re.MULTILINE)
_SIZE_OPTION = re.compile(r"^#\| *fig-(width|height): *(\d+(?:\.\d+)?) *$", re.MULTILINE)


@cache
def _read_sizes_by_code(path: Path) -> dict[str, dict[str, float]]:
    text = path.read_text(encoding="utf-8", errors="replace") if path.is_file() else ""
    return {
        code.strip(): {name: float(inches) for name, inches in _SIZE_OPTION.findall(options)}
        for options, code in _CELL.findall(text)
    }


def get_cell_size() -> dict[str, float]:
    """Return the running cell's `fig-width` and `fig-height`, if it sets them, as `width` and `height`."""
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    if not shell or "QUARTO_DOCUMENT_FILE" not in os.environ:
        return {}
    path = Path(os.environ["QUARTO_DOCUMENT_PATH"], os.environ["QUARTO_DOCUMENT_FILE"])
    return _read_sizes_by_code(path).get(shell.history_manager.input_hist_raw[-1].strip(), {})


def get_document_width(default: float) -> float:
    return float(os.environ.get("QUARTO_FIG_WIDTH", default))
