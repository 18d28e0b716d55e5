"""Rendering, beside version 0.1.0. Both get the same runs, which 0.1.0 simulates, since it opens no later format."""

import os
import shutil
import subprocess
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import mkdtemp

from benchmarks.environments import BASELINE_COMMIT, clone_commit, ensure_baseline
from benchmarks.measuring import Cost, measure_alternately, measure_command, print_ratio
from benchmarks.studies import clear_caches
from pipeline.publish.quarto import Quarto

_SIMULATE = """import sys, pathlib, benchmarks.studies as studies
studies.new_study(pathlib.Path(sys.argv[1]), simulated=int(sys.argv[2]))"""


def _create_environment() -> dict[str, str]:
    """Without a Quarto on PATH, each version uses conda-forge's."""
    search_path = [path for path in os.get_exec_path() if not shutil.which("quarto", path=path)]
    return os.environ | {"PATH": os.pathsep.join(search_path)}


class Contender:
    """One version of the tool, with a study that has the original three runs."""

    def __init__(self, python: Path | str, study: Path) -> None:
        self.python, self.study = python, study
        for arguments, directory in ((["init", "--empty", study], study.parent), (["fetch"], study)):
            subprocess.run([python, "-m", "pipeline", *arguments], cwd=directory, check=True, capture_output=True)

    def measure(self, command: str = "report") -> Cost:
        return measure_command([self.python, "-m", "pipeline", command], self.study, _create_environment())

    def measure_quarto(self) -> Cost:
        """This version starts Quarto as its command `quarto` does. 0.1.0 has none, and gets the same Quarto."""
        if self.python == sys.executable:
            command, environment = [self.python, "-m", "pipeline.publish.quarto"], _create_environment()
        else:
            quarto = Quarto()
            command = [quarto.path]
            environment = quarto.environment | {
                "QUARTO_PYTHON": str(self.python),
                "PYTHONPATH": "",
                "PYTHONSTARTUP": "",
            }
        return measure_command([*command, "render"], clear_caches(self.study), environment)

    def measure_edit(self) -> Cost:
        path = self.study / "report.qmd"
        path.write_text(path.read_text(encoding="utf-8").replace("no motive", "no motive at all"), encoding="utf-8")
        return self.measure()

    def add_runs(self, directories: list[Path]) -> None:
        for directory in directories:
            shutil.copytree(directory, self.study / "runs" / directory.name, dirs_exist_ok=True)

    def measure_added_run(self, directories: Iterator[Path]) -> Cost:
        self.add_runs([next(directories)])
        return self.measure()

    def measure_cold(self) -> Cost:
        clear_caches(self.study)
        return self.measure()


def _measure_fresh_clone(commit: str, directory: Path) -> Cost:
    """With an empty cache directory, every package and Quarto are downloaded."""
    home = Path(mkdtemp(dir=directory))
    environment = _create_environment() | {"XDG_CACHE_HOME": str(home / "cache")}
    cost = measure_command(["make", "report"], clone_commit(commit, home / "clone"), environment)
    shutil.rmtree(home)
    return cost


def _compare(name: str, contenders: list[partial[Cost]], repeats: int, target: str) -> None:
    ours, theirs = measure_alternately(dict(zip([name, "the same with 0.1.0"], contenders, strict=True)), repeats)
    print_ratio(f"speed against 0.1.0 (by CPU, {theirs.cpu / ours.cpu:.2f}x)", theirs.seconds / ours.seconds, target)


def run_installation_benchmark(directory: Path, repeats: int) -> None:
    clones = [partial(_measure_fresh_clone, commit, directory) for commit in ("HEAD", BASELINE_COMMIT)]
    _compare("make report in a fresh clone", clones, repeats, "3 or more")


def run_benchmarks(directory: Path, repeats: int) -> None:
    baseline = ensure_baseline()
    contenders = [Contender(sys.executable, directory / "ours"), Contender(baseline, directory / "baseline")]

    def compare(name: str, method: str, target: str) -> None:
        _compare(name, [partial(getattr(contender, method)) for contender in contenders], repeats, target)

    # This also compiles the bytecode of a new installation.
    contenders[1].measure()
    compare("quarto render, cold", "measure_quarto", "1 or more")
    compare("report, cold", "measure_cold", "none")
    compare("report after editing a sentence", "measure_edit", "2 or more")

    subprocess.run([baseline, "-c", _SIMULATE, directory / "source", "97"], cwd=baseline.parents[2], check=True)
    runs = sorted((directory / "source" / "runs").glob("[!.]*/"))
    for contender in contenders:
        contender.add_runs(runs[:40])
        contender.measure()
    measure_alternately({"site of 43 runs, after a report": partial(contenders[0].measure, "site")}, 1)
    # Each repeat adds one more run.
    additions = [partial(contender.measure_added_run, iter(runs[40:])) for contender in contenders]
    _compare("report after adding a 44th run", additions, repeats, "2 or more")
    measure_alternately({"site after adding those runs": partial(contenders[0].measure, "site")}, 1)
    for contender in contenders:
        contender.add_runs(runs)
    compare("report of 100 runs, cold", "measure_cold", "3 or more, in under 1,000 MB")
