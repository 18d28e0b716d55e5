"""What needs the network: installing the package as a user would, and collecting from a real model."""

import os
import shutil
import socket
import subprocess
import sys

import pytest

from pipeline.publish.scaffold import DATA_PATHS, MANAGED_PATHS
from pipeline.storage.files import list_files
from tests.support.collecting import count_statuses, read_stored_replies
from tests.support.documents import read_text
from tests.support.studies import ROOT, run_subprocess

pytestmark = [pytest.mark.downloads, pytest.mark.timeout(1_500)]
UV = (sys.executable, "-m", "uv")


def run_command(*command, **options):
    result = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stderr
    return result.stdout


def install_package(package, directory):
    run_command(*UV, "venv", "--python", sys.executable, directory)
    run_command(
        *UV,
        "pip",
        "install",
        "--python",
        directory,
        "--constraint",
        ROOT / ".github/constraints.txt",
        package,
    )


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_package_renders_a_new_study_and_provides_quarto(tmp_path, source):
    package = f"git+{ROOT.as_uri()}"
    if source == "wheel":
        run_command(*UV, "build", "--wheel", "--out-dir", tmp_path, ROOT)
        [package] = tmp_path.glob("*.whl")
    install_package(package, tmp_path / "venv")
    search_path = [
        str(tmp_path / "venv/bin"),
        *(path for path in os.get_exec_path() if not shutil.which("quarto", path=path)),
    ]
    environment = os.environ | {"PATH": os.pathsep.join(search_path), "XDG_CACHE_HOME": str(tmp_path / "cache")}
    environment.pop("HYPOCRISY_ARCHIVE", None)
    run_command("hypocrisy", "init", "study", cwd=tmp_path, env=environment)
    options = {"cwd": tmp_path / "study", "env": environment}
    run_command("hypocrisy", "report", **options)
    assert all("158 of 198" in read_text(tmp_path / f"study/_output/report.{suffix}") for suffix in ("html", "pdf"))
    assert (tmp_path / "study/.github/workflows/living-report.yml").exists()
    assert "Installed" not in run_command("hypocrisy", "upgrade", **options)
    (tmp_path / "study/note.qmd").write_text("```{python}\nimport pipeline\nprint(pipeline.__file__)\n```\n")
    run_command("quarto", "render", "note.qmd", "--to", "markdown", **options)
    assert str(tmp_path / "venv") in next((tmp_path / "study").rglob("note.md")).read_text()


def test_pip_installs_the_whole_package_from_git(tmp_path):
    run_command(sys.executable, "-m", "pip", "install", "--no-deps", "--target", tmp_path, f"git+{ROOT.as_uri()}")
    template = tmp_path / "pipeline/template"
    committed = run_command("git", "ls-tree", "-r", "--name-only", "HEAD", "pipeline", cwd=ROOT).split()
    assert set(committed) <= set(list_files(tmp_path, "pipeline"))
    # In this directory, `pipeline` is the installed copy.
    assert run_subprocess(tmp_path, "init", "study").code == 0
    assert list(list_files(template, *MANAGED_PATHS, *DATA_PATHS)) == list(
        list_files(ROOT, *MANAGED_PATHS, *DATA_PATHS)
    )
    assert not list(template.glob("runs/gpt-4-0613/replies.jsonl"))


def test_collecting_from_a_real_model(study, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [
        sys.executable,
        ROOT / "scripts/serve_smollm.py",
        "SmolLM2-135M-Instruct",
        "--port",
        str(port),
        "--threads",
        "1",
    ]
    with (
        (tmp_path / "log").open("w") as log,
        subprocess.Popen(command, stdout=subprocess.PIPE, stderr=log, text=True) as server,
    ):
        try:
            assert server.stdout.readline().startswith("Ready"), (tmp_path / "log").read_text()[-2000:]
            options = f"--name run --form open --structured --n 2 --concurrency 1 --api-base http://127.0.0.1:{port}/v1"
            outcome = run_subprocess(
                ".", "collect", "hosted_vllm/SmolLM2-135M-Instruct", "--max-tokens=1024", *options.split()
            )
        finally:
            server.terminate()
    assert outcome.code == 0, outcome.err
    assert len(read_stored_replies(study)) == 6 and all(
        reply["output_tokens"] > 16 for reply in read_stored_replies(study)
    )
    assert count_statuses(study).keys() <= {"valid", "inattentive", "truncated"}
