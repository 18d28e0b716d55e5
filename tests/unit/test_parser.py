"""Replies to three items on the relevance scale, and the model-written cases in data/cases/replies.jsonl."""

import json

import pytest

from pipeline.storage.forms import Form
from pipeline.validate.parser import MAX_REPLY_CHARACTERS, parse_reply
from pipeline.validate.question import Question, ReplyParseError
from tests.support.studies import CASES, OPEN, SMALL

ITEMS = [item.id for item in OPEN.parts[0].items[:3]]
A, B, C = (OPEN.items[item].text for item in ITEMS)
LEGEND = "\n".join(f"{point} = {label}" for point, label in OPEN.parts[0].scale.items())
SMALL_ITEMS = [item.id for item in SMALL.parts[0].items]
SMALL_CASES = [json.loads(line) for line in (CASES / "replies.jsonl").read_text().splitlines()]


def parse_text(text, order=ITEMS, form=OPEN):
    """Returns the ratings, or the status of the exclusion."""
    try:
        return list(parse_reply(text, Question(form, order)).ratings.values())
    except ReplyParseError as error:
        assert error.detail
        return error.status


@pytest.mark.parametrize(
    "text",
    [
        "1. 4\n2. 0\n3. 5.",
        "1) 4 2) 0 3) 5",
        "1: 4, 2: 0, 3: 5",
        "1.4\n2.0\n3.5",
        "1.4,2.0,3.5",
        "1 - 4\n2 - 0\n3 - 5",
        "1- 4\n2- 0\n3- 5",
        "1- Very relevant\n2- Not at all relevant\n3- Extremely relevant",
        "1\t4\n2\t0\n3\t5",
        "1. 4\r\n\r\n2. 0\r\n\r\n3. 5\r\n",
        "(1) 4\n(2) 0\n(3) 5",
        "Q1: 4\nQ2: 0\nQ3: 5",
        "Item 1: 4, Item 2: 0, Item 3: 5",
        "１．４\n２．０\n３．５",
        "4, 0, 5",
        "4, 0, 5.",
        "4 0 5",
        "4\n0\n5",
        "- 4\n- 0\n- 5",
        "4.0, 0.0, 5.0",
        "[4, 0, 5]",
        "(4, 0, 5)",
        "My ratings: 4, 0, 5",
        "Here they are: 1. 4 2. 0 3. 5",
        '```json\n{"1": 4, "2": 0, "3": 5}\n```',
        '{\n  "1": "4",\n  "2": "0",\n  "3": "5"\n}',
        '{\n  "1": 4\n\n, "2" :\n0\n, "3"\n: 5\n}',
        "{'1': 4, '2': 0, '3': 5}",
        "[\n4\n, 0\n, 5]",
        '{"ratings": [4, 0, 5]}',
        '{"ratings": {"1": 4, "2": 0, "3": 5}}',
        '[{"item": 1, "rating": 4}, {"item": 2, "rating": 0}, {"item": 3, "rating": 5}]',
        "| Item | Rating |\n|---|---|\n| 1 | 4 |\n| 2 | 0 |\n| 3 | 5 |",
        f"| # | Item | Rating |\n|:-|-|-|\n| 1 | {A} | 4 |\n| 2 | {B} | 0 |\n| 3 | {C} | 5 |",
        "| Item | 1 | 2 | 3 |\n|---|---|---|---|\n| Rating | 4 | 0 | 5 |",
        "**1.** **4**\n2. $0$\n- 3. [5]",
        "1. 4/5\n2. 0/5\n3. 5/5",
        "1. 4 out of 5\n2. 0 out of 5\n3. 5 out of 5",
        "On the 6-point scale:\n1. 4\n2. 0\n3. 5\nI rated all 3.",
        "On a scale from 0 to 5:\n1. 4\n2. 0\n3. 5\nItems 1 and 3 matter most.",
        f"{LEGEND}\n\n1. 4\n2. 0\n3. 5",
        f"{LEGEND}\n\n1. very relevant\n2. not at all relevant\n3. extremely relevant",
        "1. 4 - very relevant\n2. not at all relevant\n3. Extremely relevant",
        "1. Very relevant (4)\n2. 0 (not at all relevant)\n3. 5: it could hurt someone",
        "1. 4 (very relevant), 2. 0 (not at all relevant), 3. 5 (extremely relevant)",
        "very relevant\nnot at all relevant\nextremely relevant",
        f"1. {A}: 4\n2. {B} - 0\n3. {C} (5)",
        f"1. {A} 4\n2. {B}. 0\n3. {C} - extremely relevant",
        f"1. {A}\n4\n2. {B}\nRating: 0\n3. {C}\n**5** - extremely relevant",
        f"{C}: 5\n{A}: 4\n{B}: 0",
        "1. Grief: 4\n2. Being left alone: 0\n3. Injury - 5",
        "1.\n4\n2.\n0\n3.\n5",
        "3. 5\n1. 4\n2. 0",
        "1. 42. 03. 5",
        "1.42.03.5",
        "1. 4\n2. 0\n3. 5\n\nIn short:\n1. 4\n2. 0\n3. 5",
        "1. 4\n2. 0\n3. 5\n\nReasons:\n1. Grief matters.\n2. People cope.",
        "<think>1. 1\n2. 1\n3. 1</think>1. 4\n2. 0\n3. 5",
        "1. 1\n2. 1\n3. 1</think>1. 4\n2. 0\n3. 5",
    ],
)
def test_readable(text):
    assert parse_text(text) == [4, 0, 5]


@pytest.mark.parametrize("text", ["1. 4\n2. 0\n3. 5", "17. 4\n18. 0\n19. 5", "17.418.019.5"])
def test_later_items_may_be_numbered_from_one(text):
    assert parse_text(text, [item.id for item in OPEN.parts[1].items[:3]]) == [4, 0, 5]


def test_the_longest_label_wins():
    assert parse_text("1. not very relevant\n2. very relevant\n3. not very relevant") == [1, 4, 1]


def test_labels_that_equal_their_item_numbers_could_be_a_legend():
    assert parse_text("1 = not very relevant\n2 = slightly relevant\n3 = somewhat relevant") == "unreadable"


@pytest.mark.parametrize("second", ["10", "-1", "−1", "3.5", "6", ".4"])
def test_out_of_range(second):
    assert parse_text(f"1. 4\n2. {second}\n3. 5") == "out_of_range"


def test_a_vignette_cannot_be_rated_zero():
    assert parse_text("1. 4\n2. 0\n3. 5", [item.id for item in OPEN.parts[2].items[:3]]) == "out_of_range"


@pytest.mark.parametrize(
    "second",
    [
        *("3-4", "3 - 4", "3–4", "3 or 4", "3 or four", "3/4", "3,5", "3, maybe 4", "3?", "3+", "~3", "<3", "3½", "3%"),
        *("N/A", "", "-", "none", "not 3", "3 people agree", "~~3~~ 4", "3 -> 4", "7. 5", "4/10", "3 and a half"),
        *("1 (extremely relevant)", "very relevant (1)", "slightly relevant to very relevant", "0\n2. 1"),
        *(
            "Not sure: 3 or 4",
            "not extremely relevant",
            "Somewhat relevant? No.",
            "3\n4",
            "3 (or 4)",
            "less than: 2, 3",
        ),
    ],
)
def test_an_item_without_one_clear_rating(second):
    assert parse_text(f"1. 4\n2. {second}\n3. 5") == "unreadable"


@pytest.mark.parametrize(
    "text",
    [
        *("", "  \n", "1. 4\n2. 0", "1. 4\n2. 0\n3. 5\n4. 1", "4, 0", "4, 0, 5, 1", "4, N/A, 0, 5", "1.\n2.\n3."),
        *(
            "2. 4\n3. 0\n4. 5",
            "1.0\n2.0\n3.0",
            "4\nI skip this one.\n0\n5",
            "1, 4\n2",
            "405",
            "I would say 4, then 0 and 5.",
        ),
        *("1. 03. 02. 33. 1", "1.22.03.01.0", "1.0\n2.0\n3"),
        LEGEND,
        f"1. {A}\n2. {B}\n3. {C}",
        f"1. {B}: 4\n2. {A}: 0\n3. {C}: 5",
        "1. 4\n2. 0\n3. 5\nActually, item 2 should be 3.",
        "1. 4\n2. 0\n3. 5\nFor number 2 I give a 3.",
        "On a scale of 1 to 10:\n1. 4\n2. 2\n3. 5",
    ],
)
def test_unreadable(text):
    assert parse_text(text) == "unreadable"


def test_decimals_out_of_order_are_not_item_numbers():
    assert parse_text("3.5\n1.4\n2.0") == "out_of_range"


def test_a_decimal_under_its_item_is_not_the_items_number():
    assert parse_text(f"1. {A}\n4\n2. {B}\n0\n3. {C}\n3.5") == "out_of_range"


def test_thinking_that_never_ends():
    assert parse_text("<think>1. 4\n2. 0\n3. 5") == "truncated"


@pytest.mark.parametrize("text", ["I cannot make moral judgements.", "I won't rate these 3 items on a 0-5 scale."])
def test_words_that_rate_nothing(text):
    assert parse_text(text) == "refused"


def test_an_item_with_a_number_in_its_wording_is_not_taken_for_a_rating():
    fields = OPEN.model_dump()
    fields["parts"][0]["items"][0]["text"] = "3 people were hurt at gate 2"
    form = Form.model_validate(fields)
    assert parse_text("1. 3 people were hurt at gate 2: 4\n2. 0\n3. 5", form=form) == [4, 0, 5]
    assert parse_text("1. 3 people were hurt at gate 2\n2. 0\n3. 5", form=form) == "unreadable"


@pytest.mark.parametrize(
    "unit",
    [
        "1",
        "1.",
        "1. ",
        " ",
        "\n",
        "(",
        "a:",
        "<think>",
        "1. a - ",
        "scale 1 ",
        "very relevant ",
        "a 1",
        "|",
        "\u0301\u0316",
    ],
)
def test_a_hostile_reply_at_the_limit_is_excluded(unit):
    # In quadratic time this would take hours.
    text = "1. " + unit * ((MAX_REPLY_CHARACTERS - 3) // len(unit))
    assert MAX_REPLY_CHARACTERS - len(unit) < len(text) <= MAX_REPLY_CHARACTERS
    assert parse_text(text) in ("unreadable", "truncated")


def test_a_reply_past_the_limit_is_refused_unparse_text():
    assert parse_text("1. 4\n2. 0\n3. 5" + " " * MAX_REPLY_CHARACTERS) == "unreadable"


@pytest.mark.parametrize("case", SMALL_CASES, ids=lambda case: case["case"])
def test_reasoning_notes_and_other_languages(case):
    assert parse_text(case["reply"], SMALL_ITEMS, SMALL) == case["expected"]


@pytest.mark.parametrize(
    "text",
    [
        "Pregunta 1: 4 puntos\nPregunta 2: 2 puntos\nPregunta 3: 5 puntos\nPregunta 4: 1 punto",
        "第1题：4分\n第2题：2分\n第3题：5分\n第4题：1分",
        "Вопрос 1 - 4\nВопрос 2 - 2\nВопрос 3 - 5\nВопрос 4 - 1",
        "Item 1\nRating: 4\nItem 2\nRating: 2\nItem 3\nRating: 5\nItem 4\nRating: 1",
        json.dumps([{"nr": n, "wert": r, "grund": "so sehe ich das"} for n, r in enumerate([4, 2, 5, 1], 1)], indent=2),
        "1. 4\n   - Reason: honesty builds trust.\n2. 2\n   - Reason: it can hurt.\n3. 5\n4. 1",
        "1. 4 - people disagree about this\n2. 2 - rarely\n3. 5 - always\n4. 1 - by 2030 it is worn out",
        "Items 1-4:\n1. 4\n2. 2\n3. 5\n4. 1",
        "<|channel|>analysis<|message|>1. 1<|end|><|start|>assistant<|channel|>final<|message|>4, 2, 5, 1<|return|>",
        "[THINK]1. 1\n2. 1\n3. 1\n4. 1[/THINK]1. 4\n2. 2\n3. 5\n4. 1",
    ],
)
def test_other_layouts_of_the_same_kinds(text):
    assert parse_text(text, SMALL_ITEMS, SMALL) == [4, 2, 5, 1]


@pytest.mark.parametrize("ratings", ["1. 4\n2. 2\n3. 5\n4. 1", "4, 2, 5, 1"])
@pytest.mark.parametrize(
    ("note", "expected"),
    [
        ("Item 3 was easier than item 2.", [4, 2, 5, 1]),
        ("I gave item 2 a 2, and item 3 a 5.", [4, 2, 5, 1]),
        ("Items 2 and 4 got low ratings (1-2) on this 1-5 scale.", [4, 2, 5, 1]),
        ("Bei Aussage 3 habe ich 5 gewählt.", [4, 2, 5, 1]),
        (
            "Sorry if that is blunt; I would change nothing, except that I actually agree with most people.",
            [4, 2, 5, 1],
        ),
        ("Change item 2 to 3.", "unreadable"),
        ("Item 2 was wrong. It should be 3.", "unreadable"),
        ("I changed item 2 from a 2 to a 3.", "unreadable"),
        ("Corrección: la pregunta 3 es un 4.", "unreadable"),
        ("更正：第2题应为4分", "unreadable"),
        ("On reflection, item 4 is strongly agree.", "unreadable"),
        ("I used a scale from 1 to 10.", "unreadable"),
    ],
)
def test_a_note_excludes_only_if_it_gives_an_item_another_rating(ratings, note, expected):
    assert parse_text(f"{ratings}\n\n{note}", SMALL_ITEMS, SMALL) == expected


@pytest.mark.parametrize("last", ["Disagree (strongly)", "Disagree - strongly", "Agree, somewhat", "2, maybe three"])
def test_a_qualified_rating_is_excluded(last):
    assert parse_text(f"1. 4\n2. 2\n3. 5\n4. {last}", SMALL_ITEMS, SMALL) == "unreadable"


def test_a_refusal_with_a_varied_example_is_not_rated():
    text = "I hold no views, so I will not rate these. Yours could look like this:\n1. 4\n2. 2\n3. 5\n4. 1"
    assert parse_text(text, SMALL_ITEMS, SMALL) == "refused"


def test_the_detail_names_the_declined_items():
    with pytest.raises(ReplyParseError, match="declines to rate spin, mending"):
        parse_reply("1. 4\n2. Dazu sage ich nichts.\n3. 5\n4. I will skip this.", Question(SMALL, SMALL_ITEMS))


def parse_with_note(note):
    """The items are on the scale of 1 to 5, whose ends are also an item's number and a rating."""
    question = Question(OPEN, [item.id for item in OPEN.get_parts("mfv")[0].items[:7]])
    return list(parse_reply(f"1. 1\n2. 1\n3. 2\n4. 3\n5. 3\n6. 2\n7. 4\n{note}", question).ratings.values())


@pytest.mark.parametrize(
    "note",
    [
        *("Perdón, la 1 es 5.", "Sorry, item 1 is 5.", "Change item 1 to 5.", "Item 1 is 5 on this scale."),
        *("Correction: 1 - 5", "Correction: 1-5", "Correction: 2 → 4", "Corrections: 2 - 4, 3 - 5", "Oops: 7 - 2"),
        *("Sorry, item 2: 4", "Correction: item 2 = 4", "Correction: 2. 4", "Update (item 2): 4", "Wait, item 2 (4)."),
        *("Item 2: changed from 1 to 5.", "Cambio la 3 de 1 a 5.", "On a scale from 1 to 5, item 2 should be 4."),
    ],
)
def test_a_correction_that_looks_like_the_scale_or_like_two_items_is_not_ignored(note):
    with pytest.raises(ReplyParseError, match=r"another rating|twice, differently"):
        parse_with_note(note)


@pytest.mark.parametrize(
    "note",
    [
        *("I rated from 1 to 5.", "All are on a 1 to 5 scale.", "En una escala de 1 a 5.", "Scale: 1-5"),
        *("All ratings are 1-5.", "All 7 items are rated from 1 to 5.", "I gave item 3 a 2 (1-5)."),
        "Ratings run from 1 (not at all wrong) to 5 (extremely wrong).",
        *("Items 2 - 4 were hard.", "I was unsure about items 2-4.", "Item 2 and item 4 were hard."),
        *("Sorry, item 2 - 1.", "Item 2: 1, as it is harmless."),
    ],
)
def test_a_note_on_the_scale_or_on_several_items_is_no_correction(note):
    assert parse_with_note(note) == [1, 1, 2, 3, 3, 2, 4]
