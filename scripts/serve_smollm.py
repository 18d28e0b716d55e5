"""Serve a SmolLM model on this machine: python scripts/serve_smollm.py SmolLM3-3B

Downloads the published weights, quantises them, and serves them with conda-forge's Ollama.
"""

import argparse
import os
import signal
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from huggingface_hub import snapshot_download
from platformdirs import user_cache_path
from smollm_gguf import Quantization, convert_to_gguf

from pipeline.publish.conda import ensure_conda_environment

QUANTIZATIONS = {
    "SmolLM2-135M-Instruct": Quantization.Q8_0,
    "SmolLM3-3B": Quantization.Q4_0,
}
# Ollama's defaults would penalise a repeated rating, and drop the start of a long conversation.
MODELFILE = """FROM ./model.gguf
PARAMETER repeat_penalty 1
PARAMETER top_k 0
PARAMETER top_p 1
PARAMETER num_ctx 6144
PARAMETER num_thread {threads}
"""
# SmolLM3's chat format with thinking off, in Ollama's template language. The date is fixed, so that prompts repeat.
SMOLLM3_TEMPLATE = '''TEMPLATE """<|im_start|>system
## Metadata

Knowledge Cutoff Date: June 2025
Today Date: 07 January 2027
Reasoning Mode: /no_think

## Custom Instructions

{{ .System }}

{{ range .Messages }}{{ if eq .Role "user" }}<|im_start|>user
{{ .Content }}<|im_end|>
<|im_start|>assistant
<think>

</think>
{{ else if eq .Role "assistant" }}{{ .Content }}<|im_end|>
{{ end }}{{ end }}"""
'''


def write_model_files(model: str, directory: Path, thread_count: int) -> None:
    weights = snapshot_download(f"HuggingFaceTB/{model}", allow_patterns=["*.json", "*.jinja", "model*.safetensors"])
    convert_to_gguf(Path(weights), directory / "model.gguf", QUANTIZATIONS[model])
    template = SMOLLM3_TEMPLATE if model.startswith("SmolLM3") else ""
    (directory / "Modelfile").write_text(MODELFILE.format(threads=thread_count) + template)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", choices=QUANTIZATIONS)
    parser.add_argument("--port", type=int, default=11434)
    parser.add_argument("--threads", type=int, default=os.cpu_count())
    options = parser.parse_args()
    environment = ensure_conda_environment("ollama", "0.24.0", "https://ollama.com", build="cpu*") | {
        "OLLAMA_HOST": f"127.0.0.1:{options.port}",
        "OLLAMA_MODELS": str(user_cache_path("moral-hypocrisy") / "models"),
        "OLLAMA_NO_CLOUD": "1",
        # On a CPU, it nearly doubles the time of a long conversation.
        "OLLAMA_FLASH_ATTENTION": "0",
    }

    def run_ollama(*arguments: str, directory: str | None = None) -> subprocess.CompletedProcess[bytes]:
        return subprocess.run(["ollama", *arguments], env=environment, cwd=directory, capture_output=True)

    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    with subprocess.Popen(["ollama", "serve"], env=environment, stdout=sys.stderr) as server:
        try:
            while server.poll() is None and run_ollama("list").returncode:
                time.sleep(0.2)
            if run_ollama("show", options.model).returncode:
                with TemporaryDirectory() as directory:
                    write_model_files(options.model, Path(directory), options.threads)
                    run_ollama("create", options.model, directory=directory).check_returncode()
            print(f"Ready: --api-base http://127.0.0.1:{options.port}/v1", flush=True)
            server.wait()
        finally:
            server.terminate()


if __name__ == "__main__":
    main()
