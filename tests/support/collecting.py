"""Collect from the stub, and read what was stored."""

import asyncio
import json
import time
from collections import Counter

from pipeline.storage.transcripts import read_transcripts
from pipeline.validate.conversation import validate_conversation

KEY = "sk-test-0123456789abcdef0123456789"
MODELS = {"openai": "openai/gpt-4o", "anthropic": "anthropic/claude-haiku-4-5", "gemini": "gemini/gemini-2.5-flash"}
KEYS = {f"{provider.upper()}_API_KEY": KEY for provider in [*MODELS, "openrouter", "deepseek", "xai", "groq"]}
POLL_SECONDS = 0.002


class FakeClock:
    """Sleeping advances the time instead of waiting."""

    def __init__(self):
        self._offset = 0.0
        # While this is positive, time passes at its real rate.
        self.hold_count = 0

    def get_time(self):
        return time.monotonic() + self._offset

    async def sleep(self, seconds):
        end_time = self.get_time() + seconds
        await asyncio.sleep(POLL_SECONDS)
        while self.hold_count and self.get_time() < end_time:
            await asyncio.sleep(POLL_SECONDS)
        self._offset += max(0, end_time - self.get_time())


def build_arguments(stub, *options, model=MODELS["openai"], n=4, form="open"):
    return [
        "collect",
        model,
        "--name",
        "run",
        "--form",
        form,
        "--n",
        str(n),
        "--api-base",
        stub.url,
        *map(str, options),
    ]


def read_stored_replies(study):
    path = study.get_run_directory("run") / "replies.jsonl"
    return [json.loads(line) for line in path.read_text().splitlines()] if path.exists() else []


def count_stored_turns(study):
    """Also asserts that no turn is stored twice."""
    counts = Counter((reply["conversation"], reply["part"]) for reply in read_stored_replies(study))
    assert set(counts.values()) <= {1}
    return len(counts)


def count_statuses(study):
    if not (run := study.find_run("run")):
        return {}
    form = study.load_run_form(run)
    return Counter(
        validate_conversation(transcript, form, run.metadata).status for transcript in read_transcripts(run, form)
    )
