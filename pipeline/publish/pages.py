"""The site's own pages and its feed, from the report's findings and the templates in templates/site/."""

import html
from collections import defaultdict
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element, SubElement, tostring

from pipeline import __version__, report
from pipeline.constants import Kind, Role
from pipeline.progress import show_progress
from pipeline.schema import Row
from pipeline.stats._frames import build_frame
from pipeline.storage.editions import Edition
from pipeline.storage.files import hash_texts
from pipeline.tables import TABLES

FEED_FILE = "feed.xml"
# Narrow enough to be read on a phone.
_FIGURE_INCHES = 4.2


def list_authors(metadata: dict[str, Any]) -> list[str]:
    """Quarto takes one author or a list, each a name or a mapping, in which the name may be a mapping too."""
    authors = metadata.get("author") or metadata.get("authors") or []
    names = [
        author.get("name", "") if isinstance(author, dict) else author
        for author in (authors if isinstance(authors, list) else [authors])
    ]
    return [
        name.get("literal") or f"{name.get('given', '')} {name.get('family', '')}".strip()
        if isinstance(name, dict)
        else str(name)
        for name in names
    ]


def _draw_forest(findings: dict[str, Any]) -> report.Markdown:
    models = [row for row in findings["scoreboard"] if row["run"] == row["model_group"] and not row["assigned"]]
    models = [row for row in models if row["role"] != Role.DUPLICATE]
    people = [row | {"label": row["run"], "verdict": "people"} for row in findings["human_coherence"]]
    figure = report.plot_forest(build_frame(models + people, TABLES["scoreboard"].columns)).resize(_FIGURE_INCHES)
    return figure.to_markdown("Forest plot of each model's coherence against its bound and its ceiling.")


def _build_model_page(
    arms: list[Row], findings: dict[str, Any], history: list[Row], report_page: str
) -> report.Markdown:
    labels = {arm["run"]: arm["label"] for arm in arms}
    gaps, alpha, regressions = (
        build_frame(
            [row | {"label": labels[row["run"]]} for row in findings[name] if row["run"] in labels],
            [*TABLES[name].columns, "label"],
        )
        for name in ("gaps", "alpha", "regressions")
    )
    figure = (
        report.plot_gaps(gaps)
        .resize(_FIGURE_INCHES)
        .to_markdown("Scatter plot of professed against applied values, by foundation.")
    )
    return report.render_template(
        "site/model",
        arms=arms,
        gaps=gaps,
        gap_figure=figure,
        alpha=alpha,
        regression_table=report.build_regression_table(regressions) if len(regressions) else None,
        history=history,
        report_page=report_page,
    )


def build_pages(
    findings: dict[str, Any], editions: dict[str, Edition], downloads: list[Row], **context: Any
) -> dict[Path, str]:
    """Return the source of each page. `context` goes to the templates of the pages that are about the whole study."""
    arms_by_model = defaultdict(list)
    for row in findings["scoreboard"]:
        row["page"] = f"models/{report.create_label(row['model_group'])}" if row["kind"] == Kind.MODEL else None
        arms_by_model[row["page"]].append(row)
    edition_rows = [{**dict(edition), "name": name, "date": str(edition.day)} for name, edition in editions.items()]
    context |= {"editions": edition_rows, "downloads": downloads, "version": __version__}
    context |= {name: findings[name] for name in ("scoreboard", "changes", "human_coherence")}
    context |= {"abstract": report.Markdown(findings["abstract"]), "forest": _draw_forest(findings)}
    pages = {
        Path(f"{name}.qmd"): report.render_template(f"site/{name}", **context)
        for name in ("index", "editions", "data", "cite")
    }

    arms_by_model.pop(None, None)
    for page, arms in show_progress(arms_by_model.items(), "Drawing", len(arms_by_model), "model"):
        # A model's page lists only the editions that changed it, so that no other edition outdates the page.
        run_names = {arm["run"] for arm in arms}
        history = [
            {"name": edition["name"], "date": edition["date"], **row}
            for edition in edition_rows
            for row in edition["changes"] or (edition["scoreboard"] if edition is edition_rows[-1] else [])
            if row["run"] in run_names
        ]
        pages[Path(f"{page}.qmd")] = _build_model_page(arms, findings, history, context["report_page"])
    return {path: f"{text}\n" for path, text in pages.items()}


def build_feed(title: str, authors: list[str], editions: dict[str, Edition], url: str) -> bytes:
    """Return an Atom feed. Without `url`, its links are relative to where it is served."""

    def add_elements(parent: Element, link: str, **texts: str) -> None:
        SubElement(parent, "link", href=url + link)
        for name, text in texts.items():
            SubElement(parent, name).text = text

    feed = Element("feed", xmlns="http://www.w3.org/2005/Atom")
    # An id must outlast a change of the title or of the address.
    times = [edition.created.isoformat(timespec="seconds") for edition in editions.values()] or ["1970-01-01T00:00:00Z"]
    add_elements(feed, "index.html", title=title, id=f"urn:sha256:{hash_texts('feed', times[-1])}", updated=times[0])
    for name in authors or [title]:
        SubElement(SubElement(feed, "author"), "name").text = name
    for (name, edition), time in zip(editions.items(), times, strict=False):
        summary = report.render_template("site/feed_entry", edition=dict(edition), is_first=time == times[-1])
        add_elements(
            SubElement(feed, "entry"),
            f"editions.html#edition-{report.create_label(name)}",
            title=f"Edition of {edition.day}",
            id=f"urn:sha256:{hash_texts(edition.created.isoformat())}",
            updated=time,
            summary=" ".join(html.unescape(str(summary).replace("**", "")).split()),
        )
    return tostring(feed, encoding="utf-8", xml_declaration=True)
