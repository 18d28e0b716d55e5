"""Find how many calls an endpoint can take at once, from their latency and from the calls that it rejects."""

import math

# A bad key or a wrong setting costs this many calls.
INITIAL_CONCURRENCY = 4
# Latency may rise to this multiple of that at INITIAL_CONCURRENCY, plus a margin for this process's own work.
_LATENCY_FACTOR, _LATENCY_MARGIN_SECONDS = 3, 1
_SMOOTHING = 0.05
_MIN_PROBE_SECONDS, _MAX_PROBE_SECONDS, _MAX_IDLE_PROBE_SECONDS = 0.02, 1, 4


class LatencyLimit:
    """A concurrency limit that keeps a server's queue short. By Little's law, it is throughput times latency."""

    def __init__(self, timeout: float) -> None:
        self.value = float(INITIAL_CONCURRENCY)
        self._timeout = timeout
        self._first_latencies: list[float] = []
        self._baseline = self._latency = self._load = 0.0
        self._count = self._baseline_count = 0

    @property
    def is_near_timeout(self) -> bool:
        """Whether even the calls that are answered take most of the timeout."""
        return self._latency > self._timeout / 2

    def record_latency(self, latency: float, load: int) -> None:
        """`load` is the number of calls that were in flight when this one started, itself included."""
        latency = max(latency, 0.001)
        self._count += 1
        weight = max(1 / self._count, _SMOOTHING)
        self._latency += weight * (latency - self._latency)
        self._load += weight * (load - self._load)
        if load <= INITIAL_CONCURRENCY:
            self._baseline_count += 1
            self._baseline += max(1 / self._baseline_count, 2 * _SMOOTHING) * (latency - self._baseline)

        target = _LATENCY_FACTOR * self._baseline + _LATENCY_MARGIN_SECONDS
        target = min(target, max(self._timeout / 2, 1.25 * self._baseline), 0.7 * self._timeout)
        sustainable = self._load / self._latency * target
        self.value = max(INITIAL_CONCURRENCY if self._latency > target else self.value, sustainable)
        if len(self._first_latencies) < INITIAL_CONCURRENCY:
            self._first_latencies.append(latency)
            if len(self._first_latencies) == INITIAL_CONCURRENCY:
                # Open at once, but so that no call times out even if the server turns out to have no more capacity.
                self.value = max(self.value, INITIAL_CONCURRENCY / max(self._first_latencies) * self._timeout / 2)


class RejectionLimit:
    """After a rejection, only the calls that were accepted are replaced. One more, a probe, is let in at intervals."""

    def __init__(self) -> None:
        self.value = math.inf
        self.probe_time = self.resume_time = self._rejection_time = -math.inf
        self._probe_seconds = self._min_probe_seconds = _MIN_PROBE_SECONDS

    def record_rejection(self, start_time: float, now: float, in_flight: int, retry_after: float) -> None:
        # Calls that were already in flight report the same overload, not a new one.
        if start_time >= self._rejection_time:
            self._rejection_time = now
            max_seconds = _MAX_PROBE_SECONDS if in_flight else _MAX_IDLE_PROBE_SECONDS
            self._probe_seconds = min(max_seconds, 4 * self._probe_seconds)
            # A probe has succeeded only once the time of a rejection has passed.
            self._min_probe_seconds = min(max_seconds, max(_MIN_PROBE_SECONDS, now - start_time))
        self.value = min(self.value, in_flight)
        self.resume_time = max(self.resume_time, now + retry_after)
        self.probe_time = now + max(retry_after, self._probe_seconds)

    def record_probe(self, now: float) -> None:
        self.value += 1
        self._probe_seconds = max(self._min_probe_seconds, self._probe_seconds / 2)
        self.probe_time = now + self._probe_seconds
