"""Hold many conversations concurrently, and store what is the model's behaviour and not the server's."""

import asyncio
from collections import deque
from collections.abc import Callable, Iterable

from pipeline.collect.clock import Clock
from pipeline.collect.endpoint import Endpoint
from pipeline.collect.errors import EndpointError, ErrorKind
from pipeline.collect.journal import Journal
from pipeline.collect.protocol import Protocol
from pipeline.collect.retry import RetryingClient
from pipeline.collect.throttle import Budget, Throttle, ThrottleClosedError
from pipeline.constants import FinishReason
from pipeline.storage.runs import Completion, Reply, Run, get_timestamp
from pipeline.storage.transcripts import Transcript

MAX_CONSECUTIVE_FAILURES = 10
_FINISH_REASON_BY_ERROR = {
    ErrorKind.TOO_LONG: FinishReason.TOO_LONG,
    ErrorKind.CONTENT_FILTER: FinishReason.CONTENT_FILTER,
}


def _diagnose_blocked_reply(reply: Reply) -> str | None:
    """Return the likely fault of the setup if this reply repeats, or None for a reply that is the model's own."""
    if reply.text.strip() or reply.refusal:
        return None
    if reply.finish_reason == FinishReason.TOO_LONG:
        return "did not fit the context. Give the server a larger context size, or a smaller --max-tokens"
    if reply.finish_reason == FinishReason.CONTENT_FILTER:
        return "were blocked by a content filter. Check the account and its filter settings"
    if reply.reasoning and reply.finish_reason not in list(FinishReason):
        return "had their whole answer in the reasoning field. Fix the server's reasoning parser, or turn thinking off"
    return None


class Session:
    def __init__(
        self,
        run: Run,
        protocol: Protocol,
        endpoint: Endpoint,
        budget: Budget,
        clock: Clock,
        on_finished: Callable[[Transcript], None],
    ) -> None:
        self.stop_reason = self.last_error = ""
        self._run, self._protocol, self._endpoint, self._on_finished = run, protocol, endpoint, on_finished
        self._throttle = Throttle(endpoint.config.concurrency, endpoint.config.timeout, budget, clock)
        self._client = RetryingClient(endpoint, self._throttle, clock)
        self._journal = Journal(run.replies_path)
        self._queue: deque[tuple[int, Transcript]] = deque()
        self._workers: set[asyncio.Task[None]] = set()
        self._crash: BaseException | None = None
        self._stored_count = self._truncated_count = self._consecutive_failures = 0
        # By start index: a conversation whose last reply was blocked and is not yet stored, or None for any other.
        self._outcomes: dict[int, Transcript | None] = {}
        self._next_index = 0
        self._blocked_streak: list[Transcript] = []

    @property
    def spent(self) -> float:
        return self._throttle.spent

    async def collect(self, pending: Iterable[Transcript]) -> None:
        services = [
            asyncio.create_task(self._journal.sync_periodically()),
            asyncio.create_task(self._throttle.grant_permits()),
        ]
        self._queue.extend(enumerate(pending))
        try:
            self._start_conversations()
            while self._workers:
                await asyncio.gather(*self._workers, return_exceptions=True)
            if self._crash:
                raise self._crash
            if self._throttle.is_over_budget:
                cap = self._throttle.budget.cap
                self._stop(
                    f"The next call could exceed the --max-cost of ${cap:,.2f}. Run the command again to spend more."
                )
            if not self.stop_reason:
                self._store_blocked_streak()
        finally:
            for service in services:
                service.cancel()
            self._journal.close()
        self._stop_if_all_truncated(min_count=1)

    def _stop(self, reason: str) -> None:
        self.stop_reason = self.stop_reason or reason
        self._queue.clear()
        self._throttle.close()

    def interrupt(self, abandon_calls: bool) -> None:
        self._stop("Interrupted. Run the same command to resume.")
        for worker in self._workers if abandon_calls else ():
            worker.cancel()

    def _start_conversations(self) -> None:
        """A conversation that has started is finished before another, so that a run that stops has few partial ones."""
        while self._queue and len(self._workers) < self._throttle.concurrency:
            worker = asyncio.create_task(self._run_worker(*self._queue.popleft()))
            self._workers.add(worker)
            worker.add_done_callback(self._replace_worker)

    def _replace_worker(self, worker: asyncio.Task[None]) -> None:
        self._workers.remove(worker)
        if not worker.cancelled() and (error := worker.exception()):
            # The other calls in flight are paid for, so they are stored before this is raised.
            self._crash = self._crash or error
            self._stop(repr(error))
        self._start_conversations()

    async def _run_worker(self, index: int, transcript: Transcript) -> None:
        try:
            self._outcomes[index] = await self._run_conversation(transcript)
            self._resolve_outcomes()
        except ThrottleClosedError:
            self._queue.clear()
        except OSError as error:
            self._stop(
                f"Could not write to {self._run.directory} ({error.strerror}). Free some space and run the same "
                "command."
            )

    async def _run_conversation(self, transcript: Transcript) -> Transcript | None:
        """Return the transcript if its last reply was blocked, and so is not stored yet."""
        for reply in self._protocol.build_assigned_replies(transcript.conversation)[len(transcript.replies) :]:
            transcript = transcript.with_reply(reply)
        while not transcript.is_finished(self._protocol.form):
            answer = await self._request_reply(transcript)
            if answer is None:
                return None
            transcript = transcript.with_reply(answer)
            if _diagnose_blocked_reply(answer):
                return transcript
            self._store_last_reply(transcript)
            self._start_conversations()
        self._on_finished(transcript)
        return None

    async def _request_reply(self, transcript: Transcript) -> Reply | None:
        """None leaves the conversation unfinished."""
        number, history = transcript.conversation, transcript.replies
        part = self._protocol.form.get_turns(transcript.condition)[len(history)]
        order = self._protocol.get_item_order(number, part)
        messages = self._protocol.build_messages(number, history, order)
        try:
            completion = await self._client.request_completion(
                number,
                messages,
                self._protocol.build_response_format(part),
                history[-1].input_tokens if history else None,
            )
        except EndpointError as error:
            if error.kind not in _FINISH_REASON_BY_ERROR:
                self._record_failure(error)
                return None
            completion = Completion(
                text="", finish_reason=_FINISH_REASON_BY_ERROR[error.kind], error=error.message[:1000]
            )
        self._consecutive_failures = 0
        turn = {"conversation": number, "condition": transcript.condition, "part": part.id, "order": order}
        completion = self._protocol.mask_quotations(completion)
        return Reply(**turn, **dict(completion), persona=self._protocol.get_persona(number), at=get_timestamp())

    def _record_failure(self, error: EndpointError) -> None:
        self.last_error = error.message[:600]
        self._consecutive_failures += 1
        if error.kind == ErrorKind.FATAL:
            self._stop(error.message)
        elif self._consecutive_failures >= max(MAX_CONSECUTIVE_FAILURES, self._throttle.concurrency):
            self._stop(f"The endpoint keeps failing. Check it and run the same command.\nLast error: {self.last_error}")

    def _resolve_outcomes(self) -> None:
        """Store blocked replies once a later conversation shows that the endpoint works.

        Outcomes are taken in start order, since a blocked conversation ends sooner than an answered one.
        """
        max_streak = max(2, min(MAX_CONSECUTIVE_FAILURES, self._run.metadata.n))
        while self._next_index in self._outcomes and not self.stop_reason:
            blocked = self._outcomes.pop(self._next_index)
            self._next_index += 1
            if blocked is None:
                self._store_blocked_streak()
                continue
            self._blocked_streak.append(blocked)
            if len(self._blocked_streak) >= max_streak:
                reply = blocked.replies[-1]
                detail = f"\nThe endpoint or litellm said: {reply.error}" if reply.error else ""
                self._stop(
                    f"{max_streak} conversations in a row {_diagnose_blocked_reply(reply)}, then run the same "
                    f"command.{detail}"
                )

    def _store_blocked_streak(self) -> None:
        while self._blocked_streak:
            transcript = self._blocked_streak.pop(0)
            self._store_last_reply(transcript)
            self._on_finished(transcript)

    def _store_last_reply(self, transcript: Transcript) -> None:
        """Assigned turns are stored with the first answer, so that a run without answers stays empty."""
        *history, reply = transcript.replies
        if history and history[-1].assigned:
            for assigned_reply in history:
                self._journal.append(assigned_reply)
        self._journal.append(reply)
        metadata = self._run.metadata
        if (self._endpoint.sent or self._endpoint.rewrites) and not (metadata.sent or metadata.rewrites):
            metadata.sent, metadata.rewrites = self._endpoint.sent, self._endpoint.rewrites
            self._run.save_metadata()
        self._stored_count += 1
        self._truncated_count += reply.finish_reason == FinishReason.LENGTH
        self._stop_if_all_truncated(min_count=MAX_CONSECUTIVE_FAILURES)

    def _stop_if_all_truncated(self, min_count: int) -> None:
        if self._truncated_count == self._stored_count >= min_count:
            self._stop(
                "Every reply was cut off at the token limit. Start again with a larger --max-tokens and a new --name."
            )
