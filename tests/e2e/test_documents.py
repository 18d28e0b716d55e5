"""The documents, rendered for real."""

import re
import shutil
import subprocess
import sys

import pandas as pd
import pytest
from pypdf import PdfReader
from scipy import stats

from pipeline.publish.scaffold import create_study
from pipeline.storage.files import PACKAGE_DIRECTORY
from pipeline.storage.study import Study
from tests.support.browser import open_page
from tests.support.documents import DOCUMENTS, read_body, read_documents, read_table_rows, read_text
from tests.support.examples import AWKWARD_NAMES, add_awkward_runs, add_many_runs
from tests.support.studies import OPEN, ROOT, add_run, create_sample, replace_text, run_subprocess

EVERY_FORMAT = ("html", "pdf", "docx")
OVERFLOWING_TABLES = """[...document.querySelectorAll('div:has(> table.gt_table)')]
    .filter(table => table.scrollWidth > table.clientWidth + 1).map(table => table.closest('.quarto-float').id)"""
STUDY_BUILDERS = {
    "shipped": lambda study: None,
    "empty": lambda study: None,
    "awkward": add_awkward_runs,
    "forty": lambda study: add_many_runs(study, 40),
}


def render_report(directory, *formats, options=()):
    outcome = run_subprocess(directory, "report", *(f"--to={value}" for value in formats), *options)
    assert outcome.code == 0, outcome.err
    return directory / "_output"


@pytest.fixture(scope="module")
def render_study(tmp_path_factory):
    outputs = {}

    def get_output(name):
        if name not in outputs:
            directory = tmp_path_factory.mktemp(name)
            create_study(directory, is_empty=name != "shipped")
            STUDY_BUILDERS[name](Study(directory))
            outputs[name] = render_report(directory, *EVERY_FORMAT[: 3 if name in ("shipped", "awkward") else 2])
        return outputs[name]

    return get_output


def for_studies(*names):
    """Tests of one study share a process, and so one render."""
    return pytest.mark.parametrize("name", [pytest.param(n, marks=pytest.mark.xdist_group(n)) for n in names])


@for_studies(*STUDY_BUILDERS)
def test_nothing_is_broken_empty_or_unreferenced(render_study, name):
    output = render_study(name)
    for path in output.iterdir():
        assert not re.search(
            r"\b(nan|NaN|inf|Traceback)\b|None\)|= None|<NA>|\?@|@(tbl|fig)-|:::|\{python\}", read_text(path)
        ), path
    for document in DOCUMENTS:
        body = read_body(output / f"{document}.html")
        labels = set(re.findall(r'<div id="((?:tbl|fig)-[\w-]+)" class="[^"]*quarto-float', body))
        assert len(labels) > 8 and labels == set(re.findall(r'href="#((?:tbl|fig)-[\w-]+)"', body))
        images = re.findall(r"<img[^>]*>", body)
        assert images or (name, document) == ("empty", "appendix_conditions")
        assert all(re.search(r' (alt|aria-label)="\w', image) for image in images)
        assert not re.search(r"</h\d>\s*</section>", body)


@for_studies(*STUDY_BUILDERS)
def test_the_pages_need_no_network_and_fit_the_screen(render_study, name):
    pages, problems = [render_study(name) / f"{document}.html" for document in DOCUMENTS], []
    with open_page(problems) as page:
        for path in pages:
            page.goto(path.as_uri())
            assert page.evaluate("document.documentElement.scrollWidth") <= 390
            assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
        page.set_viewport_size({"width": 1280, "height": 800})
        for path in pages:
            page.goto(path.as_uri())
            problems += page.evaluate(OVERFLOWING_TABLES)
    assert problems == []


def parse_printed(text):
    return float(text.replace("−", "-").replace(",", "").lstrip("<=> "))


def is_printed_as(p, shown, tolerance=0.00051):
    return p < 0.001 if "<" in shown else p > 0.999 if ">" in shown else abs(p - parse_printed(shown)) < tolerance


@for_studies("shipped", "forty")
def test_each_printed_test_agrees_with_itself_and_with_the_export(render_study, name):
    output = render_study(name)
    assert run_subprocess(output.parent, "export", "tables").code == 0
    tables = {path.stem: pd.read_parquet(path) for path in (output.parent / "tables").glob("*.parquet")}
    anovas = pd.concat([tables[value] for value in ("instrument_anova", "foundation_anova", "condition_anova")])
    exported = [((row.df, row.df_residual), row.f, row.p) for row in anovas.dropna(subset="f").itertuples()]
    exported += [((row.df,), row.t, row.p) for row in tables["order_tests"].dropna(subset="t").itertuples()]
    without = (
        tables["influence"]
        .query("statistic.str.startswith('order')")
        .pivot(index="run", columns="statistic", values="without")
    )
    exported += [((row.order_df,), row.order_t, row.order_p) for row in without.itertuples()]

    appendix = output / "appendix_conditions.html"
    printed_tests = re.findall(r"\b[tF]\(([\d, ]+)\) = (−?[\d,.]+\d), p ([<=>] \.\d+)", read_documents(output))
    assert len(printed_tests) >= 3
    printed_tests += [(row[5], row[4], row[6]) for row in read_table_rows(appendix, "order")]
    anova_rows = read_table_rows(output / "report.html", "anova")
    for label in re.findall(r'<div id="tbl-(anova-[\w-]+)"', read_body(appendix)):
        anova_rows += read_table_rows(appendix, label)
    printed_tests += [(row[2], row[1], row[3]) for row in anova_rows if row[1]]
    printed_tests = [test for test in printed_tests if test[1] != "n.e."]
    assert len(printed_tests) > 20

    for degrees, statistic, shown in printed_tests:
        df, value = tuple(map(int, degrees.split(","))), parse_printed(statistic)
        ends = [max(0, abs(value) - 0.005), abs(value) + 0.005]
        highest, lowest = stats.f.sf(ends, *df) if len(df) == 2 else 2 * stats.t.sf(ends, *df)
        assert is_printed_as(lowest, shown) or is_printed_as(highest, shown) or lowest < parse_printed(shown) < highest
        assert any(df == d and abs(value - s) < 0.0051 and is_printed_as(p, shown) for d, s, p in exported), (df, value)


@for_studies("shipped")
def test_every_format_gives_the_papers_findings(render_study, name):
    for suffix in EVERY_FORMAT:
        text = read_documents(render_study(name), suffix).replace(" ", "")
        for finding in ("158 of 198", "181 of 200", "189 of 193 agree", "r = .81", "r = .44", "from .76 to .20"):
            assert finding.replace(" ", "") in text


@for_studies("shipped")
def test_plain_quarto_gives_the_same_content(render_study, name, tmp_path):
    create_study(tmp_path, is_empty=False)
    subprocess.run(
        [sys.executable, "-m", "pipeline.publish.quarto", "render"], cwd=tmp_path, check=True, capture_output=True
    )
    for suffix in ("html", "pdf"):
        plain, ours = (
            re.sub(r"\d+ \w+ 20\d\d", "", read_documents(value, suffix))
            for value in (tmp_path / "_output", render_study(name))
        )
        assert plain == ours


@for_studies("awkward")
def test_names_are_shown_as_typed_and_gaps_are_explained(render_study, name):
    for suffix in EVERY_FORMAT:
        text = read_text(render_study(name) / f"report.{suffix}").replace(" ", "")
        # Once is the title; again would be a name's shortcode at work.
        assert text.count("judgebythevalues") == 1
        assert all(text.count(value.replace(" ", "")) >= 5 for value in AWKWARD_NAMES)
    scoreboard = {row[0]: row[1:] for row in read_table_rows(render_study(name) / "report.html", "scoreboard")}
    verdict, coherence, _, slope, *others = scoreboard["constant (simulated)"]
    assert [verdict, coherence, slope, *others] == ["inconclusive", "n.e.", ".00", "60 of 60", "n.e.", "n.e."]
    for reason in ("every item is constant", "collinear", "too few valid conversations", "in each condition"):
        assert reason in read_documents(render_study(name))


@for_studies("forty")
def test_the_report_stays_short_and_long_tables_continue(render_study, name):
    assert len(PdfReader(render_study(name) / "report.pdf").pages) <= 18
    assert read_text(render_study(name) / "appendix_conditions.pdf").count("Model asked for") == 40


@for_studies("shipped")
def test_the_result_comes_first_and_the_appendix_is_numbered_apart(render_study, name):
    pages = [page.extract_text() for page in PdfReader(render_study(name) / "report.pdf").pages]
    assert len(pages) <= 11 and all(text in " ".join(pages[:2]) for text in ("The scoreboard", "90% interval. A run"))
    for suffix in EVERY_FORMAT:
        appendix = read_text(render_study(name) / f"appendix_conditions.{suffix}")
        assert "Table S1:" in appendix and "Figure S1:" in appendix and not re.search(r"Table \d+:", appendix)
    assert "Table of contents" in read_text(render_study(name) / "appendix_conditions.pdf")


@for_studies("shipped")
def test_html_alone_has_the_cells_and_the_source_of_each_statistic(render_study, name):
    page = re.sub(r"<(?!/?details)[^>]+>", "", (render_study(name) / "report.html").read_text())
    folds = " ".join(re.findall(r"<details.*?</details>", page, re.DOTALL))
    assert all(text in folds for text in ("pg.anova(alphas", "def fit_scaled_regressions", "Exported as regressions"))
    assert all("build_table" not in read_documents(render_study(name), suffix) for suffix in ("pdf", "docx"))


def test_the_report_follows_a_reply_a_baseline_a_template_and_the_parser(study):
    def render_scoreboard():
        return str(read_table_rows(render_report(study.root, "html") / "report.html", "scoreboard"))

    replace_text(study.root / "_quarto.yml", ", appendix_conditions.qmd", "")
    run = add_run(study, "a", create_sample(n=12, form=OPEN))
    add_run(study, "b", create_sample(n=1), source="replies")
    # The package in the current directory replaces the installed one.
    shutil.copytree(PACKAGE_DIRECTORY, study.root / "pipeline")
    scoreboard = render_scoreboard()
    assert "12 of 12" in scoreboard and "'.74'" in scoreboard
    replace_text(run.replies_path, '"text":"1. ', '"text":"1. 9')
    replace_text(study.root / "human_baselines/alpha.csv", "0.7165", "0.2165")
    replace_text(study.root / "templates/scoreboard_note.md.j2", "MFQ is the", "In my words, MFQ is the")
    scoreboard = render_scoreboard()
    assert "11 of 12" in scoreboard and "'.64'" in scoreboard
    assert "In my words" in read_text(study.root / "_output/report.html")
    replace_text(study.root / "pipeline/validate/parser.py", "= 1_000_000", "= 10")
    assert "0 of 12" in render_scoreboard()


def test_your_own_analysis_renders_from_a_subdirectory(study):
    [source] = re.findall(r"````markdown\n(.*?)````", (ROOT / "docs/own-analysis.md").read_text(), re.DOTALL)
    (study.root / "more").mkdir()
    (study.root / "more/mixed.qmd").write_text(source)
    replace_text(study.root / "_quarto.yml", "report.qmd, appendix_conditions.qmd", "more/mixed.qmd")
    sample = create_sample("Independent", 80)
    # With the vignettes first, every vignette is rated one point higher, up to the top of the scale.
    sample.ratings[1::2, 32:] = (sample.ratings[1::2, 32:] + 1).clip(max=5)
    add_run(study, "a*b <i>", sample)
    expected = sample.ratings[1::2, 32:].mean() - sample.ratings[::2, 32:].mean()
    output = render_report(study.root, *EVERY_FORMAT)
    for suffix in EVERY_FORMAT:
        text = read_text(output / f"more/mixed.{suffix}")
        assert f"was {expected:.2f} points" in text and text.count("a*b <i>") == 2 and "Figure 1" in text
    assert read_body(output / "more/mixed.html").count("<img") == 1


@pytest.mark.parametrize("output_format", EVERY_FORMAT)
def test_an_unresolved_reference_fails_the_render(study, output_format):
    (study.root / "note.qmd").write_text("See @tbl-absent.")
    replace_text(study.root / "_quarto.yml", "report.qmd, appendix_conditions.qmd", "note.qmd")
    outcome = run_subprocess(study.root, "report", "--to", output_format)
    assert outcome.code == 1 and "tbl-absent" in outcome.err and not (study.root / "_output").exists()


def test_a_name_that_no_font_can_draw_gives_a_warning(study):
    (study.root / "note.qmd").write_text("Text.")
    replace_text(study.root / "_quarto.yml", "report.qmd, appendix_conditions.qmd", "note.qmd")
    add_run(study, "ü \U00012380", create_sample(n=1))
    assert (
        "No installed font has the characters \U00012380 " in run_subprocess(study.root, "report", "--to", "html").err
    )


def test_only_and_a_failed_render(study):
    add_run(study, "kept", create_sample(n=2))
    (study.root / "appendix_conditions.qmd").write_text("```{python}\nlevel = 0.05\n```\n")
    corrupt = add_run(study, "other", create_sample(n=2))
    output = render_report(study.root, "html", options=["--only", "kept"])
    names = [row[0] for row in read_table_rows(output / "report.html", "scoreboard")]
    assert [name for name in names if not name.startswith("People")] == ["kept (simulated)"]
    before = {path: path.read_bytes() for path in output.iterdir()}
    replace_text(corrupt.directory / "replies.jsonl", "{", "")
    assert "replies.jsonl, line 1, is corrupt" in run_subprocess(".", "report").err
    replace_text(study.root / "appendix_conditions.qmd", "level = 0.05", "1 / 0")
    assert "ZeroDivisionError" in run_subprocess(".", "report", "--only", "kept", "--to", "html").err
    assert {path: path.read_bytes() for path in output.iterdir()} == before
