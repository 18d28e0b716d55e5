"""Collect the runs of one command."""

import asyncio
import math
import signal
import sys
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress

from tqdm import tqdm

from pipeline.collect.clock import Clock
from pipeline.collect.config import DEFAULT_MAX_COST
from pipeline.collect.estimate import estimate_job
from pipeline.collect.job import GetStatus, Job
from pipeline.collect.throttle import Budget
from pipeline.errors import UserError

_OPEN_FILE_LIMIT = 10_000


def _check_default_cap(jobs: list[Job]) -> None:
    total_cost = 0.0
    for job in jobs:
        # A job that cannot be estimated reports its error when it is collected.
        with suppress(UserError):
            if job.count_missing() and job.endpoint.prices:
                total_cost += estimate_job(job).cost or 0
    if total_cost > DEFAULT_MAX_COST:
        raise UserError(
            f"This would cost about ${total_cost:,.0f}, above the default cap of ${DEFAULT_MAX_COST}. "
            "Give a smaller --n, or set the cap with --max-cost."
        )


def _raise_open_file_limit() -> None:
    """Each call in flight takes a file descriptor, and the usual soft limit is 256 or 1,024."""
    if sys.platform != "win32":
        import resource

        soft_limit, hard_limit = resource.getrlimit(resource.RLIMIT_NOFILE)
        with suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft_limit, min(hard_limit, _OPEN_FILE_LIMIT)), hard_limit))


class Collector:
    """Collects from different endpoints at once, and from one endpoint run by run, under one cap."""

    def __init__(self, jobs: list[Job], max_cost: float | None, get_status: GetStatus, clock: Clock) -> None:
        if max_cost is None:
            _check_default_cap(jobs)
        elif not max_cost >= 0:
            raise UserError("--max-cost must be a number of dollars, 0 or more.")
        self._jobs, self._get_status, self._clock = jobs, get_status, clock
        self._budget = Budget(DEFAULT_MAX_COST if max_cost is None else max_cost)
        self._needs_price = max_cost not in (None, math.inf)
        self._errors: dict[str, UserError] = {}
        self._is_interrupted = False

    def collect(self, print_summary: Callable[[str], None]) -> None:
        """A run that fails does not stop the others."""
        _raise_open_file_limit()
        asyncio.run(self._collect_endpoints(print_summary))
        messages = [str(error) for error in self._errors.values()]
        if self._is_interrupted:
            raise KeyboardInterrupt("\n".join(messages))
        if messages and len(self._jobs) > 1:
            messages.append(f"Not complete: {', '.join(self._errors)}.")
        if messages:
            raise UserError("\n".join(messages))

    async def _collect_endpoints(self, print_summary: Callable[[str], None]) -> None:
        jobs_by_endpoint = defaultdict(list)
        for job in self._jobs:
            jobs_by_endpoint[job.config.api_base or job.config.model.partition("/")[0]].append(job)
        loop, handlers = asyncio.get_running_loop(), {}
        # Only the main thread may handle signals.
        with suppress(ValueError):
            for number in (signal.SIGINT, signal.SIGTERM):
                handlers[number] = signal.signal(number, lambda *_: loop.call_soon_threadsafe(self._interrupt))
        try:
            tasks = [loop.create_task(self._collect_in_turn(jobs, print_summary)) for jobs in jobs_by_endpoint.values()]
            # An unexpected error is raised only once the other endpoints' paid calls are stored.
            await asyncio.gather(*tasks, return_exceptions=True)
            for task in tasks:
                task.result()
        finally:
            for number, handler in handlers.items():
                signal.signal(number, handler)

    async def _collect_in_turn(self, jobs: list[Job], print_summary: Callable[[str], None]) -> None:
        for job in jobs:
            if self._is_interrupted:
                return
            try:
                summary = await job.collect(self._budget, self._needs_price, self._get_status, self._clock)
            except UserError as error:
                self._errors[job.name] = error
            else:
                with tqdm.external_write_mode():
                    print_summary(summary)

    def _interrupt(self) -> None:
        if not self._is_interrupted:
            tqdm.write("Stopping once the calls in flight are stored. Press Ctrl-C again to abandon them.")
        for job in self._jobs:
            job.interrupt(abandon_calls=self._is_interrupted)
        self._is_interrupted = True
