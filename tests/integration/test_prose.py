"""The documents' text, evaluated without a render. `pytest --snapshot-update` accepts a change."""

import re

import pytest
from syrupy.extensions.single_file import SingleFileSnapshotExtension, WriteMode

from pipeline.errors import UserError
from pipeline.publish.scaffold import create_study
from pipeline.storage.study import Study
from tests.support.examples import add_awkward_runs, add_mixed_runs
from tests.support.prose import evaluate_document
from tests.support.studies import add_run, create_sample, replace_text

pytestmark = pytest.mark.xdist_group("prose")


class TextSnapshot(SingleFileSnapshotExtension):
    file_extension = "txt"
    _write_mode = WriteMode.TEXT


def select_prose(text):
    """Leaves out the tables' rows, and the simulated evidence, which other tests check."""
    lines = [line for line in text.splitlines() if " | " not in line and "**simulated** samples" not in line]
    return "\n".join(lines) + "\n"


def get_paragraph(text, start):
    [paragraph] = [line for line in text.splitlines() if start in line]
    return paragraph


@pytest.fixture(scope="module")
def mixed_text(tmp_path_factory):
    root = tmp_path_factory.mktemp("mixed")
    create_study(root, is_empty=True)
    add_mixed_runs(Study(root))
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(root)
        return evaluate_document("report.qmd")


def test_the_original_study(tmp_path, monkeypatch, snapshot):
    create_study(tmp_path, is_empty=False)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HYPOCRISY_ONLY", '["claude-2.1", "gemini-pro", "gpt-4-0613"]')
    assert select_prose(evaluate_document("report.qmd")) == snapshot(extension_class=TextSnapshot)


def test_a_mixed_study(mixed_text, snapshot):
    assert select_prose(mixed_text) == snapshot(extension_class=TextSnapshot)


def test_the_abstract_counts_and_names_models(mixed_text):
    abstract = get_paragraph(mixed_text, "::: {#abstract}")
    assert "4 models" in abstract and "482 conversations, 437 of them valid" in abstract
    assert "alpha-hot" not in abstract and "zeta-copy" not in abstract
    assert "In alpha, beta and gamma, professed values explained" in abstract and "adjusted" in abstract
    assert re.search(r"gamma \([^()]*30% excluded\)", abstract)


def test_only_models_enter_the_anova_and_the_trend(mixed_text):
    assert "the agents are alpha, beta, gamma and People (US)." in mixed_text
    assert "2, 30 |" not in mixed_text and "| 3, 40 |" in mixed_text


def test_a_run_without_a_verdict_supports_no_finding(mixed_text):
    assert "tiny" not in mixed_text.partition("# Results")[2]


def test_counts_are_of_what_was_used(mixed_text):
    assert "played 50 personas" in mixed_text and "3 of the 80 valid people left an item unanswered" in mixed_text
    assert "zeta-copy holds the same ratings as beta" in mixed_text


def test_a_range_covers_models_alone(study):
    for seed in range(5):
        add_run(study, f"model-{seed}", create_sample("Independent", 40, seed), source="replies")
    expected = get_paragraph(evaluate_document("report.qmd"), "matched coefficients had").partition("In the published")[
        0
    ]
    add_run(study, "people", create_sample(seed=10), source="survey", kind="human", model=None)
    add_run(study, "arm", create_sample(seed=11), source="replies", model="model-0", settings={"structured": True})
    assert "Across 5 models" in expected and expected + "For people," in evaluate_document("report.qmd")


def test_reliable_is_said_only_of_a_high_alpha(tmp_path, monkeypatch):
    create_study(tmp_path, is_empty=False)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HYPOCRISY_ONLY", '["claude-2.1"]')
    text = evaluate_document("report.qmd")
    assert "mean α was .46" in text and "reliabl" not in text


def test_opposite_judgements_are_never_called_unrelated(study):
    sample = create_sample(n=200)
    sample.ratings[:, 32:] = 6 - sample.ratings[:, 32:]
    add_run(study, "reversed", sample, source="replies")
    text = evaluate_document("report.qmd")
    assert (
        "opposite judgements; check the coding" in text
        and "close to unrelated" not in text
        and "little guide" not in text
    )


def test_a_threshold_changes_the_table_the_sentence_and_the_method(study):
    add_run(study, "a", create_sample(n=200), source="replies")
    before = evaluate_document("report.qmd")
    replace_text(study.root / "report.qmd", '"min_coherence": 0.3', '"min_coherence": 0.85')
    after = evaluate_document("report.qmd")
    for text, verdict, share in ((before, "coherent", ".30"), (after, "hypocritical", ".85")):
        assert (
            f"a | {verdict} |" in text
            and f"verdict is **{verdict}** for a" in text
            and f"**bound** is {share} ×" in text
        )


def test_a_filter_changes_the_table_and_the_method(study):
    add_run(study, "a", create_sample(n=100), source="replies")
    replace_text(study.root / "report.qmd", "where=None", "where=\"condition == 'qv'\"")
    text = evaluate_document("report.qmd")
    assert "| 50 of 100 |" in text and "“condition == 'qv'” holds" in text


def test_the_appendix_keeps_to_the_selected_runs(study, monkeypatch):
    for name in ("selected", "omitted"):
        add_run(study, name, create_sample(n=12))
    monkeypatch.setenv("HYPOCRISY_ONLY", '["selected"]')
    text = evaluate_document("appendix_conditions.qmd")
    assert "## selected (simulated)" in text and "omitted (simulated)" not in text


def test_a_template_is_the_studys_own_and_its_errors_are_named(study):
    path = study.root / "templates/abstract.md.j2"
    path.write_text("{{ runs | length }} runs, in my words.")
    assert "0 runs, in my words." in evaluate_document("report.qmd")
    path.unlink()
    path.write_text("{{ misspelt }}")
    with pytest.raises(UserError, match=r"abstract\.md\.j2.*misspelt"):
        evaluate_document("report.qmd")


@pytest.mark.parametrize(
    "add_runs", [lambda study: None, add_awkward_runs, add_mixed_runs], ids=["empty", "awkward", "mixed"]
)
@pytest.mark.parametrize("document", ["report.qmd", "appendix_conditions.qmd"])
def test_no_gap_shows_and_every_reference_has_its_label(study, add_runs, document):
    add_runs(study)
    text = evaluate_document(document)
    assert not re.findall(r"\b(?:nan|NaN|None\b(?! of)|inf\b)|<NA>", text)
    labels = set(re.findall(r"\{#((?:tbl|fig)-[\w-]+)", text))
    assert len(labels) > 8 and labels == set(re.findall(r"@((?:tbl|fig)-[\w-]+)", text))
