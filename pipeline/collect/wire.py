"""Read the request and response bodies that went over the wire, since litellm's own objects alter or drop fields."""

import json
from typing import Any

from pipeline.collect.protocol import Message
from pipeline.constants import SERVER_FAULT_FINISH_REASONS, FinishReason
from pipeline.storage.runs import Completion

Body = dict[str, Any]

_PROMPT_FIELDS = {"messages", "contents", "system", "system_instruction", "input", "instructions", "prompt"}
_NESTED_SETTINGS = ("extra_body", "generationConfig", "inferenceConfig", "options")
_NORMAL_FINISH_REASONS = (None, "stop", "end_turn", "STOP", "stop_sequence", "tool_use", "eos", "completed")
_OUTPUT_FIELDS = {"id", "responseId", "created", "created_at", "choices", "content", "candidates", "output"}
# xAI reports a call's cost in these units.
_TICKS_PER_DOLLAR = 1e10


def parse_body(body: Any) -> Body:
    try:
        parsed = json.loads(body) if isinstance(body, str | bytes) else body
    except ValueError:
        return {}
    parsed = parsed.model_dump() if hasattr(parsed, "model_dump") else parsed
    return parsed if isinstance(parsed, dict) else {}


def _join_chunks(content: Any, chunk_type: str) -> str:
    """Join the chunks of one type in a message's content. A chunk's text may itself be a list of chunks."""
    if not isinstance(content, list):
        return (content or "") if chunk_type == "text" else ""
    return "".join(_join_chunks(chunk.get(chunk_type), "text") for chunk in content if chunk.get("type") == chunk_type)


def _get_finish_reason(choice: Body, raw_choice: Body, raw: Body) -> str | None:
    # litellm calls a finish reason that it does not know "stop", and Anthropic's refusal "content_filter".
    native = (choice.get("provider_specific_fields") or {}).get("native_finish_reason") or raw.get("stop_reason")
    for reason in (raw_choice.get("finish_reason"), raw_choice.get("native_finish_reason"), native):
        if reason in SERVER_FAULT_FINISH_REASONS or reason == FinishReason.REFUSAL:
            return str(reason)
    reason = choice.get("finish_reason")
    return native if reason == "stop" and native not in _NORMAL_FINISH_REASONS else reason


def parse_completion(response: Body, raw: Body) -> Completion:
    """Combine litellm's `response` with the provider's `raw` body, which has priority where it has the same format."""
    choice, raw_choice = ((body.get("choices") or [{}])[0] for body in (response, raw))
    message, raw_message = choice.get("message") or {}, raw_choice.get("message") or {}
    content = raw_message.get("content") or message.get("content")
    text = _join_chunks(content, "text")
    reasoning = _join_chunks(content, "thinking") or message.get("reasoning_content") or raw_message.get("reasoning")
    responses_api_chunks = [
        chunk for output in raw.get("output") or [] if isinstance(output, dict) for chunk in output.get("content") or []
    ]
    usage, raw_usage = response.get("usage") or {}, raw.get("usage") or {}
    input_tokens, output_tokens = usage.get("prompt_tokens") or None, usage.get("completion_tokens") or 0
    if input_tokens:
        # xAI leaves the reasoning tokens out of completion_tokens.
        output_tokens = max(output_tokens, (usage.get("total_tokens") or 0) - input_tokens)
    ticks = raw_usage.get("cost_in_usd_ticks")
    cost = ticks / _TICKS_PER_DOLLAR if ticks else raw_usage.get("cost")
    return Completion(
        text=text,
        reasoning=reasoning if isinstance(reasoning, str) and reasoning not in text else None,
        refusal=raw_message.get("refusal") or _join_chunks(responses_api_chunks, "refusal") or None,
        model=raw.get("model") or raw.get("modelVersion") or response.get("model"),
        provider=raw["provider"] if isinstance(raw.get("provider"), str) else None,
        finish_reason=_get_finish_reason(choice, raw_choice, raw),
        input_tokens=input_tokens,
        output_tokens=output_tokens if input_tokens or output_tokens else None,
        cost=cost if isinstance(cost, int | float) else None,
    )


def get_cached_tokens(response: Body) -> int:
    return int(((response.get("usage") or {}).get("prompt_tokens_details") or {}).get("cached_tokens") or 0)


def describe_billing(raw: Body) -> str | None:
    """Return a text that is equal for two answers with the same usage, model and tier, or None without a usage."""
    if not (raw.get("usage") or raw.get("usageMetadata")):
        return None
    return repr([field for field in raw.items() if field[0] not in _OUTPUT_FIELDS])


def extract_settings(request: Body) -> Body:
    """Return the settings in a request body, flattened, without prompts, schemas or credentials."""
    settings = {name: value for name, value in request.items() if name not in _PROMPT_FIELDS}
    for name in _NESTED_SETTINGS:
        settings |= settings.pop(name, None) or {}
    return {
        name: "(JSON schema)" if '"properties"' in json.dumps(value, default=str) else value
        for name, value in settings.items()
        if "key" not in name.lower() and "header" not in name.lower() and value is not None
    }


def list_rewrites(requested: Body, messages: list[Message], request: Body, sent: Body) -> list[str]:
    """Describe how the `request` body, with the settings `sent`, differs from what was `requested` of litellm."""
    if not request:
        return ["litellm did not reveal the request"]
    rewrites = []
    added = [name for name in sent if name not in requested and name not in ("model", "stream")]
    for name, value in requested.items():
        if name not in sent:
            new_name = next((other for other in added if sent[other] == value), None)
            rewrites.append(f"{name} was sent as {new_name}" if new_name else f"{name} was not sent as such")
            added = [other for other in added if other != new_name]
        elif sent[name] != value and name != "response_format":
            rewrites.append(f"{name} was changed to {sent[name]}")
    rewrites += [f"{name} was added" for name in added]
    turns = request.get("messages") or request.get("contents") or request.get("input")
    has_system_field = any(request.get(name) for name in ("system", "system_instruction", "instructions"))
    role = turns[0].get("role", "user") if isinstance(turns, list) else "system"
    if messages[0]["role"] == "system" and not has_system_field and role != "system":
        rewrites.append(f"the system prompt was sent as a {role} message")
    return rewrites
