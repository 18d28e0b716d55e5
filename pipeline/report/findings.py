"""Hand a report's findings to `hypocrisy release` and `hypocrisy site`."""

import json

import pandas as pd

from pipeline.report.cache import ensure_cached_file, get_project_path
from pipeline.report.markdown import Markdown
from pipeline.stats._frames import to_rows
from pipeline.tables import TABLES


def publish_findings(
    *,
    abstract: Markdown,
    scoreboard: pd.DataFrame,
    changes: pd.DataFrame,
    gaps: pd.DataFrame,
    alpha: pd.DataFrame,
    regressions: pd.DataFrame,
    human_coherence: pd.DataFrame,
    departures: pd.DataFrame | None = None,
) -> Markdown:
    """Return an invisible marker, by which an edition and the site take their content from this document.

    `departures` is indexed by run, with a boolean column for each mark that the site's scoreboard may give a run. Each
    other DataFrame has at least the columns of the table of its name.
    """
    frames = {"scoreboard": scoreboard, "changes": changes, "gaps": gaps, "alpha": alpha, "regressions": regressions}
    frames["human_coherence"] = human_coherence
    tables = {name: to_rows(frame[TABLES[name].columns]) for name, frame in frames.items()}
    for row in tables["scoreboard"]:
        marks = {} if departures is None else departures.loc[row["run"]]
        row["departures"] = [name for name, is_marked in marks.items() if is_marked]
    text = json.dumps({"abstract": str(abstract), **tables})
    path = ensure_cached_file(text, "json", lambda path: path.write_text(text, encoding="utf-8"))
    return Markdown(f"```{{=html}}\n<!-- findings: {get_project_path(path)} -->\n```")
