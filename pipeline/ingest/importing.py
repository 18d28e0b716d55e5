"""Add a user's file to the study, completely or not at all."""

from collections.abc import Callable
from pathlib import Path

from pydantic import Field

from pipeline.constants import Kind, Source
from pipeline.errors import UserError
from pipeline.ingest.columns import CONDITION_COLUMN, find_layout, read_map
from pipeline.ingest.covariates import read_covariates, split_missing_options
from pipeline.ingest.replies import find_header_index, read_reply_sheet
from pipeline.ingest.respondents import find_respondents
from pipeline.ingest.sheets import read_sheets
from pipeline.ingest.survey import convert_survey, parse_codings
from pipeline.options import RunOptions
from pipeline.storage import archive
from pipeline.storage.files import hash_file, ignore_files
from pipeline.storage.runs import Run, RunMetadata, get_timestamp
from pipeline.storage.study import Study


class ImportOptions(RunOptions):
    kind: Kind | None = Field(None, description="By default human for a survey, and model for replies.")
    coding: list[str] = Field([], description="The codes of an instrument, part or item: mfq=1-6, or owning=1,2,4,5,6.")
    missing: list[str] = Field([], description="A code or a text that means no answer; for one covariate, age=99.")
    keep: list[str] = Field([], description="A column to store with each person's ratings, such as age.")
    map: Path | None = Field(None, description="A file of pairs of a column's name and an item id.")


def import_file(study: Study, path: Path, options: ImportOptions, finalize: Callable[[Run], None]) -> list[Run]:
    form, sheets, covariates = study.load_form(options.form), read_sheets(path), {}
    if reply_sheets := [sheet for sheet in sheets if find_header_index(sheet) is not None]:
        if options.coding or options.map or options.missing or options.keep or len(reply_sheets) > 1:
            raise UserError(
                f"{path} holds replies. Give it one sheet, and leave out --coding, --missing, --keep and --map."
            )
        source, kind = Source.REPLIES, options.kind or Kind.MODEL
        replies_by_agent = read_reply_sheet(path, reply_sheets[0], form)
        if len(replies_by_agent) > 1 and (options.name or options.label or options.released or options.parameters):
            raise UserError(
                f"{path} holds {len(replies_by_agent)} agents, and --name, --label, --released and --parameters "
                "describe one. Leave them out, or split the file."
            )
    else:
        source, kind = Source.SURVEY, options.kind or Kind.HUMAN
        if options.keep and kind != Kind.HUMAN:
            raise UserError("--keep stores covariates of people. Leave out either --keep or --kind model.")
        mapping = read_map(options.map, form) if options.map else {}
        layout = find_layout(path, sheets, form, mapping)
        respondents = find_respondents(path, layout, form, CONDITION_COLUMN in mapping.values())
        codings = parse_codings(options.coding, form)
        covariates = read_covariates(path, layout, respondents, options.keep, options.missing)
        missing, _ = split_missing_options(options.missing, options.keep)
        replies_by_agent = {path.stem: convert_survey(path, layout, respondents, form, codings, missing)}
    is_archive = hash_file(path) == archive.SHA256[archive.COMPLETIONS]
    new_runs = []
    for agent, replies in replies_by_agent.items():
        name = options.name or agent
        has_wording = source == Source.REPLIES and (is_archive or archive.has_original_wording(replies, form))
        metadata = RunMetadata(
            name=name,
            label=options.label,
            kind=kind,
            source=source,
            private=has_wording or None,
            model=None if kind == Kind.HUMAN else agent if source == Source.REPLIES else name,
            released=options.released,
            parameters=options.parameters,
            form=form.name,
            n=len(replies) // len(form.parts),
            covariates=list(covariates) or None,
            created=get_timestamp(),
        )
        new_runs.append((metadata, replies))
    # The source file holds more about each person than the run does.
    if any(metadata.has_private_rows for metadata, _ in new_runs) and path.resolve().is_relative_to(
        study.root.resolve()
    ):
        ignore_files(path.parent, [path.name])

    def finalize_run(run: Run) -> None:
        if covariates:
            run.save_covariates(covariates)
        finalize(run)

    return study.add_runs(new_runs, study.get_form_path(options.form), finalize_run)
