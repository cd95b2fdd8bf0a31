"""The HTTP back end against a real OpenAI-compatible server: `transformers serve`, on loopback."""

import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest

from topicflow.llm.chat import Chat
from topicflow.llm.protocol import ChatSettings, Request

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"

pytestmark = [pytest.mark.large_model, pytest.mark.slow]


@pytest.fixture
def endpoint(tmp_path):
    """The address of a server that has started to listen."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [
        Path(sys.executable).with_name("transformers"),
        "serve",
        MODEL,
        "--host",
        "127.0.0.1",
        "--port",
        str(port),
    ]
    with (
        (tmp_path / "log").open("w") as log,
        subprocess.Popen([*command, "--device", "cpu"], stdout=log, stderr=log) as server,
    ):
        try:
            for _ in range(900):
                assert server.poll() is None, (tmp_path / "log").read_text()
                with socket.socket() as probe:
                    if probe.connect_ex(("127.0.0.1", port)) == 0:
                        break
                time.sleep(0.2)
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            server.kill()


def test_choosing_and_writing(endpoint):
    chat = Chat(ChatSettings(endpoint=endpoint, model=MODEL, concurrency=2))
    example = ("What is the capital of Italy?", "Rome")
    questions = [(*example, f"What is the capital of {country}?") for country in ("France", "Germany")]
    choices = chat.choose("", [Request("Answer in one word.", turns, ("Berlin", "Paris")) for turns in questions])
    assert [choice and choice.option for choice in choices] == [1, 0], chat.problem
    replies = chat.ask("", [Request("Answer in one word.", questions[0])], lambda _, reply: reply)
    assert "Paris" in replies[0]
    assert chat.usage["tokens_in"] > chat.usage["tokens_out"] > 0
