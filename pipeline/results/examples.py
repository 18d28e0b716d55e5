"""Select one conversation of a run to print."""

from typing import Any

from pipeline.collect.replay import rebuild_messages
from pipeline.constants import Status
from pipeline.schema import Row
from pipeline.storage.forms import Form
from pipeline.storage.runs import Run
from pipeline.storage.transcripts import read_transcripts


def select_example(run: Run, form: Form, conversations: list[Row]) -> list[Row]:
    """Return the turns of the lowest-numbered valid conversation, or else of the lowest-numbered finished one."""
    finished = [row for row in conversations if row["status"] != Status.UNFINISHED]
    if not finished:
        return []
    selected = min(finished, key=lambda row: (row["status"] != Status.VALID, row["conversation"]))
    transcripts = read_transcripts(run, form)
    transcript = next(candidate for candidate in transcripts if candidate.conversation == selected["conversation"])
    if form.wording == "archive":
        run, form = _replace_wording_by_ids(run, form)
    orders = (" ".join(reply.order) for reply in transcript.replies)
    return [
        {"run": run.name, **selected, "speaker": message["role"], "text": message["content"]}
        | {"item_order": next(orders) if message["role"] == "user" else None}
        for message in rebuild_messages(run, form, transcript)
    ]


def _replace_wording_by_ids(run: Run, form: Form) -> tuple[Run, Form]:
    """Put a placeholder in brackets for each text of a form whose wording is not on this machine."""
    fields: dict[str, Any] = form.model_dump() | {"system_prompt": "[system prompt]"}
    for part in fields["parts"]:
        part["instructions"] = f"[instructions of {part['id']}]"
        for item in part["items"]:
            item["text"] = f"[{item['id']}]"
    metadata = run.metadata.model_copy(update={"wording_sha256": None})
    return Run(run.directory, metadata), Form.model_validate(fields)
