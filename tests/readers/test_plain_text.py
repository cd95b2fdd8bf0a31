import pytest

import topicflow


@pytest.mark.parametrize(
    ("split", "expected"),
    [
        ("line", ["One", "two.", "Three."]),
        ("paragraph", ["One\ntwo.", "Three."]),
        ("file", ["One\r\ntwo.\r\n \r\nThree."]),
    ],
)
def test_a_document_is_a_line_a_paragraph_or_the_file(save, split, expected):
    path = save("in.txt", "One\r\ntwo.\r\n \r\nThree.")
    assert topicflow.ingest(path, split=split).text.tolist() == expected
