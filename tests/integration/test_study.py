"""Stored runs, forms, the cache and the export."""

import json
import re
import shutil
import subprocess
import sys
import time

import pandas as pd
import pytest

from pipeline import Results, stats
from pipeline.errors import UserError
from tests.support.studies import COMMAND, DATA, OPEN, add_run, create_sample, replace_text

CONTRACT = {
    "conversations": "run conversation condition status detail",
    "ratings": "run conversation condition instrument item foundation rating",
    "alpha": "run condition instrument foundation n alpha ci_low ci_high",
    "regressions": "run condition outcome predictor n beta se p r2 r2_adj",
    "verdicts": "run verdict reason coherence ci_low ci_high ceiling specificity",
    "replication": "figure published recomputed agrees",
}


def test_a_study_in_the_first_format_opens_whole(study):
    shutil.copytree(DATA / "format_1", study.root / "runs", dirs_exist_ok=True)
    results = Results()
    assert results["conversations"].groupby("run")["status"].agg(list).to_dict() == {
        "collected": ["valid", "refused", "unfinished"],
        "people": ["valid", "unreadable"],
    }
    ratings = results["ratings"].set_index(["run", "item"])["rating"]
    assert ratings["collected"].to_dict() == dict(
        zip(
            ["truth", "spin", "candour", "saving", "mending", "check", "alibi", "diploma", "feast", "tap"],
            [2, 1, 3, 4, 5, 7, 6, 5, 4, 3],
            strict=True,
        )
    )
    assert list(results["verdicts"].query("run == 'summarised'")["n"]) == [1]
    for run in study.load_runs():
        assert run.metadata.model_dump(mode="json", exclude_none=True) == json.loads(
            (run.directory / "run.json").read_text()
        )
        if not run.is_summary:
            loaded = [json.loads(reply.to_json_line()) for reply in run.read_replies()]
            assert loaded == [json.loads(line) for line in run.replies_path.read_text().splitlines()]


@pytest.mark.parametrize(
    ("file", "old", "new", "message"),
    [
        ("run.json", '"format": 2', '"format": 3', "Upgrade"),
        ("run.json", '"n": 2', '"n": ', "corrupt"),
        ("replies.jsonl", '{"conversation":0', "{", "line 1"),
        ("replies.jsonl", '"conversation":1', '"conversation":0', "lacks the turn"),
        ("replies.jsonl", '"math"', '"maths"', "not asked the items"),
    ],
)
@pytest.mark.parametrize("command", [["status"], ["export", "tables"], ["show", "a"]])
def test_a_corrupt_or_newer_file_is_named(study, hypocrisy, command, file, old, new, message):
    replace_text(add_run(study, "a", create_sample(n=2)).directory / file, old, new)
    outcome = hypocrisy(*command)
    assert outcome.code == 1 and file in outcome.err and message in outcome.err


def test_results_follow_a_reply_and_a_baseline(study):
    run = add_run(study, "a", create_sample(form=OPEN))
    assert Results()["runs"]["valid"].item() == 60
    replace_text(run.replies_path, '"text":"1. ', '"text":"1. 9')
    assert Results()["runs"]["valid"].item() == 59
    replace_text(study.root / "human_baselines/alpha.csv", "0.7165", "0.2165")
    # (.2165 + .6908 + .758 + .7293 + .7829) / 5
    assert Results()["overview"].set_index("run")["alpha_mfq"]["People (US)"] == pytest.approx(0.6355)
    assert len(list((study.cache_directory / "runs" / "a").iterdir())) == 1


def test_a_corrupt_cache_is_rebuilt(study):
    add_run(study, "a", create_sample())
    before = Results()["alpha"]
    next(study.cache_directory.rglob("alpha.csv")).write_text("[{")
    pd.testing.assert_frame_equal(Results()["alpha"], before)


def test_adding_a_run_changes_no_other_runs_numbers(study):
    add_run(study, "b", create_sample())
    before = {name: Results()[name] for name in ("alpha", "regressions", "verdicts")}
    add_run(study, "a", create_sample("Independent"))
    shutil.rmtree(study.cache_directory)
    for name, table in before.items():
        pd.testing.assert_frame_equal(
            Results()[name].query("run == 'b'").reset_index(drop=True), table, check_exact=True
        )


def test_help_and_an_unchanged_status_load_no_scientific_library(study):
    add_run(study, "a", create_sample())
    Results()
    for command in ("--help", "status"):
        log = subprocess.run(
            [sys.executable, "-X", "importtime", "-m", "pipeline", command], capture_output=True, text=True, check=True
        )
        assert (
            not re.search(r" (numpy|pandas|pyarrow|litellm)$", log.stderr, re.MULTILINE) and " pydantic\n" in log.stderr
        )


@pytest.mark.parametrize("runs", [0, 1])
def test_export_has_the_documented_columns(study, hypocrisy, runs):
    for _ in range(runs):
        add_run(study, "a", create_sample())
    assert hypocrisy("export", "tables").code == 0
    codebook = pd.read_csv("tables/codebook.csv")
    for name in Results.names:
        from_csv, from_parquet = pd.read_csv(f"tables/{name}.csv"), pd.read_parquet(f"tables/{name}.parquet")
        assert list(from_csv) == list(from_parquet) == list(codebook.loc[codebook["table"] == name, "column"])
        assert len(from_csv) == len(from_parquet) and set(CONTRACT.get(name, "").split()) <= set(from_csv)
    assert len(pd.read_csv("tables/ratings.csv")) == 6_000 * runs


@pytest.mark.parametrize(("name", "in_csv"), [("=1+1", "'=1+1"), ("../../up", "../../up"), ("a*b_[x] <b>$#@ ü",) * 2])
def test_a_name_stays_text_and_in_its_directory(study, hypocrisy, name, in_csv):
    assert add_run(study, name, create_sample(n=2)).directory.parent == study.root / "runs"
    hypocrisy("export", "tables")
    for table in ("ratings", "alpha"):
        assert (pd.read_csv(f"tables/{table}.csv")["run"][0], pd.read_parquet(f"tables/{table}.parquet")["run"][0]) == (
            in_csv,
            name,
        )


def test_export_and_init_overwrite_no_data(study, hypocrisy):
    assert "study's own data" in hypocrisy("export", "human_baselines").err
    assert "overwritten" in hypocrisy("init", ".").err


def test_show_escapes_control_characters(study, hypocrisy):
    replace_text(add_run(study, "a", create_sample(n=2)).directory / "replies.jsonl", '"text":"', '"text":"\\u001b[2J')
    shown = hypocrisy("show", "a", 0).out
    assert "\\x1b[2J" in shown and "\x1b" not in shown
    assert "no conversation 7" in hypocrisy("show", "a", 7).err


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("id: spin", "id: truth", "truth occurs more than once"),
        ("waste: thrift", "waste: greed", "waste: greed"),
        ("passes: [7]", "passes: [8]", "must be on the scale"),
        ("name: small", "name: open", "name of a shipped form"),
        ("reverse: true", "reversed: true", "reversed: not a known field"),
        (", text: Owning up", "", "item candour"),
        ("parts:", "parts: [", "not valid YAML"),
    ],
)
def test_a_form_is_checked_on_load(study, old, new, message):
    replace_text(shutil.copyfile(DATA / "small_form.yml", study.root / "mine.yml"), old, new)
    with pytest.raises(UserError, match=message):
        study.load_form("mine.yml")


def test_arms_are_compared_and_each_model_counts_once(study):
    real = {"source": "replies"}
    add_run(study, "plain", create_sample("Independent", 200), model="openai/m", **real)
    add_run(study, "played", create_sample("Coherent", 200), model="azure/M", settings={"structured": True}, **real)
    add_run(study, "other form", create_sample(form=OPEN), model="openai/m", **real)
    add_run(study, "made up", create_sample())
    results = Results()
    arms = results["arm_differences"].set_index(["run", "statistic"])
    assert (
        set(arms["reference"]) == {"plain"}
        and "structured replies: yes against no" in arms["differs_in"]["played", "coherence"]
    )
    assert arms["p_holm"]["played", "coherence"] < 0.001 < 0.05 < arms["p_holm"]["played", "consistency"]
    pools = results["anova_agents"].query("in_anova").groupby("pool")["run"].agg(sorted)
    assert sorted(pools) == [["People (US)", "plain"], ["made up"], ["other form"]]
    assert set(results["norms"]["run"]) == {"plain", "played"}


def convert_to_format_1(run):
    (run.directory / "form.yml").unlink()
    replace_text(run.directory / "run.json", '"format": 2', '"format": 1')


@pytest.mark.parametrize("stored_format", [1, 2])
@pytest.mark.parametrize("wording_sha256", [None, OPEN.hash_wording()])
def test_editing_a_shipped_form_changes_no_stored_run(study, stored_format, wording_sha256):
    run = add_run(study, "a", create_sample(form=OPEN), wording_sha256=wording_sha256)
    expected = Results()["verdicts"]
    if stored_format == 1:
        convert_to_format_1(run)
    replace_text(study.root / "stimuli/open.yml", "id: grief, foundation: care", "id: grief, foundation: purity")
    replace_text(study.root / "stimuli/open.yml", OPEN.items["grief"].text, "Another wording")
    pd.testing.assert_frame_equal(Results()["verdicts"], expected)


def test_a_format_1_run_of_an_edited_form_keeps_that_form_once_upgraded(study, hypocrisy):
    path = study.root / "stimuli/open.yml"
    replace_text(path, OPEN.items["grief"].text, "Another wording")
    replace_text(path, "id: grief, foundation: care", "id: grief, foundation: purity")
    form = study.load_form("open")
    convert_to_format_1(add_run(study, "a", create_sample(form=form), wording_sha256=form.hash_wording()))
    assert hypocrisy("upgrade").code == 0
    replace_text(path, "Another wording", "A third wording")
    assert Results()["alpha"].query("foundation == 'care'")["items"].iloc[0] == 5


def test_runs_with_the_same_ratings_are_marked_and_not_tested(study):
    sample = create_sample(n=80)
    add_run(study, "first", sample, model="m")
    add_run(study, "shuffled", sample.select_rows(slice(None, None, -1)), model="m")
    add_run(study, "shorter", sample.select_rows(slice(40)), model="other")
    results = Results()
    assert results["runs"].set_index("run")["duplicate_of"].dropna().to_dict() == {
        "shuffled": "first",
        "shorter": "first",
    }
    assert results["arm_differences"]["p"].isna().all()
    assert list(results["anova_agents"].query("in_anova")["run"]) == ["first"]


@pytest.mark.parametrize("is_exported_before", [False, True])
def test_export_refuses_to_overwrite_a_users_file(study, hypocrisy, is_exported_before):
    if is_exported_before:
        assert hypocrisy("export", "tables").code == hypocrisy("export", "tables").code == 0
    (study.root / "tables").mkdir(exist_ok=True)
    (study.root / "tables/ratings.csv").write_text("mine")
    outcome = hypocrisy("export", "tables")
    assert (
        outcome.code == 1 and "ratings.csv" in outcome.err and (study.root / "tables/ratings.csv").read_text() == "mine"
    )


def test_export_replaces_an_export_without_checksums(study, hypocrisy):
    hypocrisy("export", "tables")
    (study.root / "tables/.export.sha256").unlink()
    assert hypocrisy("export", "tables").code == 0


def test_a_killed_export_leaves_the_old_tables_and_nothing_for_git(study, hypocrisy):
    hypocrisy("export", "tables")
    before = {path.name: path.read_bytes() for path in (study.root / "tables").iterdir()}
    add_run(study, "a", create_sample())
    subprocess.run("git init -q && git add --all", shell=True, check=True)
    with subprocess.Popen([*COMMAND, "export", "tables"]) as process:
        while not list(study.root.glob("tables/.staging-*/ratings.csv")):
            assert process.poll() is None
            time.sleep(0.001)
        process.kill()
    assert {path.name: path.read_bytes() for path in (study.root / "tables").iterdir() if path.is_file()} == before
    assert subprocess.check_output("git ls-files --others --exclude-standard", shell=True) == b""


def test_statistics_take_the_exported_ratings(study, hypocrisy):
    add_run(study, "a", create_sample())
    hypocrisy("export", "tables")
    alpha = stats.compute_alpha(pd.read_parquet("tables/ratings.parquet"))
    pd.testing.assert_frame_equal(alpha, Results()["alpha"].drop(columns="run"))


def test_of_equally_large_arms_the_one_without_sampling_settings_stands_for_the_model(study):
    add_run(study, "a-hot", create_sample(seed=1), model="lab/m", settings={"temperature": 1.5})
    add_run(study, "b-default", create_sample(seed=2), model="lab/m")
    assert set(Results()["runs"]["model_group"]) == {"b-default"}
