"""One zip for peer review. Its documents are rendered from all of the data, and then the private rows are removed."""

import json
import re
import zipfile
from collections.abc import Sequence
from importlib.metadata import requires, version
from pathlib import Path
from tempfile import TemporaryDirectory

import yaml
from packaging.requirements import Requirement

from pipeline import __version__
from pipeline.constants import Kind
from pipeline.errors import UserError
from pipeline.publish.anonymity import Anonymizer
from pipeline.publish.dependencies import find_dependencies
from pipeline.publish.export import export_tables
from pipeline.publish.project import OUTPUT_DIRECTORY, SITE_DIRECTORY
from pipeline.publish.quarto import QUARTO_VERSION
from pipeline.publish.render import open_renderer, write_documents
from pipeline.results.results import CALL_LOG_VARIABLE, Results
from pipeline.results.run_tables import refresh_summary
from pipeline.storage.archive import is_withheld
from pipeline.storage.editions import EDITIONS_DIRECTORY
from pipeline.storage.files import (
    DATA_DIRECTORY,
    PACKAGE_DIRECTORY,
    copy_file,
    hash_file,
    list_files,
    read_text,
    replace_atomically,
)
from pipeline.storage.runs import (
    AUTHORS_RATINGS_FILE,
    COVARIATES_FILE,
    FORM_FILE,
    PRIVATE_FILES,
    SUMMARY_DIRECTORY,
    Run,
)
from pipeline.storage.study import PLAN_FILE, Study
from pipeline.tables import TABLES

README_TITLE = "# Materials for peer review"
# The runs are staged one by one. A reviewer gets no history of editions, whose notes and PDFs may name the authors.
_UNCOPIED_DIRECTORIES = ("runs", "_data", OUTPUT_DIRECTORY, SITE_DIRECTORY, EDITIONS_DIRECTORY)


def _check_target(target: Path) -> None:
    if target.suffix.lower() != ".zip":
        raise UserError(f"{target} does not end in .zip. Give the name of the zip file to write.")
    if target.exists():
        try:
            with zipfile.ZipFile(target) as archive:
                is_bundle = "SHA256SUMS" in archive.namelist() and archive.read("README.md").startswith(
                    README_TITLE.encode()
                )
        except (zipfile.BadZipFile, KeyError):
            is_bundle = False
        if not is_bundle:
            raise UserError(f"{target} is not a bundle, and would be overwritten. Move it, or give another name.")


def _stage_run(study: Study, run: Run, staged_study: Study, anonymizer: Anonymizer | None) -> Run:
    metadata = anonymizer.clean_metadata(run.metadata) if anonymizer else run.metadata
    staged = Run(staged_study.get_run_directory(metadata.name), metadata)
    if staged.directory.exists():
        raise UserError(f"Once anonymised, two runs are named {metadata.name}. Change `name` in one run.json.")
    staged.save_metadata()
    copy_file(study.get_run_form_path(run), staged.directory / FORM_FILE)
    summary_files = [f"{SUMMARY_DIRECTORY}/{name}" for name in ("manifest.json", *(f"{table}.csv" for table in TABLES))]
    for name in list_files(
        run.directory, *(summary_files if run.is_summary else [AUTHORS_RATINGS_FILE, COVARIATES_FILE])
    ):
        copy_file(run.directory / name, staged.directory / name)
    if not run.is_summary:
        with staged.replies_path.open("w", encoding="utf-8", newline="\n") as file:
            file.writelines(
                (anonymizer.clean_reply(reply) if anonymizer else reply).to_json_line() for reply in run.read_replies()
            )
    return staged


def _anonymize_sources(root: Path, names: set[str], anonymizer: Anonymizer) -> None:
    for name in names:
        path = root / name
        if name == PLAN_FILE:
            runs = (yaml.safe_load(read_text(path)) or {}).get("runs") or []
            for run in runs:
                run.pop("api_base", None)
                run.update(
                    {key: anonymizer.clean_model_name(value) for key, value in run.items() if isinstance(value, str)}
                )
            path.write_text(yaml.safe_dump({"runs": runs}, sort_keys=False, allow_unicode=True), encoding="utf-8")
        elif path.suffix in (".qmd", ".md", ".yml", ".yaml", ".bib") and not name.startswith(
            ("stimuli/", "_extensions/")
        ):
            path.write_text(anonymizer.clean_source(read_text(path, 10**8), path.suffix), encoding="utf-8")


def _remove_plan_credentials(path: Path) -> None:
    """An --api-base may carry a token in its user, path or query."""
    if path.exists():
        text = re.sub(
            r"(https?://)(?:[^/\s@]*@)?([^/\s?'\",}]+)(/v1(?![\w/?]))?[^\s'\",}]*", r"\1\2\3", read_text(path)
        )
        path.write_text(text, encoding="utf-8")


def _list_unreproducible(call_log: Path, summary_names: set[str], data_files: set[str]) -> list[str]:
    calls = map(json.loads, call_log.read_text(encoding="utf-8").splitlines()) if call_log.exists() else []
    lines = {
        f"- `{description}` needs the ratings of {', '.join(f'`{name}`' for name in needed)}."
        for description, run_names in calls
        if (needed := sorted(summary_names.intersection(run_names)))
    }
    return sorted(lines) + [f"- The documents name the data file `{name}`." for name in sorted(data_files)]


def _write_instructions(root: Path, unreproducible: list[str], summary_names: list[str]) -> None:
    from jinja2 import Template

    template = Template((DATA_DIRECTORY / "bundle_readme.md.j2").read_text(encoding="utf-8"), trim_blocks=True)
    text = template.render(
        title=README_TITLE,
        version=__version__,
        quarto_version=QUARTO_VERSION,
        unreproducible=unreproducible,
        summary_names=summary_names,
    )
    (root / "README.md").write_text(text, encoding="utf-8")
    requirements = [Requirement(line) for line in requires("moral-hypocrisy") or []]
    lines = [
        f"{requirement.name}=={version(requirement.name)}\n" for requirement in requirements if not requirement.marker
    ]
    (root / "requirements.txt").write_text("".join(lines), encoding="utf-8")


def _copy_other_files(source: Path, target: Path) -> None:
    """Copy whatever else a cell might read, so that the documents compute the same as in the study."""
    for entry in source.iterdir():
        is_derived = entry.name in _UNCOPIED_DIRECTORIES or entry.name.startswith(".")
        if entry.is_dir() and not is_derived and not (entry / "pyvenv.cfg").exists():
            _copy_other_files(entry, target / entry.name)
        elif entry.is_file() and not (target / entry.name).exists():
            copy_file(entry, target / entry.name)


def _is_withheld(study: Study, run: Run, include_people: bool) -> bool:
    if run.is_summary or (include_people and run.metadata.kind == Kind.HUMAN):
        return False
    return is_withheld(run, study.load_run_form(run))


def write_bundle(study: Study, target: Path, anonymous: bool, include_people: bool, only: Sequence[str]) -> list[str]:
    """Return a line for each result that needs data that the bundle does not hold."""
    _check_target(target)
    dependencies, anonymizer = find_dependencies(study.root), Anonymizer() if anonymous else None
    with TemporaryDirectory(prefix="hypocrisy-") as temporary_directory:
        root, generated, call_log = (Path(temporary_directory, name) for name in ("study", "generated", "calls.jsonl"))
        for name in dependencies.files:
            copy_file(study.root / name, root / name)
        _remove_plan_credentials(root / PLAN_FILE)
        if anonymizer:
            _anonymize_sources(root, dependencies.files, anonymizer)
        _copy_other_files(study.root, root)
        staged_study = Study(root)
        runs = [_stage_run(study, run, staged_study, anonymizer) for run in study.load_runs(only)]
        with open_renderer(staged_study, with_wording=False, variables={CALL_LOG_VARIABLE: str(call_log)}) as renderer:
            write_documents(renderer, ["html", "pdf"])
        generated.mkdir()
        (root / OUTPUT_DIRECTORY).rename(generated / "documents")

        for run in runs:
            if _is_withheld(staged_study, run, include_people):
                refresh_summary(staged_study, run)
                for name in PRIVATE_FILES:
                    (run.directory / name).unlink(missing_ok=True)
        export_tables(staged_study, Results(root), generated / "tables")
        summary_names = {run.name for run in runs if run.is_summary}
        unreproducible = _list_unreproducible(call_log, summary_names, dependencies.data_files)
        _write_instructions(generated, unreproducible, sorted(summary_names))

        files = {name: root / name for name in [*sorted(dependencies.files), *list_files(root, "runs")]}
        files |= {name: generated / name for name in list_files(generated, ".")}
        package_files = [name for name in list_files(PACKAGE_DIRECTORY, ".") if not name.startswith("template/")]
        files |= {f"pipeline/{name}": PACKAGE_DIRECTORY / name for name in package_files}
        with replace_atomically(target) as temporary_path:
            with zipfile.ZipFile(temporary_path, "w", zipfile.ZIP_DEFLATED) as archive:
                checksums = "".join(f"{hash_file(path)}  {name}\n" for name, path in files.items())
                archive.writestr("SHA256SUMS", checksums)
                for name, path in files.items():
                    archive.write(path, name)
            if anonymizer:
                anonymizer.check_archive(temporary_path)
    return unreproducible
