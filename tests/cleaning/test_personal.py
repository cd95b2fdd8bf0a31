import pytest

from topicflow.cleaning.personal import mask_personal, personal_spans


@pytest.mark.parametrize(
    "data",
    [
        "ann.o'neil+shop@mail.example.co.uk",
        "+44 (0)20 7946 0123",
        "(555) 010-4477",
        "555-0104",
        "06.12.34.56.78",
        "030/1234567",
        "+1-202-555-0143",
        "1-800-555-0143",
        "+33 6 12 34 56 78",
        "4111 1111 1111 1111",
        "4111-1111-1111-1111",
        "**** **** **** 1234",
        "GB29 NWBK 6016 1331 9268 19",
        "NL91ABNA0417164300",
        "12345678",
        "AC00412345",
        "０９０-１２３４-５６７８",
    ],
)
@pytest.mark.parametrize("frame", ["Use {}.", "{}, please", "电话{}谢谢"])
def test_personal_data_is_masked_at_its_own_length(data, frame):
    text = frame.format(data)
    masked = mask_personal(text)
    start = text.index(data)
    assert len(masked) == len(text)
    assert not any(map(str.isalnum, masked[start : start + len(data)]))
    assert masked.replace(masked[start : start + len(data)], data) == text


@pytest.mark.parametrize(
    "text",
    [
        "2024-03-04 10:15",
        "04.03.2024",
        "1990-1995",
        "$1,250,000",
        "2 000 000",
        "3.14159265",
        "react@18.2.0",
        "6-2 7-6 6-3 6-4 6-1",
    ],
)
def test_dates_amounts_and_versions_are_not_personal(text):
    assert personal_spans(f"It was {text} then.") == []
