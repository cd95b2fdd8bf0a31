"""Splitting Chinese and Japanese, which are written with no spaces, into words."""

import re
from collections.abc import Iterator
from functools import cached_property
from typing import Any

from topicflow.errors import ConfigError

HAN_OR_KANA = re.compile(r"[\u3040-\u30ff\u3400-\u9fff]")
# A run of Chinese or Japanese, in lengths that the tokenisers accept.
UNSPACED_RUN = r"[\u3005\u3041-\u30fa\u30fc\u3400-\u9fff]{1,2000}"

_HAN = re.compile(r"[\u3400-\u9fff]")
_KANA = re.compile(r"[\u3040-\u30ff]")
_SCRIPT_RUN = re.compile(
    rf"{UNSPACED_RUN}"
    r"|[^\W\u3040-\u30ff\u3400-\u9fff]+"  # Letters and digits of other scripts.
    r"|\S"
)

# Sudachi's parts of speech that carry content: nouns, verbs, adjectives and adjectival nouns.
_JAPANESE_CONTENT = {"名詞", "動詞", "形容詞", "形状詞"}
# The kinds of those that do not: words that can be auxiliaries, and numerals.
_JAPANESE_NON_CONTENT = {"非自立可能", "数詞"}


class UnspacedSplitter:
    """Splits Chinese with jieba's rules, and Japanese with Sudachi if it is one of `languages`."""

    def __init__(self, languages: list[str]) -> None:
        self.languages = languages

    def is_japanese(self, text: str) -> bool:
        """Whether to read a text's Han characters as Japanese. In a corpus that also has Chinese, kana settle it."""
        if "ja" not in self.languages:
            return False
        return "zh" not in self.languages or bool(_KANA.search(text))

    def split(self, text: str, offset: int, is_japanese: bool) -> Iterator[tuple[int, str]]:
        """Yield (offset, token) for text that starts at `offset`. A Japanese function word is an empty token."""
        import rjieba

        for match in _SCRIPT_RUN.finditer(text):
            run = match[0]
            run_start = offset + match.start()
            if is_japanese and HAN_OR_KANA.match(run):
                for morpheme in self._japanese_tokenizer.tokenize(run):
                    yield run_start + morpheme.begin(), _japanese_word(morpheme)
            elif _HAN.search(run):
                for word, start, _ in rjieba.tokenize(run):
                    yield run_start + start, word
            else:
                yield run_start, run

    @cached_property
    def _japanese_tokenizer(self) -> Any:
        try:
            from sudachipy import Dictionary

            dictionary = Dictionary()
        except ImportError:
            raise ConfigError("Japanese text needs SudachiPy. Install topicflow with its extra: `.[ja]`.") from None
        # The method's name depends on the version of SudachiPy.
        make_tokenizer = getattr(dictionary, "tokenizer", None) or dictionary.create
        return make_tokenizer()


def _japanese_word(morpheme: Any) -> str:
    """The dictionary form of one of Sudachi's morphemes if it is a content word, and otherwise an empty string."""
    part_of_speech, kind = morpheme.part_of_speech()[:2]
    if part_of_speech in _JAPANESE_CONTENT and kind not in _JAPANESE_NON_CONTENT:
        return morpheme.dictionary_form()
    return ""
