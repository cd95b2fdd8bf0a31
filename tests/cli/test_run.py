import pytest
from planted import corpus, write_jsonl


@pytest.mark.download
def test_run_then_export_then_assign(cli, tmp_path):
    rows = [{"key": f"{index:03}", "body": text} for index, text in enumerate(corpus()[0])]
    source = write_jsonl(tmp_path / "in.jsonl", rows)
    done = cli("run", source, "-o", tmp_path / "out", "--text", "body", "--id", "key", "--topics", 4, "--set", "seed=1")
    assert done.status == 0
    assert "4 topics in 120 documents" in done.out
    assert "report.html" in done.out
    assert done.err == ""
    documents = cli("export", tmp_path / "out", "documents").rows
    assert documents[7]["id"] == "007"
    assert cli("assign", tmp_path / "out", source).rows == documents
    assert cli("export", tmp_path / "out", "topics", "--format", "csv").out.startswith("topic,name,keywords,size")
