"""Training segmenters as a user would, from headings, from labelled records and from plain texts."""

import pytest
from planted import FIRST_FOUR, SUBJECTS, corpus, labelled, long_document, records

import topicflow
from topicflow import ConfigError, InputError

pytestmark = pytest.mark.download

TEXT, CHANGES = long_document(FIRST_FOUR[:3], seed=99)


def pk_by_method(table):
    return dict(zip(table.method, table.pk, strict=True))


@pytest.mark.slow
def test_train_on_markdown_then_run_with_the_result(cli, tmp_path):
    (tmp_path / "notes").mkdir()
    for number, record in enumerate(labelled(12)):
        parts = [f"## Part\n\n{' '.join(record['units'][start : start + 6])}\n\n" for start in (0, 6, 12)]
        (tmp_path / f"notes/{number}.md").write_text("".join(parts))
    weights = tmp_path / "mine.safetensors"
    ideas = 'train.ideas=["tssp", "cssl", "same-topic", "next-sentence"]'
    rows = cli("train", tmp_path / "notes", "-o", weights, "--set", "train.steps=10", "--set", ideas, "--json").rows
    assert [row["method"] for row in rows] == ["trained", "default", "never cut"]
    assert rows[0]["pk"] < rows[2]["pk"] / 2
    project = topicflow.run(records([TEXT, *corpus(5)[0]]), settings={"segment.weights": weights})
    weights.unlink()
    project.refresh(records([TEXT], "again"))
    assert project.segments.query("id == 'again0'").start.tolist() == [0, *CHANGES]


@pytest.mark.slow
def test_from_scratch_on_unlabelled_texts_with_fixed_patterns(tmp_path):
    texts = [long_document([subject], 12, seed)[0] for seed in range(4) for subject in SUBJECTS]
    settings = {"train": {"steps": 40, "from_scratch": True, "ideas": ["patterns"]}}
    pk = pk_by_method(topicflow.train(texts, tmp_path / "a.safetensors", settings=settings))
    assert pk["trained"] < pk["never cut"]


@pytest.mark.slow
def test_the_encoder_can_be_fine_tuned_and_pair_weights_suit_one_encoder(tmp_path):
    settings = {"train": {"steps": 60, "encoder_steps": 1}}
    pk = pk_by_method(topicflow.train(labelled(6), tmp_path / "a.safetensors", method="siamese", settings=settings))
    assert pk["trained"] < pk["never cut"]
    with pytest.raises(ConfigError, match="another encoder"):
        topicflow.segment(TEXT, method="siamese", settings={"segment.weights": tmp_path / "a.safetensors"})
    with pytest.raises(ConfigError, match="method=siamese"):
        topicflow.segment(TEXT, settings={"segment.weights": tmp_path / "a.safetensors"})


def test_what_cannot_be_trained_is_explained(tmp_path):
    with pytest.raises(ConfigError, match="cannot be trained"):
        topicflow.train(labelled(3), tmp_path / "a.safetensors", method="kernel")
    with pytest.raises(InputError, match="no boundaries or headings"):
        topicflow.train(["One text.", "Another."], tmp_path / "a.safetensors")
    with pytest.raises(InputError, match="item 1: boundary 40"):
        topicflow.train([*labelled(1), {"units": ["A", "B"], "boundaries": [40]}], tmp_path / "a.safetensors")
    with pytest.raises(ConfigError, match="comes untrained"):
        topicflow.segment(TEXT, method="topical-change")
