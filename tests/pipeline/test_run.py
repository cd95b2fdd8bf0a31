"""The whole pipeline, with the real small encoder."""

import gc
import os
import random
import shutil

import pandas as pd
import pytest
from planted import FIRST_FOUR, SUBJECTS, corpus, long_document, records, write_jsonl
from sklearn.metrics import adjusted_mutual_info_score

import topicflow
from topicflow import ConfigError, InputError
from topicflow.embed import cache
from topicflow.embed.encoder import SentenceEncoder
from topicflow.pipeline import rows

pytestmark = pytest.mark.download

TEXTS, LABELS = corpus()
VERDICT = ["id", "topic", "confident", "theme", "subtopic"]


def test_planted_topics_come_out_named_and_scored(fitted):
    assert adjusted_mutual_info_score(LABELS, fitted.documents.topic) == 1
    assert fitted.topics["size"].tolist() == [30] * 4
    for keywords in fitted.topics.keywords:
        assert any(set(" ".join(keywords).split()) <= set(SUBJECTS[subject].split()) for subject in FIRST_FOUR)
    overall = fitted.scores[fitted.scores.topic.isna()].set_index("metric").value
    assert overall["npmi"] > 0.1
    assert overall["diversity"] == 1


def test_assign_agrees_with_run_after_a_move_and_without_the_cache(project, tmp_path, no_cached_vectors):
    expected = project.documents
    moved = topicflow.load(shutil.move(project.path, tmp_path / "moved é"))
    found = moved.assign(records(TEXTS))
    pd.testing.assert_frame_equal(found[VERDICT], expected[VERDICT])
    assert found.score.tolist() == pytest.approx(expected.score.tolist(), abs=1e-3)


def test_row_order_and_shard_size_change_nothing(fitted, monkeypatch):
    monkeypatch.setattr(rows, "SHARD_ROWS", 25)
    again = topicflow.run(random.Random(0).sample(records(TEXTS), len(TEXTS)))
    pd.testing.assert_frame_equal(again.topics, fitted.topics)
    pd.testing.assert_frame_equal(*(p.documents.set_index("id").sort_index()[VERDICT[1:]] for p in (again, fitted)))


def test_every_row_is_accounted_for():
    result = topicflow.run([*TEXTS, "", "👍", "the and of it", *TEXTS[:1] * 9])
    documents = result.documents
    assert documents.skipped[120:123].fillna("").tolist() == ["empty text", "no words", ""]
    assert documents.topic[123:].tolist() == [documents.topic[0]] * 9
    assert result.topics["size"].sum() == 130


def test_long_documents_are_mixes_of_their_segments():
    rng = random.Random(0)
    orders = [rng.sample(FIRST_FOUR, 3) for _ in range(10)]
    made = [long_document([*order, order[0]], 50, seed) for seed, order in enumerate(orders)]
    result = topicflow.run(records([text for text, _ in made]), topics=4)
    assert result.info["resolved"]["unit"] == "segment"
    segments, shares = result.segments, result.table("shares")
    assert segments.start.tolist() == [start for _, changes in made for start in [0, *changes]]
    assert adjusted_mutual_info_score([s for order in orders for s in [*order, order[0]]], segments.topic) == 1
    assert result.documents.topic.tolist() == segments.topic[::4].tolist()
    assert shares.groupby("id").share.sum().tolist() == pytest.approx([1] * 10, abs=1e-3)


def test_another_model_embeds_no_document_again(project, no_cached_vectors, encoded):
    again = topicflow.run(records(TEXTS), project.path, topics=3)
    assert len(again.topics) == 3
    assert not set(encoded) & set(TEXTS)


def test_an_interrupted_run_resumes_from_its_last_batch(tmp_path, no_cached_vectors, monkeypatch):
    seen, real = [], SentenceEncoder.encode

    def encode(self, texts):
        if len(seen) > 50 and not (tmp_path / "stopped").exists():
            (tmp_path / "stopped").touch()
            raise KeyboardInterrupt
        seen.extend(texts)
        return real(self, texts)

    monkeypatch.setattr(cache, "_FIRST_BATCH_CHARACTERS", 2000)
    monkeypatch.setattr(cache, "_BATCH_SECONDS", 0)
    monkeypatch.setattr(SentenceEncoder, "encode", encode)
    with pytest.raises(KeyboardInterrupt):
        topicflow.run(TEXTS, tmp_path / "out")
    assert len(topicflow.run(TEXTS, tmp_path / "out").documents) == len(TEXTS)
    assert sorted(text for text in seen if text in TEXTS) == sorted(TEXTS)


def test_lda_without_segmentation_loads_no_encoder(monkeypatch):
    monkeypatch.delattr(SentenceEncoder, "__init__")
    result = topicflow.run(TEXTS, model="lda", topics=4, segment=False)
    assert result.info["resolved"]["encoder"] is None
    assert adjusted_mutual_info_score(LABELS, result.assign(TEXTS).topic) > 0.9


def test_s3_lists_both_poles():
    topics = topicflow.run(TEXTS, model="s3", topics=3).topics
    assert all(
        words and not set(words) & set(other)
        for words, other in zip(topics.negative_keywords, topics.keywords, strict=True)
    )


@pytest.mark.large_model
def test_cpmi_is_one_setting_away(project):
    scores = topicflow.run(
        records(TEXTS), project.path, settings={"score.extra": "ctc-cpmi", "score.cpmi_samples": 4}
    ).scores
    assert scores[scores.metric == "ctc-cpmi"].value.notna().sum() == 5


@pytest.mark.large_model
def test_other_languages_get_the_multilingual_encoder():
    subjects = [["银行", "利率", "贷款", "股票", "投资"], ["足球", "比赛", "球员", "教练", "冠军"]]
    rng = random.Random(0)
    result = topicflow.run(
        ["今天的{}和{}都与{}有关系。".format(*rng.sample(words, 3)) for words in subjects * 20], topics=2
    )
    assert any("multilingual" in notice for notice in result.info["notices"])
    assert sorted(sorted(keywords[:5]) for keywords in result.topics.keywords) == sorted(map(sorted, subjects))


def test_one_id_with_two_texts_of_one_age_is_refused_unless_the_last_may_win(tmp_path):
    files = [write_jsonl(tmp_path / "a.jsonl", records(TEXTS)), write_jsonl(tmp_path / "b.jsonl", records(["Edited"]))]
    for file in files:
        os.utime(file, (1e9, 1e9))
    with pytest.raises(InputError, match=r"b\.jsonl, line 1: id 'r0'"):
        topicflow.run(files, tmp_path / "out")
    assert not (tmp_path / "out").exists()
    documents = topicflow.run(files, settings={"input.repeated_ids": "last"}).table("documents", with_text=True)
    assert (len(documents), documents.set_index("id").text["r0"]) == (120, "Edited")


def test_assign_refuses_settings_that_need_a_new_fit(fitted):
    with pytest.raises(ConfigError, match=r"model\.topics was fixed"):
        fitted.assign(TEXTS, settings={"model.topics": 9})


def test_the_index_of_ids_is_freed_once_the_input_is_read(monkeypatch):
    def count_indexes(*_):
        raise StopIteration(sum(type(held) is rows.RowSet for held in gc.get_objects()))

    monkeypatch.setattr("topicflow.pipeline.run._run_stages", count_indexes)
    gc.collect()
    # In a large run the collector seldom looks at old objects, so nothing may wait for it.
    gc.disable()
    try:
        with pytest.raises(StopIteration, match=r"^0$"):
            topicflow.run(TEXTS)
    finally:
        gc.enable()


def test_the_library_is_silent_and_tidies_up(capfd):
    result = topicflow.run(pd.DataFrame({"body": TEXTS}))
    path = result.path
    del result
    gc.collect()
    assert not path.exists()
    assert capfd.readouterr() == ("", "")
