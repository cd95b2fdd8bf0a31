"""Splitting a text into sentences and words, by language and with no download."""

import re
import unicodedata
import warnings
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache
from typing import Any

from topicflow.errors import ConfigError
from topicflow.notices import notify
from topicflow.text.sentences import blocks, sentence_starts
from topicflow.text.stop_words import language_folder

# Stands for punctuation, numbers and markup in a list of words: no phrase may cross it.
BREAK = ""

_MARKUP = re.compile(
    r"</?[a-zA-Z][\w:-]*(?:\s[^<>]{0,300})?/?>|&#?\w{1,8};|\{\{?[@\w ]{1,40}\}\}?|(?:https?://|www\.)\S+"
    r"|(?<![\w.+-])[\w.+-]{0,64}@[\w.-]+"
)
_HAN = re.compile(r"[\u3400-\u9fff]")
_HAN_OR_KANA = re.compile(r"[\u3040-\u30ff\u3400-\u9fff]")
_KANA = re.compile(r"[\u3040-\u30ff]")
_CJK_RUN = re.compile(r"[\u3005\u3041-\u30fa\u30fc\u3400-\u9fff]{1,2000}|[^\W\u3040-\u30ff\u3400-\u9fff]+|\S")
_INNER_MARKS = re.compile(r"(?<=\w)[-.&_](?=\w)|(?<=\w)(?:\+\+|#)$")
_LONGEST_WORD = 40
_MOST_FORMS = 400_000
# spaCy's tokenisers for these need other packages, so its language-neutral rules split them.
_NEUTRAL_RULES = {"zh", "ja", "ko", "vi", "th"}
_JAPANESE_CONTENT = {"名詞", "動詞", "形容詞", "形状詞"}


@dataclass(frozen=True)
class Analysis:
    """`words` keep their case and include stop words; `offsets` say where each starts."""

    sentence_starts: list[int]
    words: list[str]
    offsets: list[int]


class Analyzer:
    """The first language gives the sentence and token rules. Chinese and Japanese are split wherever they occur."""

    def __init__(
        self, languages: Sequence[str] = ("en",), *, spacy_model: str | None = None, keep: Collection[str] = ()
    ) -> None:
        """`keep` has tokens, in lower case, that count as words even if they look like numbers or codes."""
        self.keep = keep
        self.languages = list(languages)
        self.spacy_model = spacy_model
        self._readings: dict[int, str] = {}

    def analyze(self, text: str) -> Analysis:
        # Spaces of the same length keep every offset true.
        plain = _MARKUP.sub(lambda match: "|".center(len(match[0])), text)
        nlp, proposed = self._nlp(), []
        words: list[str] = []
        offsets: list[int] = []
        japanese = "ja" in self.languages and ("zh" not in self.languages or bool(_KANA.search(text)))
        for start, block in blocks(plain):
            # Arrays, because making an object of each token takes longer than finding it.
            forms, lemmas, places, opens = nlp(block).to_array(["ORTH", "LEMMA", "IDX", "SENT_START"]).T
            places += start
            proposed += places[opens == 1].tolist()
            for offset, word in self._words(
                forms.tolist(), lemmas.tolist(), places.tolist(), nlp.vocab.strings, japanese
            ):
                if word or (words and words[-1]):
                    words.append(word)
                    offsets.append(offset)
        return Analysis(sentence_starts(text, proposed), words, offsets)

    def _nlp(self) -> Any:
        if len(self._readings) > _MOST_FORMS:
            # spaCy keeps every form that it has met, and a large corpus has millions.
            self._readings.clear()
            _pipeline.cache_clear()
        return _pipeline(self.languages[0], self.spacy_model)

    def _words(
        self, forms: list[int], lemmas: list[int], offsets: list[int], strings: Any, japanese: bool
    ) -> Iterator[tuple[int, str]]:
        """`forms` and `lemmas` are hashes in `strings`. A blank pipeline gives 0 for every lemma."""
        readings = self._readings
        for form, lemma, offset in zip(forms, lemmas, offsets, strict=True):
            if (word := readings.get(form + lemma)) is not None:
                yield offset, word
            elif (token := strings[form]).isspace():
                if token.count("\n") > 1:
                    yield offset, BREAK
            elif not token.isascii() and _HAN_OR_KANA.search(token):
                yield from ((at, self._read(part)) for at, part in self._unspaced(token, offset, japanese))
            else:
                yield offset, readings.setdefault(form + lemma, self._read(strings[lemma or form]))

    def _read(self, token: str) -> str:
        return _clean(token) or (token if token.lower() in self.keep else BREAK)

    def _unspaced(self, text: str, offset: int, japanese: bool) -> Iterator[tuple[int, str]]:
        import rjieba

        for run in _CJK_RUN.finditer(text):
            at = offset + run.start()
            if japanese and _HAN_OR_KANA.match(run[0]):
                for piece in self._sudachi.tokenize(run[0]):
                    kind = piece.part_of_speech()
                    content = kind[0] in _JAPANESE_CONTENT and kind[1] not in ("非自立可能", "数詞")
                    yield at + piece.begin(), piece.dictionary_form() if content else BREAK
            elif _HAN.search(run[0]):
                yield from ((at + start, word) for word, start, _ in rjieba.tokenize(run[0]))
            else:
                yield at, run[0]

    @cached_property
    def _sudachi(self) -> Any:
        try:
            from sudachipy import Dictionary

            dictionary = Dictionary()
        except ImportError:
            raise ConfigError("Japanese text needs SudachiPy. Install topicflow with its extra: `.[ja]`.") from None
        return (getattr(dictionary, "tokenizer", None) or dictionary.create)()


@cache
def _pipeline(code: str, spacy_model: str | None) -> Any:
    with warnings.catch_warnings():  # spaCy's import adds filters of its own.
        import spacy

    if spacy_model:
        try:
            nlp = spacy.load(spacy_model, exclude=["ner", "parser", "senter"])
        except OSError:
            raise ConfigError(
                f"text.spacy_model: spaCy cannot find {spacy_model!r}. Install it, or leave the setting out."
            ) from None
    else:
        if code == "th":
            notify("Thai is split at spaces only, so keywords may be clauses.")
        nlp = spacy.blank(code if code not in _NEUTRAL_RULES and language_folder(code).is_dir() else "xx")
        if infixes := [rule for rule in nlp.Defaults.infixes or [] if not re.search(rule, "e-mail")]:
            # Left whole, "e-mail" and "top-up" can be keywords.
            nlp.tokenizer.infix_finditer = spacy.util.compile_infix_regex(infixes).finditer
        # The sentence rules read only this attribute, and working out the others takes most of a new form's time.
        nlp.vocab.lex_attr_getters = {spacy.attrs.IS_PUNCT: nlp.vocab.lex_attr_getters[spacy.attrs.IS_PUNCT]}
        nlp.tokenizer.max_cache_size = _MOST_FORMS
    if not nlp.has_pipe("sentencizer"):
        nlp.add_pipe("sentencizer")
    return nlp


def check_languages(codes: Sequence[str]) -> list[str]:
    for code in codes:
        if not re.fullmatch("[a-z]{2,3}", code):
            raise ConfigError(f"text.languages: {code!r} is not a language code. Use ISO 639-1, such as en, de or zh.")
    return list(codes)


def has_words(text: str) -> bool:
    return any(map(str.isalnum, text))


def reason_to_skip(text: str) -> str | None:
    return None if has_words(text) else "no words" if text.strip() else "empty text"


@lru_cache(maxsize=200_000)
def _clean(token: str) -> str:
    """The token in composed form if it is a word, and otherwise a break."""
    if token.isascii() and token.isalpha():
        return token if len(token) <= _LONGEST_WORD else BREAK
    word = unicodedata.normalize("NFKC", token)
    kinds = [unicodedata.category(character)[0] for character in _INNER_MARKS.sub("", word)]
    # Marks count as letters: Indic scripts write their vowels with them.
    is_word = kinds and kinds[0] == "L" and set(kinds) <= {"L", "M", "N"} and kinds.count("N") <= len(kinds) / 2
    return word if is_word and len(word) <= _LONGEST_WORD else BREAK
