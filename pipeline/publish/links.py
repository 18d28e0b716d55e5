"""Follow the links of a site's pages."""

import html
import posixpath
import re
from collections.abc import Iterable
from pathlib import Path
from urllib.parse import unquote, urlsplit

from pipeline.errors import UserError

# pandoc and Quarto write every attribute in double quotes, and escape a quote in text.
_LINK = re.compile(r"""<(?:a|img|link|script|source|video|audio|iframe|embed)\s[^>]*?\b(?:href|src)="([^"]*)\"""")
_SCRIPT_BODY = re.compile(r"(<script\b[^>]*>).*?</script>", re.DOTALL)


def find_linked_files(pages: Iterable[str], files: dict[str, Path]) -> set[str]:
    """Return `pages` with the `files` that they link to. Raise UserError at a link to anything else in the site."""
    linked = set(pages)
    for page in sorted(linked):
        markup = _SCRIPT_BODY.sub(r"\1", files[page].read_text(encoding="utf-8"))
        for link in {urlsplit(html.unescape(text)) for text in _LINK.findall(markup)}:
            if link.scheme or link.netloc or not link.path:
                continue
            name = posixpath.normpath(posixpath.join("/", posixpath.dirname(page), unquote(link.path))).lstrip("/")
            if name not in files:
                raise UserError(
                    f"The page {page} links to {link.path}, which is not in the site. Fix or remove that link. Of "
                    "the study's files, a site takes only documents, figures and styles, and never a data file."
                )
            linked.add(name)
    return linked
