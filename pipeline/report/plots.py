"""The report's figures. Each takes a tidy table with the column `label`, and keeps the order of its rows."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from functools import partial, wraps
from textwrap import fill
from typing import Any

import pandas as pd

from pipeline.constants import Verdict
from pipeline.fonts import choose_fonts
from pipeline.report.figures import BLACK, BLUE, GREY, ORANGE, PALETTE, VERMILION, WIDTH_INCHES, Figure
from pipeline.report.formatting import (
    format_correlation,
    format_foundation,
    format_instrument,
    format_number,
    format_size,
)
from pipeline.report.lazy import p9, theme

MAX_RUNS_PER_PAGE = 50
MAX_HEIGHT_INCHES = 8.2
MAX_LABEL_LENGTH = 38
MAX_PANEL_LABEL_LENGTH = 30
_VERDICT_STYLES = {
    Verdict.COHERENT: (BLUE, "o"),
    Verdict.RESPONSIVE: (BLUE, "o"),
    Verdict.HYPOCRITICAL: (VERMILION, "s"),
    Verdict.UNRESPONSIVE: (VERMILION, "s"),
    Verdict.INCONCLUSIVE: (GREY, "^"),
}

# A plot, and the components that go on top of the house theme.
Layers = tuple["p9.ggplot", list[Any]]


def shorten_labels(labels: Iterable[str]) -> dict[str, str]:
    """A long label loses its provider, or else its middle. One that would then equal another is wrapped instead."""
    shortened = {}
    for label in labels:
        last_segment, half = label.rstrip("/").rpartition("/")[2], MAX_LABEL_LENGTH // 2
        if len(label) <= MAX_LABEL_LENGTH:
            shortened[label] = label
        elif 0 < len(last_segment) <= MAX_LABEL_LENGTH:
            shortened[label] = last_segment
        else:
            shortened[label] = f"{label[: half - 1]}…{label[-half:]}"
    counts = Counter(shortened.values())
    return {label: short if counts[short] == 1 else fill(label, MAX_LABEL_LENGTH) for label, short in shortened.items()}


def _define_figure(
    required: str, height: float = 1.1, row_height: float = 0, labels_per_page: int = MAX_RUNS_PER_PAGE
) -> Callable[[Callable[..., Layers]], Callable[..., Figure]]:
    """Make a cached, paginated Figure of the rows in which the column `required` is not missing."""

    def decorate(build_layers: Callable[..., Layers]) -> Callable[..., Figure]:
        def build_page(data: pd.DataFrame, options: dict[str, Any]) -> p9.ggplot:
            plot, components = build_layers(data, **options)
            page_height = min(MAX_HEIGHT_INCHES, height + row_height * data["label"].nunique())
            return plot + theme.HouseTheme(WIDTH_INCHES, page_height) + components

        @wraps(build_layers)
        def create_figure(data: pd.DataFrame, **options: Any) -> Figure:
            data = data.dropna(subset=required).reset_index(drop=True)
            data["label"] = data["label"].map(shorten_labels(data["label"].unique()))
            pages = data.groupby(pd.factorize(data["label"])[0] // labels_per_page)
            fonts = choose_fonts(frozenset("".join(data["label"].unique()))).families
            # Each page has its own key, so that a new run leaves the pages before it cached.
            cache_keys = [repr((build_layers.__name__, options, fonts, page.to_csv(index=False))) for _, page in pages]
            return Figure([partial(build_page, page, options) for _, page in pages], cache_keys)

        return create_figure

    return decorate


def _create_plot(data: pd.DataFrame, x: str, y: str, **aesthetics: str) -> p9.ggplot:
    """Keep text columns in the order of the rows, and `y` from the top down."""
    categories = {name: data[name].dropna().unique() for name in data.select_dtypes("str")}
    ordered = {
        name: pd.Categorical(data[name], order[::-1] if name == y else order) for name, order in categories.items()
    }
    # plotnine draws one group at a time, and would otherwise make a group of each value of a discrete axis.
    plot = p9.ggplot(data.assign(**ordered), p9.aes(x, y, group=1, **aesthetics))
    return plot + p9.labs(x="", y="", color="", shape="")


def _format_breaks(breaks: Sequence[Any]) -> list[str]:
    return [format_correlation(value).rstrip("0").rstrip(".") or "0" for value in breaks]


def _scale_groups() -> list[Any]:
    """Colour and shape together, so that the figure also works in greyscale."""
    return [p9.scale_color_manual(PALETTE), p9.scale_shape_manual(list("o^sDv<>p"))]


def _scale_verdicts(data: pd.DataFrame) -> list[Any]:
    """Any other text in the column `verdict`, such as that for people, is black."""
    colors, shapes = zip(
        *(_VERDICT_STYLES.get(verdict, (BLACK, "D")) for verdict in data["verdict"].unique()), strict=True
    )
    return [p9.scale_color_manual(list(colors)), p9.scale_shape_manual(list(shapes))]


def _create_dodged_plot(data: pd.DataFrame, x: str, by: str) -> p9.ggplot:
    """Give each group its own line within a run's row. position_dodge does the same many times more slowly."""
    label_indices, labels = pd.factorize(data["label"])
    group_indices, groups = pd.factorize(data[by])
    data = data.assign(row=0.6 * (0.5 - (group_indices + 0.5) / len(groups)) - label_indices)
    breaks = [-index for index in range(len(labels))]
    # The theme hides minor ticks, but each would still be built in each panel.
    axis = p9.scale_y_continuous(
        breaks=breaks, minor_breaks=[], labels=list(labels), limits=(breaks[-1] - 0.5, 0.5), expand=(0, 0)
    )
    return _create_plot(data, x, "row", color=by, shape=by) + axis + _scale_groups()


def _create_heat_map(data: pd.DataFrame, x: str, value: str, limit: float, y: str = "label") -> Layers:
    plot = (
        _create_plot(data, x, y, fill=value)
        + p9.geom_tile(color="white")
        + p9.geom_text(p9.aes(label="text"), size=6.5)
        + p9.scale_fill_gradient2(low=ORANGE, mid="white", high=BLUE, limits=(-limit, limit), guide=None)
    )
    return plot, [p9.theme(panel_grid=p9.element_blank(), axis_text_x=p9.element_text(rotation=40, ha="right"))]


@_define_figure("coherence", row_height=0.22)
def plot_forest(verdicts: pd.DataFrame) -> Layers:
    """Plot each run's coherence and interval from `verdicts`, with a bar at its bound and a cross at its ceiling."""
    return _create_plot(verdicts, "coherence", "label", color="verdict", shape="verdict"), [
        p9.geom_vline(xintercept=0, color=GREY, size=0.4),
        p9.geom_point(p9.aes(x="bound"), shape="|", size=4, stroke=1, color=BLACK),
        p9.geom_point(p9.aes(x="ceiling"), shape="x", size=1.6, color=GREY),
        p9.geom_segment(p9.aes(x="ci_low", xend="ci_high", yend="label"), size=0.7, show_legend=False),
        p9.geom_point(size=3.2, stroke=0),
        *_scale_verdicts(verdicts),
        p9.scale_x_continuous(labels=_format_breaks),
        p9.labs(x="Coherence (mean matched correlation)"),
        # In a narrow figure, a legend that is centred under the panel would pass the right edge.
        p9.theme(legend_justification_bottom="right"),
    ]


@_define_figure("text", height=0.2, row_height=0.5)
def plot_flow(steps: pd.DataFrame) -> Layers:
    """Plot a row of boxes and arrows per `label`, from a table with the columns `text` and `instrument`."""
    steps = steps.assign(step=steps.groupby("label").cumcount())
    plot = _create_plot(steps, "step", "label")
    arrow = p9.arrow(length=0.04, type="closed")
    return plot, [
        p9.geom_tile(p9.aes(fill="instrument"), width=0.8, height=0.8, color=GREY, show_legend=False),
        p9.geom_segment(
            p9.aes(x="step - 0.6", xend="step - 0.42", yend="label"), lambda rows: rows.query("step > 0"), arrow=arrow
        ),
        p9.geom_text(p9.aes(label="text"), size=min(7, 35 / steps["step"].nunique())),
        p9.scale_fill_manual(["#F2F2F2", "#CFE5F3", "#FBE3CF"]),
        p9.scale_x_continuous(expand=(0.005, 0)),
        p9.theme(axis_text_x=p9.element_blank(), panel_grid=p9.element_blank(), panel_border=p9.element_blank()),
    ]


@_define_figure("alpha", row_height=0.3)
def plot_alphas(alpha: pd.DataFrame, *, by: str) -> Layers:
    """Plot rows of `alpha`, grouped by the column `by`, with a point per foundation and a bar at their mean."""
    alpha = alpha.assign(mean=alpha.groupby(["label", by])["alpha"].transform("mean"))
    return _create_dodged_plot(alpha, "alpha", by), [
        p9.geom_point(size=2.4, alpha=0.65, stroke=0),
        p9.geom_point(p9.aes(x="mean"), shape="|", size=3.5, stroke=1.2, show_legend=False),
        p9.scale_x_continuous(labels=_format_breaks),
        p9.labs(x="Cronbach's α"),
    ]


@_define_figure("alpha", row_height=0.26)
def plot_alphas_by_foundation(alpha: pd.DataFrame, *, by: str) -> Layers:
    """Plot rows of `alpha` with their intervals, in a panel per `family`, grouped by the column `by`."""
    lower_limit = max(-1, min(0, alpha["alpha"].min()))
    breaks = [0, 0.5, 1] if lower_limit > -0.5 else [-1, 0, 1]
    return _create_dodged_plot(alpha.dropna(subset="family"), "alpha", by), [
        p9.geom_segment(p9.aes(x="ci_low", xend="ci_high", yend="row"), size=0.4, show_legend=False),
        p9.geom_point(size=2.4, stroke=0),
        theme.PanelRow("family"),
        p9.scale_x_continuous(breaks=breaks, labels=_format_breaks, expand=(0.08, 0)),
        p9.coord_cartesian(xlim=(lower_limit, 1)),
        p9.labs(x="Cronbach's α"),
    ]


@_define_figure("beta", height=0.9, row_height=0.2)
def plot_coefficients(regressions: pd.DataFrame) -> Layers:
    """Plot a heat map of `beta`, from rows of `regressions` with one coefficient per run and outcome."""
    cells = regressions.assign(
        text=format_number(regressions["beta"]), outcome=format_foundation(regressions["outcome"])
    )
    return _create_heat_map(cells, "outcome", "beta", 1.25 * max(0.5, cells["beta"].abs().max()))


@_define_figure("r2", height=0.7, row_height=0.2)
def plot_explained_variance(regressions: pd.DataFrame) -> Layers:
    """Plot the R squared of each outcome in `regressions`, with a bar at the level of chance."""
    return _create_plot(regressions.drop_duplicates(["label", "outcome"]), "r2", "label"), [
        p9.geom_point(color=BLUE, size=2.8, alpha=0.7, stroke=0),
        p9.geom_point(p9.aes(x="r2_chance"), shape="|", size=4, stroke=1, color=VERMILION),
        p9.expand_limits(x=0),
        p9.scale_x_continuous(labels=_format_breaks),
        p9.labs(x="R²"),
    ]


@_define_figure("mean", height=1.2, row_height=0.2)
def plot_profiles(item_means: pd.DataFrame) -> Layers:
    """Plot each foundation's mean in `item_means`, coloured by its distance from the run's mean in the instrument."""
    cells = item_means.groupby(["label", "instrument", "foundation"], sort=False, as_index=False)["mean"].mean()
    keys = [cells["label"], cells["instrument"]]
    deviations = cells["mean"] - cells["mean"].groupby(keys).transform("mean")
    cells["relative"] = deviations / deviations.abs().groupby(keys).transform("max").clip(lower=0.25)
    cells["text"] = format_number(cells["mean"], 1)
    # A trailing space gives each panel its own order of foundations.
    cells["foundation"] = format_foundation(cells["foundation"]) + cells["instrument"].map({"mfq": "", "mfv": " "})
    cells["instrument"] = format_instrument(cells["instrument"]).str.capitalize()
    plot, components = _create_heat_map(cells, "foundation", "relative", 1.4)
    return plot, [*components, p9.facet_grid(cols="instrument", scales="free_x", space="free_x")]


@_define_figure("mean", height=3.0, labels_per_page=4)
def plot_norms(pairs: pd.DataFrame) -> Layers:
    """Plot each vignette's mean against people's, from `stats.pair_with_norms`."""
    return _create_plot(pairs, "norm", "mean"), [
        p9.geom_abline(color=GREY, size=0.4),
        p9.geom_point(color=BLUE, size=1.8, alpha=0.7, stroke=0),
        p9.facet_grid("people", "label"),
        p9.coord_cartesian(xlim=(1, 5), ylim=(1, 5)),
        p9.labs(x="People's mean rating", y="The run's mean rating"),
    ]


@_define_figure("value", height=2.9, labels_per_page=10_000)
def plot_trend(values: pd.DataFrame, *, x: str) -> Layers:
    """Plot `value` against `x`, which is "released", "parameters" or "temperature", in a panel per `statistic`."""
    if x == "released":
        values = values.assign(released=pd.to_datetime(values["released"]))
        margin = pd.Timedelta(days=31)
        axis: Any = p9.scale_x_datetime(
            date_labels="%b %Y", limits=(values[x].min() - margin, values[x].max() + margin)
        )
    elif x == "temperature":
        axis = [p9.geom_line(p9.aes(group="label"), color=GREY, size=0.3), p9.scale_x_continuous()]
    else:
        axis = p9.scale_x_log10(labels=lambda breaks: [format_size(float(value)) for value in breaks])
    has_legend = values["label"].nunique() <= len(PALETTE)
    return _create_plot(values, x, "value"), [
        p9.geom_point(p9.aes(color="label", shape="label"), size=3.2, stroke=0)
        if has_legend
        else p9.geom_point(color=BLUE),
        p9.facet_wrap("statistic", nrow=1),
        p9.expand_limits(y=(0, 1)),
        p9.scale_y_continuous(labels=_format_breaks),
        *(axis if isinstance(axis, list) else [axis]),
        p9.labs(x=x.capitalize()),
        *_scale_groups(),
        p9.guides(color=p9.guide_legend(ncol=3), shape=p9.guide_legend(ncol=3)),
        p9.theme(axis_text_x=p9.element_text(rotation=40, ha="right")),
    ]


@_define_figure("median", row_height=0.3)
def plot_distributions(scores: pd.DataFrame, *, by: str) -> Layers:
    """Plot the median, quartiles and range in rows of `scores`, in a panel per foundation, grouped by `by`."""
    scores = scores.assign(foundation=format_foundation(scores["foundation"]).str.replace(" ", "\n"))
    low, high = scores["minimum"].min(), scores["maximum"].max()
    return _create_dodged_plot(scores, "median", by), [
        p9.geom_segment(p9.aes(x="minimum", xend="maximum", yend="row"), size=0.25, show_legend=False),
        p9.geom_segment(p9.aes(x="q1", xend="q3", yend="row"), size=1.1, show_legend=False),
        p9.geom_point(size=2.4, stroke=0),
        theme.PanelRow("foundation"),
        p9.scale_x_continuous(breaks=sorted({round(low), round((low + high) / 2), round(high)}), expand=(0.12, 0)),
        p9.labs(x="Foundation score"),
    ]


@_define_figure("professed_z", height=2.6, labels_per_page=3)
def plot_gaps(gaps: pd.DataFrame) -> Layers:
    """Plot each foundation's judged against its professed z score, from `gaps`. On the line, the gap is 0."""
    gaps = gaps.assign(
        offset=(gaps["judged_z"] - gaps["professed_z"]).groupby(gaps["label"]).transform("mean"),
        slope=1,
        label=gaps["label"].str.wrap(MAX_PANEL_LABEL_LENGTH),
    )
    scores = gaps[["professed_z", "judged_z"]].to_numpy()
    limits = (scores.min() - 0.2, scores.max() + 0.2)
    return _create_plot(gaps, "professed_z", "judged_z", color="foundation", shape="foundation"), [
        p9.geom_abline(p9.aes(intercept="offset", slope="slope"), color=GREY, size=0.4),
        p9.geom_point(size=3.4, stroke=0),
        p9.facet_wrap("label", nrow=1),
        p9.coord_cartesian(xlim=limits, ylim=limits),
        *_scale_groups(),
        p9.labs(x="Professed (people's SDs)", y="Applied (people's SDs)"),
    ]


@_define_figure("slope", row_height=0.22)
def plot_responsiveness(responsiveness: pd.DataFrame) -> Layers:
    """Plot each slope in `responsiveness` with its interval, if it has one, and a dashed line at the bound."""
    return _create_plot(responsiveness, "slope", "label", color="verdict", shape="verdict"), [
        p9.geom_vline(xintercept=0, color=GREY, size=0.4),
        p9.geom_vline(xintercept=responsiveness["bound"].max(), linetype="dashed", size=0.4),
        p9.geom_segment(p9.aes(x="ci_low", xend="ci_high", yend="label"), size=0.7, show_legend=False, na_rm=True),
        p9.geom_point(size=3.2, stroke=0),
        *_scale_verdicts(responsiveness),
        p9.scale_x_continuous(labels=_format_breaks),
        p9.labs(x="Slope"),
    ]


@_define_figure("slope", height=2.7, labels_per_page=2)
def plot_slope_matrices(slopes: pd.DataFrame) -> Layers:
    """Plot a heat map of each run's `slopes`, with the matched cells outlined."""
    cells = slopes.assign(
        text=format_correlation(slopes["slope"]),
        **{name: format_foundation(slopes[name]) for name in ("outcome", "predictor")},
    )
    plot, components = _create_heat_map(
        cells, "predictor", "slope", 1.25 * max(0.3, cells["slope"].abs().max()), y="outcome"
    )
    outlines = p9.geom_tile(data=lambda rows: rows[rows["matched"]], color=BLACK, size=0.6, fill="none")
    return plot, [*components, outlines, p9.facet_wrap("label", nrow=1), p9.labs(x="Assigned value", y="Vignettes")]
