"""The workflow's steps, and a site of private and awkward runs. Both use a short report."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
import yaml

from tests.support.collecting import KEY
from tests.support.documents import read_text
from tests.support.examples import AWKWARD_NAMES
from tests.support.stub import Stub
from tests.support.studies import DATA, ROOT, add_run, create_sample, replace_text

WORKFLOW = yaml.safe_load((ROOT / ".github/workflows/living-report.yml").read_text())
STEPS = [step for job in WORKFLOW["jobs"].values() for step in job["steps"]]


@pytest.fixture
def short_study(study):
    shutil.copyfile(DATA / "short_report.qmd", "report.qmd")
    replace_text(study.root / "_quarto.yml", ", appendix_conditions.qmd", "")
    return study


def run_step(name, values, github_env):
    """Runs a step as GitHub would. `values` gives the result of each expression, which is empty by default."""
    [step] = [step for step in STEPS if step.get("name", "").startswith(name)]
    variables = {key: values.get(text.strip("${} "), "") for key, text in step.get("env", {}).items()}
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment = os.environ | variables | {"PATH": path, "GITHUB_ENV": str(github_env)}
    return subprocess.run(
        ["bash", "-eo", "pipefail", "-c", step["run"]], env=environment, capture_output=True, text=True
    )


def test_keys_reach_the_collecting_step_alone_and_actions_are_pinned():
    assert [step["name"] for step in STEPS if "secrets." in json.dumps(step)] == ["Collect"]
    assert json.dumps(WORKFLOW).count("secrets.") == 4
    assert all(re.search(r"@[0-9a-f]{40}$", step["uses"]) for step in STEPS if "uses" in step)


@pytest.mark.parametrize(
    ("package", "code"), [("", 1), ("git+https://x/y@main", 1), (f"git+https://x/y@{'a' * 40}", 0)]
)
def test_the_workflow_says_at_once_what_to_set(study, tmp_path, package, code):
    result = run_step("Check the settings", {"vars.HYPOCRISY_PACKAGE": package}, tmp_path / "env")
    assert (result.returncode, "set the variable HYPOCRISY_PACKAGE" in result.stdout) == (code, bool(code))
    assert (study.root / ".github/constraints.txt").exists()


def test_the_workflow_publishes_a_capped_run_and_the_next_job_finishes_it(short_study, tmp_path):
    def run_git(*arguments):
        return subprocess.check_output(["git", *arguments], text=True, stderr=subprocess.DEVNULL)

    values = {"inputs.max_cost || '5'": "0.05", "secrets.PROVIDER_KEYS": f"\r\nXAI_API_KEY = {KEY}\r\n"}
    values["steps.pages.outputs.base_url"] = "https://example.org/study"
    with Stub() as stub:
        plan = {"model": "xai/new", "form": "open", "n": 12, "price": [2, 2], "max_tokens": 500, "api_base": stub.url}
        Path("models.yml").write_text(yaml.safe_dump({"runs": [plan]}))
        run_git("init", "--bare", tmp_path / "remote")
        for command in ("init", "config user.name test", "config user.email test", "add --all", "commit -m Start"):
            run_git(*command.split())
        run_git("remote", "add", "origin", tmp_path / "remote")
        run_git("push", "--set-upstream", "origin", "HEAD")
        names = ["Fetch", "Collect", "Commit the replies", "Record an edition", "Commit the edition"]
        first = [run_step(name, values, tmp_path / "env") for name in names]
        assert [result.returncode for result in first] == [0, 1, 0, 0, 0], [result.stderr for result in first]
        assert "--max-cost" in first[1].stderr and 0 < stub.count < 36
        values["inputs.max_cost || '5'"] = "5"
        assert [run_step(name, values, tmp_path / "env").returncode for name in names[1:3]] == [0, 0]
    assert stub.count == 36 and {call.headers["Authorization"] for call in stub.calls} == {f"Bearer {KEY}"}
    subjects = run_git("--git-dir", tmp_path / "remote", "log", "--all", "--format=%s").splitlines()
    assert subjects == ["Add collected replies", "Record an edition", "Add collected replies", "Start"]
    assert "https://example.org/study/" in read_text(Path("_site/cite.html")) and not run_git("status", "--porcelain")


def test_a_site_shows_names_as_typed_and_holds_no_private_rows(short_study, hypocrisy):
    for seed, name in enumerate([AWKWARD_NAMES[0], AWKWARD_NAMES[2], "removed"]):
        add_run(short_study, name, create_sample(seed=seed), source="replies")
    add_run(
        short_study,
        "private",
        create_sample(n=12, seed=5),
        source="replies",
        private=True,
        settings={"structured": True},
    )
    for name, n in (("Sample", 40), ("One person", 1)):
        add_run(short_study, name, create_sample(n=n, seed=n), source="survey", kind="human", model=None)
    assert hypocrisy("release", "--note", AWKWARD_NAMES[2]).code == 0
    outcome = hypocrisy("site")
    assert outcome.code == 0, outcome.err
    site = Path("_site")
    for name in (AWKWARD_NAMES[0], AWKWARD_NAMES[2]):
        assert name in read_text(site / "index.html")
        assert sum(read_text(path).count(name) >= 3 for path in site.glob("models/*.html")) == 1
    assert re.findall(r"(\w+) under a JSON schema", read_text(site / "index.html")) == ["private"]
    assert AWKWARD_NAMES[2] in read_text(site / "editions.html")
    assert not any("A short report" in path.read_text() for path in site.glob("models/*.html"))
    for name in ("ratings", "conversations"):
        assert set(pd.read_parquet(site / f"data/{name}.parquet")["run"]) == {
            AWKWARD_NAMES[0],
            AWKWARD_NAMES[2],
            "removed",
        }
    for name in ("item_means", "scores"):
        assert {"Sample", "One person"} & set(pd.read_csv(site / f"data/{name}.csv")["run"]) == {"Sample"}
    assert pd.read_csv(site / "data/scoreboard.csv", index_col="run")["gap"].isna()["One person"]

    Path("survey.csv").write_text("someone@private.example")
    replace_text(Path("report.qmd"), "# References", "See [the data](survey.csv).")
    before = (site / "report.html").read_bytes()
    shutil.rmtree(short_study.get_run_directory("removed"))
    assert "links to survey.csv" in hypocrisy("site").err and (site / "report.html").read_bytes() == before
    replace_text(Path("report.qmd"), "See [the data](survey.csv).", "No link.")
    assert hypocrisy("site").code == 0
    assert not (site / "models/removed.html").exists() and "Removed: removed." in read_text(site / "index.html")
