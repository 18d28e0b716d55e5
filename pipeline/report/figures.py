"""plotnine figures in the house style. The colours are Okabe and Ito's, which colour-blind readers can distinguish."""

from __future__ import annotations

import base64
import os
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from pipeline.report.cache import ensure_cached_file, get_project_path
from pipeline.report.cell_options import get_cell_size, get_document_width
from pipeline.report.lazy import drawing, p9, theme
from pipeline.report.markdown import Markdown
from pipeline.report.templates import render_template
from pipeline.storage.files import hash_texts

BLUE = "#0072B2"
VERMILION = "#D55E00"
ORANGE = "#E69F00"
GREY = "#8A8A8A"
BLACK = "#222222"
PALETTE = [BLUE, VERMILION, "#009E73", "#CC79A7", ORANGE, "#56B4E9", BLACK, GREY]
WIDTH_INCHES = 6.5
_MEDIA_TYPES = {".svg": "image/svg+xml", ".png": "image/png", ".pdf": "application/pdf"}


class Figure:
    """A styled figure that a cell outputs. Add plotnine components to it with `+`.

    A figure with a row per run has several pages when the runs do not fit on one, and none when there are no runs.
    The `fig-width` and `fig-height` of the cell that outputs it set its size, and else the document's `fig-width`.
    """

    def __init__(
        self, pages: list[Callable[[], p9.ggplot]], cache_keys: Sequence[str] = (), width: float | None = None
    ) -> None:
        self._pages, self._cache_keys, self._width = pages, cache_keys, width

    def __add__(self, component: Any) -> Figure:
        pages = [partial(lambda build: build() + component, build) for build in self._pages]
        is_sized = isinstance(component, p9.theme) and "figure_size" in component.themeables
        return Figure([*pages], width=component.getp("figure_size")[0] if is_sized else self._width)

    def resize(self, width: float) -> Figure:
        """Return the same figure, drawn `width` inches wide."""
        return Figure(self._pages, self._cache_keys, width)

    def _get_width(self) -> float:
        return get_cell_size().get("width") or self._width or get_document_width(WIDTH_INCHES)

    def _format_width(self) -> str:
        """A figure of the house width fills the line, in every format."""
        return f"{min(1, self._get_width() / WIDTH_INCHES):.0%}"

    def _save_pages(self) -> list[Path]:
        # Quarto requests PNG for Word, and PDF for LaTeX.
        image_format = os.environ.get("QUARTO_FIG_FORMAT", "")
        image_format = image_format if image_format in ("png", "pdf") else "svg"
        return [self._save_page(index, image_format) for index in range(len(self._pages))]

    def _save_page(self, index: int, image_format: str) -> Path:
        width, height = self._get_width(), get_cell_size().get("height")

        def draw_page() -> bytes:
            plot = self._pages[index]()
            size = (width, height or plot.theme.getp("figure_size")[1])
            return drawing.draw_plot(plot + p9.theme(figure_size=size), image_format)

        if self._cache_keys:
            key = f"{self._cache_keys[index]}/{width}/{height}"
            return ensure_cached_file(key, image_format, lambda path: path.write_bytes(draw_page()))
        image = draw_page()
        return ensure_cached_file(hash_texts(image.hex()), image_format, lambda path: path.write_bytes(image))

    def to_markdown(self, alt: str = "") -> Markdown:
        if not self._pages:
            return render_template("no_results")
        alt = alt.replace('"', "&quot;") or f"Figure in {len(self._pages)} parts"
        attributes = f'fig-alt="{alt}" width={self._format_width()}'
        return Markdown("\n\n".join(f"![](/{get_project_path(path)}){{{attributes}}}" for path in self._save_pages()))

    def _repr_mimebundle_(self, **_: Any) -> tuple[dict[str, str], dict[str, Any]]:
        if len(self._pages) != 1:
            return {"text/markdown": str(self.to_markdown())}, {}
        [path] = self._save_pages()
        image, media_type = path.read_bytes(), _MEDIA_TYPES[path.suffix]
        data = image.decode() if path.suffix == ".svg" else base64.b64encode(image).decode()
        return {media_type: data}, {media_type: {"width": self._format_width()}}


def style_figure(plot: p9.ggplot, *, width: float | None = None, height: float = 3.0) -> Figure:
    """Give a plotnine plot the house style, in HTML, PDF and Word.

    Parameters
    ----------
    plot : ggplot
        Any plot. The house theme replaces its theme, so add `theme(...)` settings to the result.
    width, height : float
        In inches. The width is by default the document's `fig-width`.

    Examples
    --------
    >>> report.style_figure(ggplot(frame, aes("x", "y")) + geom_point(), height=2.5)  # doctest: +SKIP
    """
    return Figure([lambda: plot + theme.HouseTheme(WIDTH_INCHES, height)], width=width)
