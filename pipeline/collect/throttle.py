"""Start calls within the concurrency limits and the cost cap."""

import asyncio
import math
from dataclasses import dataclass, field
from typing import NamedTuple

from pipeline.collect.clock import Clock
from pipeline.collect.concurrency import INITIAL_CONCURRENCY, LatencyLimit, RejectionLimit

_MAX_WAIT_SECONDS = 3


class ThrottleClosedError(Exception):
    """No further call may start."""


@dataclass
class Budget:
    """What one command may spend, in US dollars. A call in flight is reserved at the most that it can cost."""

    cap: float
    spent: float = 0
    reserved: float = 0
    in_flight: int = 0
    # One for each throttle that shares the budget.
    listeners: list[asyncio.Event] = field(default_factory=list)

    def covers(self, cost: float) -> bool:
        return self.spent + self.reserved + cost <= self.cap


class Permit(NamedTuple):
    reservation: float
    start_time: float
    # The calls in flight when this one started, itself included.
    load: int


class _Waiter(NamedTuple):
    max_cost: float
    arrival_time: float
    permit: asyncio.Future[Permit | None]


class Throttle:
    def __init__(self, max_concurrency: int, timeout: float, budget: Budget, clock: Clock) -> None:
        self.budget, self.spent = budget, 0.0
        self.is_over_budget = False
        self.in_flight = 0
        self._clock, self._max_concurrency = clock, max_concurrency
        self._latency_limit, self._rejection_limit = LatencyLimit(timeout), RejectionLimit()
        self._highest_cost, self._reduction_time = 0.0, -math.inf
        # By conversation, in the order of arrival.
        self._waiters: dict[int, _Waiter] = {}
        self._changed, self._closed = asyncio.Event(), asyncio.Event()
        budget.listeners.append(self._changed)

    @property
    def concurrency(self) -> int:
        return min(self._max_concurrency, int(self._latency_limit.value))

    @property
    def is_near_timeout(self) -> bool:
        return self._latency_limit.is_near_timeout

    async def acquire(self, conversation: int, max_cost: float) -> Permit:
        """Wait until a call may start. Its reservation is never under the costliest call so far."""
        if not self._closed.is_set():
            waiter: asyncio.Future[Permit | None] = asyncio.get_running_loop().create_future()
            self._waiters[conversation] = _Waiter(max_cost, self._clock.get_time(), waiter)
            self._changed.set()
            if permit := await waiter:
                return permit
        raise ThrottleClosedError

    def release(self, permit: Permit, cost: float) -> None:
        self.in_flight -= 1
        self.spent += cost
        self.budget.in_flight -= 1
        self.budget.reserved -= permit.reservation
        self.budget.spent += cost
        self._highest_cost = max(self._highest_cost, cost)
        for listener in self.budget.listeners:
            listener.set()

    async def grant_permits(self) -> None:
        """Run until the throttle closes."""
        while not self._closed.is_set():
            self._changed.clear()
            delay = self._grant_next_permit() if self._waiters else math.inf
            if delay == math.inf:
                await self._changed.wait()
            elif delay > 0:
                await self._sleep_until(self._changed, delay)
            else:
                # One start per iteration of the event loop. Calls that start together stay synchronised, and the
                # server then idles while the whole batch is handled.
                await asyncio.sleep(0)

    def _get_reservation(self, conversation: int) -> float:
        return max(self._waiters[conversation].max_cost, self._highest_cost)

    def _select_waiter(self, now: float) -> int:
        """The earliest conversation goes first, so that a run that stops leaves few partial ones.

        A call that has waited long for this process alone, and for no limit, goes before it. Otherwise the last
        conversations would start only when the others end.
        """
        conversation, oldest = next(iter(self._waiters.items()))
        count, limit = len(self._waiters), min(self.concurrency, self._rejection_limit.value)
        has_room = self.in_flight + count <= limit and self.budget.covers(count * self._get_reservation(conversation))
        return conversation if has_room and now - oldest.arrival_time > _MAX_WAIT_SECONDS else min(self._waiters)

    def _grant_next_permit(self) -> float:
        """Return the seconds until it is worth trying again, unless something changes."""
        now, rejections = self._clock.get_time(), self._rejection_limit
        conversation = self._select_waiter(now)
        reservation = self._get_reservation(conversation)
        if not self.budget.covers(reservation):
            if not self.budget.in_flight:
                self.is_over_budget = True
                self.close()
            return math.inf
        if self.in_flight >= self.concurrency:
            return math.inf
        is_probe = self.in_flight >= rejections.value
        if (delay := max(rejections.resume_time, rejections.probe_time if is_probe else now) - now) > 0:
            return delay
        if is_probe:
            rejections.record_probe(now)
        self.in_flight += 1
        self.budget.in_flight += 1
        self.budget.reserved += reservation
        self._waiters.pop(conversation).permit.set_result(Permit(reservation, now, self.in_flight))
        return 0

    async def _sleep_until(self, event: asyncio.Event, seconds: float) -> None:
        tasks = [asyncio.ensure_future(self._clock.sleep(seconds)), asyncio.ensure_future(event.wait())]
        try:
            await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        finally:
            for task in tasks:
                task.cancel()

    async def sleep(self, seconds: float) -> None:
        """Sleep, unless the throttle closes first."""
        await self._sleep_until(self._closed, seconds)

    def record_latency(self, permit: Permit, latency: float) -> None:
        self._latency_limit.record_latency(latency, permit.load)

    def record_rejection(self, permit: Permit, retry_after: float) -> None:
        self._rejection_limit.record_rejection(permit.start_time, self._clock.get_time(), self.in_flight, retry_after)

    def get_load(self, permit: Permit) -> int:
        """Return the calls in flight at the start or the end of a finished call, whichever is more, itself included."""
        return max(permit.load, self.in_flight + 1)

    def halve_concurrency(self, permit: Permit, minimum: int = INITIAL_CONCURRENCY) -> None:
        """Lower the upper limit for good. Calls that were already in flight do not lower it again."""
        if permit.start_time >= self._reduction_time:
            self._reduction_time = self._clock.get_time()
            halved = self.get_load(permit) // 2
            self._max_concurrency = min(self._max_concurrency, max(minimum, halved))

    def close(self) -> None:
        self._closed.set()
        self._changed.set()
        while self._waiters:
            if not (waiter := self._waiters.popitem()[1].permit).done():
                waiter.set_result(None)
