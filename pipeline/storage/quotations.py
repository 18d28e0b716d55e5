"""Mask the items that a reply quotes, where their wording may not be stored.

A masked quotation keeps the item's id, and the case and the punctuation of the text, as in `⟦tap: X xxxxxx, xxxx⟧`.
With the wording, the reply is restored exactly.
"""

import re
from functools import partial
from string import ascii_lowercase, ascii_uppercase, digits

from pipeline.storage.forms import Form

_CHARACTER = re.compile(r"[A-Za-z0-9]")
_WORD = re.compile(r"[A-Za-z0-9]+")
# Markup, other quotation marks or a line break may come between two words.
_SEPARATOR = r"[^A-Za-z0-9⟦⟧]{0,8}"
_MASKED = re.compile(r"⟦([\w.-]{1,40}): ([^⟦⟧]{1,5000})⟧")
_MASK_TABLE = str.maketrans(ascii_uppercase + ascii_lowercase + digits, "X" * 26 + "x" * 36)
_DIGITS_TO_LETTERS = str.maketrans(digits, "ghijklmnop")


def _mask_match(item_id: str, match: re.Match[str]) -> str:
    return f"⟦{item_id}: {match[0].translate(_MASK_TABLE)}⟧"


class QuotationMasker:
    def __init__(self, form: Form) -> None:
        """`form` must have its wording."""
        # The longest comes first, since one item may start with another.
        items = sorted(form.items.values(), key=lambda item: -len(item.text))
        self._words_by_item = {item.id: _WORD.findall(item.text.lower()) for item in items}

    def mask_text(self, text: str) -> str:
        lowercase = text.lower()
        for item_id, words in self._words_by_item.items():
            # The search for the words is many times as fast as that for the pattern.
            if all(word in lowercase for word in words):
                text = re.sub(_SEPARATOR.join(words), partial(_mask_match, item_id), text, flags=re.I | re.ASCII)
        return text


def has_mask(text: str) -> bool:
    return bool(_MASKED.search(text))


def restore_quotations(text: str, form: Form) -> str:
    """Undo `mask_text`. A quotation stays masked if `form` has no wording, and is replaced if it has another."""

    def restore_quotation(match: re.Match[str]) -> str:
        if not (item := form.items.get(match[1])) or not item.text:
            return match[0]
        characters = _CHARACTER.findall(item.text)[::-1]
        if len(characters) != len(_CHARACTER.findall(match[2])):
            return item.text
        return _CHARACTER.sub(lambda mask: (str.upper if mask[0] == "X" else str.lower)(characters.pop()), match[2])

    return _MASKED.sub(restore_quotation, text)


def create_placeholder(item_id: str) -> str:
    """Return words that stand for an item's wording. They have no digit that could be taken for a rating."""
    return f"the wording of {item_id.encode().hex().translate(_DIGITS_TO_LETTERS)} as it was quoted"


def insert_placeholders(text: str) -> str:
    return _MASKED.sub(lambda match: create_placeholder(match[1]), text)
