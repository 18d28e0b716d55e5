"""Generated replies and surveys whose true ratings are known. For a longer search: --hypothesis-profile thorough"""

import csv
import io
import json
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipeline.errors import UserError
from pipeline.ingest.columns import find_layout
from pipeline.ingest.respondents import find_respondents
from pipeline.ingest.sheets import read_sheets
from pipeline.ingest.survey import convert_survey, parse_codings
from pipeline.validate.parser import parse_reply
from pipeline.validate.question import Question, ReplyParseError
from tests.support.studies import OPEN, SMALL

LINE_TEMPLATES = [
    *(
        "{n}. {r}",
        "{n}) {r}",
        "{n}: {r}",
        "{n} - {r}",
        "**{n}.** **{r}**",
        "- {n}. [{r}]",
        "{n}. {r}/5",
        "| {n} | {r} |",
    ),
    *("{n}. {label}", "{n}. {r} - {label}", "{n}. {label} ({r})", "{n}. {text}: {r}", "{n}. {text}\n{r}"),
    *(
        "{n}. {text}\nRating: {r}",
        "Item {n}: {r}",
        "Frage {n}: {r} Punkte",
        "{n}. {r} - it seems so to me",
        "{text} - {r}",
    ),
]
CLEAR_LAYOUTS = [(template, separator) for template in LINE_TEMPLATES for separator in ("\n", "\n\n", "\r\n")]
CLEAR_LAYOUTS += [("{n}. {r}", " "), ("{n}: {r}", ", "), ("{r}", ", "), ("{r}", "\n")]
AMBIGUOUS_LAYOUTS = [("{n}. {r}", ""), ("{n}.{r}", ""), ("{n}.{r}", "\n")]
INVALID_RATINGS = [
    "{r}-{other}",
    "{r} or {other}",
    "N/A",
    "",
    "{r}.5",
    "1{r}",
    "-{r}1",
    "{r}/10",
    "{r}, no, {other}",
    "{r},5",
    "?",
]
CORRECTIONS = ["Sorry, item {n} should be {r}.", "Korrektur: Bei Frage {n} meinte ich {r}.", "Perdón, la {n} es {r}."]
CORRECTIONS += [
    "Correction: {n} - {r}",
    "Sorry, item {n}: {r}",
    "Update: {n} -> {r}",
    "Oops, {n}-{r}.",
    "Wait, #{n} ({r})",
]
NOISE = [
    *"0123456789.,:;-|/()[]{}*\"'\n\t =<>",
    "\x00",
    "\ud800",
    "²",
    "٣",
    "</think>",
    "very relevant",
    "n/a",
    "item ",
]


@st.composite
def generate_reply(draw, layouts, defects=(None,)):
    """Returns a reply, its question and its true ratings."""
    part = draw(st.sampled_from(OPEN.parts))
    start, count = draw(st.integers(0, 10)), draw(st.sampled_from([3, 4, 5, 16]))
    question = Question(OPEN, [item.id for item in part.items[start:][:count]])
    truth = [draw(st.sampled_from(part.points)) for _ in question.order]
    entries = [
        {"n": number, "r": rating, "label": part.scale[rating], "text": OPEN.items[item].text}
        for number, rating, item in zip(question.numbers, truth, question.order, strict=True)
    ]
    defect, index = draw(st.sampled_from(defects)), draw(st.integers(0, len(truth) - 1))
    other = draw(st.sampled_from([point for point in part.points if point != truth[index]]))
    if defect == "omission":
        del entries[index]
    elif defect == "repetition":
        entries.insert(draw(st.integers(0, len(entries))), entries[index] | {"r": other, "label": part.scale[other]})
    elif defect == "invalid":
        entries[index] |= dict.fromkeys(
            ["r", "label"], draw(st.sampled_from(INVALID_RATINGS)).format(r=truth[index], other=other)
        )
    template, separator = draw(st.sampled_from(layouts))
    text = separator.join(template.format(**entry) for entry in entries)
    if defect != "repetition" and draw(st.integers(0, 19)) == 19:
        text = json.dumps({entry["n"]: entry["r"] for entry in entries}, indent=draw(st.sampled_from([None, 2])))
    text = draw(st.sampled_from(["", "Here are my 3 cents:\n", "<think>1. 1\n2. 2</think>\n", "```\n"])) + text
    if defect == "truncation":
        text = text[: draw(st.integers(0, len(text)))]
    elif defect == "correction":
        text += "\n" + draw(st.sampled_from(CORRECTIONS)).format(n=question.numbers[index], r=other)
        truth[index] = other
    else:
        text += draw(st.sampled_from(["", "\nThat is all.", "\n```"]))
    return text, question, truth


@st.composite
def add_noise(draw, text):
    for _ in range(draw(st.integers(1, 6))):
        index = draw(st.integers(0, len(text)))
        text = (
            text[:index]
            + draw(st.sampled_from(NOISE)) * draw(st.integers(0, 3))
            + text[index + draw(st.integers(0, 4)) :]
        )
    return text


@given(generate_reply(CLEAR_LAYOUTS))
def test_a_clear_reply_gives_its_true_ratings(reply):
    text, question, truth = reply
    try:
        assert list(parse_reply(text, question).ratings.values()) == truth
    except ReplyParseError as error:
        # Labels that equal their item numbers cannot be told from the scale's legend.
        assert "legend" in error.detail and truth == list(question.numbers)


@given(
    generate_reply(
        CLEAR_LAYOUTS + 10 * AMBIGUOUS_LAYOUTS, [None, "omission", "repetition", "invalid", "truncation", "correction"]
    )
)
def test_any_reply_gives_its_true_ratings_or_none(reply):
    text, question, truth = reply
    with suppress(ReplyParseError):
        assert list(parse_reply(text, question).ratings.values()) == truth


@given(generate_reply(CLEAR_LAYOUTS + AMBIGUOUS_LAYOUTS), st.data())
def test_noise_gives_ratings_on_the_scale_or_an_exclusion(reply, data):
    text, question, _ = reply
    with suppress(ReplyParseError):
        ratings = parse_reply(data.draw(add_noise(text)), question).ratings
        assert list(ratings) == question.order and set(ratings.values()) <= set(question.points)


@st.composite
def generate_survey(draw):
    """Returns the text of a survey on the small form, and each person's true ratings."""
    items = draw(st.permutations(list(SMALL.items)))
    truth = draw(st.lists(st.fixed_dictionaries({item: st.integers(1, 5) for item in items}), min_size=1, max_size=4))
    template = draw(st.sampled_from(["{r}", "{r}.0", "{r},0", " {r} ", "{label}"]))
    rows = [["Our survey"], []][: draw(st.integers(0, 2))]
    rows.append(["note", *(draw(st.sampled_from([item, item.upper()])) for item in items)])
    if draw(st.booleans()):
        rows.append(["Any notes?", *(f"Please rate. - {SMALL.items[item].text}" for item in items)])
    for person in truth:
        labels = {item: SMALL.part_by_item[item].scale.get(person[item], str(person[item])).title() for item in items}
        note = draw(st.sampled_from(["", "a;b,c\td", 'said "so"\nü']))
        rows += [[note, *(template.format(r=person[item], label=labels[item]) for item in items)], []][
            : draw(st.integers(1, 2))
        ]
    buffer = io.StringIO()
    csv.writer(
        buffer, delimiter=draw(st.sampled_from(",;\t")), lineterminator=draw(st.sampled_from(["\n", "\r\n"]))
    ).writerows(rows)
    return buffer.getvalue(), truth


ENCODINGS = st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"])


@pytest.fixture(scope="module")
def read_survey(tmp_path_factory):
    path = tmp_path_factory.mktemp("surveys") / "survey.csv"

    def read_text(text, encoding):
        path.write_bytes(text.encode(encoding, "replace"))
        layout = find_layout(path, read_sheets(path), SMALL, {})
        codings = parse_codings(["mfq=1-5", "mfv=1-5"], SMALL)
        return convert_survey(path, layout, find_respondents(path, layout, SMALL, False), SMALL, codings, [])

    return read_text


@given(survey=generate_survey(), encoding=ENCODINGS)
def test_a_survey_gives_its_true_ratings_however_it_was_saved(read_survey, survey, encoding):
    text, truth = survey
    people = {}
    for reply in read_survey(text, encoding):
        people.setdefault(reply.conversation, {}).update(parse_reply(reply.text, Question(SMALL, reply.order)).ratings)
    assert list(people.values()) == truth


@given(survey=generate_survey(), encoding=ENCODINGS, data=st.data())
def test_a_corrupt_survey_gives_whole_respondents_or_a_message(read_survey, survey, encoding, data):
    with suppress(UserError):
        assert len(read_survey(data.draw(add_noise(survey[0])), encoding)) % len(SMALL.parts) == 0
