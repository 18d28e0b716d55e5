"""Build a study's Quarto website."""

import re
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from pipeline import report
from pipeline.errors import UserError
from pipeline.publish.downloads import write_downloads
from pipeline.publish.execution import Execution
from pipeline.publish.links import find_linked_files
from pipeline.publish.page_cache import stage_page, update_pages
from pipeline.publish.pages import FEED_FILE, build_feed, build_pages, list_authors
from pipeline.publish.project import (
    QUARTO_FILE,
    SITE_DIRECTORY,
    parse_front_matter,
    read_document,
    split_front_matter,
)
from pipeline.publish.release import find_report_document, read_findings
from pipeline.publish.render import Renderer, open_renderer
from pipeline.publish.staging import Stage
from pipeline.storage.editions import EDITIONS_DIRECTORY, PDF_FILE, load_editions
from pipeline.storage.files import add_ignore_patterns, copy_file, create_staging_directory, list_files
from pipeline.storage.study import DISPLAY_FILE_PATTERN, Study

_STYLES = ["_extensions/hypocrisy/report.css", "_extensions/hypocrisy/site.css"]


class SiteSummary(NamedTuple):
    index_path: Path
    page_count: int
    rendered_count: int


def _configure_website(config: dict[str, Any], titles: dict[Path, str]) -> dict[str, Any]:
    """Return `config` as a website that loads nothing from the network. Search would need a server."""
    links = [("index", "Scoreboard"), *((path.with_suffix("").as_posix(), title) for path, title in titles.items())]
    links += [("editions", "Editions"), ("data", "Data"), ("cite", "Cite")]
    navbar = {"title": False, "collapse-below": "md", "background": "light"}
    website = {
        "search": False,
        "navbar": navbar | {"left": [{"href": f"/{page}.html", "text": text} for page, text in links]},
    }
    formats = config.get("format")
    options = formats.get("html") if isinstance(formats, dict) else None
    html = {**(options if isinstance(options, dict) else {}), "embed-resources": False}
    return config | {
        "project": {"type": "website", "output-dir": SITE_DIRECTORY},
        "website": website,
        "format": {"html": html},
    }


def _replace_site(root: Path, files: dict[str, Path]) -> None:
    """Keep what a host or git needs there: hidden files, and CNAME."""
    add_ignore_patterns(root, [f"/{SITE_DIRECTORY}/"])
    directory = root / SITE_DIRECTORY
    with create_staging_directory(directory) as staging_directory:
        for name, path in files.items():
            copy_file(path, staging_directory / "new" / name)
        for entry in directory.iterdir():
            if not entry.name.startswith(".") and entry.name != "CNAME":
                entry.rename(staging_directory / f"old-{entry.name}")
        for entry in (staging_directory / "new").iterdir():
            entry.rename(directory / entry.name)


def _add_download_link(execution: Execution, pdf_path: Path) -> Execution:
    front_matter, body = split_front_matter(execution.markdown)
    line = report.render_template("site/document_links", pdf=report.Markdown(pdf_path.as_posix()))
    return execution.model_copy(update={"markdown": f"{front_matter}\n\n{line}\n\n{body}"})


def _stage_own_pages(root: Path, sources: dict[Path, str], document_config: dict[str, Any]) -> dict[Path, Stage]:
    """They get the documents' theme and navigation, but not their authors, date or filters."""
    html = document_config["format"]["html"] | {"toc": False, "css": _STYLES, "grid": {"body-width": "1100px"}}
    config = {key: value for key, value in document_config.items() if key in ("project", "website", "lang")}
    stages = {}
    for path, source in sources.items():
        figures = {name: Path(name) for name in DISPLAY_FILE_PATTERN.findall(source)}
        stages[path] = stage_page(
            root, path, Execution(markdown=source, files=figures), config | {"format": {"html": html}}
        )
    return stages


def _stage_site(renderer: Renderer, url: str, directory: Path) -> tuple[dict[Path, Stage], dict[Path, Stage]]:
    """Write the downloads and the feed to `directory`. Return the stages of the documents, and of the other pages."""
    study, root, editions = renderer.study, renderer.study.root, load_editions(renderer.study)
    executions, pdf_paths = renderer.render(renderer.documents, ["pdf"])
    report_path = find_report_document(renderer)
    findings = read_findings(root, report_path, executions[report_path])
    config = yaml.safe_load(read_document(root / QUARTO_FILE)) or {}
    metadata = {path: parse_front_matter(executions[path].markdown) for path in renderer.documents}
    titles = {path: str(fields.get("title", path.stem)) for path, fields in metadata.items()} | {report_path: "Report"}
    report_metadata = config | metadata[report_path]
    title, authors = str(report_metadata.get("title", "Report")), list_authors(report_metadata)

    (directory / FEED_FILE).write_bytes(build_feed(title, authors, editions, url))
    edition_pdfs = list_files(root, *(f"{EDITIONS_DIRECTORY}/{name}/{PDF_FILE}" for name in editions))
    for name, path in (pdf_paths | {Path(name): root / name for name in edition_pdfs}).items():
        copy_file(path, directory / name)
    pdf_names = dict(zip(renderer.documents, pdf_paths, strict=True))
    sources = build_pages(
        findings,
        editions,
        write_downloads(study, findings, directory / "data"),
        title=title,
        authors=authors,
        url=url,
        pdfs=[{"title": titles[path], "file": name.as_posix()} for path, name in pdf_names.items()],
        report_page=report_path.with_suffix(".html").as_posix(),
    )
    if taken := [path for path in renderer.documents if path in sources]:
        raise UserError(f"The site has a page of its own named {taken[0]}. Rename your document.")
    config = _configure_website(config, titles)
    documents = {
        path: stage_page(root, path, _add_download_link(executions[path], name), config)
        for path, name in pdf_names.items()
    }
    return documents, _stage_own_pages(root, sources, config)


def build_site(study: Study, url: str | None) -> SiteSummary:
    if url and not re.fullmatch(r"https?://[\w.:/~%@+-]+", url):
        raise UserError(f"--url {url} is not the address of a site. Give one such as https://example.org/study.")
    cache_directory = study.cache_directory / "site"
    # The site is public, and the original wording may not be passed on.
    with (
        open_renderer(study, with_wording=False) as renderer,
        create_staging_directory(study.cache_directory) as downloads,
    ):
        documents, pages = _stage_site(renderer, f"{url.rstrip('/')}/" if url else "", downloads)
        rendered_count = update_pages(renderer.quarto, documents, pages, cache_directory)
        page_names = [path.with_suffix(".html").as_posix() for path in documents | pages]
        # The cache also holds pages and figures that are no longer part of the site.
        assets = [name for name in list_files(cache_directory, ".") if not name.endswith(".html")]
        files = {name: cache_directory / name for name in [*page_names, *assets]}
        files |= {name: downloads / name for name in list_files(downloads, ".")}
        # A style sheet loads fonts, and a script other scripts.
        names = find_linked_files(page_names, files) | set(list_files(cache_directory, "site_libs"))
        _replace_site(study.root, {name: files[name] for name in names})
    return SiteSummary(study.root / SITE_DIRECTORY / "index.html", len(page_names), rendered_count)
