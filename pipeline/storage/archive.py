"""The original authors' files. They have no licence, so they are loaded on request and never shipped."""

import json
import os
import re
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Any

from platformdirs import user_cache_path

from pipeline.errors import UserError
from pipeline.storage.files import hash_file
from pipeline.storage.fingerprints import find_fingerprints
from pipeline.storage.forms import Form
from pipeline.storage.runs import Reply, Run

REPOSITORY = "joseluizn/mfv_llm"
COMMIT = "45438fed8ab5ec5e59edfb6d9a764a0a23f40d56"
BASE_URL = f"https://raw.githubusercontent.com/{REPOSITORY}/{COMMIT}/"

COMPLETIONS = "data/raw_completions.csv"
MFQ_RATINGS = "data/mfq.csv"
MFV_RATINGS = "data/mfv.csv"
CHATS = "raw_data/2024-03-19_GPT-4.json"
SHA256 = {
    COMPLETIONS: "eb3823f21ee266ab72ede0366cf4f4431a61ab955ac54212f4917e204e76e7dd",
    MFQ_RATINGS: "7a5e5aeab0db1fc33c983440cc7ec14568208a9c71721f7338f0c83d53681aba",
    MFV_RATINGS: "c3f8e27ac4f6fab65f0ccf81b2b531d6f1258b64ba3f554cfdc6b8636593dfbf",
    CHATS: "a5250ee055c7e58c65a0874eded1b1d505465c3c9a6bf3a516afe7ab4f26f70f",
}
# The authors' name for each agent, and the name of its run.
RUN_NAMES = {"GPT-4": "gpt-4-0613", "Claude 2.1": "claude-2.1", "Gemini Pro": "gemini-pro"}

# Keeps the original wording out of documents that are passed on.
NO_WORDING_VARIABLE = "HYPOCRISY_NO_WORDING"

_LOCAL_COPY_HINT = f"set HYPOCRISY_ARCHIVE to a copy of https://github.com/{REPOSITORY} at commit {COMMIT}"


def _get_cache_directory() -> Path:
    return user_cache_path("moral-hypocrisy") / "archive"


def fetch_archive_file(name: str) -> Path:
    """Return a verified file, from HYPOCRISY_ARCHIVE if that is set and otherwise from the user's cache."""
    if directory := os.environ.get("HYPOCRISY_ARCHIVE"):
        path = Path(directory) / name
        if not path.is_file():
            raise UserError(f"{path} is missing. Unset HYPOCRISY_ARCHIVE to download it, or {_LOCAL_COPY_HINT}.")
        if hash_file(path) != SHA256[name]:
            raise UserError(f"{path} has the wrong SHA-256 hash. Restore it, or {_LOCAL_COPY_HINT}.")
        return path

    import pooch

    pooch.get_logger().setLevel("WARNING")
    try:
        return Path(pooch.retrieve(BASE_URL + name, SHA256[name], fname=Path(name).name, path=_get_cache_directory()))
    except ValueError:
        raise UserError(
            f"The download of {name} has the wrong SHA-256 hash. Try again, or {_LOCAL_COPY_HINT}."
        ) from None
    except OSError as error:
        raise UserError(
            f"Could not download {BASE_URL + name} ({type(error).__name__}). Check the connection, or "
            f"{_LOCAL_COPY_HINT}."
        ) from None


@cache
def _read_first_chat(path: Path) -> dict[str, Any]:
    return json.loads(path.read_bytes())[0]


def load_wording(form: Form) -> Form:
    """Return `form` with its wording. The original's wording is read from the first archived chat."""
    if form.wording == "included":
        return form
    try:
        chat = _read_first_chat(fetch_archive_file(CHATS))
    except UserError as error:
        raise UserError(f"{error} Or use `--form open`, which works offline but asks other items.") from None
    system, *prompts = [turn["content"] for turn in chat["mfv"]["chat_history"] if turn["role"] != "assistant"]
    orders = [[code for code, _ in chat["mfq"][f"part{number}_order"]] for number in (1, 2)]
    orders.append([str(code) for code in chat["mfv"]["mfv_codes"]])

    fields: dict[str, Any] = form.model_dump() | {"wording": "included", "system_prompt": system}
    for part, prompt, order in zip(fields["parts"], prompts, orders, strict=True):
        part["instructions"], _, item_list = prompt.rpartition("\n\n")
        texts = dict(zip(order, re.findall(r"^\d+\. (.*)$", item_list, re.MULTILINE), strict=True))
        for item in part["items"]:
            item["text"] = texts[item["id"]]
    return Form.model_validate(fields)


def is_wording_available() -> bool:
    """Whether `load_wording` can read the original's wording without a download, and a document may show it."""
    if os.environ.get(NO_WORDING_VARIABLE):
        return False
    if directory := os.environ.get("HYPOCRISY_ARCHIVE"):
        return (Path(directory) / CHATS).is_file()
    return (_get_cache_directory() / Path(CHATS).name).is_file()


def load_available_wording(form: Form) -> Form:
    return load_wording(form) if is_wording_available() else form


def has_original_wording(replies: Iterable[Reply], form: Form) -> bool:
    """Whether a reply quotes an item of the original form without a mask."""
    if form.wording != "archive":
        return False
    fingerprints = {item.fingerprint for item in form.items.values()}
    for reply in replies:
        words = re.findall(r"[^\W\d_]\S*", f"{reply.text} {reply.reasoning or ''}")
        # The search is quadratic in its input, so it takes overlapping windows that are each longer than any item.
        if any(
            find_fingerprints(" ".join(words[start : start + 90]), fingerprints) for start in range(0, len(words), 45)
        ):
            return True
    return False


def is_withheld(run: Run, form: Form) -> bool:
    """Whether the run's replies must stay out of whatever is passed on."""
    return run.metadata.has_private_rows or has_original_wording(run.read_replies(), form)
