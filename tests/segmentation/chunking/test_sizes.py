import pytest
from tokenizers import Tokenizer, models, pre_tokenizers, processors

from topicflow import ConfigError
from topicflow.segmentation.chunking.sizes import make_counter


@pytest.fixture
def truncating():
    tokenizer = Tokenizer(models.WordLevel({"[UNK]": 0, "[CLS]": 1}, unk_token="[UNK]"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer.post_processor = processors.TemplateProcessing(single="[CLS] $A", special_tokens=[("[CLS]", 1)])
    tokenizer.enable_truncation(3)
    tokenizer.enable_padding(length=3)
    return tokenizer


def test_a_hugging_face_tokenizer_counts_past_its_truncation(truncating, tmp_path):
    truncating.save(str(tmp_path / "tokenizer.json"))
    for source in truncating, tmp_path, str(tmp_path / "tokenizer.json"):
        counter = make_counter(source)
        assert counter.count(["a", "a b c d e"]).tolist() == [1, 5]
        assert counter.special == 1
    assert truncating.truncation is not None


def test_tiktoken_counts_text_that_spells_a_special_token(monkeypatch):
    tiktoken = pytest.importorskip("tiktoken")
    ranks = {bytes([byte]): byte for byte in range(256)}
    encoding = tiktoken.Encoding("bytes", pat_str=r"\S+|\s+", mergeable_ranks=ranks, special_tokens={"<|end|>": 256})
    monkeypatch.setitem(tiktoken.registry.ENCODINGS, "cl100k_base", encoding)
    for source in encoding, "tiktoken:cl100k_base", "tiktoken:text-embedding-3-small":
        assert make_counter(source).count_one("é <|end|>") == 10
    with pytest.raises(ConfigError, match="cl100k_base"):
        make_counter("tiktoken:cl100k")


def test_a_function_may_give_tokens_or_their_number():
    assert make_counter(str.split).count_one("a b c") == 3
    counter = make_counter(lambda text: len(text) + 2)
    assert (counter.count_one("abc"), counter.special) == (3, 2)


@pytest.mark.parametrize("tokenizer", [3, lambda text: {"input_ids": []}, __file__, "missing.json"])
def test_what_cannot_count_is_refused(tokenizer):
    with pytest.raises(ConfigError, match="okenizer"):
        make_counter(tokenizer)
