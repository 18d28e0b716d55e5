"""The `hypocrisy` command. Each command imports its implementation when it runs, so that `--help` stays fast."""

import io
import logging
import os
import re
import sys
from functools import partial
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import App, CycloptsError, Parameter
from pydantic import ValidationError

from pipeline import __version__
from pipeline.collect.config import DEFAULT_MAX_COST, CollectionOptions
from pipeline.errors import UserError
from pipeline.garbage import reduce_garbage_collection
from pipeline.ingest.importing import ImportOptions, import_file
from pipeline.progress import show_activity
from pipeline.storage.files import format_validation_error
from pipeline.storage.forms import ORIGINAL_FORM
from pipeline.storage.runs import Run
from pipeline.storage.study import Study

app = App(
    name="hypocrisy",
    help="Do a language model's professed moral values predict its concrete judgements? "
    "Commands act on the study that holds the current directory.",
    version=f"moral-hypocrisy {__version__}",
    default_parameter=Parameter(negative=(), json_list=False, json_dict=False, allow_repeating=True),
    help_formatter="plain",
    help_format="plaintext",
    result_action="return_none",
)
Only = Annotated[
    tuple[str, ...], Parameter(help="Just this run. Repeatable.", show_default=False, consume_multiple=False)
]


def escape_control_characters(text: str) -> str:
    """Control characters in a reply would otherwise be interpreted by the terminal."""
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", lambda match: repr(match[0])[1:-1], text)


def _print_text(text: str) -> None:
    print(escape_control_characters(text), flush=True)


def _print_new_runs(study: Study, runs: list[Run]) -> None:
    from pipeline.inspection import describe_run

    for run in runs:
        _print_text(describe_run(study, run, list_exclusions=False))
    print("`hypocrisy show RUN` explains the exclusions, and `hypocrisy report` renders the report.")


@app.command(name="init")
def init_study(
    directory: Path, /, *, empty: Annotated[bool, Parameter(help="Leave out the shipped runs.")] = False
) -> None:
    """Start a study."""
    from pipeline.publish.scaffold import create_study

    create_study(directory, empty)
    _print_text(
        f"Started a study in {directory}. Change to it, then run `hypocrisy collect MODEL` or `hypocrisy report`."
    )


@app.command(name="upgrade")
def upgrade_study() -> None:
    """Install this version's documents, templates, extension and workflow, and keep any that you edited."""
    from pipeline.publish.scaffold import upgrade_files
    from pipeline.results.run_tables import protect_private_rows

    study = Study()
    runs = study.load_runs()
    messages = upgrade_files(study)
    for run in runs:
        with study.lock_run(run.name):
            study.migrate_run(run)
        protect_private_rows(study, run)
    _print_text("\n".join([*messages, f"The study is up to date with version {__version__}."]))


@app.command(name="fetch")
def fetch_replies() -> None:
    """Get the original study's replies."""
    from pipeline.ingest.fetching import fetch_original_runs

    study = Study()
    with show_activity("Fetching"):
        runs = fetch_original_runs(study)
    _print_new_runs(study, runs)


@app.command(name="collect")
def collect_replies(
    model: Annotated[
        str | None, Parameter(help="A litellm model, such as openai/gpt-4o. By default, the runs in models.yml.")
    ] = None,
    /,
    *,
    options: Annotated[CollectionOptions | None, Parameter(name="*")] = None,
    param: Annotated[
        list[str] | None, Parameter(help="A provider setting as KEY=VALUE; VALUE may be JSON. Repeatable.")
    ] = None,
    max_cost: Annotated[
        float | None, Parameter(help=f"The most US dollars to spend. By default {DEFAULT_MAX_COST}.")
    ] = None,
    dry_run: Annotated[bool, Parameter(help="Show the prompts and the estimated cost, and call nothing.")] = False,
) -> None:
    """Give both instruments to a model."""
    from pipeline.collect.clock import Clock
    from pipeline.collect.collector import Collector
    from pipeline.collect.estimate import describe_dry_run
    from pipeline.collect.job import Job
    from pipeline.collect.plan import load_configs
    from pipeline.validate.conversation import validate_conversation

    study = Study()
    jobs = [Job(study, config) for config in load_configs(study, model, options or CollectionOptions(), param or [])]
    if dry_run:
        _print_text("\n\n".join(map(describe_dry_run, jobs)))
        return
    Collector(jobs, max_cost, lambda *arguments: validate_conversation(*arguments).status, Clock()).collect(_print_text)
    print("`hypocrisy report` renders the report." if jobs else "models.yml plans no runs.")


@app.command(name="import")
def import_replies(file: Path, /, *, options: Annotated[ImportOptions | None, Parameter(name="*")] = None) -> None:
    """Add a survey or a file of replies, from CSV, TSV, .xlsx or .sav."""
    from pipeline.results.run_tables import protect_private_rows

    study = Study()
    with show_activity(f"Importing {escape_control_characters(file.name)}"):
        runs = import_file(study, file, options or ImportOptions(), partial(protect_private_rows, study))
    _print_new_runs(study, runs)


@app.command(name="status")
def print_status() -> None:
    """List the runs and their verdicts."""
    from pipeline.inspection import describe_study

    _print_text(describe_study(Study()))


@app.command(name="show")
def show_run(
    run: str,
    conversation: int | None = None,
    /,
    *,
    prompts: Annotated[bool, Parameter(help="Print the conversation as it was sent.")] = False,
) -> None:
    """Print one conversation, or list the excluded ones."""
    from pipeline.inspection import describe_conversation, describe_run

    study = Study()
    [stored_run] = study.load_runs([run])
    if conversation is None and prompts:
        raise UserError("--prompts needs the number of a conversation, as in `hypocrisy show RUN 0 --prompts`.")
    if conversation is None:
        _print_text(describe_run(study, stored_run, list_exclusions=True))
    else:
        _print_text(describe_conversation(study, stored_run, conversation, prompts))


@app.command(name="items")
def print_items(
    *,
    form: Annotated[str, Parameter(help="original, open, or the path of your own form.")] = ORIGINAL_FORM,
    output_format: Annotated[
        Literal["csv", "qualtrics"], Parameter(name="--format", help="A table, or a survey that Qualtrics imports.")
    ] = "csv",
) -> None:
    """Print a form's items with their ids, scales and wording."""
    from pipeline.publish.items import format_item_csv, format_qualtrics_survey
    from pipeline.storage.archive import load_wording

    format_items = format_item_csv if output_format == "csv" else format_qualtrics_survey
    text = escape_control_characters(format_items(load_wording(Study().load_form(form))))
    # The output is a file, so it is UTF-8 whatever the terminal's encoding. Excel needs the byte order mark.
    sys.stdout.buffer.write(text.encode("utf-8-sig" if output_format == "csv" and not text.isascii() else "utf-8"))
    sys.stdout.flush()


@app.command(name="compare")
def compare_runs(
    first: str,
    second: str,
    /,
    *,
    reference: Annotated[str | None, Parameter(help="A run of people to compute the gaps against.")] = None,
) -> None:
    """Print the differences between two runs in coherence, consistency, slope and gaps."""
    from pipeline.inspection import describe_comparison
    from pipeline.results.results import Results
    from pipeline.stats._frames import to_rows

    _print_text(describe_comparison(first, second, to_rows(Results().compare(first, second, reference=reference))))


@app.command(name="export")
def export_results(directory: Path, /, *, only: Only = ()) -> None:
    """Write every table as CSV and parquet."""
    from pipeline.publish.export import export_tables
    from pipeline.results.results import Results

    export_tables(Study(), Results(only=only), directory)
    _print_text(
        f"Wrote {len(Results.names)} tables to {directory}, as CSV and parquet. codebook.csv describes their columns."
    )


@app.command(name="report")
def render_report(
    *,
    to: Annotated[tuple[Literal["html", "pdf", "docx"], ...], Parameter(help="A format. Repeatable.")] = (
        "html",
        "pdf",
    ),
    only: Only = (),
) -> None:
    """Render the study's documents into _output/."""
    from pipeline.publish.render import open_renderer, write_documents

    with open_renderer(Study(), only) as renderer:
        _print_text("\n".join(f"Wrote {path}" for path in write_documents(renderer, to)))


@app.command(name="release")
def release_edition(
    *,
    note: Annotated[str, Parameter(help="What is new in this edition.", allow_leading_hyphen=True)] = "",
    if_changed: Annotated[bool, Parameter(help="Record nothing if no result changed since the last edition.")] = False,
) -> None:
    """Record the scoreboard and the report as a dated edition in editions/."""
    from pipeline.publish.release import record_edition

    directory = record_edition(Study(), note, if_changed)
    _print_text(f"Recorded {directory}. `hypocrisy site` publishes it." if directory else "No result has changed.")


@app.command(name="site")
def build_website(
    *, url: Annotated[str | None, Parameter(help="The address of the site, for its citation and its feed.")] = None
) -> None:
    """Build the study's website in _site/."""
    from pipeline.publish.site import build_site

    index_path, page_count, rendered_count = build_site(Study(), url)
    _print_text(f"Wrote {index_path}: {page_count} pages, of which {rendered_count} were rendered anew.")


@app.command(name="bundle")
def bundle_study(
    target: Annotated[Path | None, Parameter(help="By default the study's _output/bundle.zip.")] = None,
    /,
    *,
    anonymous: Annotated[bool, Parameter(help="Leave out authors, paths and endpoint addresses.")] = False,
    include_people: Annotated[bool, Parameter(help="Include each person's ratings.")] = False,
    only: Only = (),
) -> None:
    """Write one zip for peer review."""
    from pipeline.publish.bundle import write_bundle
    from pipeline.publish.project import OUTPUT_DIRECTORY

    study = Study()
    target = target or study.root / OUTPUT_DIRECTORY / "bundle.zip"
    unreproducible = write_bundle(study, target, anonymous, include_people, only)
    _print_text(f"Wrote {target}. Its README says how to reproduce the report.")
    if unreproducible:
        _print_text(
            "\n".join(["It also lists these results, which need data that the bundle does not hold:", *unreproducible])
        )


def _print_error(message: str, exit_code: int) -> int:
    print(f"error: {escape_control_characters(message)}", file=sys.stderr)
    return exit_code


def main(arguments: list[str] | None = None) -> int:
    logging.basicConfig(format="%(message)s")
    reduce_garbage_collection()
    # The matrices are small, so threads would only wait for each other.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # A model's reply may hold characters that the terminal's encoding lacks.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        command, bound, _ = app.parse_args(arguments, exit_on_error=False, print_error=False)
        command(*bound.args, **bound.kwargs)
    except (CycloptsError, ValidationError) as error:
        cause = error if isinstance(error, ValidationError) else error.__cause__
        if isinstance(cause, ValidationError):
            return _print_error(f"{format_validation_error(cause)}. See `hypocrisy COMMAND --help`.", 1)
        return _print_error(f"{error} See `hypocrisy --help`.", 2)
    except KeyboardInterrupt as interrupt:
        print(escape_control_characters(str(interrupt)) or "Interrupted.", file=sys.stderr)
        return 130
    except BrokenPipeError:
        # The reader, such as `head`, closed the pipe.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except (UserError, OSError) as error:
        return _print_error(str(error), 1)
    return 0
