"""The plotnine components that give a figure the house style."""

from dataclasses import replace
from typing import Any

import plotnine as p9

from pipeline.fonts import BASE_FONT
from pipeline.report.figures import BLACK


class HouseTheme(p9.theme_bw):
    def __init__(self, width: float, height: float) -> None:
        super().__init__(base_size=8, base_family=BASE_FONT)
        # A dollar sign in a run's name is not mathematics.
        self._rcParams.update({"text.parse_math": False, "svg.hashsalt": "0"})
        self += p9.theme(
            axis_text=p9.element_text(size=7, color=BLACK),
            axis_ticks=p9.element_blank(),
            legend_key=p9.element_blank(),
            legend_position="bottom",
            legend_text=p9.element_text(size=7),
            panel_border=p9.element_rect(color="#BBBBBB", size=0.5),
            panel_grid_minor=p9.element_blank(),
            strip_background=p9.element_blank(),
            strip_text=p9.element_text(size=7, weight="bold"),
            figure_size=(width, height),
            dpi=200,
        )


class PanelRow(p9.facet_wrap):
    """One row of panels of a dodged plot. Only the first gets the y axis's ticks, each of which is slow to build."""

    def __init__(self, column: str) -> None:
        super().__init__(column, nrow=1)

    def set_limits_breaks_and_labels(self, panel_params: Any, ax: Any) -> None:
        if ax is not self.axs[0]:
            self._draw_grid_lines(panel_params, ax)
            panel_params = replace(panel_params, y=replace(panel_params.y, breaks=[], labels=[]))
        super().set_limits_breaks_and_labels(panel_params, ax)

    def _draw_grid_lines(self, panel_params: Any, ax: Any) -> None:
        """A grid line belongs to its tick."""
        themeables, name = self.theme.T, "panel_grid_major_y"
        if not themeables.is_blank(name):
            color, width = (self.theme.getp((name, key)) for key in ("color", "linewidth"))
            ax.hlines(panel_params.y.breaks, *panel_params.x.range, color, linewidth=width, zorder=0)
