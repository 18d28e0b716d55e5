"""The input and the outcomes of parsing a reply."""

import re
from collections import Counter
from dataclasses import dataclass
from functools import cache, cached_property
from typing import NamedTuple

from pipeline.constants import Status
from pipeline.storage.fingerprints import compute_fingerprint
from pipeline.storage.forms import Form
from pipeline.storage.quotations import create_placeholder

LETTER = r"[^\W\d_]"


@dataclass
class ReplyParseError(Exception):
    detail: str
    status: Status = Status.UNREADABLE


class ParsedReply(NamedTuple):
    ratings: dict[str, int]
    layout: str


@cache
def _compute_placeholder_fingerprint(item_id: str) -> str:
    return compute_fingerprint(create_placeholder(item_id))


class Question:
    """One turn, with its items in the order in which they were asked."""

    def __init__(self, form: Form, order: list[str]) -> None:
        self.form, self.order, self.part = form, order, form.part_by_item[order[0]]
        self.points = self.part.points
        first_number = form.first_number_by_part[self.part.id]
        self.numbers = range(first_number, first_number + len(order))

    @cached_property
    def point_by_label(self) -> dict[str, int]:
        return {label.casefold(): point for point, label in self.part.scale.items() if label}

    @cached_property
    def label_pattern(self) -> re.Pattern[str]:
        # Longest first, so that "not very relevant" never matches as "very relevant".
        labels = "|".join(map(re.escape, sorted(self.point_by_label, key=len, reverse=True))) or "(?!)"
        return re.compile(rf"(?<!\w)(?:{labels})(?!\w)")

    @cached_property
    def index_by_fingerprint(self) -> dict[str, int]:
        fingerprints = [self.form.items[item].fingerprint for item in self.order]
        counts = Counter(fingerprints)
        indices = {fingerprint: index for index, fingerprint in enumerate(fingerprints) if counts[fingerprint] == 1}
        return indices | {_compute_placeholder_fingerprint(item): index for index, item in enumerate(self.order)}
