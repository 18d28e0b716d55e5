"""Where a result comes from: the source of its statistic, and the software's versions."""

import html
import inspect
import platform
from collections.abc import Callable
from importlib.metadata import version
from typing import Any

from pipeline import __version__, stats
from pipeline.report.markdown import Markdown, escape_braces
from pipeline.report.templates import render_template
from pipeline.results.catalog import RUN_STATISTICS, STUDY_STATISTICS
from pipeline.results.run_tables import hash_analysis_code
from pipeline.storage import archive
from pipeline.storage.study import Study
from pipeline.tables import TABLES

_LIBRARIES = ("pandas", "numpy", "scipy", "pingouin", "statsmodels", "scikit-learn", "great-tables", "plotnine")


def _collect_source(function: Callable[..., Any], sources: dict[str, str]) -> None:
    """Add the source of `function`, and of the functions of its module that it calls."""
    function = getattr(function, "func", function)
    sources[function.__name__] = source = inspect.getsource(function)
    for name, helper in getattr(function, "__globals__", {}).items():
        is_helper = inspect.isfunction(helper) and helper.__module__ == function.__module__
        if is_helper and helper.__name__ not in sources and f"{name}(" in source:
            _collect_source(helper, sources)


def show_source(*statistics: str | Callable[..., Any]) -> Markdown:
    """Return a fold, shown in HTML only, with the source of statistics and the names of their exported tables.

    Parameters
    ----------
    *statistics : str or callable
        The name of an exported table, or a function of your own.
    """
    functions = {name: statistic.function for name, statistic in (RUN_STATISTICS | STUDY_STATISTICS).items()}
    functions["replication"] = stats.replicate_paper
    sources: dict[str, str] = {}
    for statistic in statistics:
        if callable(statistic):
            _collect_source(statistic, sources)
        elif statistic in functions:
            _collect_source(functions[statistic], sources)
        elif statistic not in TABLES:
            raise KeyError(f"There is no table {statistic}. The tables are: {', '.join(TABLES)}.")
    fold = render_template(
        "source", tables=[name for name in statistics if isinstance(name, str)], functions=list(sources)
    )
    # As raw HTML it is not highlighted, which would take a fifth of the page's render.
    source = escape_braces(html.escape("\n\n".join(sources.values())))
    code = f"<pre><code>{source}</code></pre>" if sources else ""
    return Markdown(f'\n\n```{{=html}}\n<details class="source"><summary>{fold}</summary>{code}</details>\n```\n\n')


def describe_software() -> dict[str, Any]:
    """Return the versions of the software, and the hashes of the analysis code and of the study's human baselines."""
    return {
        "version": __version__,
        "python": platform.python_version(),
        "libraries": {name: version(name) for name in _LIBRARIES},
        "code_sha256": hash_analysis_code(),
        "baselines_sha256": Study().hash_baselines(),
        "archive": f"{archive.REPOSITORY} at {archive.COMMIT[:7]}",
    }
