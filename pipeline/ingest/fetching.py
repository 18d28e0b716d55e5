"""Add the original study's replies beside their summaries."""

import csv
import io
import shutil
from collections import defaultdict

from pipeline.constants import Source
from pipeline.errors import UserError
from pipeline.ingest.replies import read_reply_sheet
from pipeline.ingest.sheets import read_sheets
from pipeline.storage import archive
from pipeline.storage.files import create_staging_directory, ignore_files, read_yaml, write_text_durably
from pipeline.storage.forms import Form
from pipeline.storage.runs import AUTHORS_RATINGS_FILE, PRIVATE_FILES, Run
from pipeline.storage.study import SHIPPED_ORIGINAL_PATH, TEMPLATE_DIRECTORY, Study


def _build_authors_ratings(form: Form) -> dict[str, str]:
    """Return for each agent a CSV of the ratings as the authors parsed them, with one conversation per row."""
    ratings: dict[str, dict[tuple[int, str], dict[str, str]]] = defaultdict(lambda: defaultdict(dict))
    for name, item_column, rating_column in (
        (archive.MFQ_RATINGS, "code", "answer"),
        (archive.MFV_RATINGS, "mfv_codes", "mfv"),
    ):
        with archive.fetch_archive_file(name).open(encoding="utf-8", newline="") as file:
            for row in csv.DictReader(file):
                ratings[row["agent"]][int(row["id"]), row["condition"]][row[item_column]] = row[rating_column]
    texts = {}
    for agent, conversations in ratings.items():
        buffer = io.StringIO()
        writer = csv.writer(buffer, lineterminator="\n")
        writer.writerow(["conversation", "condition", *form.items])
        writer.writerows([*key, *map(values.get, form.items)] for key, values in sorted(conversations.items()))
        texts[agent] = buffer.getvalue()
    return texts


def _copy_shipped_run(study: Study, name: str) -> Run:
    with create_staging_directory(study.runs_directory) as staging_directory:
        ignore = shutil.ignore_patterns(*PRIVATE_FILES)
        shutil.copytree(
            TEMPLATE_DIRECTORY / "runs" / name, staging_directory / name, ignore=ignore, copy_function=shutil.copyfile
        )
        return Run.load((staging_directory / name).rename(study.get_run_directory(name)))


def fetch_original_runs(study: Study) -> list[Run]:
    # The study's own copy of the form may have been edited.
    form = read_yaml(SHIPPED_ORIGINAL_PATH, Form)
    path = archive.fetch_archive_file(archive.COMPLETIONS)
    replies_by_agent, authors_ratings = read_reply_sheet(path, read_sheets(path)[0], form), _build_authors_ratings(form)
    existing = {run.name: run for run in study.load_runs()}
    for name in archive.RUN_NAMES.values():
        is_taken = (
            existing[name].metadata.source != Source.ARCHIVE
            if name in existing
            else study.get_run_directory(name).exists()
        )
        if is_taken:
            raise UserError(f"One of your own runs is named {name}. Rename its directory and its `name`, then fetch.")
    runs = []
    for agent, name in archive.RUN_NAMES.items():
        run = existing.get(name) or _copy_shipped_run(study, name)
        ignore_files(run.directory, PRIVATE_FILES)
        # The run stays a summary until its replies arrive, so they come last.
        write_text_durably(run.directory / AUTHORS_RATINGS_FILE, authors_ratings[agent])
        write_text_durably(run.replies_path, "".join(reply.to_json_line() for reply in replies_by_agent[agent]))
        runs.append(run)
    return runs
