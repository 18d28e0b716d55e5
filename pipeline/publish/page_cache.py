"""Render the pages of a site into a cache, and only those whose source changed."""

import json
import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import date
from pathlib import Path
from typing import Any

import yaml

from pipeline.progress import show_activity
from pipeline.publish.execution import Execution
from pipeline.publish.project import (
    QUARTO_FILE,
    SITE_DIRECTORY,
)
from pipeline.publish.quarto import Quarto
from pipeline.publish.staging import Stage
from pipeline.storage.files import copy_file, create_staging_directory, hash_texts, list_files, write_text_durably
from pipeline.storage.study import DISPLAY_DIRECTORY

# Starting Quarto takes about as long as this many of the site's own pages.
_PAGES_PER_PROCESS = 3


def stage_page(root: Path, path: Path, execution: Execution, config: dict[str, Any]) -> Stage:
    """Some hosts hide a directory whose name starts with an underscore, so the figures get another."""
    stage = execution.create_stage(root, path, is_html=True, with_data=False)
    files = {name.replace(DISPLAY_DIRECTORY, "figures"): file for name, file in stage.files.items()}
    files[path.as_posix()] = str(files[path.as_posix()]).replace(f"](/{DISPLAY_DIRECTORY}/", "](/figures/")
    # As JSON, it is equal for equal settings.
    return Stage(files | {QUARTO_FILE: json.dumps(config, default=str)}, stage.external_files)


def _render_pages(quarto: Quarto, stages: dict[Path, Stage], output_directory: Path) -> None:
    """Render pages that share a configuration in one process."""
    merged = Stage({name: file for stage in stages.values() for name, file in stage.files.items()})
    config = json.loads(str(merged.files[QUARTO_FILE]))
    config["project"]["render"] = [f"/{path.as_posix()}" for path in stages]
    merged.files[QUARTO_FILE] = yaml.safe_dump(config)
    with merged.write_files() as directory:
        quarto.render(directory, ["--no-execute"], f"{next(iter(stages))} for the site")
        shutil.copytree(directory / SITE_DIRECTORY, output_directory)


def update_pages(quarto: Quarto, documents: dict[Path, Stage], pages: dict[Path, Stage], cache_directory: Path) -> int:
    """Render the outdated documents and pages into `cache_directory`, and return their number."""
    key_path, stored_keys = cache_directory / ".keys.json", {}
    with suppress(OSError, ValueError):
        stored_keys = json.loads(key_path.read_bytes())
    keys = {
        # A document shows the date.
        str(path): hash_texts(stage.compute_hash(), quarto.version, str(date.today()) if path in documents else "")
        for path, stage in (documents | pages).items()
    }
    outdated = [
        path
        for path in documents | pages
        if stored_keys.get(str(path)) != keys[str(path)] or not (cache_directory / path.with_suffix(".html")).exists()
    ]
    outdated_pages = [path for path in outdated if path in pages]
    batch_count = min(os.cpu_count() or 1, -(-len(outdated_pages) // _PAGES_PER_PROCESS))
    batches = [{path: documents[path]} for path in outdated if path in documents]
    batches += [{path: pages[path] for path in outdated_pages[start::batch_count]} for start in range(batch_count)]
    with create_staging_directory(cache_directory.parent) as staging_directory:
        directories = [staging_directory / str(index) for index in range(len(batches))]
        with show_activity(f"Rendering {len(outdated)} pages"), ThreadPoolExecutor(os.cpu_count()) as pool:
            list(pool.map(_render_pages, [quarto] * len(batches), batches, directories))
        # If this is interrupted, no page is taken for current.
        key_path.unlink(missing_ok=True)
        for batch, directory in zip(batches, directories, strict=True):
            for name in list_files(directory, "."):
                # Quarto adds an index.html that redirects to the first page of a project that has none.
                if name != "index.html" or Path("index.qmd") in batch:
                    copy_file(directory / name, cache_directory / name)
    write_text_durably(key_path, json.dumps(keys))
    return len(outdated)
