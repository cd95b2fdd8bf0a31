"""Real OpenAI-compatible servers on loopback: llama.cpp's, and `transformers serve`."""

import shutil
import socket
import subprocess
import sys
import time
import urllib.request
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest


def llama_cpp(model, folder, *flags):
    """Serve a small model with llama.cpp. Without its `llama-server`, the test is skipped."""
    if not shutil.which("llama-server"):
        pytest.skip("llama.cpp's llama-server is not on the PATH. conda-forge has it.")
    from gguf_files import convert

    return _serving(
        ["llama-server", "--model", convert(model, folder / "model.gguf"), "--threads", "1", *flags], folder
    )


def transformers_serve(model, folder):
    return _serving([Path(sys.executable).with_name("transformers"), "serve", model, "--device", "cpu"], folder)


@contextmanager
def _serving(command, folder):
    """Yield the address of a server that says it is healthy."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [*command, "--host", "127.0.0.1", "--port", str(port)]
    with (folder / "log").open("w") as log, subprocess.Popen(command, stdout=log, stderr=log) as server:
        try:
            for _ in range(900):
                assert server.poll() is None, (folder / "log").read_text()
                with suppress(OSError), urllib.request.urlopen(f"http://127.0.0.1:{port}/health"):
                    break
                time.sleep(0.2)
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            server.kill()
