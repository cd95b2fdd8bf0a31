import topicflow


def derived_ids(texts):
    return topicflow.ingest(texts).id.tolist()


def test_derived_ids_count_repeats_and_do_not_depend_on_position():
    ids = derived_ids(["a", "b", "a"])
    assert len(set(ids)) == 3
    assert set(ids) == set(derived_ids(["b", "a", "a"]))


def test_derived_ids_ignore_white_space_and_the_encoding_of_accents():
    assert derived_ids(["café\nau lait"]) == derived_ids(["cafe\u0301\r\nau\xa0lait "])
