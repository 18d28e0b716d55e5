"""Classify a failed call by its status, then by its message, since providers and litellm blur the exception types."""

import re
import time
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from enum import Enum, auto


class ErrorKind(Enum):
    FATAL = auto()
    RATE_LIMIT = auto()
    TRANSIENT = auto()
    # A full queue or a timeout, which is transient unless our own load caused it.
    OVERLOAD = auto()
    # The server's slots share one context, which concurrent calls filled.
    CAPACITY = auto()
    TOO_LONG = auto()
    CONTENT_FILTER = auto()


@dataclass
class EndpointError(Exception):
    """The call failed, so there is no answer of the model's."""

    kind: ErrorKind
    message: str
    retry_after: float = 0
    may_be_billed: bool = False


_NO_CREDIT = (
    r"insufficient[_ ](quota|credit|balance|funds)|exceeded your current quota|quota (is |has been )?exhausted"
    r"|credit balance|budget.{0,20}exceeded|billing.{0,20}limit"
)
_NO_KEY = r"api[_ ]?key.{0,80}(must be set|not valid|missing|not set)|missing.{0,30}(api[_ ]?key|credentials)"
_ACCOUNT_BLOCKED = (
    r"(account|organi[sz]ation|resource|subscription|project|access|key)\b[^.]{0,60}"
    r"\b(blocked|suspended|terminated|disabled|deactivated|banned|restricted)"
)
_TOKEN_LIMIT_TOO_LARGE = r"max_\w*tokens.{0,80}(too large|exceed|greater than|less than|> ?\d)|request too large"
_OUTPUT_TOKENS = r"max_\w*tokens|in the (completion|output)|output tokens"
_TOO_LONG = (
    r"context[_ ]?(length|window|size)|prompt is too long|input is too long|input token count.{0,40}exceeds"
    r"|maximum model length"
)
_FILTERED = r"content[_ ]?(policy|filter|management)|usage polic|safety system|invalid_prompt|blockReason|flagged"
_SYSTEM_ROLE = (
    r"(system|developer)['\"`]? (role|message|instruction|prompt)s?\b.{0,40}\bnot |roles must alternate"
    r"|(not support|unsupported).{0,40}\b(system|developer)\b"
)
_OPTION_BY_PATTERN = {
    "temperature": "--temperature",
    "reasoning|thinking": "--reasoning-effort",
    "response_format|schema": "--structured",
    "max_(completion_)?tokens": "--max-tokens",
}


def _parse_retry_after(error: Exception) -> float:
    headers = getattr(error, "litellm_response_headers", None) or {}
    value = headers.get("retry-after", "0")
    try:
        if re.fullmatch(r"\d+(\.\d+)?", value):
            return float(value)
        return parsedate_to_datetime(value).timestamp() - time.time()
    except ValueError:
        return 0


def create_fatal_error(cause: str, fix: str, message: str) -> EndpointError:
    return EndpointError(ErrorKind.FATAL, f"{cause}. {fix}\nThe endpoint or litellm said: {message[:600]}")


def classify_error(error: Exception, message: str, is_first_turn: bool, params: list[str]) -> EndpointError:
    """`message` is the error's text with the keys redacted, and `params` are the keys of --param."""
    status, retry_after = getattr(error, "status_code", None), _parse_retry_after(error)

    def has_match(pattern: str) -> bool:
        return bool(re.search(pattern, message, re.IGNORECASE))

    def create_fatal(cause: str, fix: str) -> EndpointError:
        return create_fatal_error(cause, fix, message)

    if status == 529 or (status == 402 and retry_after > 0) or (status in (500, 503) and has_match("overloaded")):
        return EndpointError(ErrorKind.RATE_LIMIT, message, retry_after)
    # Without a history, a context overflow that counts the output tokens is caused by the token limit.
    if has_match(_TOKEN_LIMIT_TOO_LARGE) or (is_first_turn and has_match(_TOO_LONG) and has_match(_OUTPUT_TOKENS)):
        return create_fatal("One request is larger than the endpoint allows", "Give a smaller --max-tokens.")
    # Gemini words its per-minute limit like an exhausted quota.
    if status == 402 or (has_match(_NO_CREDIT) and not has_match("per ?minute")) or has_match("PerDay"):
        return create_fatal(
            "The quota or credit is exhausted", "Add credit or wait for the quota, then run the same command."
        )
    if status == 401 or has_match(_NO_KEY):
        return create_fatal("The API key is missing or was rejected", "Set the provider's key, such as OPENAI_API_KEY.")
    if status == 429:
        return EndpointError(ErrorKind.RATE_LIMIT, message, retry_after)
    if status == 404:
        return create_fatal("The model or the address was not found", "Check the model's name, and --api-base.")
    if has_match(_ACCOUNT_BLOCKED) or (status == 403 and not has_match("flagged")):
        return create_fatal(
            "Access was denied", "Check that the account is in good standing, and that its key may use this model."
        )
    if has_match("context size has been exceeded"):
        return EndpointError(ErrorKind.CAPACITY, message)
    if status in (400, 403, 413, 422, 500) and has_match(_FILTERED):
        return EndpointError(ErrorKind.CONTENT_FILTER, message)
    if status in (400, 413, 422, 500) and has_match(_TOO_LONG):
        return EndpointError(ErrorKind.TOO_LONG, message)
    if has_match(_SYSTEM_ROLE):
        return create_fatal("The model rejects the system role", "Add --system-prompt-as-user.")
    if status is not None and (status >= 500 or status in (200, 408, 409)):
        kind = ErrorKind.OVERLOAD if status in (408, 503, 504) else ErrorKind.TRANSIENT
        return EndpointError(kind, message, retry_after, status in (200, 408, 504) or has_match("connect"))
    options = {rf"\b{re.escape(key)}\b": f"--param {key}" for key in params} | _OPTION_BY_PATTERN
    for pattern, option in options.items():
        if has_match(pattern):
            return create_fatal(f"The model rejects the setting of {option}", f"Change {option}, or leave it out.")
    return create_fatal("The request was rejected", "Check the model's name and the settings.")
