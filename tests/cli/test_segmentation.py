import pytest
from planted import long_document


@pytest.mark.download
def test_segment_offsets_are_into_what_ingest_prints(cli, tmp_path):
    text = long_document(["music", "banking"])[0]
    path = tmp_path / "talk.txt"
    path.write_bytes(text.replace(". ", ".\r\n").encode())

    [document] = cli("ingest", path).rows
    [result] = cli("segment", path).rows
    assert result["boundaries"] == [14]
    for segment in result["segments"]:
        assert document["text"][segment["start"] : segment["end"]] == segment["text"]
