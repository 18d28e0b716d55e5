"""Render a study's documents concurrently. A step whose inputs are unchanged is not repeated."""

import json
import logging
import os
import shutil
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, as_completed
from contextlib import contextmanager
from datetime import date
from pathlib import Path

from filelock import FileLock

from pipeline.errors import OutdatedStudyError, UserError
from pipeline.fonts import choose_fonts
from pipeline.progress import show_activity
from pipeline.publish.execution import Execution, Executor
from pipeline.publish.project import OUTPUT_DIRECTORY, list_documents, read_document
from pipeline.publish.quarto import Quarto
from pipeline.results.run_tables import PROCESS_LIMIT_VARIABLE
from pipeline.storage import archive
from pipeline.storage.files import add_ignore_patterns, copy_file, hash_texts, replace_atomically
from pipeline.storage.study import ONLY_VARIABLE, Study


class Renderer:
    def __init__(self, study: Study, only: Sequence[str], with_wording: bool, variables: Mapping[str, str]) -> None:
        self.study, runs = study, study.load_runs(only)
        self.documents = list_documents(study.root)
        if any("from pipeline.display" in read_document(study.root / document) for document in self.documents):
            raise OutdatedStudyError
        self._variables = {ONLY_VARIABLE: json.dumps(list(only)), **variables}
        if not (with_wording and archive.is_wording_available()):
            self._variables[archive.NO_WORDING_VARIABLE] = "1"
        if not (names := "".join(run.name + (run.metadata.label or "") for run in runs)).isascii():
            # A font that is installed later must outdate what was drawn without it.
            self._variables["HYPOCRISY_MISSING_CHARACTERS"] = missing = choose_fonts(
                frozenset(names)
            ).missing_characters
            if missing:
                message = "No installed font has the characters %s of a run's name. Install one, such as Noto."
                logging.warning(message, missing)
        self.quarto = Quarto()
        # The documents' kernels analyse the runs together, so each starts workers only for its share of the cores.
        core_share = max(1, (os.cpu_count() or 1) // max(1, len(self.documents)))
        self.quarto.environment[PROCESS_LIMIT_VARIABLE] = str(core_share)

    def execute(self, document: Path, target: str = "html") -> Execution:
        return Executor(self.study, self.quarto, document, target, self._variables).execute()

    def typeset(self, document: Path, execution: Execution, output_format: str) -> Path:
        """Return the path of the rendered file, in the cache."""
        stage = execution.create_stage(self.study.root, document, output_format == "html", with_data=True)
        # `date: today` is part of the page.
        key = hash_texts(stage.compute_hash(), self.quarto.version, str(date.today()))[:24]
        name = hash_texts(document.as_posix(), output_format, json.dumps(self._variables, sort_keys=True))[:24]
        cache_directory = self.study.cache_directory / "typeset" / name
        if cached := list(cache_directory.glob(f"{key}/*.{output_format}")):
            return cached[0]
        arguments = [f"./{document}", "--to", "typst" if output_format == "pdf" else output_format]
        with stage.write_files() as directory:
            self.quarto.render(directory, [*arguments, "--no-execute", "--output-dir", "_out"], str(document))
            # The name is not known, since the document may set `output-file`.
            outputs = (directory / "_out" / document.parent).glob(f"*.{output_format}")
            new_outputs = [path for path in outputs if (document.parent / path.name).as_posix() not in stage.files]
            if not new_outputs:
                raise UserError(f"Quarto wrote no .{output_format} file for {document}. Remove its `output-ext`.")
            shutil.rmtree(cache_directory, ignore_errors=True)
            with replace_atomically(cache_directory / key / new_outputs[0].name) as temporary_path:
                copy_file(new_outputs[0], temporary_path)
        return cache_directory / key / new_outputs[0].name

    def render(
        self, documents: Sequence[Path], formats: Sequence[str]
    ) -> tuple[dict[Path, Execution], dict[Path, Path]]:
        """Return each document's execution for HTML, and the cached file for each path under the output directory."""
        targets = {output_format: "docx" if output_format == "docx" else "html" for output_format in formats}
        executions: dict[Path, Execution] = {}
        outputs: dict[tuple[Path, str], Future[Path]] = {}
        with show_activity("Rendering"), ThreadPoolExecutor(os.cpu_count()) as pool:
            jobs = {
                pool.submit(self.execute, document, target): (document, target)
                for target in dict.fromkeys(targets.values())
                for document in documents
            }
            for job in as_completed(jobs):
                document, target = jobs[job]
                executions |= {document: job.result()} if target == "html" else {}
                for output_format in [name for name in targets if targets[name] == target]:
                    outputs[document, output_format] = pool.submit(self.typeset, document, job.result(), output_format)
        paths = [(document, outputs[document, name].result()) for document in documents for name in targets]
        return executions, {document.parent / path.name: path for document, path in paths}


@contextmanager
def open_renderer(
    study: Study, only: Sequence[str] = (), with_wording: bool = True, variables: Mapping[str, str] | None = None
) -> Iterator[Renderer]:
    """One process at a time renders a study, since each replaces what the cache holds."""
    add_ignore_patterns(study.cache_directory, ["*"])
    with FileLock(study.cache_directory / "render.lock"):
        yield Renderer(study, only, with_wording, variables or {})


def write_documents(renderer: Renderer, formats: Sequence[str]) -> list[Path]:
    """No output is replaced until all are rendered."""
    _, outputs = renderer.render(renderer.documents, formats)
    targets = {renderer.study.root / OUTPUT_DIRECTORY / name: path for name, path in outputs.items()}
    for target, path in targets.items():
        with replace_atomically(target) as temporary_path:
            shutil.copyfile(path, temporary_path)
    return list(targets)
