"""A real kernel with the start-up file that a render gives it."""

import os
from pathlib import Path

import nbformat
from nbclient import NotebookClient

from pipeline.publish.quarto import KERNEL_STARTUP_PATH
from pipeline.storage.tracking import INPUT_LOG_VARIABLE

CREATE_CYCLE = """
import weakref
class Node: pass
node = Node()
node.parent, reference = node, weakref.ref(node)
del node
"""
# The control thread flushes the output after it has asked the main thread to exit.
DELAY_CONTROL_THREAD = """
def delay_control_thread(kernel):
    import pathlib, sys, time
    flush, stop, path = sys.stdout.flush, kernel.iopub_thread.stop, pathlib.Path("alive")
    sys.stdout.flush = lambda: (time.sleep(0.1), flush())
    kernel.iopub_thread.stop = lambda: (path.write_text(repr(kernel.control_thread.is_alive())), stop())
delay_control_thread(get_ipython().kernel)
"""


def test_a_kernel_frees_garbage_logs_its_settings_and_closes_its_output_last(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("matplotlibrc").write_text("lines.linewidth: 3\n")
    sources = [CREATE_CYCLE, "assert reference() is None", DELAY_CONTROL_THREAD]
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(source) for source in sources])
    variables = {"PYTHONSTARTUP": str(KERNEL_STARTUP_PATH), INPUT_LOG_VARIABLE: "inputs"}
    NotebookClient(notebook).execute(env=os.environ | variables)
    assert Path("alive").read_text() == "False"
    assert str(tmp_path / "matplotlibrc") in Path("inputs").read_text().split("\0")
