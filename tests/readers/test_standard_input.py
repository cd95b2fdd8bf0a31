import gzip
import io

import pytest

TEXTS = ["My card is late.", "Charged twice."]


@pytest.mark.parametrize(
    ("template", "flags"),
    [
        pytest.param("id;Text\n1;{}\n2;{}\n", [], id="csv"),
        pytest.param('{{"text": "{}"}}\n{{"text": "{}"}}\n', [], id="jsonl"),
        pytest.param('["{}",\n"{}"]', [], id="json"),
        pytest.param("{}\n{}\n", ["--split", "line"], id="lines"),
    ],
)
@pytest.mark.parametrize("compressed", [False, True])
def test_format_and_compression_are_detected(cli, monkeypatch, template, flags, compressed):
    content = template.format(*TEXTS).encode()
    if compressed:
        content = gzip.compress(content)
    stream = io.BufferedReader(io.BytesIO(content))
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(stream))
    rows = cli("ingest", "-", *flags).rows
    assert [row["text"] for row in rows] == TEXTS
