"""The one place where calls are retried."""

import random

from pipeline.collect.clock import Clock
from pipeline.collect.concurrency import INITIAL_CONCURRENCY
from pipeline.collect.endpoint import REASONING_TOKEN_LIMIT, Endpoint
from pipeline.collect.errors import EndpointError, ErrorKind, create_fatal_error
from pipeline.collect.protocol import Message
from pipeline.collect.throttle import Permit, Throttle
from pipeline.collect.wire import Body
from pipeline.constants import FinishReason
from pipeline.storage.runs import Completion

MAX_ATTEMPTS = 4
FIRST_RETRY_SECONDS = 0.5
MAX_RETRY_SECONDS = 60
RATE_LIMIT_TIMEOUT_SECONDS = 600
_RETRIED_KINDS = (ErrorKind.TRANSIENT, ErrorKind.OVERLOAD, ErrorKind.CAPACITY)


class RetryingClient:
    def __init__(self, endpoint: Endpoint, throttle: Throttle, clock: Clock) -> None:
        self._endpoint, self._throttle, self._clock = endpoint, throttle, clock
        self._last_success_time = clock.get_time()

    async def request_completion(
        self,
        conversation: int,
        messages: list[Message],
        response_format: Body | None,
        previous_input_tokens: int | None,
    ) -> Completion:
        """Raise the EndpointError that retrying cannot fix."""
        max_cost, failed_attempts = self._compute_max_cost(messages, response_format), 0
        while True:
            permit = await self._throttle.acquire(conversation, max_cost)
            # A call whose cost is unknown may have been billed in full.
            cost = max_cost
            try:
                completion = await self._endpoint.request_completion(messages, response_format, previous_input_tokens)
                cost = max_cost if completion.cost is None else completion.cost
                self._last_success_time = self._clock.get_time()
                # An empty or truncated reply may be a fault of the settings, which more calls would only repeat.
                if completion.text and completion.finish_reason != FinishReason.LENGTH:
                    self._throttle.record_latency(permit, completion.seconds or 0)
                return completion
            except EndpointError as error:
                cost = max_cost if error.may_be_billed else 0
                failure = error
            finally:
                self._throttle.release(permit, cost)

            if self._adapt_to_overload(failure, permit):
                continue
            failed_attempts += 1
            if failure.kind not in _RETRIED_KINDS or failed_attempts == MAX_ATTEMPTS:
                raise failure
            backoff = FIRST_RETRY_SECONDS * 2 ** (failed_attempts - 1) * random.uniform(1, 1.5)
            await self._throttle.sleep(min(MAX_RETRY_SECONDS, max(backoff, failure.retry_after)))

    def _adapt_to_overload(self, failure: EndpointError, permit: Permit) -> bool:
        """Return whether our own load explains the failure, so that it does not count as an attempt."""
        load = self._throttle.get_load(permit)
        is_loaded = failure.kind == ErrorKind.OVERLOAD and load > INITIAL_CONCURRENCY
        if failure.kind == ErrorKind.RATE_LIMIT or (is_loaded and not failure.may_be_billed):
            self._throttle.record_rejection(permit, failure.retry_after)
            if self._clock.get_time() + failure.retry_after - self._last_success_time > RATE_LIMIT_TIMEOUT_SECONDS:
                raise create_fatal_error(
                    "The rate limit lasts over ten minutes", "Run the same command later.", failure.message
                )
            return True
        # A slow server with one slot cannot answer even INITIAL_CONCURRENCY calls within the timeout.
        is_queued = failure.kind == ErrorKind.OVERLOAD and failure.may_be_billed and self._throttle.is_near_timeout
        if (failure.kind == ErrorKind.CAPACITY or is_queued) and load > 1:
            self._throttle.halve_concurrency(permit, minimum=1)
            return True
        if is_loaded:
            self._throttle.halve_concurrency(permit)
        return False

    def _compute_max_cost(self, messages: list[Message], response_format: Body | None) -> float:
        if not self._endpoint.prices:
            return 0
        # No token is shorter than a byte.
        max_input_tokens = len(f"{messages}{response_format}".encode())
        return self._endpoint.prices.compute_cost(max_input_tokens, self._endpoint.token_limit or REASONING_TOKEN_LIMIT)
