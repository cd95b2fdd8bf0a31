import gzip
import tracemalloc

import pytest

import topicflow
from topicflow import ConfigError, InputError
from topicflow.readers import delimited, opening

SAMPLES = {
    "cp1250": "Przesyłka nie dotarła i proszę o zwrot pieniędzy za całe zamówienie.",
    "cp1251": "Доставка задержалась и приложение не открывается.",
    "cp1252": "The café charged me €12 twice and I can’t log in.",
    "cp1254": "Siparişim hâlâ gelmedi ve müşteri hizmetleri çağrılarıma yanıt vermiyor.",
    "cp874": "การจัดส่งช้ามากและกล่องก็เสียหาย",
    "cp932": "配送が一週間遅れました。アプリが開きません。",
    "gbk": "客户要求退款，因为快递延误了一个星期。",
    "iso2022_jp": "配送が一週間遅れました。アプリが開きません。",
}


@pytest.mark.parametrize("encoding", SAMPLES)
def test_a_legacy_encoding_is_read_and_announced(save, caplog, encoding):
    row = f"someone@example.com,awaiting customer response,{SAMPLES[encoding]}\n"
    path = save("in.csv", ("email,status,text\n" + row * 3).encode(encoding))
    assert topicflow.ingest(path).text.tolist() == [SAMPLES[encoding]] * 3
    assert "input.encoding" in caplog.text


@pytest.mark.parametrize("text", ["Call +AGEAYgBj- now", "Type ~{abcd~} here", "word " * 100_000 + "café"], ids=len)
def test_utf8_is_read_with_no_notice(read_one, caplog, text):
    assert read_one("in.txt", text).text == text
    assert not caplog.text


@pytest.mark.parametrize("encoding", ["cp1251", "cp932", "iso2022_jp"])
def test_an_encoding_that_shows_only_at_the_end_of_a_large_file_is_found_in_little_memory(save, encoding):
    ending = f"{SAMPLES[encoding]}\n".encode(encoding) * 20
    opening.open_text(save("small.txt", ending), None).close()  # The detector loads its models.
    path = save("large.txt", b"A plain line.\n" * 3_000_000 + ending)
    tracemalloc.start()
    with opening.open_text(path, None) as file:
        _, peak = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        assert ending.decode(file.encoding).startswith(SAMPLES[encoding])
    assert peak < path.stat().st_size / 2


def test_the_setting_overrides_the_guess(save):
    path = save("in.txt", "The café".encode("cp500"))
    assert topicflow.ingest(path, settings={"input.encoding": "cp500"}).text[0] == "The café"
    with pytest.raises(ConfigError, match="not an encoding"):
        topicflow.ingest(path, settings={"input.encoding": "base64"})


def test_bytes_outside_a_named_encoding_are_refused_with_their_line(save):
    with pytest.raises(InputError, match=r"line 3.*encoding"):
        topicflow.ingest(save("in.csv", "text\ncafé\n".encode() + b"caf\xe9\n"), encoding="utf-8")


@pytest.mark.parametrize("text", [*SAMPLES.values(), "I can’t log in, and won’t try again."], ids=len)
def test_a_damaged_byte_anywhere_in_utf8_is_refused_with_its_line(save, text):
    row = text.encode()
    for position in range(0, len(row), 5):
        damaged = row[:position] + b"\xff" + row[position + 1 :]
        with pytest.raises(InputError, match=r"line 3.*utf-8"):
            topicflow.ingest(save("in.csv", b"text\nFine\n" + damaged + b"\nFine too\n"))


@pytest.mark.parametrize("text", ["The café", "I said “no”", "I said no…", "Thanks 😀"])
def test_a_last_character_that_is_cut_off_is_refused_with_its_line(save, text):
    with pytest.raises(InputError, match=r"line 3.*utf-8"):
        topicflow.ingest(save("in.csv", f"text\nFine\n{text}".encode()[:-1]))


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.txt", "word " * 300, "longer than the limit"),
        ("a.csv", "text\n" + "word " * 300, "line 2: longer than the limit"),
        ("a.csv", 'text\n"' + "word\n" * 300 + '"', "line 2: a cell is longer than the limit"),
        ("a.jsonl", '{"text": "A", "deep": ' + "[" * 200 + "]" * 200 + "}", "nests over 100"),
        ("a.csv.gz", gzip.compress(b"text\n" + b"word\n" * 900_000), "unpacks to over"),
    ],
    ids=["file", "line", "cell", "nesting", "unpacked"],
)
def test_input_past_a_limit_is_refused(save, monkeypatch, name, content, message):
    monkeypatch.setattr(opening, "MAX_RECORD_CHARACTERS", 1000)
    monkeypatch.setattr(delimited, "MAX_RECORD_CHARACTERS", 1000)
    monkeypatch.setattr(opening, "_ALWAYS_ALLOWED_UNPACKED_BYTES", 1000)
    with pytest.raises(InputError, match=message):
        topicflow.ingest(save(name, content))
