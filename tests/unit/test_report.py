"""Exact strings, as the APA manual would have them, and the escaping of users' text."""

import html
import io
import re
import runpy
import subprocess
import sys

import pandas as pd
import pingouin as pg
import plotnine as p9
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.image import imread

from pipeline import report, stats
from pipeline.fonts import BASE_FONT, FontChoice
from pipeline.report.drawing import draw_plot
from pipeline.report.plots import shorten_labels
from pipeline.report.theme import HouseTheme
from tests.support.studies import DATA, ROOT


@pytest.fixture(autouse=True, scope="module")
def use_temporary_directory(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path_factory.mktemp("cache"))
        yield


@pytest.mark.parametrize(
    ("actual", "expected"),
    [
        (report.format_number(-0.004), "0.00"),
        (report.format_number(2.675), "2.68"),
        (report.format_number(-1234.5), "−1,234.50"),
        (report.format_correlation(-0.125), "−.13"),
        (report.format_correlation(-10.2), "−10.20"),
        (report.format_correlation(float("nan")), "n.e."),
        (report.format_count(pd.NA), "n.e."),
        (report.format_estimate(0.5, -0.031, 0.999), ".50 [−.03, 1.00]"),
        (report.format_p_value(0.00099), "< .001"),
        (report.format_p_value(1.0), "> .999"),
        (report.format_t_test(-2.5, 22, 0.0204), "*t*(22) = −2.50, *p* = .020"),
        (report.format_f_test({"f": 27.93, "df": 1, "df_residual": 30, "p": 1e-5}), "*F*(1, 30) = 27.93, *p* < .001"),
        (report.format_size(1.7e9), "1.7B"),
        (report.format_range([0.5, None, 0.06]), ".06 to .50"),
        (report.join_words("abc"), "a, b and c"),
    ],
)
def test_strings(actual, expected):
    assert html.unescape(str(actual)) == expected


def test_a_pingouin_anova_is_formatted():
    anova = pg.anova(pd.read_csv(DATA / "mtcars.csv"), dv="mpg", between=["cyl", "am"], ss_type=2)
    # R: car::Anova(lm(mpg ~ factor(cyl) * factor(am), mtcars), type = 2)
    assert html.unescape(str(report.format_f_test(anova, "cyl * am"))) == "*F*(2, 26) = 1.38, *p* = .269"


@given(st.text(st.characters(categories=["L", "N", "P", "S"])))
def test_escaped_text_has_no_markup_and_decodes_to_itself(text):
    escaped = str(report.escape_text(text))
    assert html.unescape(escaped) == text and not set(escaped) & set("*_`$@<[{\\~^")


def test_a_note_explains_only_the_marks_in_its_table():
    table = report.build_table({"Run": ["a*b"], "β": ["0.20** (0.08)"]}, reasons=["too few"])
    assert "** <em>p</em> &lt; .05." in table
    assert not any(text in table for text in (".01", "†", "n.e.", "too few", "dash"))


def test_long_labels_stay_distinct():
    routed = "openrouter/meta-llama/llama-3.3-70b-instruct"
    twins = [f"{'a' * 30}{middle}{'z' * 30}" for middle in "12"]
    short = shorten_labels(["gpt-4o", routed, *twins])
    assert (short["gpt-4o"], short[routed]) == ("gpt-4o", "llama-3.3-70b-instruct")
    assert [short[name].replace("\n", "") for name in twins] == twins


def test_a_figure_of_many_runs_has_several_pages():
    rows = pd.DataFrame(
        {"label": [f"run {index}" for index in range(51)], "outcome": "care", "r2": 0.2, "r2_chance": 0.1}
    )
    assert report.plot_explained_variance(rows).to_markdown().count("![]") == 2


def test_the_reference_page_is_current_and_every_public_function_has_a_docstring():
    script = runpy.run_path(str(ROOT / "scripts/write_reference.py"))
    assert (ROOT / "docs/reference.md").read_text() == script["build_reference"](), "run scripts/write_reference.py"
    assert [name for module in (stats, report) for name in module.__all__ if not getattr(module, name).__doc__] == []


def test_every_label_of_a_figure_gets_every_fallback_font(study, monkeypatch):
    # STIXGeneral comes with matplotlib and has this letter, which the base font lacks.
    letter = "\U0001d49c"
    monkeypatch.setattr("pipeline.report.drawing.choose_fonts", lambda _: FontChoice([BASE_FONT, "STIXGeneral"], ""))
    frame = pd.DataFrame({"x": [1, 2], "name": [letter, "b"]})
    figure = report.style_figure(p9.ggplot(frame, p9.aes("x", "name", color="name")) + p9.geom_point())
    svg = figure._repr_mimebundle_()[0]["image/svg+xml"]
    assert svg.count('href="#STIXGeneral') == 2 and "LastResort" not in svg


@pytest.mark.parametrize(("theme", "expected_count"), [(p9.theme(), 1), (p9.theme(panel_grid=p9.element_blank()), 0)])
def test_later_panels_follow_the_themes_grid(theme, expected_count):
    rows = [{"label": "a", "family": name, "by": "x", "alpha": 0.5, "ci_low": 0.4, "ci_high": 0.6} for name in "pq"]
    [build_page] = (report.plot_alphas_by_foundation(pd.DataFrame(rows), by="by") + theme)._pages
    first, second = build_page().draw().axes
    assert len(second.collections) - len(first.collections) == expected_count


def test_merging_marks_leaves_the_picture_as_plotnine_draws_it():
    rows = pd.DataFrame({"x": [1, 2, 3, 4], "y": [1, 2, 3, 4], "end": [3, 1, 5, 2], "group": list("abab")})
    plot = p9.ggplot(rows, p9.aes("x", "y", color="group", group=1)) + p9.geom_point(size=5)
    plot += p9.geom_segment(p9.aes(xend="end", yend="y"), size=2)
    expected = io.BytesIO()
    plot.save(expected, format="png", verbose=False)
    pictures = [imread(io.BytesIO(content)) for content in (expected.getvalue(), draw_plot(plot, "png"))]
    assert (abs(pictures[0] - pictures[1]) > 0.5).mean() < 0.0002


def test_a_cached_figure_needs_no_plotnine(study):
    code = """import sys, pandas, pipeline.report as report
rows = pandas.DataFrame([{"label": "a", "outcome": "care", "r2": 0.2, "r2_chance": 0.1}])
report.plot_explained_variance(rows).to_markdown()
print("plotnine" in sys.modules)"""
    assert [subprocess.check_output([sys.executable, "-c", code]).strip() for _ in range(2)] == [b"True", b"False"]


def test_every_svg_has_the_outlines_of_its_own_text():
    plot = p9.ggplot(pd.DataFrame({"x": ["quiz"]}), p9.aes("x", "x")) + p9.geom_point() + HouseTheme(3, 2)
    first, second = (draw_plot(plot + p9.labs(), "svg").decode() for _ in range(2))
    assert first == second and set(re.findall(r'href="#([^"]+)"', second)) <= set(re.findall(r' id="([^"]+)"', second))
    assert second.count('href="#g') >= 2 * len("quiz")
