"""A file gets the format that its name says, or a refusal."""

import json

import pandas as pd
import pytest
from planted import corpus

import topicflow
from topicflow.config import build_config
from topicflow.exports.writing import write_pipeline

TEXTS = corpus(per_subject=10)[0]

READERS = {
    "t.json": lambda path: pd.DataFrame(json.loads(path.read_text(encoding="utf-8"))),
    "t.tsv": lambda path: pd.read_csv(path, sep="\t"),
    "T.CSV": pd.read_csv,
    "t.ndjson": lambda path: pd.read_json(path, lines=True),
    "t": lambda path: pd.read_json(path, lines=True),
}


@pytest.fixture(scope="module")
def lexical():
    return topicflow.run(TEXTS, model="nmf", topics=4, segment=False)


@pytest.mark.parametrize("name", READERS)
@pytest.mark.parametrize("table", ["topics", "document-topic"])
def test_a_table_has_the_format_of_its_suffix(lexical, tmp_path, table, name):
    lexical.export(table, tmp_path / name)
    assert READERS[name](tmp_path / name).shape == lexical.table(table).shape


@pytest.mark.parametrize("name", ["t.txt", "t.csv.tmp", "t"])
def test_a_name_that_promises_nothing_takes_the_format_asked_for(lexical, tmp_path, name):
    lexical.export("topics", tmp_path / name, format="csv")
    assert pd.read_csv(tmp_path / name).topic.tolist() == [0, 1, 2, 3]


@pytest.mark.parametrize(
    ("table", "name", "format_name", "advice"),
    [
        *(("topics", f"t.{suffix}", None, ".parquet") for suffix in ("pdf", "txt", "xls", "csv.gz")),
        *(("documents", f"t.{suffix}", None, ".parquet") for suffix in ("docx", "TEX", "md", "svg")),
        ("topics", "t.docx", "csv", ".parquet"),
        ("topics", "t.xlsx", "csv", ".csv"),
        ("workbook", "t.xls", None, ".xlsx"),
        ("methods", "t.docx", None, ".txt"),
        ("methods", "t.json", None, ".txt"),
        ("methods", "t.txt", "csv", "--format"),
        ("digest", "t.html", None, ".md"),
    ],
)
def test_any_other_format_is_refused(lexical, tmp_path, table, name, format_name, advice):
    with pytest.raises(topicflow.ConfigError, match=advice):
        lexical.export(table, tmp_path / name, format=format_name)
    assert not list(tmp_path.iterdir())


def test_other_commands_refuse_before_they_work(lexical, cli, tmp_path):
    rows = tmp_path / "rows.csv"
    pd.DataFrame({"text": TEXTS, "label": "a"}).to_csv(rows, index=False)
    commands = [
        ["review", lexical.path, "-o", tmp_path / "t.npy"],
        ["reply", rows, "-o", tmp_path / "t.docx"],
        ["tune", rows, "-o", tmp_path / "t.json"],
        ["propose", rows, "-o", tmp_path / "t.yaml"],
        ["train", rows, "--label", "label", "-o", tmp_path / "t.pkl"],
        ["refresh", lexical.path, rows, "--digest", tmp_path / "t.pdf"],
    ]
    for command in commands:
        done = cli(*command)
        assert (done.status, "End the name with" in done.err) == (2, True), command
    assert list(tmp_path.iterdir()) == [rows]


def test_a_redirected_standard_output_keeps_what_it_had(lexical, tmp_path):
    with (tmp_path / "log.csv").open("a") as log:
        print("earlier", file=log, flush=True)
        lexical.export("topics", f"/dev/fd/{log.fileno()}")
    earlier, *rows = (tmp_path / "log.csv").read_text(encoding="utf-8").splitlines()
    assert (earlier, [json.loads(row)["topic"] for row in rows]) == ("earlier", [0, 1, 2, 3])


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"preset": "fast"},
        {"preset": "fast", "embed.variant": "full", "segment.method": "attention", "model.sample": 20_000},
        {"model.options.n_neighbors": 5, "model.guides": [{"name": "Refunds"}], "input.id": "", "seed": 3},
    ],
)
def test_a_written_pipeline_gives_the_same_settings(tmp_path, settings):
    config = build_config(settings)
    write_pipeline(config, tmp_path / "pipeline.toml", "")
    assert build_config(tmp_path / "pipeline.toml") == config
    assert "keep_versions" not in (tmp_path / "pipeline.toml").read_text("utf-8")
