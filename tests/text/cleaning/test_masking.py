import pytest

from topicflow.text.cleaning.masking import mask_excerpt, mask_personal
from topicflow.text.cleaning.personal import personal_spans

ADDRESSES = [
    "ann.o'neil+shop@mail.example.co.uk",
    "ann%40example.org",
    "ann&#64;example.org",
    "ann [at] example [dot] org",
    "ann at example dot com",
    "ann at gmail.com",
    "ann@gmail",
    "ann@example,com",
    "ann@example .com",
    "анна@пример.рф",
]
PHONES = [
    "+44 (0)20 7946 0123",
    "+442079460123",
    "0044 20 7946 0123",
    "020 7946 0123",
    "07700900123",
    "(555) 010-4477",
    "555-0104",
    "202 555 0143",
    "202.555.0143",
    "2025550143",
    "06.12.34.56.78",
    "06 12 34 56 78",
    "612 345 678",
    "98765 43210",
    "(11) 91234-5678",
    "030/1234567",
    "+1-202-555-0143",
    "1-800-555-0143",
    "+33 6 12 34 56 78",
    "０９０-１２３４-５６７８",
]
ACCOUNTS = [
    "4111 1111 1111 1111",
    "4111-1111-1111-1111",
    "4111.1111.1111.1111",
    "4111 1111\n1111 1111",
    "4111111111111111",
    "4111111111111112",
    "1234 5678 9012 3456",
    "3782 822463 10005",
    "**** **** **** 1234",
    "GB29 NWBK 6016 1331 9268 19",
    "de89 3704 0044 0532 0130 00",
    "NL91ABNA0417164300",
    "AC00412345",
    "078-05-1120",
    "078 05 1120",
    "QQ 12 34 56 C",
    "123.456.789-09",
]


@pytest.mark.parametrize("data", [*ADDRESSES, *PHONES, *ACCOUNTS])
def test_personal_data_is_masked_at_its_own_length(data):
    dots = "".join("•" if character.isalnum() else character for character in data)
    for frame in ["Use {}.", "{}, please", "请用{}谢谢", "On 2024-03-04 {} 10:15", "({})"]:
        assert mask_personal(frame.format(data)) == frame.format(dots)


@pytest.mark.parametrize(
    ("text", "masked"),
    [
        ("My account number is 12345678.", "My account number is ••••••••."),
        ("Just in case: 020 7946 0123", "Just in case: ••• •••• ••••"),
        ("+1 202 555 0143 2024-03-04", "+• ••• ••• •••• 2024-03-04"),
        ("sort code 20-12-34", "sort code ••-••-••"),
        ("passport no. X1234567", "passport no. ••••••••"),
        ("Order 12345678, call 5550104", "Order 12345678, call •••••••"),
        ("4111 1111 1111 1111 12/26", "•••• •••• •••• •••• 12/26"),
        ("1042,4111111111111111,DE89370400440532013000", "1042,••••••••••••••••,••••••••••••••••••••••"),
        ("4263 9826 4026 9299,5425 2334 3010 9903", "•••• •••• •••• ••••,•••• •••• •••• ••••"),
        ("CVV 737, and my PIN is 4821", "CVV •••, and my PIN is ••••"),
        ("My password is hunter2", "My password is •••••••"),
        ('{"api_key": "abc123def"}', '{"api_key": "•••••••••"}'),
        ("Use sk-" + "aB3" * 8, "Use ••-" + "•" * 24),
        ("Authorization: Bearer " + "aB3" * 8, "Authorization: Bearer " + "•" * 24),
        ("612345678 698765432", "••••••••• •••••••••"),
        ("postgres://ann:hunter2@db/tickets", "postgres://•••:•••••••@db/tickets"),
        ("https://example.org/a?page=2&api_key=s3cret", "https://example.org/a?page=2&api_key=••••••"),
    ],
)
def test_only_the_personal_part_is_masked(text, masked):
    assert mask_personal(text) == masked


ORDINARY = ["2024-03-04 10:15", "04.03.2024", "1990-1995", "$1,250,000", "2 000 000", "3.14159265", "react@18.2.0"]


@pytest.mark.parametrize(
    "text",
    [
        *ORDINARY,
        "6-2 7-6 6-3 6-4 6-1",
        "2024-03-04T10:15:30.123456+01:00",
        "01/02/2024-03/04/2024",
        "20240304",
        "09:00-17:30",
        "2019 2020 2021 2022",
        "500-1000",
        "1.234.567,89 €",
        "€123456789",
        "1 234 567",
        "123456789 bytes",
        "10 20 30 40 50",
        "51.507351, -0.127758",
        "+0.12345678",
        "10.0.19045.3803",
        "14.29.30037",
        "192.168.100.200",
        "order 1234567890",
        "order number: 2024-001234",
        "ticket #123456789",
        "INV-2024001234",
        "112-1234567-1234567",
        "978-3-16-148410-0",
        "1709547300",
        "12345678",
        "550e8400-e29b-41d4-a716-446655440000",
        "my account was charged 1,250.00 on 12/03/2024",
        "ask @ann.lee",
        "look at example.com",
        "icon@2x.png",
        "account balance 1500000",
        "card limit of 250000",
        "orders 100234567, 100234568 and 100234569",
        "order 4111111111111112",
        "0,4111111111111111",
        "password: forgotten",
        "the token is ERC-20",
        "my password is 12-character",
        "a new PIN 2024-03-04",
        "hf_hub_download_with_retries",
    ],
)
def test_ordinary_numbers_stay_readable(text):
    assert mask_personal(f"It was {text} then.") == f"It was {text} then."


def test_a_column_s_name_says_what_a_number_is():
    assert mask_personal("55501044", "customer_phone") == "••••••••"
    assert mask_personal("hunter2", "password") == "•••••••"
    assert mask_personal("120000", "call_duration") == "120000"
    assert mask_personal("2025550143", "OrderNumber") == "2025550143"


def test_an_excerpt_loses_what_was_cut_in_half():
    assert mask_excerpt("It was 4111 1111 1111 1…") == "It was •••• •••• ••••…"
    assert mask_excerpt("It was 078-05-1…") == "It was…"
    assert mask_excerpt("Write to ann.lee@exam…") == "Write to…"
    assert mask_excerpt("Write to ann.le…") == "Write to…"
    assert mask_excerpt("It was late in 2019 becau…") == "It was late in 2019 becau…"


def test_cleaning_hides_any_long_number_from_the_model_but_no_date_or_amount():
    for data in [*ADDRESSES, "password: hunter2", *PHONES, "4111 1111 1111 1111", "NL91ABNA0417164300", "12345678"]:
        assert len(personal_spans(f"Use {data}.")) == 1
    assert not any(personal_spans(f"It was {text} then.") for text in ORDINARY)
