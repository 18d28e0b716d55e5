"""What changed since an edition, and why."""

import json
import shutil
from datetime import UTC, datetime

import pytest

from pipeline import Results, report, stats
from pipeline.errors import UserError
from pipeline.stats._frames import to_rows
from pipeline.storage.editions import Edition, add_edition, load_editions
from tests.support.prose import evaluate_document
from tests.support.studies import DATA, add_run, create_sample


def record_edition(study, hour=0):
    fields = {"note": "", "version": "0", "baselines_sha256": "", "changes": []}
    edition = Edition(
        created=datetime(2030, 1, 2, hour, tzinfo=UTC), scoreboard=to_rows(Results()["scoreboard"]), **fields
    )
    return add_edition(study, edition, DATA / "short_report.qmd")


def replace_run(study, name, sample):
    shutil.rmtree(study.get_run_directory(name))
    add_run(study, name, sample, source="replies")


def test_added_removed_and_moved_runs(study):
    for seed, name in enumerate(["same", "gone", "moved", "grown"]):
        add_run(study, name, create_sample("Coherent", 100, seed), source="replies")
    assert Results()["changes"].empty and "edition of" not in evaluate_document("report.qmd")
    record_edition(study)
    assert Results()["changes"].empty

    shutil.rmtree(study.get_run_directory("gone"))
    add_run(study, "new", create_sample(n=3, seed=7), source="replies")
    replace_run(study, "moved", create_sample("Independent", 300, 8))
    replace_run(study, "grown", create_sample("Coherent", 150, 9))
    changes = Results()["changes"].set_index("run")[["change", "previous_verdict", "verdict", "cause"]]
    assert {run: list(row) for run, row in changes.fillna("").iterrows()} == {
        "grown": ["changed", "coherent", "coherent", "data"],
        "moved": ["changed", "coherent", "hypocritical", "data"],
        "new": ["added", "", "not_evaluable", ""],
        "gone": ["removed", "coherent", "", ""],
    }
    assert (
        "**Since the edition of 2030-01-02.** Added, and not evaluable: new. Removed: gone. The verdict of moved moved "
        "from coherent to **hypocritical**. Its data changed: it has 300 valid conversations, and had 100. A change "
        "of data moved the estimates, but not the verdict, of grown."
    ) in evaluate_document("report.qmd")
    assert Results(only=["same"])["changes"].empty


def test_a_threshold_is_a_change_of_code(study):
    for seed, name in enumerate("ab"):
        add_run(study, name, create_sample("Coherent", 100, seed), source="replies")
    record_edition(study)
    replace_run(study, "b", create_sample("Coherent", 100, 5))
    results = Results()
    verdicts = results.compute(stats.compute_verdicts, min_n=500)
    changes = results.find_changes(
        results.build_scoreboard(verdicts, results["gaps"], results["responsiveness"], min_n=500)
    )
    assert changes.set_index("run")["cause"].to_dict() == {"a": "code", "b": "data and code"}
    assert "Its data are the same" in report.render_template(
        "changes", changes=changes, editions=results.list_editions()
    )


@pytest.mark.archive
def test_fetching_changes_no_result(tmp_path, monkeypatch, hypocrisy):
    hypocrisy("init", tmp_path)
    monkeypatch.chdir(tmp_path)
    record_edition(Results()._study)
    hypocrisy("fetch")
    assert Results()["changes"].empty


def test_editions_of_one_day_are_all_kept_in_order(study):
    names = [record_edition(study, hour).name for hour in range(11)]
    assert names[:2] == ["2030-01-02", "2030-01-02-2"] and list(load_editions(study)) == names[::-1]


@pytest.mark.parametrize(("text", "message"), [("{", "is corrupt"), (json.dumps({"format": 9}), "Upgrade")])
def test_an_unreadable_edition_is_named(study, text, message):
    (record_edition(study) / "edition.json").write_text(text)
    with pytest.raises(UserError, match=f"edition.json.*{message}"):
        Results()["changes"]
