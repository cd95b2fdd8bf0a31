"""Training on a column of labels, and tagging."""

import random

import numpy as np
import pandas as pd
import pytest
from planted import FIRST_FOUR, sentence, write_jsonl

import topicflow
from topicflow import ConfigError, InputError
from topicflow.coding.decisions import held_out_decisions, label_pairs

pytestmark = pytest.mark.download


def mixtures(count, seed=0):
    """Records with one or two labels, and a sentence for each."""
    rng = random.Random(seed)
    mixes = [rng.sample(FIRST_FOUR, rng.choice([1, 2])) for _ in range(count)]
    return [{"text": " ".join(sentence(subject, rng) for subject in mix), "labels": mix} for mix in mixes]


@pytest.fixture(scope="module")
def tagger(tmp_path_factory):
    path = tmp_path_factory.mktemp("tagger") / "a.safetensors"
    unlabelled = [{"text": sentence("music", random.Random(seed)), "labels": []} for seed in range(8)]
    scores = topicflow.train(mixtures(80) + unlabelled, path, label="labels")
    assert sorted(scores.label) == sorted(FIRST_FOUR)
    assert scores.f1.min() > 0.9
    return path


def test_each_label_comes_with_its_own_sentence(tagger):
    rng = random.Random(5)
    parts = {subject: sentence(subject, rng) for subject in ("banking", "music", "cooking")}
    text = " ".join(parts.values())
    tagged = topicflow.tag(tagger, [text, parts["music"], "", "..."])
    assert {item["label"]: item["sentence"] for item in tagged.evidence[0]} == {
        label: parts[label] for label in ("banking", "cooking")
    }
    assert all(text[item["start"] : item["end"]] == item["sentence"] for item in tagged.evidence[0])
    assert tagged.labels[1:].tolist() == [[], [], []]
    assert tagged.skipped[2:].tolist() == ["empty text", "no words"]


def test_unseen_texts_are_tagged_alike_alone_and_in_a_batch(tagger):
    unseen = mixtures(20, seed=1)
    tagged = topicflow.tag(tagger, unseen)
    assert list(map(sorted, tagged.labels)) == [sorted(record["labels"]) for record in unseen]
    assert topicflow.tag(tagger, unseen[3:4]).labels[0] == tagged.labels[3]


@pytest.mark.slow
def test_labels_in_a_csv_cell_and_in_any_row_order_train_the_same_tagger(tmp_path, cli):
    records = mixtures(30)
    topicflow.train(records, tmp_path / "b.safetensors", label="labels")
    frame = pd.DataFrame(records[::-1])
    for spelled in "; ".join, str:
        frame.assign(labels=frame.labels.map(spelled)).to_csv(tmp_path / "a.csv")
        assert "Macro F1" in cli("train", tmp_path / "a.csv", "--label", "labels", "-o", tmp_path / "a.safetensors").out
        assert (tmp_path / "a.safetensors").read_bytes() == (tmp_path / "b.safetensors").read_bytes()


@pytest.mark.slow
def test_a_description_teaches_a_code_that_has_two_examples(tmp_path):
    rare = [{"text": text, "labels": ["X7"]} for text in ("The doctor saw a patient.", "A nurse gave the vaccine.")]
    about = {"train.labels": [{"name": "X7", "description": "medicine, illness, hospital surgery and therapy"}]}
    scores = []
    for settings in {}, about:
        topicflow.train(mixtures(30) + rare, tmp_path / "a.safetensors", label="labels", settings=settings)
        evidence = topicflow.tag(tmp_path / "a.safetensors", ["Therapy in hospital after surgery."]).evidence[0]
        scores.append({item["label"]: item["score"] for item in evidence}.get("X7", 0))
    assert scores[1] > scores[0]


def test_the_command_counts_labels_that_occur_together(tagger, tmp_path, cli):
    unseen = mixtures(20, seed=1)
    rows = cli("tag", tagger, write_jsonl(tmp_path / "a.jsonl", unseen), "--together").rows
    assert rows == label_pairs(record["labels"] for record in unseen)
    assert label_pairs([["b", "a"], ["a"], [], []]) == [
        {"label": "a", "other": "b", "documents": 1, "jaccard": 0.5, "lift": 2.0}
    ]


def test_mistakes_are_explained(tmp_path):
    records = mixtures(30)
    path = tmp_path / "a.safetensors"
    with pytest.raises(InputError, match=r"no column 'lables'.*labels"):
        topicflow.train(records, path, label="lables")
    with pytest.raises(InputError, match="at least 10"):
        topicflow.train(records[:4], path, label="labels")
    with pytest.raises(InputError, match="nothing to learn"):
        topicflow.train([record | {"labels": row} for row, record in enumerate(records)], path, label="labels")
    with_commas = [record | {"labels": ", ".join(sorted(record["labels"]))} for record in records]
    misspelt = {"train.labels": [{"name": "cookng", "description": "food"}]}
    with pytest.raises(ConfigError, match=r"'cookng'.*cooking"):
        topicflow.train(records, path, label="labels", settings=misspelt)
    with pytest.raises(InputError, match=r"train\.separator=,"):
        topicflow.train(with_commas, path, label="labels")
    with pytest.raises(ConfigError, match="not a tagger"):
        topicflow.tag(write_jsonl(path, records), ["Hello"])


def test_the_file_holds_no_address(tmp_path):
    rows = [row | {"text": f"{row['text']} Write to okafor@example.com."} for row in mixtures(30)]
    topicflow.train(rows, tmp_path / "a.safetensors", label="labels")
    assert b"okafor" not in (tmp_path / "a.safetensors").read_bytes()


def test_a_fold_is_not_scored_with_a_threshold_of_its_own_choosing():
    # Only a threshold that has seen the last fold can find its one document with the label.
    log_odds = np.array([[3.0], [-3.0]] * 4 + [[-2.0], [-5.0]])
    truth = np.array([[True], [False]] * 5)
    decisions = held_out_decisions(log_odds, truth, np.repeat(np.arange(5), 2))
    assert decisions.ravel().tolist() == [True, False] * 4 + [False, False]
