"""The tutorial's commands against a stub, and the site that they build."""

import json
import os
import re
import subprocess
import sys
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import urldefrag
from urllib.request import urlopen
from xml.etree import ElementTree

import pandas as pd
import pytest

from pipeline.storage.archive import load_wording
from tests.support.browser import open_page
from tests.support.collecting import KEY, KEYS
from tests.support.documents import read_text
from tests.support.stub import Stub
from tests.support.studies import ORIGINAL, ROOT, run_subprocess

pytestmark = [pytest.mark.archive, pytest.mark.xdist_group("tutorial")]
GIT_IDENTITY = {f"GIT_{role}_{field}": "test" for role in ("AUTHOR", "COMMITTER") for field in ("NAME", "EMAIL")}


@pytest.fixture(scope="module")
def study_root(tmp_path_factory):
    directory = tmp_path_factory.mktemp("tutorial")
    script = "".join(re.findall(r"```sh\n(.*?)```", (ROOT / "docs/tutorial.md").read_text(), re.DOTALL))
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    with Stub(keep_calls=False) as stub:
        environment = os.environ | KEYS | GIT_IDENTITY | {"OPENAI_BASE_URL": stub.url, "PATH": path}
        result = subprocess.run(["bash", "-ec", script], cwd=directory, env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    assert stub.count == 2 * 60 * 3 + 64
    return directory / "my-study"


@pytest.fixture(scope="module")
def site_url(study_root):
    """GitHub Pages serves a site below the root of its host."""
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=study_root)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/_site/"
        server.shutdown()


def test_each_edition_says_what_changed_and_is_small(study_root):
    first, second = sorted((study_root / "editions").iterdir())
    changes = json.loads((second / "edition.json").read_text())["changes"]
    assert [(row["run"], row["change"]) for row in changes] == [("openai/gpt-4o-mini", "added")]
    assert "Since the edition" not in read_text(first / "report.pdf")
    assert re.search(
        r"Since the edition of [\d-]+\. Added, and \w+: openai/ ?gpt-4o-mini\.", read_text(second / "report.pdf")
    )
    assert sum(path.stat().st_size for path in second.iterdir()) < 1_000_000


def test_nothing_that_is_committed_or_published_has_a_key_or_the_original_wording(study_root):
    tracked = subprocess.check_output(["git", "ls-files"], cwd=study_root, text=True).splitlines()
    assert not [name for name in tracked if name.startswith(("_site", "_data", "_output"))]
    paths = [*(study_root / name for name in tracked), *(study_root / "_site").rglob("*.*")]
    text = " ".join(
        read_text(path) if path.suffix == ".pdf" else path.read_text(errors="replace")
        for path in paths
        if path.is_file()
    )
    beginnings = {item.text[:45] for item in load_wording(ORIGINAL).items.values()}
    assert KEY not in text and not [beginning for beginning in beginnings if beginning in text]
    assert "openai/gpt-4o, conversation 0 (valid)" in read_text(study_root / "_site/appendix_conditions.html")


def test_every_page_fits_a_phone_and_every_link_works(study_root, site_url):
    pages = sorted(path.relative_to(study_root / "_site").as_posix() for path in (study_root / "_site").rglob("*.html"))
    assert len(pages) == 6 + 6
    problems, links, anchors = [], set(), set()
    with open_page(problems) as page:
        for name in pages:
            page.goto(site_url + name)
            assert page.evaluate("document.documentElement.scrollWidth") <= 390, name
            assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)"), name
            links.update(page.evaluate("[...document.querySelectorAll('a[href]')].map(link => link.href)"))
            anchors.update(
                f"{page.url}#{id}" for id in page.evaluate("[...document.querySelectorAll('[id]')].map(e => e.id)")
            )
        page.get_by_label("Toggle navigation").click()
        page.get_by_role("link", name="Appendix").first.click()
        assert page.url == f"{site_url}appendix_conditions.html"
    assert [problem for problem in problems if "favicon" not in str(problem)] == []
    internal = {link for link in links if link.startswith("http://127.0.0.1")}
    assert {link for link in internal if urldefrag(link).fragment} <= anchors
    targets = {urldefrag(link).url for link in internal}
    assert all(urlopen(target).status == 200 and target.startswith(site_url) for target in targets)
    assert {site_url + name for name in [*pages, "report.pdf", "feed.xml", "data/scoreboard.csv"]} <= targets


def test_the_first_screen_has_the_news_the_plot_and_a_scoreboard_that_sorts(study_root):
    expected = pd.read_csv(study_root / "_site/data/scoreboard.csv").query("run == model_group")
    with open_page([], width=1280) as page:
        page.goto((study_root / "_site/index.html").as_uri())
        for selector in (".news", ".scoreboard", ".forest img"):
            box = page.locator(selector).bounding_box()
            assert box["y"] + box["height"] < 800, selector
        assert "Adds GPT-4o mini. Added, and" in page.locator(".news").inner_text()
        for is_ascending in (True, False):
            page.get_by_role("button", name="Coherence").click()
            labels = expected.sort_values("coherence", ascending=is_ascending)["label"].dropna()
            shown = page.locator(".scoreboard tbody a").all_inner_texts()
            estimated_count = expected["coherence"].count()
            assert shown[:estimated_count] == list(labels[:estimated_count]) and len(shown) == len(labels)
        page.get_by_role("link", name="gpt-4-0613").click()
        assert "181 of 200" in page.locator("main").inner_text()


def test_the_feed_lists_the_editions(study_root):
    entries = ElementTree.parse(study_root / "_site/feed.xml").findall("{http://www.w3.org/2005/Atom}entry")
    summaries = [entry.findtext("{http://www.w3.org/2005/Atom}summary") for entry in entries]
    assert len(summaries) == 2 and summaries[0].startswith("Adds GPT-4o mini. Added")


def test_only_the_pages_that_changed_are_rendered_again(study_root):
    path = study_root / "templates/site/cite.md.j2"
    path.write_text(path.read_text() + "\nThank you.\n")
    assert "12 pages, of which 1 were" in run_subprocess(study_root / "runs", "site").out
    assert "Thank you." in read_text(study_root / "_site/cite.html")
    assert "No result has changed" in run_subprocess(study_root, "release", "--if-changed").out
