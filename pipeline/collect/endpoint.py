"""One call to a model. This is the only module that uses litellm, which takes seconds to import."""

import json
import logging
import os
import time
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import cache
from types import ModuleType
from typing import Any, NamedTuple

from pipeline.collect import wire
from pipeline.collect.config import CollectionConfig
from pipeline.collect.errors import EndpointError, ErrorKind, classify_error, create_fatal_error
from pipeline.collect.protocol import Message
from pipeline.collect.secrets import Redactor
from pipeline.constants import FinishReason
from pipeline.errors import UserError
from pipeline.garbage import freeze_imports
from pipeline.storage.runs import Completion

DEFAULT_TOKEN_LIMIT = 1_024  # the paper's
REASONING_TOKEN_LIMIT = 16_384
_SELF_HOSTED_PROVIDERS = ("openai", "hosted_vllm", "litellm_proxy", "llamafile", "lm_studio")
_IGNORED_BY_DEEPSEEK_THINKING = ("temperature", "top_p", "presence_penalty", "frequency_penalty")
# Text has at least one token per word; this allows for tokenizers that merge a few words.
_MIN_TOKENS_PER_WORD = 0.8


@dataclass
class _Call:
    """Receives the bodies that litellm sends and gets."""

    uses_litellm_prices: bool
    # litellm's recent costs, by `billing`.
    known_costs: dict[str | None, float]
    request: Any = None
    response: wire.Body = field(default_factory=dict)
    billing: str | None = None


_CURRENT_CALL = ContextVar[_Call]("current_call")


class TokenPrices(NamedTuple):
    """US dollars per token."""

    input: float
    output: float

    def compute_cost(self, input_tokens: int, output_tokens: int) -> float:
        return self.input * input_tokens + self.output * output_tokens


@cache
def import_litellm() -> ModuleType:
    # Otherwise litellm calls GitHub, and loads a .env that can make it drop settings silently.
    os.environ.update(
        LITELLM_LOCAL_MODEL_COST_MAP="True", LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS="True", LITELLM_MODE="PRODUCTION"
    )
    # Scanning litellm's many long-lived objects for garbage would cost more than the calls do.
    with freeze_imports():
        import litellm

    litellm.drop_params = litellm.modify_params = False
    litellm.suppress_debug_info = True
    # Its log lines can quote a key.
    logging.getLogger("LiteLLM").disabled = True

    class BodyRecorder(litellm.integrations.custom_logger.CustomLogger):
        """A callback, since litellm drops a call's own `logger_fn` when it routes the call to the Responses API."""

        def log_pre_api_call(self, model: str, messages: Any, kwargs: Any) -> None:
            if call := _CURRENT_CALL.get(None):
                call.request = kwargs["additional_args"].get("complete_input_dict")

        def log_post_api_call(self, kwargs: Any, response_obj: Any, start_time: Any, end_time: Any) -> None:
            if call := _CURRENT_CALL.get(None):
                call.response = call.response or wire.parse_body(kwargs.get("original_response"))
                call.billing = wire.describe_billing(call.response)
                # litellm prices every call but a cache hit, which takes from a tenth to half of its work.
                if not call.uses_litellm_prices or call.billing in call.known_costs:
                    kwargs["cache_hit"] = True

    litellm.input_callback.append(BodyRecorder())
    return litellm


def _check_config(config: CollectionConfig, provider: str, model: str) -> None:
    if provider == "ollama":
        raise UserError(f"litellm flattens the turns of {config.model} into one prompt. Use ollama_chat/{model}.")
    if provider == "deepseek":
        thinking = config.params.get("thinking")
        if isinstance(thinking, dict):
            is_thinking = thinking.get("type") != "disabled"
        else:
            is_thinking = config.reasoning_effort != "none" if config.reasoning_effort else model != "deepseek-chat"
        settings = config.params | {"temperature": config.temperature}
        if is_thinking and (
            ignored := [name for name in _IGNORED_BY_DEEPSEEK_THINKING if settings.get(name) is not None]
        ):
            raise UserError(
                f"DeepSeek ignores {ignored[0]} while {model} is thinking. Leave {ignored[0]} out, "
                """or turn thinking off with --param 'thinking={"type": "disabled"}'."""
            )


def _count_words(messages: list[Message]) -> int:
    return sum(len(message["content"].split()) for message in messages)


class Endpoint:
    def __init__(self, config: CollectionConfig) -> None:
        self.config = config
        self.sent: wire.Body = {}
        self.rewrites: list[str] = []
        self._redactor = Redactor(config.api_base)
        self._known_costs: dict[str | None, float] = {}
        self._cost_minute = 0
        self._litellm = litellm = import_litellm()
        try:
            model, provider, api_key, _ = litellm.get_llm_provider(config.model)
        except litellm.BadRequestError:
            raise UserError(
                f"litellm knows no provider for {config.model}. Put the provider first, as in openai/gpt-4o. "
                "With --api-base, hosted_vllm/NAME suits any OpenAI-compatible server."
            ) from None
        _check_config(config, provider, model)
        model_info = self._get_model_info()
        self.prices = self._get_prices(model_info)
        self.token_limit = config.max_tokens or self._get_default_token_limit(model_info)
        if not model_info:
            # A failed lookup is slow, and litellm repeats it in every call.
            litellm.register_model({f"{provider}/{model}": {"litellm_provider": provider, "mode": "chat"}})
        self._options: dict[str, Any] = {"model": config.model, "api_base": config.api_base, "max_retries": 0}
        has_key = api_key or os.environ.get(f"{provider.upper()}_API_KEY")
        if config.api_base and provider in _SELF_HOSTED_PROVIDERS and not has_key:
            self._options["api_key"] = "none"
        if config.reasoning_effort and not model_info:
            self._options["allowed_openai_params"] = ["reasoning_effort"]
        # extra_body reaches an OpenAI-compatible server unchanged; other providers need litellm's translation.
        is_openai_compatible = provider in ("openai", "openrouter", *litellm.openai_compatible_providers)
        self._options |= {"extra_body": config.params} if config.params and is_openai_compatible else config.params
        # Skips an unread log record per call. The switch is undocumented: a litellm without it is only slower.
        self._skip_logging = getattr(litellm.utils, "is_internal_call", ContextVar[bool]("skip_logging"))

    def _get_model_info(self) -> dict[str, Any]:
        # For these providers litellm would query a server, and not the one at --api-base.
        if self.config.model.startswith(("ollama", "huggingface/", "lemonade/")):
            return {}
        try:
            return dict(self._litellm.get_model_info(self.config.model.replace("/responses/", "/")))
        except Exception:  # litellm raises a bare Exception for a model that it does not list
            return {}

    def _get_prices(self, model_info: dict[str, Any]) -> TokenPrices | None:
        if dollars_per_million := self.config.dollars_per_million:
            return TokenPrices(*(dollars / 1e6 for dollars in dollars_per_million))
        prices = TokenPrices(*(model_info.get(f"{side}_cost_per_token") or 0 for side in ("input", "output")))
        return prices if any(prices) else None

    def _get_default_token_limit(self, model_info: dict[str, Any]) -> int | None:
        """An unpriced model gets its server's limit, since no value fits both reasoning and a small context."""
        if not self.prices:
            return None
        is_listed = model_info.get("max_output_tokens")
        may_reason = model_info.get("supports_reasoning") or self.config.reasoning_effort or not is_listed
        limit = REASONING_TOKEN_LIMIT if may_reason else DEFAULT_TOKEN_LIMIT
        return int(min(limit, model_info.get("max_output_tokens") or limit))

    def count_tokens(self, messages: list[Message]) -> int:
        # Naming no model keeps litellm from downloading a tokenizer.
        return int(self._litellm.token_counter(messages=messages))

    async def request_completion(
        self, messages: list[Message], response_format: wire.Body | None, previous_input_tokens: int | None
    ) -> Completion:
        """Return the model's answer, or raise EndpointError."""
        settings = {
            "temperature": self.config.temperature,
            "max_tokens": self.token_limit,
            "reasoning_effort": self.config.reasoning_effort,
            "response_format": response_format,
        }
        settings = {name: value for name, value in settings.items() if value is not None}
        call = _Call(bool(self.prices) and not self.config.price, self._get_known_costs())
        _CURRENT_CALL.set(call)
        self._skip_logging.set(True)
        start_time, litellm_cost = time.monotonic(), None
        try:
            result = await self._litellm.acompletion(
                messages=messages, timeout=self.config.timeout, **self._options, **settings
            )
            response, litellm_cost = result.model_dump(warnings=False), result._hidden_params.get("response_cost")
        except Exception as error:
            # litellm rejects some answers that arrived intact, such as content in chunks or a refusal part.
            response = call.response
            if response.get("error") or not (response.get("choices") or response.get("output")):
                is_first_turn = all(message["role"] != "assistant" for message in messages)
                message = self._redactor.redact_error(str(error))
                raise classify_error(error, message, is_first_turn, list(self.config.params)) from None
        completion = wire.parse_completion(response, call.response)
        completion.seconds = round(time.monotonic() - start_time, 3)
        self._check_answered(completion, call.response)
        self._check_context(completion, wire.get_cached_tokens(response), messages, previous_input_tokens)
        if completion.cost is None and self.prices and completion.input_tokens:
            cost = self.prices.compute_cost(completion.input_tokens, completion.output_tokens or 0)
            if litellm_cost and call.billing:
                call.known_costs[call.billing] = litellm_cost
            litellm_cost = litellm_cost or call.known_costs.get(call.billing)
            completion.cost = cost if self.config.price else litellm_cost or cost
        if not self.sent:
            request = wire.parse_body(call.request)
            self.sent = json.loads(self._redactor.redact_reply(json.dumps(wire.extract_settings(request), default=str)))
            self.rewrites = wire.list_rewrites(settings | self.config.params, messages, request, self.sent)
        return completion.map_texts(self._redactor.redact_reply)

    def _get_known_costs(self) -> dict[str | None, float]:
        """Conversations ask the same items, so most calls repeat the usage of one that litellm has priced."""
        # Some prices depend on the time of day.
        if (minute := int(time.time() // 60)) != self._cost_minute:
            self._cost_minute, self._known_costs = minute, {}
        return self._known_costs

    def _check_answered(self, completion: Completion, raw: wire.Body) -> None:
        has_no_choices = "choices" in raw and not raw["choices"]
        has_output = completion.text or completion.reasoning or completion.refusal or completion.output_tokens
        is_explained = completion.finish_reason in list(FinishReason)
        if completion.is_server_fault or has_no_choices or not (has_output or is_explained):
            detail = (raw.get("choices") or [{}])[0].get("error") or f"finish reason {completion.finish_reason}"
            message = self._redactor.redact_error(f"The endpoint sent no complete answer ({detail}).")
            raise EndpointError(ErrorKind.TRANSIENT, message, may_be_billed=True)

    def _check_context(
        self, completion: Completion, cached_tokens: int, messages: list[Message], previous_tokens: int | None
    ) -> None:
        """Detect a server that drops the start of a conversation: its input grows by less than the new messages."""
        if not completion.input_tokens:
            return
        input_tokens = completion.input_tokens + cached_tokens
        # A word count is a valid lower bound only for a server whose other counts respect it.
        if previous_tokens:
            growth = input_tokens - previous_tokens
            is_small = growth < _MIN_TOKENS_PER_WORD * _count_words(messages[-2:])
            is_truncated = is_small and (growth < 1 or previous_tokens >= _count_words(messages[:-2]))
        else:
            is_truncated = len(messages) > 2 and _count_words(messages[-1:]) <= input_tokens < _count_words(messages)
        if is_truncated:
            raise create_fatal_error(
                "The server drops the start of the conversation: its context size seems to be about "
                f"{max(previous_tokens or 0, input_tokens):,} tokens",
                "Give it a context size of 6,000 tokens or more (in Ollama, num_ctx), then run the same command.",
                f"{input_tokens:,} input tokens for {_count_words(messages):,} words",
            )
