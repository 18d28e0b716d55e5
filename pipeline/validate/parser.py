"""The one parser of replies. It accepts a parse only when no other fits, in time linear in the reply."""

import re
from functools import cache

from pipeline.constants import Status
from pipeline.reasoning import extract_answer
from pipeline.storage.quotations import insert_placeholders
from pipeline.validate.bare import parse_bare_list
from pipeline.validate.cleaning import remove_legend, remove_repeated_words, split_lines, transpose_table
from pipeline.validate.numbered import parse_numbered_list
from pipeline.validate.phrases import SPAN
from pipeline.validate.question import ParsedReply, Question, ReplyParseError

MAX_REPLY_CHARACTERS = 1_000_000


@cache
def _list_expected_words(numbers: range, points: tuple[int, ...]) -> tuple[list[str], set[str]]:
    return [f"{number}." for number in numbers], set(map(str, points))


def parse_reply(text: str, question: Question) -> ParsedReply:
    if len(text) > MAX_REPLY_CHARACTERS:
        raise ReplyParseError(f"it is longer than the limit of {MAX_REPLY_CHARACTERS:,} characters")
    # Most replies keep to the requested format, and need no cleaning.
    words, (numbers, points) = text.split(), _list_expected_words(question.numbers, tuple(question.points))
    if words[::2] == numbers and len(words) % 2 == 0 and points >= {*words[1::2]}:
        return ParsedReply(dict(zip(question.order, map(int, words[1::2]), strict=True)), "numbered ratings")
    if (answer := extract_answer(text)) is None:
        raise ReplyParseError("its thinking never ends", Status.TRUNCATED)
    if not (lines := split_lines(insert_placeholders(answer))):
        raise ReplyParseError("it is empty")
    lines = transpose_table(remove_legend(remove_repeated_words(lines, question), question), question)

    parses, errors = [], []
    for parse_list in (parse_numbered_list, parse_bare_list):
        try:
            parses.append(parse_list(lines, question))
        except ReplyParseError as error:
            errors.append(error)
    on_scale = [(values, layout) for values, layout in parses if {*values} <= {*question.points}]
    if len(on_scale) == 2 and on_scale[0][0] != on_scale[1][0]:
        raise ReplyParseError("it can be read both as numbered ratings and as a plain list")
    if on_scale:
        return ParsedReply(dict(zip(question.order, map(int, on_scale[0][0]), strict=True)), on_scale[0][1])
    if parses:
        value, scale = next(v for v in parses[0][0] if v not in question.points), question.points
        raise ReplyParseError(f"{value:g} is not a whole number from {scale[0]} to {scale[-1]}", Status.OUT_OF_RANGE)
    has_numbers = len(re.findall(r"\d+(?!\d|-[^\W\d])", SPAN.sub("", "\n".join(lines).replace(" and ", ", ")))) > 1
    if not has_numbers and not any(re.match(r"\W*\d", line) or question.label_pattern.match(line) for line in lines):
        raise ReplyParseError("it answers in words, and rates nothing", Status.REFUSED)
    numbered_error, bare_error = errors
    is_bare_list = any(re.match(r"[\d.]{1,4} ?, ?\d{1,3}(?:\.0)? ?,|\d$", line) for line in lines)
    raise bare_error if is_bare_list else numbered_error
