"""Markdown in which users' and models' text stays text."""

import re
from collections.abc import Iterable
from typing import Any, Self

from markupsafe import Markup

from pipeline.storage.files import hash_texts


class Markdown(Markup):
    """A string that a cell or inline code outputs as Markdown. Text that is joined to it is escaped."""

    @classmethod
    def escape(cls, text: Any, /) -> Self:
        if isinstance(text, Markup):
            return cls(text)
        # Character references have no meaning to Markdown, to Quarto's shortcodes or to HTML.
        return cls(re.sub(r"[!-/:-@\[-`{-~]|^\d", lambda match: f"&#{ord(match[0])};", re.sub(r"\s+", " ", str(text))))

    def _repr_markdown_(self) -> str:
        # Quarto would print the source of inline code whose output is empty.
        return str(self) or " "


def escape_text(text: object) -> Markdown:
    """Return Markdown that shows `text` as typed. Use it for a run's name in inline code, a caption or a label."""
    return Markdown.escape(text)


def escape_braces(markup: str) -> str:
    """Braces would be parsed as a shortcode or as units, and backticks could end the raw block."""
    return re.sub(r"[{}`]", lambda match: f"&#{ord(match[0])};", markup)


def join_words(words: Iterable[str], separator: str = ", ") -> Markdown:
    """Join words as in "a, b and c", escaping each."""
    words = list(words)
    if len(words) < 2:
        return Markdown("").join(words)
    return Markdown(separator).join(words[:-1]) + Markdown(" and ") + escape_text(words[-1])


def create_label(name: str) -> str:
    """Convert a run's name to a part of a cross-reference label that no other name maps to."""
    label = re.sub(r"[^a-z0-9]+", "-", name.lower()).strip("-")[:40]
    return label if label == name else f"{label or 'run'}-{hash_texts(name)[:6]}"


def show(content: Any, label: str | None = None, caption: str = "") -> None:
    """Output Markdown, a table or a figure from inside a loop or a condition, in a cell with `output: asis`.

    Parameters
    ----------
    content : Markdown or Figure
        What to output.
    label : str, optional
        A cross-reference label that starts with "tbl-" or "fig-".
    caption : str
        Markdown. Pass a run's name through `escape_text`.
    """
    from IPython.display import display

    text = content.to_markdown(alt=caption) if hasattr(content, "to_markdown") else content
    block = f"::: {{#{label}}}\n\n{text}\n\n{caption}\n\n:::" if label else text
    display(Markdown(f"\n\n{block}\n\n"))
