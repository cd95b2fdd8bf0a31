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
    r"</?[a-zA-Z][\w:-]*(?:\s[^<>]{0,300})?/?>"  # An HTML or XML tag.
    r"|&#?\w{1,8};"  # An HTML entity.
    r"|\{\{?[@\w ]{1,40}\}\}?"  # A template's placeholder.
    r"|(?:https?://|www\.)\S+"  # A web address.
    r"|(?<![\w.+-])[\w.+-]{0,64}@[\w.-]+"  # An e-mail address, or a user's handle.
)
_HAN = re.compile(r"[\u3400-\u9fff]")
_HAN_OR_KANA = re.compile(r"[\u3040-\u30ff\u3400-\u9fff]")
_KANA = re.compile(r"[\u3040-\u30ff]")
_SCRIPT_RUN = re.compile(
    r"[\u3005\u3041-\u30fa\u30fc\u3400-\u9fff]{1,2000}"  # Chinese or Japanese, in lengths that the tokenisers accept.
    r"|[^\W\u3040-\u30ff\u3400-\u9fff]+"  # Letters and digits of other scripts.
    r"|\S"
)
# Punctuation that a word may have, as in "e-mail", "AT&T" and "C++".
_MARKS_IN_WORD = re.compile(r"(?<=\w)[-.&_](?=\w)|(?<=\w)(?:\+\+|#)$")

# Anything longer is a code or encoded data.
_MAX_WORD_LENGTH = 40
# spaCy keeps every form that it has met, and a large corpus has millions. It is loaded afresh after this many.
_MAX_CACHED_FORMS = 400_000
# spaCy's tokenisers for these need other packages, so its language-neutral rules split them.
_LANGUAGES_WITH_NEUTRAL_RULES = {"zh", "ja", "ko", "vi", "th"}
# Sudachi's parts of speech that carry content: nouns, verbs, adjectives and adjectival nouns.
_JAPANESE_CONTENT = {"名詞", "動詞", "形容詞", "形状詞"}
# The kinds of those that do not: words that can be auxiliaries, and numerals.
_JAPANESE_NON_CONTENT = {"非自立可能", "数詞"}


@dataclass(frozen=True)
class Analysis:
    """The sentences and words of one text.

    Attributes:
        sentence_starts: The character offset of each sentence, rising from 0.
        words: The words in their own case, stop words included, with a `BREAK` for anything else between them.
        offsets: The character offset of each entry of `words`.

    """

    sentence_starts: list[int]
    words: list[str]
    offsets: list[int]


class Analyzer:
    """Splits texts into sentences and words.

    The first of `languages` gives the sentence and token rules. Chinese and Japanese are split wherever they occur.
    `spacy_model` names an installed spaCy pipeline, whose lemmas then stand for the words. `keep` has tokens, in
    lower case, that count as words even if they look like numbers or codes.
    """

    def __init__(
        self, languages: Sequence[str] = ("en",), *, spacy_model: str | None = None, keep: Collection[str] = ()
    ) -> None:
        self.keep = keep
        self.languages = list(languages)
        self.spacy_model = spacy_model
        self._word_cache: dict[int, str] = {}

    def analyze(self, text: str) -> Analysis:
        """Find the sentences and words of a text."""
        nlp = self._spacy_pipeline()
        is_japanese = self._is_japanese(text)
        spacy_starts: list[int] = []
        words: list[str] = []
        offsets: list[int] = []
        for block_start, block in blocks(_blank_out_markup(text)):
            # Arrays, because making an object of each token takes longer than finding it.
            tokens = nlp(block).to_array(["ORTH", "LEMMA", "IDX", "SENT_START"])
            forms, lemmas, token_offsets, starts_sentence = tokens.T
            token_offsets += block_start
            spacy_starts += token_offsets[starts_sentence == 1].tolist()
            block_words = self._words_of_tokens(
                forms.tolist(), lemmas.tolist(), token_offsets.tolist(), nlp.vocab.strings, is_japanese
            )
            for offset, word in block_words:
                # A break is kept only after a word.
                if word or (words and words[-1]):
                    words.append(word)
                    offsets.append(offset)
        return Analysis(sentence_starts(text, spacy_starts), words, offsets)

    def _is_japanese(self, text: str) -> bool:
        """Whether to read Han characters as Japanese. In a corpus that also has Chinese, kana settle it."""
        if "ja" not in self.languages:
            return False
        return "zh" not in self.languages or bool(_KANA.search(text))

    def _spacy_pipeline(self) -> Any:
        """The spaCy pipeline, loaded afresh if it has met too many forms."""
        if len(self._word_cache) > _MAX_CACHED_FORMS:
            self._word_cache.clear()
            _load_pipeline.cache_clear()
        return _load_pipeline(self.languages[0], self.spacy_model)

    def _words_of_tokens(
        self, forms: list[int], lemmas: list[int], offsets: list[int], strings: Any, is_japanese: bool
    ) -> Iterator[tuple[int, str]]:
        """Yield (offset, word or `BREAK`) for spaCy's tokens.

        `forms` and `lemmas` are hashes in `strings`. A blank pipeline gives 0 for every lemma.
        """
        word_cache = self._word_cache
        for form, lemma, offset in zip(forms, lemmas, offsets, strict=True):
            key = form + lemma
            word = word_cache.get(key)
            if word is not None:
                yield offset, word
                continue
            token = strings[form]
            if token.isspace():
                if token.count("\n") > 1:
                    yield offset, BREAK
            elif not token.isascii() and _HAN_OR_KANA.search(token):
                for part_offset, part in self._split_unspaced(token, offset, is_japanese):
                    yield part_offset, self._word_or_break(part)
            else:
                word = self._word_or_break(strings[lemma or form])
                word_cache[key] = word
                yield offset, word

    def _word_or_break(self, token: str) -> str:
        """The token as a word if it is one or is listed in `keep`, and otherwise a break."""
        if word := _normalised_word(token):
            return word
        return token if token.lower() in self.keep else BREAK

    def _split_unspaced(self, text: str, offset: int, is_japanese: bool) -> Iterator[tuple[int, str]]:
        """Yield (offset, token) for text that starts at `offset` and has Chinese or Japanese in it."""
        import rjieba

        for match in _SCRIPT_RUN.finditer(text):
            run = match[0]
            run_start = offset + match.start()
            if is_japanese and _HAN_OR_KANA.match(run):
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


def check_languages(codes: Sequence[str]) -> list[str]:
    """Return the codes as a list, or raise `ConfigError` if one does not look like a language code."""
    for code in codes:
        if not re.fullmatch("[a-z]{2,3}", code):
            raise ConfigError(f"text.languages: {code!r} is not a language code. Use ISO 639-1, such as en, de or zh.")
    return list(codes)


def has_words(text: str) -> bool:
    """Whether a text has any letter or digit."""
    return any(map(str.isalnum, text))


def reason_to_skip(text: str) -> str | None:
    """Why a text can have no topic, or None if it can have one."""
    if has_words(text):
        return None
    return "no words" if text.strip() else "empty text"


def _blank_out_markup(text: str) -> str:
    """Replace each piece of markup by a bar, which reads as a break, padded with spaces to keep every offset true."""
    return _MARKUP.sub(lambda match: "|".center(len(match[0])), text)


def _japanese_word(morpheme: Any) -> str:
    """The dictionary form of one of Sudachi's morphemes if it is a content word, and otherwise a break."""
    part_of_speech, kind = morpheme.part_of_speech()[:2]
    if part_of_speech in _JAPANESE_CONTENT and kind not in _JAPANESE_NON_CONTENT:
        return morpheme.dictionary_form()
    return BREAK


@lru_cache(maxsize=200_000)
def _normalised_word(token: str) -> str:
    """The token in Unicode's NFKC form if it is a word, and otherwise a break."""
    if token.isascii() and token.isalpha():
        return token if len(token) <= _MAX_WORD_LENGTH else BREAK
    word = unicodedata.normalize("NFKC", token)
    return word if _is_word(word) and len(word) <= _MAX_WORD_LENGTH else BREAK


def _is_word(token: str) -> bool:
    """Whether a token starts with a letter, has only letters and digits, and is at most half digits."""
    categories = [unicodedata.category(character)[0] for character in _MARKS_IN_WORD.sub("", token)]
    if not categories or categories[0] != "L":
        return False
    # Combining marks (M) count as letters: Indic scripts write their vowels with them.
    return set(categories) <= {"L", "M", "N"} and categories.count("N") <= len(categories) / 2


@cache
def _load_pipeline(language: str, spacy_model: str | None) -> Any:
    """A spaCy pipeline that finds tokens and sentences: the named one, or else the language's blank one."""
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
        nlp = _blank_pipeline(language)
    if not nlp.has_pipe("sentencizer"):
        nlp.add_pipe("sentencizer")
    return nlp


def _blank_pipeline(language: str) -> Any:
    """A spaCy pipeline with only a language's token rules, which needs no download."""
    import spacy

    if language == "th":
        notify("Thai is split at spaces only, so keywords may be clauses.")
    has_rules = language not in _LANGUAGES_WITH_NEUTRAL_RULES and language_folder(language).is_dir()
    nlp = spacy.blank(language if has_rules else "xx")

    # Without the rules that split at hyphens, "e-mail" and "top-up" can be keywords.
    infixes = [rule for rule in nlp.Defaults.infixes or [] if not re.search(rule, "e-mail")]
    if infixes:
        nlp.tokenizer.infix_finditer = spacy.util.compile_infix_regex(infixes).finditer

    # The sentence rules read only this attribute, and working out the others takes most of a new form's time.
    nlp.vocab.lex_attr_getters = {spacy.attrs.IS_PUNCT: nlp.vocab.lex_attr_getters[spacy.attrs.IS_PUNCT]}
    nlp.tokenizer.max_cache_size = _MAX_CACHED_FORMS
    return nlp
