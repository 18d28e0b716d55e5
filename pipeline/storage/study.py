"""A study directory: find its runs and forms, and add runs to it."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from pipeline.errors import UserError, suggest_name
from pipeline.storage.files import (
    DATA_DIRECTORY,
    PACKAGE_DIRECTORY,
    add_ignore_patterns,
    create_staging_directory,
    hash_file,
    hash_texts,
    read_text,
    read_yaml,
    write_text_durably,
)
from pipeline.storage.forms import SHIPPED_FORMS, Form
from pipeline.storage.runs import FORM_FILE, FORMAT_VERSION, Reply, Run, RunMetadata

# A wheel carries the study that `init` copies; a checkout is that study.
_WHEEL_TEMPLATE = PACKAGE_DIRECTORY / "template"
TEMPLATE_DIRECTORY = _WHEEL_TEMPLATE if _WHEEL_TEMPLATE.is_dir() else PACKAGE_DIRECTORY.parent
SHIPPED_ORIGINAL_PATH = DATA_DIRECTORY / "format_1" / "original.yml"
PLAN_FILE = "models.yml"
# Holds the rendered tables and figures that documents refer to.
DISPLAY_DIRECTORY = "_data/display"
DISPLAY_FILE_PATTERN = re.compile(rf"{DISPLAY_DIRECTORY}/[0-9a-f]{{24}}\.\w+")
# Holds a JSON list of the runs that the documents report.
ONLY_VARIABLE = "HYPOCRISY_ONLY"


def create_slug(name: str) -> str:
    """Map any run name to a distinct, plain file name."""
    slug = re.sub(r"[^A-Za-z0-9._-]+", "-", name).strip(".-_")[:60]
    return name if slug == name else f"{slug or 'run'}-{hash_texts(name)[:8]}"


def find_study_root(start: Path | str = ".") -> Path | None:
    """Return the study that is `start`, or that holds it."""
    if Path(start, "stimuli").is_dir():
        return Path(start)
    parents = Path(start).resolve().parents if Path(start).is_dir() else ()
    return next((path for path in parents if (path / "stimuli" / "original.yml").is_file()), None)


def check_run_names(names: Iterable[str], known_names: Collection[str]) -> None:
    for name in names:
        if name not in known_names:
            hint = suggest_name(name, known_names)
            raise UserError(f"There is no run named {name}.{hint} `hypocrisy status` lists the runs.")


class Study:
    def __init__(self, root: Path | str = ".") -> None:
        if not (study_root := find_study_root(root)):
            raise UserError(f"{Path(root).resolve()} is not a study. Change to one, or run `hypocrisy init DIR`.")
        self.root = study_root
        self.runs_directory = self.root / "runs"
        self.cache_directory = self.root / "_data"
        self._forms_by_hash: dict[str, Form] = {}

    def load_runs(self, only: Sequence[str] = ()) -> list[Run]:
        runs: dict[str, Run] = {}
        for directory in sorted(self.runs_directory.glob("[!.]*/")):
            run = Run.load(directory)
            if run.name in runs:
                raise UserError(
                    f"{runs[run.name].directory} and {directory} are both named {run.name}. "
                    "Change `name` in one run.json."
                )
            runs[run.name] = run
        check_run_names(only, runs)
        return [runs[name] for name in sorted(set(only) or runs, key=lambda name: (name.casefold(), name))]

    def hash_baselines(self) -> str:
        return hash_texts(*map(hash_file, sorted((self.root / "human_baselines").glob("*.csv"))))

    def find_run(self, name: str) -> Run | None:
        return next((run for run in self.load_runs() if run.name == name), None)

    def get_run_directory(self, name: str) -> Path:
        return self.runs_directory / create_slug(name)

    def get_form_path(self, name_or_path: str) -> Path:
        return self.root / "stimuli" / f"{name_or_path}.yml" if name_or_path in SHIPPED_FORMS else Path(name_or_path)

    def load_form(self, name_or_path: str) -> Form:
        """Load the value of --form: a shipped form's name, or a file."""
        path = self.get_form_path(name_or_path)
        if not path.is_file():
            raise UserError(f"There is no form {path}. Give {' or '.join(SHIPPED_FORMS)}, or the path of a form file.")
        form = self._read_form(path)
        if form.name in SHIPPED_FORMS and not path.samefile(self.get_form_path(form.name)):
            raise UserError(f"{path} has the name of a shipped form, {form.name}. Change its `name`.")
        return form

    def _read_form(self, path: Path) -> Form:
        # Most runs hold a copy of the same form, and parsing one takes longer than reading its results.
        key = hash_file(path)
        if key not in self._forms_by_hash:
            form = read_yaml(path, Form)
            if form.translation_of and form.scoring_key != self._read_form(SHIPPED_ORIGINAL_PATH).scoring_key:
                raise UserError(
                    f"{path} declares `translation_of`, but its item ids, foundations, checks or scales differ from "
                    "the original's. Copy them from stimuli/original.yml, or remove that field."
                )
            self._forms_by_hash[key] = form
        return self._forms_by_hash[key]

    def get_run_form_path(self, run: Run) -> Path:
        path = run.directory / FORM_FILE
        if path.exists():
            return path
        if run.metadata.format == 1 and run.metadata.form in SHIPPED_FORMS:
            return self._find_format_1_form(run)
        raise UserError(f"{path} is missing. Restore it, or move {run.directory} out of runs/.")

    def _find_format_1_form(self, run: Run) -> Path:
        """Format 1 kept no copy of a shipped form. Use the form as shipped, unless the run was asked an edited one."""
        metadata = run.metadata
        shipped_path = DATA_DIRECTORY / "format_1" / f"{metadata.form}.yml"
        shipped = self._read_form(shipped_path)
        first_reply = next(run.read_replies(), None) if run.replies_path.exists() else None
        has_shipped_items = first_reply is None or set(first_reply.order) in [
            {item.id for item in part.items} for part in shipped.parts
        ]
        for path in [shipped_path, self.get_form_path(metadata.form)][0 if has_shipped_items else 1 :]:
            form = self._read_form(path)
            # An import has no wording hash, and the archive's wording cannot have been edited.
            if metadata.wording_sha256 is None or form.wording == "archive":
                return path
            if form.hash_wording(bool(metadata.settings.personas)) == metadata.wording_sha256:
                return path
        raise UserError(
            f"{run.name} was asked a wording that neither the shipped form {metadata.form} nor {path} has. "
            f"Save the form that it was asked as {run.directory / FORM_FILE}."
        )

    def load_run_form(self, run: Run) -> Form:
        return self._read_form(self.get_run_form_path(run))

    def migrate_run(self, run: Run) -> None:
        """Convert a stored run to the current format. Its replies are not touched."""
        if run.metadata.format < FORMAT_VERSION:
            write_text_durably(run.directory / FORM_FILE, read_text(self.get_run_form_path(run)))
            run.metadata.format = FORMAT_VERSION
            run.save_metadata()

    def add_runs(
        self,
        new_runs: Sequence[tuple[RunMetadata, Iterable[Reply]]],
        form_path: Path,
        finalize: Callable[[Run], None] | None = None,
    ) -> list[Run]:
        """Store all of `new_runs` or none, never over an existing run. `finalize` sees each before it is visible."""
        existing_names = {run.name for run in self.load_runs()}
        for metadata, _ in new_runs:
            if metadata.name in existing_names or self.get_run_directory(metadata.name).exists():
                raise UserError(f"There is already a run named {metadata.name}. Choose another with --name.")
        with create_staging_directory(self.runs_directory) as staging_directory:
            staged_runs = []
            for metadata, replies in new_runs:
                run = Run(staging_directory / create_slug(metadata.name), metadata)
                run.save_metadata()
                write_text_durably(run.replies_path, "".join(reply.to_json_line() for reply in replies))
                write_text_durably(run.directory / FORM_FILE, read_text(form_path))
                if finalize:
                    finalize(run)
                staged_runs.append(run)
            return [Run(run.directory.rename(self.get_run_directory(run.name)), run.metadata) for run in staged_runs]

    @contextmanager
    def lock_run(self, name: str) -> Iterator[None]:
        """Allow one writer per run. The lock is outside _data/, which users may delete at any time."""
        from filelock import FileLock, Timeout

        lock_directory = self.runs_directory / ".locks"
        add_ignore_patterns(lock_directory, ["*"])
        lock = FileLock(lock_directory / f"{create_slug(name)}.lock")
        try:
            lock.acquire(blocking=False)
        except Timeout:
            raise UserError(f"Another process is collecting {name}. Let it finish, or choose another --name.") from None
        try:
            yield
        finally:
            lock.release()
