"""Running a command, and measuring the whole of it."""

import os
import statistics
import subprocess
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryFile
from typing import NamedTuple

import psutil


class Cost(NamedTuple):
    seconds: float
    cpu: float
    megabytes: float
    # With each shared page counted once, which only Linux reports.
    proportional_megabytes: float


def _sum_over_processes(root: psutil.Process, get_bytes: Callable[[psutil.Process], int]) -> int:
    total, processes = 0, []
    with suppress(psutil.Error):
        processes = [root, *root.children(recursive=True)]
    for process in processes:
        with suppress(psutil.Error):
            total += get_bytes(process)
    return total


def measure_command(command: Sequence[object], directory: Path, environment: Mapping[str, str] = os.environ) -> Cost:
    """Memory is the peak of the process and its children together."""
    samples, proportional_samples, finished = [0], [0], threading.Event()
    with TemporaryFile() as log:
        started = time.perf_counter()
        process = psutil.Popen(list(map(str, command)), cwd=directory, env=environment, stdout=log, stderr=log)

        def sample_memory() -> None:
            while not finished.wait(0.1 if len(samples) > 20 else 0.02):
                samples.append(_sum_over_processes(process, lambda member: member.memory_info().rss))
                # This is slow to read, and cannot exceed the resident size.
                if psutil.LINUX and len(samples) % 10 == 0 and samples[-1] > max(proportional_samples):
                    proportional_samples.append(
                        _sum_over_processes(process, lambda member: member.memory_full_info().pss)
                    )

        threading.Thread(target=sample_memory, daemon=True).start()
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - started
        finished.set()
        if status:
            log.seek(0)
            raise subprocess.SubprocessError(f"{command} failed:\n{log.read().decode()[-2000:]}")
    return Cost(seconds, usage.ru_utime + usage.ru_stime, max(samples) / 1e6, max(proportional_samples) / 1e6)


def measure_alternately(contenders: Mapping[str, Callable[[], Cost]], repeats: int) -> list[Cost]:
    """Run the contenders in rotation, so that load affects all alike. Print and return each median."""
    rounds = [[run() for run in contenders.values()] for _ in range(repeats)]
    medians = [Cost(*map(statistics.median, zip(*costs, strict=True))) for costs in zip(*rounds, strict=True)]
    for name, cost in zip(contenders, medians, strict=True):
        memory = f"{cost.megabytes:6.0f} MB RSS {cost.proportional_megabytes:6.0f} MB PSS"
        print(f"{name:58} {cost.seconds:7.2f} s {cost.cpu:7.2f} s CPU {memory}", flush=True)
    return medians


def print_ratio(name: str, value: float, target: str) -> None:
    print(f"  => {name}: {value:.2f}x (target: {target})", flush=True)
