"""The concurrency that is found, against simulated servers. Each bound is what the server allows, by hand."""

import pytest

from pipeline.collect.errors import EndpointError, ErrorKind
from tests.support.virtual_time import Server, collect_in_virtual_time

N = 300


@pytest.fixture
def collect(tmp_path, monkeypatch):
    return lambda server, n=N: collect_in_virtual_time(server, n, tmp_path, monkeypatch)


def limit_rate(per_second, burst, retry_after=0):
    bucket = {"tokens": burst, "time": 0}

    def reject(server, now):
        bucket.update(tokens=min(burst, bucket["tokens"] + per_second * (now - bucket["time"])), time=now)
        if bucket["tokens"] < 1:
            return EndpointError(ErrorKind.RATE_LIMIT, "429", retry_after)
        bucket["tokens"] -= 1
        return None

    return reject


def test_an_endpoint_that_keeps_up_gets_every_conversation_after_one_round(collect):
    server = Server(latency=5)
    outcome = collect(server, 200)
    assert outcome.seconds == pytest.approx(5 + 5 * outcome.call_count / 200, abs=0.1)
    assert sum(time < 5 for time in server.start_times) == 4


def test_a_given_concurrency_is_the_upper_limit(collect):
    server = Server(latency=5, concurrency=7)
    assert collect(server).finished_count == N and max(server.loads) == 7


@pytest.mark.parametrize(("slots", "latency"), [(4, 0.5), (4, 5), (4, 60), (1, 5), (1, 60), (32, 20)])
@pytest.mark.parametrize("spread", [0, 0.7])
def test_a_server_that_queues_stays_busy_and_its_queue_shrinks(collect, slots, latency, spread):
    server = Server(latency, slots, spread=spread)
    outcome = collect(server)
    assert (outcome.finished_count, server.timeout_count) == (N, 0)
    assert outcome.seconds < 1.2 * outcome.call_count * latency / slots
    assert server.loads[-N // 4] < max(45, 5 * slots)


@pytest.mark.parametrize(("slots", "latency"), [(1, 100), (1, 140), (1, 200), (2, 250)])
@pytest.mark.parametrize("spread", [0, 0.7])
def test_a_server_too_slow_for_the_first_calls_gets_fewer(collect, slots, latency, spread):
    server = Server(latency, slots, spread=spread)
    outcome = collect(server)
    assert outcome.finished_count == N and server.timeout_count <= 4
    assert outcome.seconds < 1.2 * outcome.call_count * latency / slots


@pytest.mark.parametrize(
    ("per_second", "burst", "latency"), [(5, 5, 5), (1, 60, 5), (10, 10, 1), (0.5, 5, 20), (8, 40, 3)]
)
@pytest.mark.parametrize("retry_after", [0, 1])
@pytest.mark.parametrize("spread", [0, 0.7])
def test_a_rate_limit_is_used_up(collect, per_second, burst, latency, retry_after, spread):
    server = Server(latency, reject=limit_rate(per_second, burst, retry_after), spread=spread)
    outcome = collect(server)
    assert outcome.finished_count == N
    assert outcome.seconds < 1.2 * ((outcome.call_count - burst) / per_second + 2 * latency)
    # After the first wave, at most one rejection for each call or for each second.
    assert server.rejected_count < 200 + max(outcome.call_count, outcome.seconds)


@pytest.mark.parametrize(
    "error",
    [
        EndpointError(ErrorKind.RATE_LIMIT, "429"),
        EndpointError(ErrorKind.RATE_LIMIT, "429", 1),
        EndpointError(ErrorKind.OVERLOAD, "503"),
    ],
)
def test_a_server_that_rejects_what_exceeds_its_slots_stays_busy(collect, error):
    server = Server(latency=5, reject=lambda server, now: error if server.active >= 8 else None, spread=0.5)
    outcome = collect(server)
    assert outcome.finished_count == N and outcome.seconds < 1.2 * outcome.call_count * 5 / 8


@pytest.mark.parametrize("with_header", [False, True])
def test_a_limit_per_minute_is_used_up(collect, with_header):
    def reject(server, now):
        if sum(time // 60 == now // 60 for time in server.start_times) >= 60:
            return EndpointError(ErrorKind.RATE_LIMIT, "429", with_header * (60 - now % 60))
        return None

    outcome = collect(Server(latency=5, reject=reject, spread=0.5))
    assert outcome.finished_count == N and outcome.seconds < 1.05 * outcome.call_count


def test_an_outage_is_probed_sparingly(collect):
    error = EndpointError(ErrorKind.RATE_LIMIT, "529")
    server = Server(latency=5, reject=lambda server, now: error if now < 60 else None)
    assert collect(server).finished_count == N and server.rejected_count < 30 and server.start_times[0] < 65
