"""Front matter, figure sizes, the APA manuscript, and a journal's own format."""

import re
import subprocess
import zipfile
from pathlib import Path

import pytest
from pypdf import PdfReader

from pipeline.publish.quarto import Quarto
from tests.support.documents import read_body, read_text
from tests.support.studies import replace_text

METADATA = """author:
  - {name: Ada Example, email: ada@lab.example, affiliations: [Example University]}
  - {name: Bo Sample, affiliations: [Sample Institute]}
keywords: [values, language models]
thanks: Funded by a trust.
date: today"""
REPORT = """---
title: My own title
shorttitle: Short title
---

::: {#abstract}
We had `{python} 6 * 7` models.
:::

@fig-a shows GPT-4's score.

```{python}
#| label: fig-a
#| fig-cap: A figure
#| fig-width: 3.25
#| fig-height: 2
import pandas as pd
import plotnine as p9
from pipeline import report

report.style_figure(p9.ggplot(pd.DataFrame({"x": [1]}), p9.aes("x", "x")) + p9.geom_point())
```

# Introduction {#sec-introduction}

As shown before [@lakens2017].

# Results {#sec-results}

```{python}
#| label: tbl-a
#| tbl-cap: A table
report.build_table({"Run": ["a_b"], "Score": ["0.75"]})
```

```{python}
from great_tables import GT
nested = "<table><tr><td>p</td><td>q</td></tr><tr><td>r</td><td>s</td></tr></table>"
report.style_table(GT(pd.DataFrame({"Outer": [nested], "Next": ['last<img src="dot.svg">']})).fmt(str))
```

# References {.unnumbered}

::: {#refs}
:::
"""


LONG_FIGURE = """```{python}
#| label: fig-a
#| fig-cap: A figure
import pandas as pd
from pipeline import report
rows = {"label": [f"run {index}" for index in range(150)], "outcome": "care", "r2": 0.5, "r2_chance": 0.1}
report.plot_explained_variance(pd.DataFrame(rows))
```
"""


@pytest.fixture
def paper(study):
    Path("report.qmd").write_text(REPORT)
    Path("dot.svg").write_text('<svg xmlns="http://www.w3.org/2000/svg" width="9" height="9"/>')
    Path("appendix_conditions.qmd").write_text("---\ntitle: Appendix\nappendix-of: report.qmd\n---\n\nText.\n")
    replace_text(Path("_quarto.yml"), "date: today", METADATA)


def test_front_matter_and_figure_size_in_every_format(paper, hypocrisy):
    assert hypocrisy("report", "--to=html", "--to=pdf", "--to=docx").code == 0
    for suffix in ("html", "pdf", "docx"):
        text = read_text(Path(f"_output/report.{suffix}"))
        assert "Abstract. We had 42 models. Keywords: values, language models Author note: Funded by a trust." in text
        assert "GPT-4’s score" in text and "pqrslast" in text.replace(" ", "")
        assert "My own title" in read_text(Path(f"_output/appendix_conditions.{suffix}"))
    body = read_body(Path("_output/report.html"))
    assert "width:50.0%" in body and re.search(r'last<img[^>]* src="data:image/svg', body)
    document = zipfile.ZipFile("_output/report.docx").read("word/document.xml").decode()
    width, height = map(int, re.search(r'<wp:extent cx="(\d+)" cy="(\d+)"', document).groups())
    assert width / height == pytest.approx(3.25 / 2, rel=0.01)


def test_one_setting_gives_an_apa_manuscript(paper, hypocrisy):
    replace_text(Path("_quarto.yml"), "# metadata-files", "metadata-files")
    outcome = hypocrisy("report", "--to=pdf", "--to=docx")
    assert outcome.code == 0, outcome.err
    pages = [" ".join(page.extract_text().split()) for page in PdfReader("_output/report.pdf").pages]
    assert all(f"SHORT TITLE {number}" in page for number, page in enumerate(pages, 1))
    sections = [
        "My own title Ada Example1 and Bo Sample2 1 Example University 2 Sample Institute "
        "Author Note Funded by a trust. "
        "Correspondence concerning this article should be addressed to Ada Example. Email: ada@lab.example",
        "Abstract We had 42 models. Keywords: values, language models",
        "My own title As shown before (Lakens, 2017). Results Figure 1 shows",
        "References Lakens, D. (2017). Equivalence tests",
    ]
    word_text = read_text(Path("_output/report.docx"))
    for page, section in zip(pages, sections, strict=True):
        assert all(section.replace(" ", "") in text.replace(" ", "") for text in (page, word_text))
    archive = zipfile.ZipFile("_output/report.docx")
    assert (
        'w:line="480"' in archive.read("word/styles.xml").decode()
        and "PAGE" in archive.read("word/header1.xml").decode()
    )


@pytest.mark.parametrize("is_apa", [False, True])
def test_a_figure_of_many_runs_continues_over_pages(paper, hypocrisy, is_apa):
    Path("report.qmd").write_text(LONG_FIGURE)
    replace_text(Path("_quarto.yml"), ", appendix_conditions.qmd", "")
    replace_text(Path("_quarto.yml"), "# metadata-files", "metadata-files" if is_apa else "#")
    assert hypocrisy("report", "--to=pdf").code == 0
    # Each part is 8.2 inches high, so a page holds one.
    pages = PdfReader("_output/report.pdf").pages
    assert sum(b"W\nn" in page.get_contents().get_data() for page in pages) == 3


def test_a_journals_format_gets_the_abstract_and_the_tables(paper):
    Path("_extensions/journal").mkdir()
    Path("_extensions/journal/_extension.yml").write_text(
        "title: Journal\ncontributes: {formats: {latex: {toc: false}}}\n"
    )
    quarto = Quarto()
    subprocess.run(
        [quarto.path, "render", "report.qmd", "--to", "journal-latex"],
        env=quarto.environment,
        check=True,
        capture_output=True,
    )
    [source] = [path.read_text() for path in Path("_output").rglob("report.tex")]
    assert re.search(r"\\begin\{abstract\}\s*We had 42 models", source) and re.search(r"a\\_b\}? & \{?0\.75", source)
    assert re.search(r"includegraphics.*\.pdf", source)
