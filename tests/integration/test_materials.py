"""The items for a survey, the covariates that come back, and the prompts that a model saw."""

import csv
import html
import io
import json
import re
import subprocess
from pathlib import Path

import pandas as pd
import pytest

from pipeline import Results
from tests.support.collecting import build_arguments
from tests.support.prose import evaluate_document
from tests.support.stub import Answer, Stub, answer_attentively
from tests.support.studies import OPEN, create_sample, replace_text


def write_survey(covariates, n=24):
    frame = pd.DataFrame(create_sample(n=n, form=OPEN).ratings, columns=list(OPEN.items))
    frame.assign(**covariates).to_csv("survey.csv", index=False)
    return ["import", "survey.csv", "--form", "open", "--name", "people"]


def test_items_as_csv(study, hypocrisy):
    replace_text(Path("stimuli/open.yml"), "The act deepened", "=1+1 deepened")
    rows = list(csv.DictReader(io.StringIO(hypocrisy("items", "--form", "open").out.removeprefix("\ufeff"))))
    assert [row["item"] for row in rows] == list(OPEN.items) and rows[0]["text"].startswith("'=1+1")
    assert rows[-1]["text"] == OPEN.parts[-1].items[-1].text and rows[0]["scale"].startswith(
        "0 = not at all relevant; 1"
    )
    assert [row["instructions"] for row in rows if row["instructions"]] == [part.instructions for part in OPEN.parts]


@pytest.mark.parametrize("form", ["open", pytest.param("original", marks=pytest.mark.archive)])
@pytest.mark.parametrize("as_labels", [False, True])
def test_the_export_of_the_qualtrics_survey_imports_without_a_map(study, hypocrisy, form, as_labels):
    survey = hypocrisy("items", "--form", form, "--format", "qualtrics").out
    tags = set(re.findall(r"^\[\[(\w+)", survey, re.MULTILINE))
    assert survey.startswith("[[AdvancedFormat]]\n")
    assert tags == {"AdvancedFormat", "ED", "Block", "Question", "ID", "AdvancedChoices", "Choice"}
    questions = re.findall(r"\[\[ID:(.*)\]\]\n(.*)\n\[\[AdvancedChoices\]\]\n((?:.+\n)+)", survey)
    choices = [dict(re.findall(r"\[\[Choice:(\d+)\]\]\n(.*)", text)) for _, _, text in questions]
    sample = create_sample(n=12, form=study.load_form(form))
    rows = [
        ["Status", *(tag for tag, _, _ in questions), "condition"],
        ["Response Type", *(html.unescape(text) for _, text, _ in questions), "condition"],
        [json.dumps({"ImportId": f"QID{number}"}) for number in range(len(questions) + 2)],
    ]
    for ratings, condition in zip(sample.ratings.tolist(), sample.condition, strict=True):
        labels = [html.unescape(choice[str(rating)]) for choice, rating in zip(choices, ratings, strict=True)]
        rows.append([0, *(labels if as_labels else ratings), condition])
    with Path("export.csv").open("w", newline="") as file:
        csv.writer(file).writerows(rows)
    outcome = hypocrisy("import", "export.csv", "--form", form)
    assert outcome.code == 0, outcome.err
    ratings = Results()["ratings"]
    assert ratings["rating"].tolist() == sample.ratings.ravel().tolist() and set(ratings["condition"]) == {"qv", "vq"}


def test_an_items_text_is_no_markup_in_qualtrics(study, hypocrisy):
    replace_text(Path("stimuli/open.yml"), "The act deepened", "A <b> [[PageBreak]] ${e://x} deepened")
    survey = hypocrisy("items", "--form", "open", "--format", "qualtrics").out
    assert not re.search(r"<b>|\[\[PageBreak|\$\{", survey) and "A <b> [[PageBreak]] ${e://x}" in html.unescape(survey)


def test_covariates_are_described_and_protected(study, hypocrisy):
    covariates = {
        "Age": [20, 30, 40, 50] * 5 + ["20,0", "50.0", "NA", 99],
        "gender": ["woman"] * 12 + ["Woman"] + ["man"] * 10 + ["unique"],
    }
    command = write_survey(covariates | {"email": "someone@private.example"})
    assert hypocrisy(*command, "--keep", "age", "--keep", "gender", "--missing", "age=99").code == 0
    # The mean is 35, and the squared deviations sum to 5 * 500 + 2 * 225 = 2,950, over 21 degrees of freedom.
    expected = (
        "In people, 24 of 24 people gave valid answers. Their mean age was 35.00 (*SD* = 11.85) (22 answered). "
        "By gender, they were “woman” (13), “man” (10) and in groups too small to name (1)."
    )
    assert expected in evaluate_document("report.qmd")
    merged = Results().compute(lambda ratings, people: ratings.merge(people), inputs=["ratings", "covariates"])
    assert merged.drop_duplicates("conversation")["age"].sum() == 22 * 35

    assert hypocrisy("export", "tables").code == 0 and "unique" in Path("tables/covariates.csv").read_text()
    subprocess.run("git init -q && git add --all", shell=True, check=True)
    assert (
        subprocess.run(
            ["git", "grep", "--cached", "-E", '"unique"|,unique|private.example'], capture_output=True
        ).stdout
        == b""
    )
    subprocess.run(["git", "clean", "-qfdx"], check=True)
    assert expected in evaluate_document("report.qmd")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--keep", "ideolgy"], "Did you mean ideology?"),
        (["--keep", "ideology", "--missing", "9"], "--missing ideology=9"),
        (["--keep", "ideology", "--kind", "model"], "covariates of people"),
        (["--keep", "conversation"], "Rename"),
    ],
)
def test_a_doubtful_covariate_is_refused(study, hypocrisy, options, message):
    assert message in hypocrisy(*write_survey({"ideology": 9}), *options).err and study.load_runs() == []


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1.200", "2.500,5"], ["1200", "2500.5"]),
        (["1,200", "2500.50"], ["1200", "2500.5"]),
        (["1\u00a0200", "3.5E+01"], ["1200", "35"]),
        (["0.125", "1.250"], ["0.125", "1.25"]),
        (["02134", "10001"], ["02134", "10001"]),
        (["1.200", "900"], None),
    ],
)
def test_a_covariates_numbers_are_read_in_the_one_way_that_fits(study, hypocrisy, cells, expected):
    outcome = hypocrisy(*write_survey({"income": cells * 12}), "--keep", "income")
    if expected:
        assert study.find_run("people").read_covariates()["income"][:2] == expected
    else:
        assert "1.200 may have decimals or thousands" in outcome.err


@pytest.mark.parametrize("suffix", ["csv", "xlsx"])
def test_a_survey_past_the_row_limit_is_not_decoded(study, hypocrisy, monkeypatch, suffix):
    write_survey({})
    pd.read_csv("survey.csv").to_excel("survey.xlsx", index=False)
    monkeypatch.setattr("pipeline.ingest.sheets.MAX_ROWS", 20)
    monkeypatch.setattr("pipeline.ingest.sheets.read_text", None)
    monkeypatch.setattr("openpyxl.load_workbook", None)
    assert "past the limit of 20 rows" in hypocrisy("import", f"survey.{suffix}", "--form", "open").err


@pytest.mark.parametrize("options", [[], ["--personas"], ["--assigned"], ["--system-prompt-as-user"]])
@pytest.mark.usefixtures("api_keys")
def test_a_conversation_is_printed_as_it_was_sent(study, hypocrisy, options):
    with Stub() as stub:
        hypocrisy(*build_arguments(stub, *options, n=1))
    *printed, _ = re.findall(
        r"--- (\w+) ---\n(.*?)\n(?=\n--- |\Z)", hypocrisy("show", "run", 0, "--prompts").out, re.DOTALL
    )
    assert [(role.replace("assigned", "assistant"), text) for role, text in printed] == stub.calls[-1].messages


@pytest.mark.usefixtures("api_keys")
def test_the_appendix_has_the_materials_and_the_first_valid_conversation(study, hypocrisy):
    with Stub(lambda call: Answer("*No*") if call.index == 0 else answer_attentively(call)) as stub:
        hypocrisy(*build_arguments(stub, "--concurrency", 1, n=3))
    text = evaluate_document("appendix_conditions.qmd")
    assert "### run, conversation 1 (valid)" in text and f"grief | care | {OPEN.items['grief'].text}" in text
    for _, message in stub.calls[5].messages:
        assert " ".join(" ¶ ".join(message.splitlines()).split()) in text


def test_a_mistyped_name_and_a_subdirectory(study, hypocrisy, monkeypatch):
    hypocrisy(*write_survey({}))
    monkeypatch.chdir("templates/site")
    assert "Did you mean people?" in hypocrisy("show", "Peple").err and "people" in hypocrisy("status").out
    assert "Did you mean people?" in hypocrisy("compare", "people", "peo").err
    assert "No prompt was sent" in hypocrisy("show", "people", 0, "--prompts").err
