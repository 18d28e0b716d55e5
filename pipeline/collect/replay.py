"""Rebuild the messages of a stored conversation."""

from pipeline.collect.protocol import Message, Protocol
from pipeline.errors import UserError
from pipeline.storage.forms import Form
from pipeline.storage.quotations import restore_quotations
from pipeline.storage.runs import Run
from pipeline.storage.transcripts import Transcript


def rebuild_messages(run: Run, form: Form, transcript: Transcript) -> list[Message]:
    """Return each message that was sent, with each reply as it was received. `form` must have its wording."""
    if not transcript.replies:
        return []
    protocol = Protocol(form, run.metadata.settings)
    if run.metadata.wording_sha256 not in (None, protocol.wording_sha256):
        raise UserError(f"The form of {run.name} no longer has the wording that was sent. Restore its form.yml.")
    *history, last_reply = transcript.replies
    messages = protocol.build_messages(transcript.conversation, history, last_reply.order)
    messages.append({"role": "assistant", "content": ""})
    answers = (message for message in messages if message["role"] == "assistant")
    for message, reply in zip(answers, transcript.replies, strict=True):
        message["role"] = "assigned" if reply.assigned else "assistant"
        message["content"] = restore_quotations(reply.shown_text, form)
    return messages
