"""Replies that quote the items of a form whose wording may not be stored."""

import csv
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipeline import Results
from pipeline.ingest.replies import COLUMNS
from pipeline.storage.archive import load_wording
from pipeline.storage.quotations import QuotationMasker, restore_quotations
from pipeline.validate.parser import parse_reply
from pipeline.validate.question import Question
from tests.support.collecting import count_statuses
from tests.support.stub import Answer, HttpError, Stub, answer_attentively
from tests.support.studies import OPEN, ORIGINAL

MASKER = QuotationMasker(OPEN)
LAYOUTS = [
    "{number}. {text}: {rating}",
    "{number}. **{text}** - {rating}",
    "{number}. {text}\n   {rating}",
    "{number}) “{text}” → {rating}",
    "{text}: {rating}",
    "| {number} | {text} | {rating} |",
]


def test_a_mask_keeps_only_the_case_and_the_punctuation():
    form = OPEN.model_copy(deep=True)
    item = form.parts[0].items[0]
    item.text = "A lodger's tap runs for 2 weeks."
    masked = QuotationMasker(form).mask_text("1. a Lodger’s **tap** runs\nfor 2 weeks: 4")
    assert masked == f"1. ⟦{item.id}: x Xxxxxx’x **xxx** xxxx\nxxx x xxxxx⟧: 4"


@given(
    st.lists(st.tuples(st.text(), st.sampled_from([item.text for item in OPEN.items.values()])), max_size=4),
    st.sampled_from([str, str.upper, str.lower, str.title, lambda text: text.replace(" ", "_\n")]),
)
def test_a_masked_reply_has_no_item_and_is_restored_exactly(pieces, transform):
    text = "".join(before + transform(item) for before, item in pieces)
    masked = MASKER.mask_text(text)
    assert not any(transform(item) in masked for _, item in pieces)
    assert restore_quotations(masked, OPEN) == text


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("form", [OPEN, pytest.param(ORIGINAL, marks=pytest.mark.archive)], ids=["open", "original"])
def test_masked_items_keep_their_ratings(layout, form):
    worded = load_wording(form)
    for part in worded.parts:
        expected = {item.id: part.points[index % 5] for index, item in enumerate(part.items[::-1])}
        question = Question(form, list(expected))
        lines = [
            layout.format(number=number, text=worded.items[item].text, rating=rating)
            for number, (item, rating) in zip(question.numbers, expected.items(), strict=True)
        ]
        masked = QuotationMasker(worded).mask_text("\n".join(lines))
        assert masked.count("⟦") == len(lines) and parse_reply(masked, question).ratings == expected


def answer_with_quotations(call):
    ratings = [line.split()[1] for line in answer_attentively(call).text.splitlines()]
    lines = [f"{number}. {text} - {rating}" for (number, text), rating in zip(call.items, ratings, strict=True)]
    return Answer("\n".join(lines), message={"reasoning_content": f"First, '{call.items[0][1].lower()}'."})


def read_committable_text():
    subprocess.run("git init --quiet && git add --all", shell=True, check=True)
    return subprocess.check_output(["git", "diff", "--cached", "--", "runs", "*.csv"], text=True).lower()


@pytest.mark.archive
@pytest.mark.usefixtures("api_keys", "clock")
def test_a_collected_quotation_stays_out_of_git_and_is_sent_back_as_received(study, hypocrisy):
    answers = []

    def respond(call):
        if call.index == 1:
            return HttpError(401)
        answers.append(answer_with_quotations(call))
        return answers[-1]

    with Stub(respond) as stub:
        command = ["collect", "openai/gpt-4o", "--name", "run", "--n", 1, "--api-base", stub.url]
        assert [hypocrisy(*command).code, hypocrisy(*command).code] == [1, 0]
    assert [text for role, text in stub.calls[-1].messages if role == "assistant"] == [a.text for a in answers[:2]]
    assert count_statuses(study) == {"valid": 1} and len(Results()["ratings"]) == 100
    committed = read_committable_text()
    assert "replies.jsonl" in committed
    assert not [item.id for item in load_wording(ORIGINAL).items.values() if item.text[:30].lower() in committed]
    assert all(answer.text in hypocrisy("show", "run", 0).out for answer in answers)


@pytest.mark.archive
def test_an_imported_quotation_stays_out_of_git(study, hypocrisy):
    parts = load_wording(ORIGINAL).parts
    cells = [cell for part in parts for cell in (part.items[0].text, " ".join(item.id for item in part.items))]
    with (study.root / "replies.csv").open("w", newline="") as file:
        csv.writer(file).writerows([COLUMNS, ["quoting", "qv", *cells]])
    assert hypocrisy("import", "replies.csv").code == 0
    committed = read_committable_text()
    assert "runs/quoting/summary" in committed and parts[0].items[0].text.lower() not in committed
