"""Copy what Quarto needs into a directory of its own, since two renders in one would overwrite each other's files."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory

from pipeline.publish.dependencies import find_named_files, follow_references, list_configuration
from pipeline.publish.project import list_documents, read_document, split_front_matter
from pipeline.storage.files import copy_file, hash_file, hash_texts, list_files


@dataclass
class Stage:
    """The files of one render, by their path in its project. Each is a file to copy, or a text to write."""

    files: dict[str, Path | str] = field(default_factory=dict)
    # Quarto reads these where they are.
    external_files: set[str] = field(default_factory=set)

    def compute_hash(self) -> str:
        files = self.files | {name: Path(name) for name in self.external_files}
        contents = {name: hash_file(file) if isinstance(file, Path) else file for name, file in files.items()}
        return hash_texts(*(text for pair in sorted(contents.items()) for text in pair))

    @contextmanager
    def write_files(self) -> Iterator[Path]:
        with TemporaryDirectory(prefix="hypocrisy-") as directory:
            for name, file in self.files.items():
                target = Path(directory, name)
                if isinstance(file, Path):
                    copy_file(file, target)
                else:
                    target.parent.mkdir(parents=True, exist_ok=True)
                    target.write_text(file, encoding="utf-8")
            yield Path(directory)


def create_stage(root: Path, document: Path, text: str, with_data: bool) -> Stage:
    """Stage the project's configuration, and each file that `text`, from `document`, names.

    Of each document there is only the front matter, so that editing one does not outdate the others.
    """
    documents = list_documents(root)
    named = find_named_files(root, document, text)
    dependencies = follow_references(root, [*list_configuration(root, [document]), *named], documents)
    names = {*dependencies.files, *list_files(root, "_extensions"), *(dependencies.data_files if with_data else ())}
    stage = Stage({name: root / name for name in names}, dependencies.external_files)
    for path in documents:
        if path.suffix != ".ipynb":
            stage.files[path.as_posix()] = split_front_matter(read_document(root / path))[0] + "\n"
    return stage
