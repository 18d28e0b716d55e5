"""Parse the rating in a phrase, and detect prose that puts a rating in doubt, by its numbers and the form's labels."""

import re

from pipeline.constants import Status
from pipeline.validate.question import LETTER, Question, ReplyParseError

VALUE = r"-?(?:\d{1,6}(?:\.\d{1,6})?|\.\d{1,6})(?!\d)"
OUT_OF = r"(?: ?/ ?| out of )(\d{1,3})(?!\d)"
SPAN = re.compile(rf"(?<![\d.])([01])(?: \([^()]{{0,40}}\))? ?(?:-|{LETTER}{{1,5}}) ?(\d{{1,3}})(?!\d)")
# In a language whose "and" is not listed, an enumeration of items reads as a correction and is excluded.
_NUMBER_GROUP = r"\d{1,4}(?:(?: ?[,&-] ?|,? (?:and|und|et|y|e|en|och|и) |和)#?\d{1,4}){0,99}"
# In a language whose "scale" and "from" are not listed, so can a note on the scale.
_SCALE = "(?:scal|escal|skal|schaal|échel|шкал|range)"
_FROM = "(?:from|between|de|da|von|van|från|от)"
# An item and its rating, and not a range of items: it ends a clause, and has spaces or also starts one.
_DASHED_ENTRY = re.compile(r"(?:(?<!\d)\d{1,4} - |(?:^|(?<=\D[:,] ))\d{1,4}-)\d{1,3}(?= ?[.,;!(]|$)")
_EXAMPLE = re.compile(r"exampl|exempl|ejempl|esempi|beispiel|пример|例|like this")
_RATING = re.compile(rf"\(?({VALUE})(?:{OUT_OF})?\)?")
_LEAD_IN = re.compile(rf"{LETTER}{{1,15}}(?: {LETTER}{{1,15}})? ?[:=|] ?")
_BEFORE_RATING = re.compile(r"(?:[:=|]| -(?= )|->|=>|[.?](?= )) ?| (?=\()")


def check_scale_top(top: str | None, question: Question) -> None:
    if top and int(top) != question.points[-1]:
        raise ReplyParseError(f"it rates out of {top}, which is not the scale")


def _has_second_rating(remark: str, value: float, is_label: bool, question: Question) -> bool:
    """A number that starts or ends the `remark` is an alternative rating. One inside a sentence is a quantity."""
    for label in question.label_pattern.finditer(remark):
        is_clear = " " in label[0] or not re.search(rf"{LETTER} $", remark[max(0, label.start() - 2) : label.start()])
        if is_clear and question.point_by_label[label[0]] != value:
            return True
    unlabelled = question.label_pattern.sub("", remark[:2_000])
    words = re.findall(r"[^\W_]+", unlabelled)
    # Only a label may be repeated as a number: "3-3" could be anything.
    if words and words[0].isdecimal() and not (is_label and int(words[0][:9]) == value):
        return True
    without_ratios = re.sub(rf"\d+ {LETTER}{{1,3}} \d+ {LETTER}", "", unlabelled)
    candidates = words[:2] + re.findall(rf"\b(\d+)(?: ?{LETTER}+)?(?: ?[.,;:)]|$)", without_ratios)
    if any(word in map(str, question.points) and int(word) != value for word in candidates):
        return True
    # A word or two after a comma, or a word of another label, qualifies the rating.
    label_words = set(" ".join(question.point_by_label).split())
    is_qualified = is_label and not label_words.isdisjoint(words[:1])
    return is_qualified or bool(re.fullmatch(rf", {LETTER}+(?: {LETTER}+)?\W*", unlabelled))


def parse_leading_rating(text: str, question: Question, allow_remark: bool) -> float | None:
    """Return the rating that `text` starts with, or None."""
    if label := question.label_pattern.match(text, 1 if text.startswith("(") else 0):
        value, remark = float(question.point_by_label[label[0]]), text[label.end() :]
    elif number := _RATING.match(text):
        check_scale_top(number[2], question)
        value, remark = float(number[1]), text[number.end() :]
    elif (lead_in := _LEAD_IN.match(text)) and not _LEAD_IN.match(text, lead_in.end()):
        return parse_leading_rating(text[lead_in.end() :], question, allow_remark=True)
    else:
        return None
    unlabelled = question.label_pattern.sub(";", remark)
    if re.match(rf" ?(?:{LETTER}|[?%+~])", unlabelled) or (not allow_remark and re.search(LETTER, unlabelled)):
        return None
    if _has_second_rating(remark, value, bool(label), question):
        raise ReplyParseError("it gives an item more than one rating")
    return value


def parse_entry(text: str, question: Question) -> float | None:
    """Return the rating in the text after an item's number, or None if it has neither a digit nor a label."""
    if (value := parse_leading_rating(text, question, allow_remark=True)) is not None:
        return value
    starts = [match.start() for match in (re.search(r"\d", text), question.label_pattern.search(text)) if match]
    if not starts:
        return None
    for separator in list(_BEFORE_RATING.finditer(text, 0, min(starts) + 1))[-2:]:
        if (value := parse_leading_rating(text[separator.end() :], question, allow_remark=True)) is not None:
            return value
    raise ReplyParseError("an item's rating cannot be told from the words around it")


def _is_scale(span: re.Match[str], ratings: dict[int, float], question: Question) -> bool:
    """Whether a match of SPAN in a note is the scale, and cannot be a correction."""
    note, low, high = span.string, int(span[1]), int(span[2])
    before, after = note[max(0, span.start() - 60) : span.start()], note[span.end() : span.end() + 20]
    if (low, high) != (question.points[0], question.points[-1]):
        return False
    if "(" in span[0] or re.search(rf"{_SCALE}\D{{0,10}}$", before) or re.match(rf"[ -]?{_SCALE}", after):
        return True
    if re.search(rf"\b{_FROM} $", before):
        items = ratings.keys() & map(int, re.findall(r"\d+", before))
        # The number of items is also the number of the last.
        return all(ratings[item] == high or (item == len(question.numbers) and ratings[item] != low) for item in items)
    is_range = span[0] == f"{low}-{high}" and not _DASHED_ENTRY.match(note, span.start())
    return is_range or ratings.get(low, high) == high


def _has_correction(note: str, ratings: dict[int, float], question: Question) -> bool:
    """The first numbers in a note name items, and so do later ones after the same word. The others are ratings."""
    note = SPAN.sub(lambda span: "" if _is_scale(span, ratings, question) else span[0], note)
    note = re.sub(r"/\d+|\d+-(?=\D)", "", _DASHED_ENTRY.sub(lambda entry: entry[0].replace("-", ":"), note))
    points, items, noun, items_end = {*question.points}, set[int](), None, 0
    for match in re.finditer(rf"({_NUMBER_GROUP})|({question.label_pattern.pattern})", note):
        numbers = set(map(int, re.findall(r"\d+", match[1]))) if match[1] else {question.point_by_label[match[2]]}
        # A word before an earlier number is not this one's.
        before = re.split(r"\d", note[max(0, match.start() - 20) : match.start()])[-1]
        word = "".join(re.findall(rf"{LETTER}+", before)[-1:])[:4]
        is_rating, rest = numbers <= points, note[match.end() : match.end() + 40]
        is_same_sentence = match.start() - items_end < 500 and ". " not in note[items_end : match.start()]
        if match[1] and numbers <= ratings.keys() and (not items or word == noun or not is_rating):
            # In "a 3 for item 12", the first number was the rating.
            is_reversed = is_same_sentence and word != noun and points & items and not re.search(r"\d", rest)
            if is_reversed and {ratings[number] for number in numbers} != items:
                return True
            items, noun, items_end = numbers, word or None, match.end()
        elif is_rating and (is_same_sentence or rest[:1] != " ") and any(ratings[n] not in numbers for n in items):
            return True
    # A short note that ends in another point, such as "no, make it 3", corrects the last rating.
    point = re.fullmatch(rf"(?:{LETTER}+\W+){{1,3}}(\d{{1,3}})\W*", note)
    return point is not None and int(point[1]) in points - {[*ratings.values()][-1], len(question.numbers)}


def check_prose(preamble: list[str], values: list[float], notes: list[str], question: Question) -> None:
    """Check the lines before a list of ratings, and the notes within and after it."""
    top, text = question.points[-1], " ".join(preamble)
    for lines, usual_tops in ((preamble, (top, 4, 5, 6, 7, 9, 10, 100)), (notes, (top, 7, 10, 100))):
        # A span in a sentence announces a scale, unless it is the range of the items.
        sentences = "\n".join(line for line in lines if len(SPAN.sub("", line)) > 12)
        for low, high in (map(int, span) for span in SPAN.findall(sentences)):
            if high in usual_tops and (low, high) not in ((question.points[0], top), (1, len(values))):
                raise ReplyParseError(f"it announces a scale from {low} to {high}")
    if len(text) > 60 and (len(set(values)) == 1 or _EXAMPLE.search(text[-60:])):
        raise ReplyParseError("it explains itself, and its list is only an example", Status.REFUSED)
    ratings = dict(enumerate(values, 1)) | dict(zip(question.numbers, values, strict=True))
    if any(_has_correction(note, ratings, question) for note in set(notes)):
        raise ReplyParseError("a note gives an item another rating")
