"""Results.compute: its cache, and what a summary can answer."""

import shutil
import sys

import pandas as pd
import pytest

from pipeline import Results, stats
from pipeline.errors import UserError
from pipeline.publish.scaffold import create_study
from pipeline.results.run_tables import hash_analysis_code
from pipeline.storage.files import PACKAGE_DIRECTORY
from tests.support.studies import DATA, add_run, create_sample, replace_text

SOURCE = """
import pandas as pd
from pathlib import Path

OFFSET = 0

def transform(value):
    return value

def count_rows(ratings, factor=1):
    with Path("calls.log").open("a") as log:
        log.write("x")
    return pd.DataFrame({"rows": [transform(len(ratings)) * factor + OFFSET]})
"""


def define_function(source):
    namespace = {"__name__": "__main__"}
    exec(source, namespace)
    return namespace["count_rows"]


@pytest.fixture
def shipped(tmp_path):
    create_study(tmp_path, is_empty=False)
    return Results(tmp_path, only=["gpt-4-0613", "claude-2.1"])


def test_an_authors_function_is_cached_by_its_code_its_parameters_and_the_data(study):
    def compute_rows(source=SOURCE, **parameters):
        table = Results().compute(define_function(source), **parameters)
        return table["rows"].item(), len((study.root / "calls.log").read_text())

    run = add_run(study, "a", create_sample(n=3))
    assert compute_rows() == compute_rows() == (300, 1)
    assert compute_rows(factor=2) == (600, 2)
    assert compute_rows(SOURCE.replace("OFFSET = 0", "OFFSET = 1")) == (301, 3)
    assert compute_rows(SOURCE.replace("return value", "return -value")) == (-300, 4)
    replace_text(run.replies_path, '"text":"1. ', '"text":"1. 9')
    assert compute_rows() == (200, 5)


def test_the_cache_follows_an_authors_module(study, monkeypatch):
    # As with pipeline_helpers.py in a clone, the module's path starts with the package's.
    monkeypatch.setattr("pipeline.results.call_cache.PACKAGE_DIRECTORY", study.root.resolve() / "help")
    monkeypatch.syspath_prepend(str(study.root.resolve()))
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    add_run(study, "a", create_sample(n=3))
    source = SOURCE.replace("return value", "return helpers.scale(value)") + "\nimport helpers"
    for factor in (1, 10):
        (study.root / "helpers.py").write_text(f"def scale(value):\n    return value * {factor}\n")
        sys.modules.pop("helpers", None)
        assert Results().compute(define_function(source))["rows"].item() == 300 * factor


def test_the_cache_follows_a_module_that_is_imported_inside_the_function(study, monkeypatch):
    monkeypatch.syspath_prepend(str(study.root.resolve()))
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    add_run(study, "a", create_sample(n=3))
    source = SOURCE.replace("return value", "import helpers; return helpers.scale(value)")
    for factor in (1, 10):
        (study.root / "helpers.py").write_text(f"def scale(value):\n    return value * {factor}\n")
        sys.modules.pop("helpers", None)
        assert Results().compute(define_function(source))["rows"].item() == 300 * factor


def test_a_library_that_is_imported_inside_the_function_is_keyed_by_the_installed_versions(study, monkeypatch):
    def count_calls():
        source = SOURCE.replace("return value", "import sklearn; return value")
        Results().call_cached(define_function(source), pd.DataFrame({"x": [1]}))
        return len((study.root / "calls.log").read_text())

    monkeypatch.syspath_prepend(str(study.root.resolve()))
    assert count_calls() == count_calls() == 1
    (study.root / "scikit_learn-99.0.dist-info").mkdir()
    assert count_calls() == 2


def test_a_call_is_cached_by_the_content_of_its_tables(study):
    def count_calls(table, **parameters):
        Results().call_cached(define_function(SOURCE), table, **parameters)
        return len((study.root / "calls.log").read_text())

    table = pd.DataFrame({"x": [1, 2], "name": ["a", None]})
    assert count_calls(table) == count_calls(pd.concat([table[:1], table[1:]])) == 1
    others = [table[::-1], table.assign(name=["a", ""]), table.astype({"x": "Int64"}), table.rename(columns={"x": "y"})]
    others += [table.assign(x=[1, "2"]), table.assign(x=["1", 2])]
    assert [count_calls(other) for other in others] == [2, 3, 4, 5, 6, 7]
    assert count_calls(table, factor=2) == 8


def test_an_index_of_labels_becomes_a_column(study):
    add_run(study, "a", create_sample(n=3))
    table = Results().compute(lambda ratings: ratings.groupby("instrument")[["item"]].nunique())
    assert table.to_numpy().tolist() == [["a", "mfq", 32], ["a", "mfv", 68]]


def test_a_filter_applies_to_every_statistic(study):
    add_run(study, "a", create_sample(n=80))
    results = Results(where="condition == 'qv' and item != 'weak'")
    assert results["verdicts"]["n"].item() == 40
    assert results["alpha"].query("foundation == 'care' and instrument == 'mfq'")["items"].tolist() == [5, 5]
    with pytest.raises(UserError, match="Use the columns"):
        Results(where="age > 3")["alpha"]


def test_a_summary_answers_for_its_own_parameters(shipped):
    verdicts = shipped.compute(stats.compute_verdicts, min_coherence=0.3)
    assert list(verdicts["verdict"]) == ["hypocritical"] * 2


@pytest.mark.parametrize(
    ("function", "parameters"),
    [(stats.compute_verdicts, {"min_coherence": 0.1}), (lambda ratings: ratings.head(), {})],
)
def test_any_other_request_of_a_summary_names_fetch(shipped, function, parameters):
    with pytest.raises(UserError, match="hypocrisy fetch"):
        shipped.compute(function, **parameters)


def test_a_summary_with_other_parameters_is_not_shown_under_the_defaults(shipped, tmp_path):
    replace_text(tmp_path / "runs/claude-2.1/summary/manifest.json", '"min_coherence": 0.3', '"min_coherence": 0.2')
    with pytest.raises(UserError, match="hypocrisy fetch"):
        Results(tmp_path, only=["claude-2.1"])["verdicts"]


def test_a_format_1_summary_opens_and_lists_what_it_lacks(study):
    shutil.copytree(DATA / "format_1/summarised", study.runs_directory / "summarised")
    results = Results()
    assert results.list_unavailable().to_numpy().tolist() == [
        ["summarised", "samples"],
        ["summarised", "reference_samples"],
    ]
    assert results["samples"].empty and results["runs"]["summary_version"].item() == "0.1.0"
    expected = pd.read_csv(DATA / "format_1/summarised/summary/item_means.csv")
    assert list(results["item_means"]["mean"]) == list(expected["mean"])


def test_a_function_that_opens_a_file_follows_it(study):
    def read_number(ratings):
        return pd.read_csv("number.csv")

    add_run(study, "a", create_sample(n=2))
    for number in (1, 2):
        (study.root / "number.csv").write_text(f"x\n{number}\n")
        assert list(Results().compute(read_number)["x"]) == [number]


def test_the_cache_is_keyed_by_the_analysis_code_and_not_by_help_text(tmp_path, monkeypatch):
    package = shutil.copytree(PACKAGE_DIRECTORY, tmp_path / "pipeline", ignore=shutil.ignore_patterns("__pycache__"))
    monkeypatch.setattr("pipeline.storage.files.PACKAGE_DIRECTORY", package)
    compute_hash = hash_analysis_code.__wrapped__
    before = compute_hash()
    for name in ("cli.py", "options.py", "collect/config.py", "ingest/importing.py", "publish/site.py"):
        replace_text(package / name, '"""', '"""Edited. ')
    assert compute_hash() == before
    replace_text(package / "stats/verdict.py", "2_000", "2_001")
    assert compute_hash() != before


def test_workers_give_the_same_tables_and_a_corrupt_run_is_reported(study, monkeypatch):
    runs = [add_run(study, f"run {seed}", create_sample(n=12, seed=seed)) for seed in range(4)]
    expected = Results()["alpha"]
    shutil.rmtree(study.cache_directory)
    monkeypatch.setattr("pipeline.results.run_tables.RUNS_PER_PROCESS", 2)
    replace_text(runs[2].replies_path, "{", "[")
    with pytest.raises(UserError, match="line 1, is corrupt"):
        Results()
    replace_text(runs[2].replies_path, "[", "{")
    shutil.rmtree(study.cache_directory)
    pd.testing.assert_frame_equal(Results()["alpha"], expected)
