"""Collect from a simulated server in virtual time, through the real session, retries and throttle."""

import asyncio
import random
import selectors
from types import SimpleNamespace

from pipeline.collect.config import CollectionConfig
from pipeline.collect.errors import EndpointError, ErrorKind
from pipeline.collect.protocol import Protocol
from pipeline.collect.session import Session
from pipeline.collect.throttle import Budget
from pipeline.storage.runs import Completion, Run, RunMetadata, Settings, get_planned_condition
from pipeline.storage.transcripts import Transcript
from tests.support.studies import SMALL

REJECTION_SECONDS = 0.1


class _VirtualSelector(selectors.SelectSelector):
    time = 0.0

    def select(self, timeout=None):
        assert timeout is not None, "deadlock"
        # The clock must advance even when the timeout is below its resolution.
        self.time += timeout and timeout + 1e-9
        return []


class _LoopClock:
    sleep = staticmethod(asyncio.sleep)

    def get_time(self):
        return asyncio.get_running_loop().time()


class Server:
    """`slots` calls are served at once, and the others queue. `reject(server, now)` may return an EndpointError."""

    prices, sent, rewrites = None, {}, []

    def __init__(self, latency, slots=10_000, reject=lambda server, now: None, spread=0.0, **options):
        self.config = CollectionConfig(model="simulated", **options)
        self.latency, self.reject, self.spread = latency, reject, spread
        self.slots, self.rng = asyncio.Semaphore(slots), random.Random(0)
        self.active = self.rejected_count = self.timeout_count = 0
        # The start time of each accepted call, and the calls that were then in flight.
        self.start_times, self.loads = [], []

    async def request_completion(self, *_):
        clock = _LoopClock()
        start_time = clock.get_time()
        if error := self.reject(self, start_time):
            self.rejected_count += 1
            await asyncio.sleep(REJECTION_SECONDS)
            raise error
        self.active += 1
        self.start_times.append(start_time)
        self.loads.append(self.active)
        try:
            async with asyncio.timeout(self.config.timeout), self.slots:
                await asyncio.sleep(self.latency * self.rng.uniform(1 - self.spread, 1 + self.spread))
        except TimeoutError:
            self.timeout_count += 1
            raise EndpointError(ErrorKind.OVERLOAD, "timeout", may_be_billed=True) from None
        finally:
            self.active -= 1
        return Completion(text="1. 1", seconds=clock.get_time() - start_time)


def collect_in_virtual_time(server, n, directory, monkeypatch):
    """Returns the seconds that it took, the conversations that finished, and the calls that they needed."""
    monkeypatch.setattr("pipeline.collect.journal.SYNC_INTERVAL_SECONDS", 1e9)
    selector, finished = _VirtualSelector(), []
    loop = asyncio.SelectorEventLoop(selector)
    loop.time = lambda: selector.time

    async def collect():
        run = Run(directory, RunMetadata(name="run", source="simulated", n=n))
        session = Session(run, Protocol(SMALL, Settings()), server, Budget(1), _LoopClock(), finished.append)
        await session.collect(Transcript(number, get_planned_condition(number)) for number in range(n))

    with asyncio.Runner(loop_factory=lambda: loop) as runner:
        runner.run(collect())
    return SimpleNamespace(seconds=selector.time, finished_count=len(finished), call_count=n * len(SMALL.parts))
