"""A render repeats the steps whose inputs changed, and no others."""

import shutil
from pathlib import Path

import pytest

from pipeline.publish.execution import _replace_prose
from pipeline.publish.quarto import Quarto
from tests.support.documents import read_text
from tests.support.studies import replace_text

DOCUMENT = """First sentence.

```{python}
import glob
from helpers import FACTOR

total = sum(int(open(path).read()) for path in glob.glob("numbers/*")) * FACTOR
```

The total is `{python} total`.
"""


@pytest.fixture
def render(study, hypocrisy, monkeypatch):
    """Returns the text of the page, and whether each call of Quarto executed or typeset."""
    Path("note.qmd").write_text(DOCUMENT)
    Path("other.qmd").write_text("Other.")
    Path("helpers.py").write_text("FACTOR = 1\n")
    Path("numbers").mkdir()
    Path("numbers/a").write_text("1")
    replace_text(Path("_quarto.yml"), "report.qmd, appendix_conditions.qmd", "note.qmd, other.qmd")
    replace_text(Path("_quarto.yml"), "theme: default", "theme: none")
    steps, run_quarto = [], Quarto.render

    def record_step(quarto, directory, arguments, *others):
        steps.append("typeset" if "--no-execute" in arguments else "execute")
        run_quarto(quarto, directory, arguments, *others)

    def render_note():
        steps.clear()
        outcome = hypocrisy("report", "--to", "html")
        assert outcome.code == 0, outcome.err
        page = Path("_output/note.html")
        page.write_text(page.read_text().replace("<body", "<main><body") + "</main>")
        return read_text(page), sorted(steps)

    monkeypatch.setattr(Quarto, "render", record_step)
    return render_note


def test_a_sentence_a_cell_a_module_and_a_data_file(render):
    assert render()[1] == ["execute", "typeset", "typeset"]
    Path("README.md").write_text("No document reads this.")
    assert render()[1] == []
    replace_text(Path("note.qmd"), "First sentence.", "An edited sentence.")
    text, steps = render()
    assert steps == ["typeset"] and "An edited sentence." in text and "The total is 1." in text
    Path("numbers/b").write_text("2")
    assert "The total is 3." in render()[0]
    Path("helpers.py").write_text("FACTOR = 10\n")
    assert "The total is 30." in render()[0]
    replace_text(Path("note.qmd"), "* FACTOR", "* FACTOR + 1")
    assert "The total is 31." in render()[0]


def test_a_copy_of_the_study_depends_on_its_own_files(render, tmp_path, monkeypatch):
    render()
    monkeypatch.chdir(shutil.copytree(Path.cwd(), tmp_path / "copy"))
    Path("numbers/a").write_text("5")
    assert "The total is 5." in render()[0]


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("\nB\n", "\nC\n\nD\n", "A x\n\nC\n\nD\n\nx"),
        ("\nx\n", "\ny\n", None),
        ("\n\n", "\nC\n", None),
        ("\nB\n", "\n\n", None),
        ("\nB\n", "\n\nB\n", None),
    ],
)
def test_prose_is_replaced_only_where_its_position_is_certain(old, new, expected):
    assert _replace_prose("A x\n\nB\n\nx", ["A ", old], ["A ", new]) == expected
