"""Junk detection: non-answers such as "n/a", and the template that copies of one automatic notice share."""

import re

# "Good", "fine" and "everything" are left out: they answer the question.
_NON_ANSWERS_BY_LANGUAGE = {
    "en": "n/a, na, n.a., not applicable, none, nil, null, nan, nothing, no, nope, nah, no comment, no comments, "
    "no further comment, no further comments, nothing to add, nothing to say, nothing else, nothing really, "
    "nothing much, nothing at all, nothing more, nothing comes to mind, nothing in particular, nothing at this time, "
    "not at this time, none at this time, none at all, not really, no thanks, no thank you, no idea, no opinion, "
    "did not answer, not answered, unanswered, declined to answer, skipped, not stated, not provided, "
    "no answer, no response, no suggestions, no feedback, idk, dk, dunno, don't know, i don't know, do not know, "
    "i do not know, not sure, i'm not sure, unsure, unknown, can't say, can't think of anything, "
    "i can't think of anything, prefer not to say, see above, as above, same as above, ok, okay, yes, test, testing, "
    "asdf, asdfgh, qwerty, abc, blank, empty, skip, pass, tbd",
    "de": "nein, nichts, nix, keine, k.a., keine angabe, keine ahnung, kein kommentar, weiß nicht, entfällt",
    "fr": "non, rien, aucun, aucune, ras, r.a.s., néant, rien à dire, rien à signaler, je ne sais pas, nsp, "
    "pas de commentaire, sans commentaire",
    "es": "nada, ninguno, ninguna, no sé, no se, ns/nc, no aplica, sin comentarios, nada que añadir",
    "pt": "não, nao, nenhum, nenhuma, não sei, nada a declarar, sem comentários",
    "it": "niente, nulla, nessuno, nessuna, non so, nessun commento",
    "nl": "nee, niets, niks, geen, n.v.t., weet niet, geen idee, geen commentaar, geen opmerkingen",
    "sv": "nej, inget, ingenting, vet ej, vet inte",
    "pl": "nie, nic, brak, brak uwag, nie wiem, nie dotyczy",
    "ru": "нет, ничего, не знаю, без комментариев",
    "tr": "yok, hayır, bilmiyorum, yorum yok",
    "zh": "无, 無, 没有, 沒有, 暂无, 不知道, 没意见",
    "ja": "なし, 無し, 特になし, 特に無し, 特にない, 特にありません, わからない",
    "ko": "없음, 없다, 없습니다, 모름",
}

NON_ANSWERS = [answer for answers in _NON_ANSWERS_BY_LANGUAGE.values() for answer in answers.split(", ")]

# No non-answer is longer, even with punctuation around it.
_LONGEST = 50

_ONE_LETTER_REPEATED = re.compile(r"([a-z])\1*+")

# A run of letters and digits. Marks count as letters, since Indic and Thai scripts write their vowels with them.
_TOKEN = re.compile(r"[\u3040-\u30ff\u3400-\u9fff]|(?:[^\W_\u3040-\u30ff\u3400-\u9fff]|[\u0300-\u036f\u0900-\u0e7f])++")

_DIGIT = re.compile(r"\d")

# Turns letters to lower case, and all but letters and digits to spaces.
_ASCII_WORDS = bytes(ord(chr(code).lower() if code < 128 and chr(code).isalnum() else " ") for code in range(256))


def template_words(text: str) -> list[str]:
    """Return a text's words in lower case, without any that has a digit. A Chinese or Japanese character is a word."""
    if text.isascii():
        # Several times quicker than the pattern.
        words = text.encode().translate(_ASCII_WORDS).decode().split()
    else:
        words = _TOKEN.findall(text.casefold())
    if "".join(words).isalpha():
        return words
    return [word for word in words if word.isalpha() or not _DIGIT.search(word)]


def template(text: str) -> str:
    """Return a text's template: its words, which texts share if they differ only in numbers, case and punctuation."""
    return " ".join(template_words(text))


_LETTERS_OF_NON_ANSWERS = {"".join(template_words(answer)) for answer in NON_ANSWERS}


def as_non_answer(text: str) -> str | None:
    """Return a non-answer in lower case and without its closing punctuation, or None for any other text."""
    if len(text) > _LONGEST or any(map(str.isdigit, text)):
        return None
    letters = "".join(template_words(text))
    # "C" and "R" may be answers, and "x" and "aaa" are not.
    is_scribble = _ONE_LETTER_REPEATED.fullmatch(letters) and (len(letters) > 2 or letters[0] == "x")
    if letters in _LETTERS_OF_NON_ANSWERS or is_scribble:
        return " ".join(text.lower().split()).rstrip(".!?。！ ")
    return None
