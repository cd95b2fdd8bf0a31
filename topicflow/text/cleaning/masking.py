"""Masking personal data in text that is shown or sent: addresses, credentials, and phone, card, account and id numbers.

A number is judged by its checksum, its form and the word before it, so that dates, amounts and order numbers stay.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace

from topicflow.text.cleaning.spans import Span, has_any, without_overlaps

# What stands for each letter and digit of masked data.
MASK = "•"

# Domains that serve only mail. They give an address away even if its sign is spelled out, or its ending is missing.
_MAIL_PROVIDER = r"(?:gmail|googlemail|hotmail|gmx|protonmail)"
_SPELLED_AT = re.compile(f" at {_MAIL_PROVIDER}")
_AT = re.compile(
    r"[@＠](?!\dx\.(?:png|jpe?g|gif|webp|svg)\b)"  # Not the scale of an image, as in icon@2x.png.
    r"|%40|&(?:#0*64|#x0*40|commat);|[\[({]at[\])}]"
    rf"|(?<= )at(?= [\w-]+ dot | {_MAIL_PROVIDER}\.)",
    re.IGNORECASE,
)
# Chinese and Japanese put no space beside an address, so their characters are no part of one.
_LETTER = r"[^\W\u2e80-\ud7af]"
_MAILBOX = re.compile(rf"(?:{_LETTER}|[.%+'\\-])+ ?\Z")
_DOMAIN = re.compile(
    rf" ?(?:(?:{_LETTER}|-){{1,63}}+(?:\.| ?[\[({{](?:dot|\.)[\])}}] ?| dot )){{1,8}}(?:(?!\d){_LETTER}){{2,24}}"
    rf"|(?:{_LETTER}|-){{1,63}}+(?:,| \. ?|\. |\.\.)(?:com|org|net|edu|gov)(?![a-z])"  # A mistyped dot.
    rf"|(?:{_MAIL_PROVIDER}|outlook|yahoo|icloud|aol)(?![a-z])",
    re.IGNORECASE,
)
# The longest that the mail standard allows.
_MAILBOX_LENGTH = 64
_LOGIN_IN_URL = re.compile(r"://([^\s/]{1,256}|[^\s/:]{1,64}:(?!\d+/)\S{1,256})@")
_SECRET_IN_URL = re.compile(
    r"[?&;#][\w-]{0,30}(?:token|key|secret|password|passwd|pwd|pass|auth|sig|signature|session|sessionid)"
    r"=([^\s&;\"'<>]+)",
    re.IGNORECASE,
)
# A value with a digit in it after a word such as "password:", so that "password: forgotten" stays.
_LABELLED_SECRET = re.compile(
    r"(?:(?:pass(?:word|wort|code|wd)|secret|api[ _-]?key|token)[\"']? ?[:=] ?|(?:password|passcode|api key) is )[\"']?"
    r"(?![\d.-]++[a-z]*+[-\s]\w)(?=[^\s&]{0,200}\d)([^\s&\"']{6,})"
    r"|\b(?:cv[vc]2?|pin|security code)(?: (?:code|number))?(?: is)?[ :=#]{0,3}(\d{3,6})\b(?![-./:,]\d)"
    r"|\bbearer (?=[\w.~+/-]{0,200}\d)([\w.~+/-]{16,})",
    re.IGNORECASE,
)
# Most texts have none of these, and are spared that search.
_SECRET_WORDS = ("passw", "passc", "secret", "token", "cvv", "cvc", "security code", "bearer")
_SECRET_HINTS = [re.compile(r"api.?key"), re.compile(r"pin[^a-z]")]
# The prefixes of keys from OpenAI, Stripe, GitHub, Hugging Face, Slack, AWS and Google, and of JSON Web Tokens.
_API_KEY = re.compile(
    r"\b(?:sk-|[sr]k_(?:live|test)_|gh[pousr]_|github_pat_|hf_|xox[abp]-|AKIA|AIza|eyJ)"
    r"(?=[\w-]{0,200}[A-Z])[\w-]{16,}+(?:\.[\w-]{8,}+){0,2}"
)

# Six digits close together, or a card's last four. The slower searches read only the text round these.
_MANY_DIGITS = re.compile(r"\d(?:(?:\D{0,7}+\d){5,}+|(?:(?<=[*xX]\d)|(?<=[*xX][ -]\d))\d{3})")
_END = r"(?![A-Za-z\d])"
_GAP = r"(?:[^\S\n]{0,2}[-‐‑–—/][^\S\n]{0,2}|[^\S\n]{1,2}|\.|&nbsp;)"
_IBAN = re.compile(rf"(?<![A-Za-z\d])[A-Za-z]{{2}}\d\d(?:[\s-]?[A-Za-z\d]{{4}}){{2,7}}(?:[\s-]?[A-Z\d]{{1,3}})?{_END}")
_CARD = re.compile(
    # A card may follow a comma, as in a list or a pasted row, but is no decimal's fraction.
    r"(?<![A-Za-z\d])(?<!\d\.)(?<!\b\d,)"
    rf"(?=(\d{{13,19}}|\d{{4}}(?:(?:(?:{_GAP}|\r?\n)\d{{4}}){{3}}|{_GAP}\d{{6}}{_GAP}\d{{4,5}})){_END})"
)
# Forms that are personal whatever stands before them.
_UNMISTAKABLE = re.compile(
    r"(?<![A-Za-z\d])(?:"
    rf"\(?[+＋] ?(?!\d+\.\d+(?![.\d]))(?=(?:\D{{0,3}}\d){{8}})"  # An international phone,
    rf"\d++(?:(?:\) ?|{_GAP}?\(|{_GAP})(?!20\d\d-[01]\d-)\d++(?!:\d)){{0,7}}"  # in up to eight groups.
    rf"|(?:1{_GAP}?)?(?:\(\d{{3}}\){_GAP}?|[2-9]\d\d[-.‐‑–])\d{{3}}{_GAP}\d{{4}}(?!\d)"  # A North American phone.
    r"|(?<!\d-)\d{3}[-‐‑–]\d\d[-‐‑–]\d{4}(?!-?\d)"  # A US social security number.
    rf"|(?:[A-Z]{{2}}(?: ?\d\d){{3}} ?[A-D]"  # A British national insurance number.
    r"|\d{3}\.\d{3}\.\d{3}-\d\d"  # A Brazilian CPF.
    r"|(?:\d{8}|[XYZ]-?\d{7})-?[A-Z]"  # A Spanish DNI or NIE.
    r"|[A-Z]{6}\d\d[A-Z]\d\d[A-Z]\d{3}[A-Z]"  # An Italian fiscal code.
    r"|[12] \d\d \d\d \d[\dAB] \d{3} \d{3}(?: \d\d)?"  # A French social security number.
    r"|\d{6}(?:19|20)\d\d[01]\d[0-3]\d{4}[\dX]"  # A Chinese resident's number.
    rf"|(?:\d{{4,6}}[ -]?)?(?:[*xX]{{4,12}}[ -]?){{1,3}}\d{{4}}){_END}"  # A card number's last digits.
    r")"
)
# Forms that are not, and that must not run together with a number beside them.
_ORDINARY = re.compile(
    r"(?<![\dA-Za-z])(?<!\d[-./])(?:"
    r"(?:1[5-9]|20)\d\d[-./][01]?\d[-./][0-3]?\d"  # A date, year first
    r"|[0-3]?\d(?P<mark>[-./])[0-3]?\d(?P=mark)(?:(?:19|20)\d\d|\d\d)"  # or last.
    r"|\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)?"  # A time.
    r"|(?!\d{7,}\.0\b)(?:0|[1-9]\d*)\.\d+"  # A decimal.
    r"|\d{1,3}(?:,\d{3}){1,6}(?:\.\d+)?|\d{1,6}(?:[. ]\d{3}){0,6},\d\d?"  # An amount.
    r"|(?:[12]?\d?\d\.){3}[12]?\d?\d"  # An IP address.
    r"|[1-9]\d{0,3}\.(?:\d(?:\.\d+){1,2}|\d\d\.\d{4,})"  # A version.
    r")(?![./]?\d)(?!-\d++(?![-.:/,]\d))"
    r"|(?<![\d)])(?<!\d[- ./])(?:(?:1[5-9]|20)\d\d(?: ?[-–/] ?| )){1,20}(?:1[5-9]|20)\d\d(?![- ./]?\d)"  # Years.
    r"|(?<!\d)97[89](?:-\d+){3}-\d(?!\d)"  # An ISBN.
    r"|[\da-fA-F]{8}(?:-[\da-fA-F]{4}){3}-[\da-fA-F]{12}"  # A UUID.
)
_NUMBER = re.compile(rf"(?<!\d)(?:\((?=\d+\)))?\d++(?:(?:\){_GAP}?| ?\(|{_GAP})\d{{2,}}+){{0,11}}")

# Words that say what the number after them is, in English and the larger western European languages.
_PERSONAL_WORDS = (
    r"(?:tele|cell)?phone|tel|telefon\w*|tel[eé]fono|t[eé]l[eé]phone|t[eé]l|mobile?|m[oó]vil|cell|celular|handy\w*|fax"
    r"|call|ring|dial|whatsapp|sms|(?:reach|text|contact) (?:me|us)|my number|msisdn|rufnummer"
    r"|account|acct?|a/?c|iban|sort code|routing|bsb|konto\w*|compte|cuenta|conta|conto|rekening\w*"
    r"|card|visa|mastercard|amex|\w*karte\w*|carte|tarjeta"
    r"|ssn|social security|national insurance|national id|nhs|passport|licen[cs]e|tax id|taxpayer|medicare|aadhaar"
    r"|dni|nie|cpf|bsn|pesel|personnummer|steuer-?id|\w*ausweis\w*|reisepass|passeport|pasaporte"
)
_ORDINARY_WORDS = (
    r"orders?|tickets?|invoices?|case|issue|ref|reference|booking|confirmation|tracking|parcel|shipment|transaction"
    r"|receipt|serial|sku|item|part|product|model|isbn|issn|ean|upc|doi|pmid|version|build|release|error|code|job|po"
    r"|pages?|pp|bestell\w*|auftrag\w*|rechnung\w*|commande|facture|pedido|factura|ordine|fattura"
)
# Unlike "account reference", "account balance" is followed by an ordinary number.
_AMOUNT_WORDS = (
    r"amount|total|price|cost|balance|limit|fee|revenue|sales|budget|population|count|views|size|bytes|quantity"
    r"|value|duration|date|timestamp|charged|paid|usd|eur|gbp|chf|jpy|inr"
)
_PERSONAL_LABEL = re.compile(
    rf"(?:(?<![a-z])(?:{_PERSONAL_WORDS})(?![a-z])|电话|手机|電話|携帯|账号|口座)"
    r"[^\w\n!?]*+(?:n[or]\.\s*)?(?:[^\W\d]++[^\w\n.!?]*+){0,3}\Z",
    re.IGNORECASE,
)
_ORDINARY_LABEL = re.compile(
    rf"(?:\b(?:(?<!sort )(?<!account )(?:{_ORDINARY_WORDS})|{_AMOUNT_WORDS})"
    r"(?:\W{1,2}(?:numbers?|num|no|nr|ids?|is|are|was|of))*[\s.:=#-]*"
    r"|\b(?:orders|tickets|invoices)[\s:#]++(?:\d++(?:, |,? and | or )#?)+"  # A list of them.
    r"|[$€£¥₹] ?)\Z",
    re.IGNORECASE,
)
# The letters or the sign with which a code such as INV-2024001234 begins.
_CODE_PREFIX = re.compile(r"(?:[A-Za-z]|[A-Z]-|[#=])\Z")
_UNIT = re.compile(
    r" ?(?:[%$€£¥₹]|(?:usd|eur|gbp|euros?|dollars?|pounds?|bytes?|[kmgt]b|ms|km|kg|seconds|miles|units|points|rows"
    r"|records|people|users|views|items|times|words|tokens|shares)\b)",
    re.IGNORECASE,
)
# Room for a label and three more words.
_LABEL_CHARACTERS = 48
# Room for a unit, or the letters that end an IBAN.
_UNIT_CHARACTERS = 12

# After a word such as "account", a number of this many digits is personal. Shorter ones are years and amounts.
_FEWEST_LABELLED_DIGITS = 6
# With no such word, these are the lengths of national phone, account and id numbers.
_UNLABELLED_DIGITS = range(9, 13)
_LOCAL_PHONE = re.compile(r"\d{3,4}[-‐‑– ]\d{4}|\d\d(?: \d\d){3}|\(\d+\).*")
_UNIX_TIME = re.compile(r"1\d{9}")

_CUT_ENDING = re.compile(r"(?:(?=\S*\d)[!-~]++\s+)*+[!-~À-ɏ]*+…\Z")
# What could be the start of an address, or of a number that is longer than a year or a price.
_COULD_BE_PERSONAL = re.compile(r"[@＠]|[^\W\d][._]\w|(?:\d\D{0,2}){5}")
# More than any address or number takes.
_ENDING_CHARACTERS = 100


def mask_personal(text: str, label: str = "") -> str:
    """Put a dot in place of each letter and digit of personal data. The length, and so every offset, stays.

    `label` says what the text is, as the name of a column does.
    """
    if label and (_MANY_DIGITS.search(text) or _LABELLED_SECRET.search(f"{label}: {text}")):
        words = re.sub(r"_|(?<=[a-z])(?=[A-Z])", " ", label)
        return mask_personal(f"{words}: {text}")[len(words) + 2 :]
    return mask_spans(text, [*address_spans(text), *secret_spans(text), *_number_spans(text)])


def mask_spans(text: str, spans: Iterable[Span]) -> str:
    """Put a dot in place of each letter and digit in these spans."""
    parts = []
    position = 0
    for span in without_overlaps(spans):
        parts.append(text[position : span.start])
        parts.append(re.sub(r"\w", MASK, text[span.start : span.end]))
        position = span.end
    return "".join([*parts, text[position:]])


def mask_excerpt(excerpt: str) -> str:
    """Mask a text that has already been cut. Half an address or number would not be found, so such an ending goes."""
    masked = mask_personal(excerpt)
    if _COULD_BE_PERSONAL.search(_cut_ending(excerpt)):
        return masked.removesuffix(_cut_ending(masked)).rstrip() + "…"
    return masked


def _cut_ending(excerpt: str) -> str:
    """Return an excerpt's last word and ellipsis, with any numbers just before them, or "" if it was not cut."""
    ending = _CUT_ENDING.search(excerpt[-_ENDING_CHARACTERS:]) if excerpt.endswith("…") else None
    return ending[0] if ending else ""


def _span(start: int, end: int) -> Span:
    return Span(start, end, "personal")


def address_spans(text: str) -> Iterator[Span]:
    """Find e-mail addresses."""
    lowered = text.lower()
    signs = ("@", "＠", "%40", "&#", "&commat;", "at]", "at)", "at}", " dot ")
    if has_any(lowered, signs) or _SPELLED_AT.search(lowered):
        for at in _AT.finditer(text):
            domain = _DOMAIN.match(text, at.end())
            mailbox = domain and _MAILBOX.search(text, max(0, at.start() - _MAILBOX_LENGTH), at.start())
            # In "ask @ann.lee", the sign begins a handle.
            if domain and mailbox and (mailbox[0].endswith(" ") == domain[0].startswith(" ") or at[0] != "@"):
                yield _span(mailbox.start(), domain.end())


def secret_spans(text: str) -> Iterator[Span]:
    """Find passwords, keys and security codes, and the logins in URLs."""
    lowered = text.lower()
    if has_any(lowered, _SECRET_WORDS) or any(hint.search(lowered) for hint in _SECRET_HINTS):
        yield from (_span(*match.span(match.lastindex or 0)) for match in _LABELLED_SECRET.finditer(text))
    if has_any(text, ("_", "sk-", "xox", "AKIA", "AIza", "eyJ")):
        yield from (_span(*match.span()) for match in _API_KEY.finditer(text))
    if "://" in text:
        yield from (_span(*match.span(1)) for match in _LOGIN_IN_URL.finditer(text))
    if "=" in text:
        yield from (_span(*match.span(1)) for match in _SECRET_IN_URL.finditer(text))


def _number_spans(text: str) -> Iterator[Span]:
    """Find phone, card, account and id numbers."""
    stretches: list[list[int]] = []
    for digits in _MANY_DIGITS.finditer(text):
        if not stretches or digits.start() - _LABEL_CHARACTERS > stretches[-1][1]:
            stretches.append([max(0, digits.start() - _LABEL_CHARACTERS), 0])
        stretches[-1][1] = digits.end() + _UNIT_CHARACTERS
    for start, end in stretches:
        for span in _numbers_in(text[start:end]):
            yield _span(start + span.start, start + span.end)


def _numbers_in(text: str) -> Iterator[Span]:
    """Find personal numbers: first by checksum or unmistakable form, and then by context."""
    certain = [_span(*match.span()) for match in _UNMISTAKABLE.finditer(text)]
    certain += [_span(*match.span(1)) for match in _CARD.finditer(text) if _is_card(text, *match.span(1))]
    certain += filter(None, map(_iban_span, _IBAN.finditer(text)))
    yield from certain

    rest = mask_spans(text, certain)
    rest = _ORDINARY.sub(lambda match: match[0] if _is_sort_code(match) else MASK * len(match[0]), rest)
    for match in _NUMBER.finditer(rest):
        if _is_personal(rest, *match.span()):
            yield _with_letters(rest, _span(*match.span()))
        elif " " in match[0]:
            # Two numbers may stand side by side.
            parts = (_span(match.start() + part.start(), match.start() + part.end()) for part in _parts(match[0]))
            yield from (part for part in parts if _is_personal(rest, part.start, part.end))


def _parts(number: str) -> Iterator[re.Match]:
    return re.finditer(r"\S{7,}", number)


def _before(text: str, start: int) -> str:
    return text[max(0, start - _LABEL_CHARACTERS) : start]


def _is_sort_code(match: re.Match) -> bool:
    """Whether what looks like a date is a British bank's sort code."""
    return bool(match["mark"]) and "sort code" in _before(match.string, match.start())[-16:].lower()


def _with_letters(text: str, span: Span) -> Span:
    """Widen a number to the capitals that it begins with, as a passport's does."""
    capitals = re.search(r"(?<![A-Za-z])[A-Z]{1,3}\Z", _before(text, span.start))
    return replace(span, start=span.start - len(capitals[0])) if capitals else span


def _iban_span(match: re.Match) -> Span | None:
    """Return the span of the IBAN that a match starts with, by its checksum or its groups of four, or None."""
    for end in range(len(match[0]), 14, -1):
        iban = re.sub(r"[\s-]", "", match[0][:end])
        is_whole = end == len(match[0]) or not match[0][end].isalnum()
        # ISO 7064, mod 97-10.
        if is_whole and len(iban) >= 15 and int("".join(str(int(sign, 36)) for sign in iban[4:] + iban[:4])) % 97 == 1:
            return _span(match.start(), match.start() + end)
    is_in_groups = re.match(r"[A-Z]{2}\d\d [A-Z\d]{4} \d{4} \d", match[0])
    return _span(*match.span()) if is_in_groups else None


def _is_card(text: str, start: int, end: int) -> bool:
    """Whether a number is a card's: by first digit and Luhn checksum, or by its form if no label says otherwise."""
    number = text[start:end]
    digits = [int(digit) for digit in re.findall(r"\d", number)]
    groups = re.findall(r"\d+", number)
    if len(groups) > 1 and all(1500 <= int(group) < 2100 or group.endswith("00") for group in groups):
        return False
    checksum = sum(digits[-1::-2]) + sum(sum(divmod(2 * digit, 10)) for digit in digits[-2::-2])
    is_valid = 2 <= digits[0] <= 6 and checksum % 10 == 0
    if _ORDINARY_LABEL.search(_before(text, start)):
        return is_valid and len(digits) in (15, 16)
    # A Visa or Mastercard number with a slip in it fails the checksum, and still gives the card away.
    is_mistyped = len(digits) == 16 and digits[0] in (4, 5) and not _CODE_PREFIX.search(_before(text, start))
    return is_valid or len(groups) > 1 or (is_mistyped and not _UNIT.match(text, end))


def _is_personal(text: str, start: int, end: int) -> bool:
    """Whether a number with no telling form is personal, by the words round it or else by its length and groups."""
    number = text[start:end]
    groups = re.findall(r"\d+", number)
    n_digits = sum(map(len, groups))
    if n_digits < _FEWEST_LABELLED_DIGITS:
        return False
    before = _before(text, start).replace("_", " ")
    has_trunk_prefix = int(groups[0][0]) == 0
    if has_trunk_prefix and " " in number and n_digits in _UNLABELLED_DIGITS:
        return True
    if _ORDINARY_LABEL.search(before) or (_UNIT.match(text, end) and not has_trunk_prefix):
        return False
    if _PERSONAL_LABEL.search(before):
        return True
    if _CODE_PREFIX.search(before) or re.match(r"(?!x\d|ext)[A-Za-z]", text[end : end + 3]):
        return False
    if has_trunk_prefix and n_digits >= _UNLABELLED_DIGITS.start:
        return len(groups) > 1 or n_digits <= 15
    is_round = all(group.endswith("0") for group in groups) if len(groups) > 1 else number.endswith("00000")
    if is_round or re.fullmatch(r"\d{1,3}(?:\D\d{3})*\D000", number) or _UNIX_TIME.fullmatch(number):
        return False
    if _LOCAL_PHONE.fullmatch(number):
        return n_digits > _FEWEST_LABELLED_DIGITS
    return n_digits in _UNLABELLED_DIGITS and max(map(len, groups)) > 2
