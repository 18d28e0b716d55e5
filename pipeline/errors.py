"""Errors that are addressed to users."""

from collections.abc import Iterable
from difflib import get_close_matches

__all__ = ["UserError"]


class UserError(Exception):
    """An error that the user can fix. Its message names the cause and the fix."""


class OutdatedStudyError(UserError):
    def __init__(self) -> None:
        super().__init__(
            "This study's documents were written for moral-hypocrisy 0.1.0. "
            "Run `hypocrisy upgrade`, which installs the current ones and keeps any that you edited."
        )


def suggest_name(name: str, candidates: Iterable[str]) -> str:
    """Return a sentence with the candidate that is nearest to `name` or that contains it, or else an empty string."""
    by_key, key = {candidate.casefold(): candidate for candidate in candidates}, name.casefold()
    matches = get_close_matches(key, by_key, 1) or sorted((other for other in by_key if key in other), key=len)
    return f" Did you mean {by_key[matches[0]]}?" if matches else ""
