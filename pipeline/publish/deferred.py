"""Keep tables out of a page until Quarto has finished it. The extension's deferred.lua sets them aside."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

_DIRECTORY_VARIABLE = "HYPOCRISY_DEFERRED_DIRECTORY"
_PLACEHOLDER = re.compile(rb"<!-- deferred ([0-9a-f]{40}) -->")


@contextmanager
def defer_html_blocks(project_directory: Path) -> Iterator[dict[str, str]]:
    """Yield the environment variables for a render, and then put its blocks into the pages that it wrote.

    Quarto parses a finished page twice more, and the cells of large tables would nearly double its memory.
    """
    with TemporaryDirectory(prefix="hypocrisy-") as block_directory:
        yield {_DIRECTORY_VARIABLE: block_directory}
        blocks = {path.name.encode(): path.read_bytes() for path in Path(block_directory).iterdir()}
    for page in project_directory.rglob("*.html") if blocks else ():
        page.write_bytes(_PLACEHOLDER.sub(lambda placeholder: blocks[placeholder[1]], page.read_bytes()))
