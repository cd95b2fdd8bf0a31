"""The text stages, run beside the encoder."""

import threading

import pyarrow as pa
import pytest
from planted import corpus, long_document, records

import topicflow
from topicflow.errors import ConfigError
from topicflow.pipeline.corpus import Corpus
from topicflow.pipeline.executors import local
from topicflow.pipeline.row_stage import RowStage
from topicflow.store.folder import ProjectFolder
from topicflow.support.notices import collect_notices, notify

TABLE = pa.table({"text": ["a" * 300] * 10})


@pytest.fixture(autouse=True)
def small_parts(monkeypatch):
    monkeypatch.setattr(local, "_PART_CHARACTERS", 1000)


def stage(name, before=lambda: None):
    def run(table, advance):
        before()
        advance(len(table))
        return pa.table({name: [table.num_columns] * len(table)})

    return RowStage(name, name, [], run)


def test_a_later_part_is_split_while_an_earlier_one_is_embedded():
    splits = threading.Semaphore(0)
    has_waited = []

    def wait_for_the_second_split():
        if not has_waited:
            has_waited.append(splits.acquire(timeout=30) and splits.acquire(timeout=30))
        notify("From the encoder.")

    done = []
    stages = [stage("text", splits.release), stage("embed", wait_for_the_second_split)]
    with collect_notices() as notices:
        split, embedded = local.run_overlapped(TABLE, stages, done.append)
    assert has_waited == [True]
    assert split["text"].to_pylist() == [1] * 10
    assert embedded["embed"].to_pylist() == [2] * 10
    assert sum(done) == 10
    assert notices == ["From the encoder."]


def test_an_error_in_the_encoder_ends_the_work():
    splits = []

    def fail():
        raise ConfigError("No such encoder.")

    with pytest.raises(ConfigError, match="No such encoder"):
        local.run_overlapped(TABLE, [stage("text", lambda: splits.append(1)), stage("embed", fail)], splits.append)
    assert len(splits) == 2


@pytest.mark.download
def test_the_stored_rows_are_those_of_one_stage_at_a_time(tmp_path, monkeypatch):
    texts = [*corpus(8)[0], "", long_document(["cooking", "football"], 40)[0], "Hi,\n\n<b>Late again</b>", "!!!"]

    def stored_rows(name):
        folder = ProjectFolder(topicflow.run(records(texts), tmp_path / name).path)
        stored = Corpus.of_version(folder, folder.current())
        return stored.read(stored.shards[0])

    with monkeypatch.context() as patch:
        patch.setattr(local, "has_several_parts", lambda n_characters: False)
        in_turn = stored_rows("in turn")
    assert local.has_several_parts(sum(map(len, texts)))
    monkeypatch.setattr(local, "_CHARACTERS_PER_PROCESS", 1000)
    monkeypatch.setattr(local, "usable_cores", lambda: 2)
    assert stored_rows("in two processes").to_pylist() == in_turn.to_pylist()
