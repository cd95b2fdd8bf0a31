"""Loading a spaCy pipeline, and giving it a text in a form that it reads quickly."""

import re
import warnings
from collections.abc import Iterator
from functools import cache
from typing import Any

from topicflow.errors import ConfigError
from topicflow.text.stop_words import language_folder

# spaCy keeps every form that it has met, and a large corpus has millions. It is loaded afresh after this many.
MAX_CACHED_FORMS = 400_000
# spaCy's tokenisers for these need other packages, so its language-neutral rules split them.
_LANGUAGES_WITH_NEUTRAL_RULES = {"zh", "ja", "ko", "vi", "th"}
# spaCy refuses a million characters, and slows well before that.
_MAX_BLOCK_LENGTH = 100_000
# Where to end a block, best first: at a paragraph, a sentence, a line or a word.
_BLOCK_SEPARATORS = ("\n\n", ". ", "。", "\n", " ")
# spaCy strips symbols from a token one at a time, which takes the square of their number.
_LONG_RUN_OF_SYMBOLS = re.compile(r"(?:[^\w\s]|_){500,}")


@cache
def load_pipeline(language: str, spacy_model: str | None) -> Any:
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

    has_rules = language not in _LANGUAGES_WITH_NEUTRAL_RULES and language_folder(language).is_dir()
    nlp = spacy.blank(language if has_rules else "xx")

    # Without the rules that split at hyphens, "e-mail" and "top-up" can be keywords.
    infixes = [rule for rule in nlp.Defaults.infixes or [] if not re.search(rule, "e-mail")]
    if infixes:
        nlp.tokenizer.infix_finditer = spacy.util.compile_infix_regex(infixes).finditer

    # The sentence rules read only this attribute, and working out the others takes most of a new form's time.
    nlp.vocab.lex_attr_getters = {spacy.attrs.IS_PUNCT: nlp.vocab.lex_attr_getters[spacy.attrs.IS_PUNCT]}
    nlp.tokenizer.max_cache_size = MAX_CACHED_FORMS
    return nlp


def lemmas(text: str, language: str, spacy_model: str) -> dict[tuple[int, str], str]:
    """The lemma that a trained pipeline gives to each token of a text, by the token's offset and form."""
    nlp = load_pipeline(language, spacy_model)
    lemma_of_token = {}
    for block_start, block in blocks(text):
        for token in nlp(block):
            if token.lemma_.strip():
                lemma_of_token[block_start + token.idx, token.text] = token.lemma_
    if len(nlp.vocab) > MAX_CACHED_FORMS:
        load_pipeline.cache_clear()
    return lemma_of_token


def blocks(text: str) -> Iterator[tuple[int, str]]:
    """Cut a text into blocks short enough for spaCy, and yield each as (offset, block)."""
    text = _LONG_RUN_OF_SYMBOLS.sub(lambda run: run[0][0].ljust(len(run[0])), text)
    start = 0
    while len(text) - start > _MAX_BLOCK_LENGTH:
        end = _block_end(text, start)
        yield start, text[start:end]
        start = end
    yield start, text[start:]


def _block_end(text: str, start: int) -> int:
    """The offset at which to end a block: at the best separator in its second half, or else at its full length."""
    limit = start + _MAX_BLOCK_LENGTH
    for separator in _BLOCK_SEPARATORS:
        offset = text.rfind(separator, start + _MAX_BLOCK_LENGTH // 2, limit)
        if offset >= 0:
            return offset + 1
    return limit
