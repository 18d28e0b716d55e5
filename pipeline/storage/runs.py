"""A stored run: its metadata and its replies. docs/formats.md describes the files."""

import json
import logging
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import UTC, date, datetime
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import AfterValidator, Field, TypeAdapter

from pipeline.constants import ORDERED_CONDITIONS, SERVER_FAULT_FINISH_REASONS, Condition, Kind, Source
from pipeline.errors import UserError
from pipeline.reasoning import extract_answer
from pipeline.storage.files import (
    MEGABYTE,
    CorruptFileError,
    StrictModel,
    check_file_size,
    read_versioned_json,
    write_text_durably,
)
from pipeline.storage.forms import ORIGINAL_FORM

FORMAT_VERSION = 2
MAX_CONVERSATIONS = 100_000
MAX_METADATA_BYTES = 40 * MEGABYTE
MAX_REPLIES_BYTES = 2_000 * MEGABYTE

METADATA_FILE = "run.json"
REPLIES_FILE = "replies.jsonl"
FORM_FILE = "form.yml"
AUTHORS_RATINGS_FILE = "authors_ratings.csv"
SUMMARY_DIRECTORY = "summary"
COVARIATES_FILE = "covariates.json"
PRIVATE_FILES = (REPLIES_FILE, AUTHORS_RATINGS_FILE, COVARIATES_FILE)

# Each covariate's values, in the order of the respondents.
Covariates = dict[str, list[str | None]]


def _validate_name(name: str) -> str:
    if not name.strip() or not name.isprintable() or len(name) > 120:
        raise ValueError("a name needs 1 to 120 printable characters")
    return name


def parse_parameter_count(size: str) -> float:
    """Convert 8B to 8e9."""
    match = re.fullmatch(r"(\d+(?:\.\d+)?) ?([KMBT]?)", size.upper())
    if not match or not float(match[1]):
        raise ValueError("give a size such as 135M, 8B or 1.5T")
    return float(match[1]) * {"": 1, "K": 1e3, "M": 1e6, "B": 1e9, "T": 1e12}[match[2]]


def _validate_size(size: str) -> str:
    parse_parameter_count(size)
    return size.upper()


Name = Annotated[str, AfterValidator(_validate_name)]
Size = Annotated[str, AfterValidator(_validate_size)]


def get_timestamp() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")


def get_planned_condition(conversation: int, is_assigned: bool | None = False) -> Condition:
    """Conditions alternate, so that a run that stops early is balanced. Assigned answers always come first."""
    return Condition.QV if is_assigned else ORDERED_CONDITIONS[conversation % 2]


class Settings(StrictModel):
    """The user's choices that affect replies. A run is resumed only under equal settings."""

    temperature: float | None = None
    max_tokens: int | None = None
    reasoning_effort: str | None = None
    structured: bool = False
    system_prompt: str | None = None
    personas: list[str] = []
    seed: int | None = None
    system_prompt_as_user: bool | None = None
    assigned: bool | None = None
    params: dict[str, Any] | None = None


class RunMetadata(StrictModel):
    format: int = FORMAT_VERSION
    name: Name
    label: Name | None = None
    kind: Kind = Kind.MODEL
    source: Source
    private: bool | None = None
    model: str | None = None
    released: date | None = None
    parameters: Size | None = None
    form: str = ORIGINAL_FORM
    wording_sha256: str | None = None
    n: int = Field(ge=0, le=MAX_CONVERSATIONS)
    settings: Settings = Field(default_factory=Settings)
    endpoint: str | None = None
    price: tuple[float, float] | None = None
    token_limit: int | None = None
    sent: dict[str, Any] = {}
    rewrites: list[str] = []
    covariates: list[str] | None = None
    created: str | None = None
    versions: list[dict[str, str]] = []

    @property
    def has_private_rows(self) -> bool:
        """Whether the replies are people's or the original authors', and must stay out of git and bundles."""
        return bool(self.private) or self.kind == Kind.HUMAN or self.source == Source.ARCHIVE


class Completion(StrictModel):
    """The fields of a reply that come from the endpoint."""

    text: str
    reasoning: str | None = None
    refusal: str | None = None
    error: str | None = None
    model: str | None = None
    provider: str | None = None
    finish_reason: str | None = None
    input_tokens: int | None = None
    output_tokens: int | None = None
    cost: float | None = None
    seconds: float | None = None

    @property
    def is_server_fault(self) -> bool:
        return self.finish_reason in SERVER_FAULT_FINISH_REASONS

    @property
    def shown_text(self) -> str:
        return self.error or self.refusal or self.text

    def map_texts(self, function: Callable[[str], str]) -> Self:
        return self.model_copy(update={name: function(value) for name, value in self if isinstance(value, str)})


class _Turn(StrictModel):
    conversation: int = Field(ge=0, lt=MAX_CONVERSATIONS)
    condition: Condition
    part: str
    order: list[str]


# The line of a reply starts with the fields of the last base class.
class Reply(Completion, _Turn):
    persona: int | None = None
    at: str | None = None
    # Whether the text was written by the protocol, and not by the model.
    assigned: bool | None = None

    @property
    def ends_conversation(self) -> bool:
        """Providers reject a history with an empty turn, so no turn can follow a reply without an answer."""
        return not (extract_answer(self.text) or "").strip()

    def to_json_line(self) -> str:
        # ASCII escapes can encode any string, even one with a lone surrogate.
        return json.dumps(self.model_dump(exclude_none=True), separators=(",", ":")) + "\n"


def is_partial_line(line: bytes) -> bool:
    """Whether `line` is the result of an interrupted write."""
    # A line with a carriage return may be many replies whose line endings were converted.
    if line.endswith(b"\n") or b"\r" in line:
        return False
    try:
        json.loads(line)
    except (ValueError, RecursionError):
        return True
    return False


@dataclass(frozen=True)
class Run:
    directory: Path
    metadata: RunMetadata

    @classmethod
    def load(cls, directory: Path) -> Self:
        path = directory / METADATA_FILE
        if not path.exists():
            raise UserError(f"{path} is missing. Restore it, or move {directory} out of runs/.")
        check_file_size(path, MAX_METADATA_BYTES)
        return cls(directory, read_versioned_json(path, RunMetadata, FORMAT_VERSION))

    @property
    def name(self) -> str:
        return self.metadata.name

    @property
    def replies_path(self) -> Path:
        return self.directory / REPLIES_FILE

    @property
    def is_summary(self) -> bool:
        return (self.directory / SUMMARY_DIRECTORY).is_dir() and not self.replies_path.exists()

    def save_metadata(self) -> None:
        text = self.metadata.model_dump_json(indent=2, exclude_none=True) + "\n"
        write_text_durably(self.directory / METADATA_FILE, text)

    def save_covariates(self, covariates: Covariates) -> None:
        write_text_durably(self.directory / COVARIATES_FILE, json.dumps(covariates) + "\n")

    def read_covariates(self) -> Covariates:
        path = self.directory / COVARIATES_FILE
        if not self.metadata.covariates:
            return {}
        check_file_size(path, MAX_REPLIES_BYTES)
        try:
            covariates = TypeAdapter(Covariates).validate_json(path.read_bytes())
        except ValueError as error:
            raise CorruptFileError(path, error) from None
        if any(len(values) != self.metadata.n for values in covariates.values()):
            raise CorruptFileError(path, f"a covariate does not have {self.metadata.n} values")
        return covariates

    def read_replies(self) -> Iterator[Reply]:
        path = self.replies_path
        check_file_size(path, MAX_REPLIES_BYTES)
        with path.open("rb") as file:
            for line_number, line in enumerate(file, 1):
                if line.isspace():
                    continue
                if is_partial_line(line) and self.metadata.source == Source.COLLECTED:
                    logging.warning("%s ends in a partial line. `hypocrisy collect` requests that reply again.", path)
                    return
                try:
                    yield Reply.model_validate(json.loads(line))
                except (ValueError, RecursionError) as error:
                    raise CorruptFileError(f"{path}, line {line_number},", error) from None
