"""Draw a plotnine plot as SVG, PNG or PDF. A figure of many runs has thousands of marks and labels."""

import io
import re
import warnings
from collections import defaultdict
from functools import lru_cache
from typing import Any

import matplotlib
import numpy as np
import plotnine as p9
from matplotlib.backends.backend_mixed import MixedModeRenderer
from matplotlib.backends.backend_svg import FigureCanvasSVG, RendererSVG
from matplotlib.collections import LineCollection, PathCollection
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.text import Text
from matplotlib.textpath import TextToPath

from pipeline.fonts import BASE_FONT, choose_fonts

_POINTS_PER_INCH = 72
_MAX_CACHED_TEXTS = 4_096


class _CachingTextToPath(TextToPath):
    """Shapes each text once, since the same labels and numbers recur within and between figures."""

    def __init__(self) -> None:
        super().__init__()
        self._measure_text = lru_cache(_MAX_CACHED_TEXTS)(super().get_text_width_height_descent)
        self._shape_text = lru_cache(_MAX_CACHED_TEXTS)(super().get_glyphs_with_font)

    def get_text_width_height_descent(self, s: str, prop: FontProperties, ismath: Any) -> Any:
        # What a generic family, such as serif, stands for depends on the theme.
        if prop.get_family()[0] != BASE_FONT:
            return super().get_text_width_height_descent(s, prop, ismath)
        return self._measure_text(s, prop.copy(), ismath)

    def get_glyphs_with_font(
        self, font: Any, s: str, glyph_map: Any = None, return_new_glyphs_only: bool = False, **options: Any
    ) -> Any:
        if glyph_map is None or not return_new_glyphs_only:
            return super().get_glyphs_with_font(font, s, glyph_map, return_new_glyphs_only, **options)
        positions, outlines, rectangles = self._shape_text(font, s, **options)
        return positions, {name: path for name, path in outlines.items() if name not in glyph_map}, rectangles


_TEXT_TO_PATH = _CachingTextToPath()


class _SvgCanvas(FigureCanvasSVG):
    """Has one renderer, so that the layout and the drawing share their measurements of text."""

    def __init__(self, figure: Figure, file: io.StringIO) -> None:
        image_dpi, (width, height) = figure.dpi, figure.get_size_inches()
        super().__init__(figure)
        figure.dpi = _POINTS_PER_INCH
        renderer = RendererSVG(*figure.bbox.size, file, image_dpi=image_dpi, metadata={"Date": None})
        # The attribute is undocumented. A renderer that does not read it shapes each text itself.
        renderer._text2path = _TEXT_TO_PATH
        self._renderer = MixedModeRenderer(figure, width, height, image_dpi, renderer)

    def get_renderer(self) -> Any:
        return self._renderer


def _add_fallback_fonts(figure: Figure) -> None:
    """A theme cannot hold them: plotnine gives each of n labels its own entry of a list of n families."""
    texts = [text for text in figure.findobj(Text) if text.get_fontfamily() == [BASE_FONT]]
    families = choose_fonts(frozenset("".join(text.get_text() for text in texts))).families
    for text in texts:
        text.set_fontfamily(families)


def _merge_point_styles(points: PathCollection) -> None:
    """plotnine gives each point its own size and colour. With one of each, matplotlib repeats a single marker."""
    for name in ("sizes", "facecolor", "edgecolor", "linewidth"):
        values = np.asarray(getattr(points, f"get_{name}")())
        if len(values) and (values == values[0]).all():
            points.set(**{name: values[:1]})


def _merge_segments(lines: LineCollection) -> None:
    """Join the opaque, solid segments of each colour and width into one path, in which NaN is a gap."""
    segments, colors = lines.get_segments(), np.asarray(lines.get_edgecolor())
    is_solid = all(dashes is None for _, dashes in lines.get_linestyle())  # type: ignore[misc, str-unpack]
    if len(colors) != len(segments) or not is_solid or (colors[:, 3] < 1).any():
        return
    vertices_by_style: dict[tuple[Any, float], list[Any]] = defaultdict(list)
    for segment, color, width in zip(segments, colors, np.resize(lines.get_linewidth(), len(segments)), strict=True):
        vertices_by_style[tuple(color), width] += [segment, [[np.nan, np.nan]]]
    lines.set(
        segments=[np.concatenate(vertices) for vertices in vertices_by_style.values()],
        edgecolor=[color for color, _ in vertices_by_style],
        linestyle="solid",
        linewidth=[width for _, width in vertices_by_style],
    )


def _compute_layout(figure: Figure) -> None:
    """With the layout computed beforehand, saving draws the figure once and not twice."""
    figure.get_layout_engine().execute(figure)  # type: ignore[union-attr]
    figure.set_layout_engine(None)


def _draw_svg(figure: Figure) -> bytes:
    file = io.StringIO()
    renderer = _SvgCanvas(figure, file).get_renderer()
    _compute_layout(figure)
    figure.draw(renderer)
    renderer.finalize()
    return _shorten_svg(file.getvalue().encode())


def _shorten_svg(svg: bytes) -> bytes:
    """Drop the indentation and the digits below a hundredth of a point. A PDF and a page hold megabytes of these."""
    svg = re.sub(rb'(<use xlink:href="[^"]*") transform="translate\((\d+)[.\d]* 0\)"', rb'\1 x="\2"', svg)
    svg = re.sub(rb'( id="|href="#)DejaVuSans-', rb"\1g", svg)
    svg = re.sub(rb' d="[^"]*"', lambda path: re.sub(rb"(\.\d\d)\d+|\n", rb"\1", path[0]), svg)
    return re.sub(rb">\n +<", b"><", svg)


def draw_plot(plot: p9.ggplot, image_format: str) -> bytes:
    with warnings.catch_warnings(action="ignore"), matplotlib.rc_context(plot.theme.rcParams):
        figure = plot.draw()
        _add_fallback_fonts(figure)
        for collection in (collection for axes in figure.axes for collection in axes.collections):
            if isinstance(collection, PathCollection):
                _merge_point_styles(collection)
            elif isinstance(collection, LineCollection):
                _merge_segments(collection)
        if image_format == "svg":
            return _draw_svg(figure)
        _compute_layout(figure)
        buffer = io.BytesIO()
        figure.savefig(
            buffer, format=image_format, metadata={"CreationDate" if image_format == "pdf" else "Date": None}
        )
        return buffer.getvalue()
