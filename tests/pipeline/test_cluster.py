"""Work on a cluster: how it is shared out, and a real Ray cluster of several nodes on this machine."""

import json
import pickle

import pandas as pd
import pytest
from planted import corpus, long_document, records

import topicflow
from topicflow.config import build_config
from topicflow.errors import InputError
from topicflow.pipeline.executors import ray as executor
from topicflow.pipeline.executors.ray import can_use_gpus, plan_passes
from topicflow.pipeline.row_stage import RowStage
from topicflow.pipeline.stages.ingest import batches, ingest, reader
from topicflow.readers.document import InputSettings
from topicflow.store.folder import ProjectFolder
from topicflow.store.manifest import ResolvedSettings
from topicflow.support.notices import collect_notices
from topicflow.support.progress import Progress

STAGES = [RowStage(name, name, [], None, uses_encoder=name == "embed") for name in ("text", "embed", "segment")]


def test_only_the_encoder_is_held_to_the_gpus():
    assert plan_passes(STAGES, has_gpus=True) == [(1, False), (2, True), (3, False)]
    assert plan_passes(STAGES, has_gpus=False) == [(3, False)]


@pytest.mark.parametrize(
    ("settings", "encoder", "expected"),
    [
        ({}, {"variant": "full"}, True),
        ({"embed.device": "cpu"}, {"variant": "full"}, False),
        ({"embed.backend": "onnx"}, {"variant": "full"}, False),
        ({}, {"variant": "int8"}, True),
        ({}, {"variant": "static"}, False),
        ({}, None, False),
    ],
)
def test_only_a_transformer_that_may_leave_the_cpu_asks_for_gpus(settings, encoder, expected):
    assert (
        can_use_gpus(build_config(None, settings).embed, ResolvedSettings(languages=["en"], encoder=encoder))
        is expected
    )


@pytest.fixture
def write_batches(tmp_path, monkeypatch):
    """A function that writes each list of records as a file, which is a batch of its own, and returns their folder."""
    monkeypatch.setattr(reader, "BATCH_BYTES", 1)

    def write(*files):
        folder = tmp_path / "input"
        folder.mkdir()
        for number, rows in enumerate(files):
            (folder / f"part-{number:02}.jsonl").write_text("".join(f"{json.dumps(row)}\n" for row in rows))
        return folder

    return write


def last_first(function, items):
    """Stand in for a cluster, which is sent copies and finishes in any order."""
    function, items = pickle.loads(pickle.dumps((function, items)))
    return [(position, function(items[position])) for position in reversed(range(len(items)))]


FIRST = [{"id": str(number), "text": f"Parcel {number} is late", "desk": "east"} for number in range(40)]
PLAIN = [{"text": "Thanks"}, {"text": "My parcel is late"}]


@pytest.mark.parametrize(
    ("first", "second", "is_shared_out"),
    [
        (FIRST, [{"id": "x", "text": "Refund", "desk": "west"}, {"id": "y", "text": {"bad": "row"}}], True),
        (PLAIN, [{"text": "Refund"}, {"text": "Refund"}], True),
        (FIRST, [{"id": "7", "text": "Parcel 7 is late", "desk": "west"}], False),
        (FIRST, [{"id": "x", "text": "Refund", "Desk": "west"}], False),
        (PLAIN, [{"text": "Thanks"}, {"text": "Refund"}], False),
    ],
    ids=["a bad row", "no ids", "a corrected row", "another spelling", "the same answer"],
)
@pytest.mark.parametrize("scheme", ["", "file://"])
def test_batches_read_apart_give_what_reading_in_turn_does(
    write_batches, tmp_path, monkeypatch, first, second, is_shared_out, scheme
):
    monkeypatch.setattr(batches, "_HASHES_AT_ONCE", 8)
    data = f"{scheme}{write_batches(first, second)}"
    settings = InputSettings(bad_rows="skip", repeated_ids="last")
    in_turn = ingest(data, ProjectFolder(tmp_path / "here"), settings, Progress())
    (tmp_path / "there").mkdir()
    with collect_notices() as notices:
        apart = ingest(data, ProjectFolder(tmp_path / "there"), settings, Progress(), spread=last_first)
    assert ("reads the input alone" not in str(notices)) is is_shared_out
    assert (apart.shards, apart.rejects, apart.sources) == (in_turn.shards, in_turn.rejects, in_turn.sources)
    assert apart.changes == in_turn.changes
    assert sorted(map(str, apart.file_log.to_pylist())) == sorted(map(str, in_turn.file_log.to_pylist()))


@pytest.fixture
def cluster():
    """A head that does no work, and two worker nodes, on loopback."""
    with executor._environment(executor._QUIET | executor._LOOPBACK_ONLY):
        new_cluster = pytest.importorskip("ray.cluster_utils").Cluster
        nodes = new_cluster(initialize_head=True, head_node_args={"num_cpus": 0, "include_dashboard": False})
        try:
            nodes.add_node(num_cpus=1)
            nodes.add_node(num_cpus=1)
            yield nodes
        finally:
            nodes.shutdown()


@pytest.fixture
def changing_nodes(cluster, monkeypatch):
    """Once one shard is embedded, a worker node is killed and a new one joins. Later the other is killed too."""
    first, second = cluster.worker_nodes
    events = [
        lambda: cluster.remove_node(first, allow_graceful=False),
        lambda: cluster.add_node(num_cpus=1),
        lambda: cluster.remove_node(second, allow_graceful=False),
    ]
    map_on_ray = executor.map_on_ray

    def with_events(*arguments, **options):
        for result in map_on_ray(*arguments, **options):
            if events:
                events.pop(0)()
            yield result

    monkeypatch.setattr(executor, "map_on_ray", with_events)
    return events


@pytest.mark.download
@pytest.mark.slow
def test_a_cluster_gives_the_same_project_though_nodes_die_and_join(
    cluster, changing_nodes, write_batches, tmp_path, monkeypatch
):
    texts = corpus()[0]
    wrapped = [f"Hi,\n\n<b>{text}</b>\nSkickat från min telefon" for text in texts[90:]]
    rows = records([long_document(["cooking", "football", "astronomy"], 40)[0], *texts[:90], *wrapped, *["n/a"] * 10])
    data = write_batches(*(rows[start : start + 10] for start in range(0, len(rows), 10)))
    here = topicflow.run(data, tmp_path / "here")

    settings = {"cluster.address": cluster.address}
    # One connection serves every pass.
    with executor.connected(cluster.address), monkeypatch.context() as patch:
        # The driver can neither read nor run a stage itself.
        patch.delattr(reader.InputReader, "read_files")
        patch.delattr("topicflow.pipeline.executors.local._run_missing")
        there = topicflow.run(data, tmp_path / "there", settings=settings)
        (data / "part-99.jsonl").write_text('{"id": "bad", "text": "Fine"}\n{"id": ')
        with pytest.raises(InputError, match=r"part-99\.jsonl, line 2"):
            topicflow.run(data, tmp_path / "refused", settings=settings)
    assert not changing_nodes
    for table in "documents", "segments", "topics", "hidden":
        pd.testing.assert_frame_equal(there.table(table), here.table(table))
    assert not (tmp_path / "refused").exists()
    assert not list(there.path.glob("tables/*.arrow"))
