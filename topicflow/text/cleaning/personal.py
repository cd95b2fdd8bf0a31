"""The e-mail addresses, secrets and long numbers that cleaning hides from the models.

No long number says what a text is about, so this errs towards hiding. What readers see is decided in `masking`.
"""

import re

from topicflow.text.cleaning.masking import address_spans, secret_spans
from topicflow.text.cleaning.spans import Span, without_overlaps

_NUMBER = re.compile(
    r"(?<![A-Za-z\d])(?:"
    r"[A-Z]{2}\d\d(?: ?[A-Z\d]{4}){2,7}(?: ?[A-Z\d]{1,3})?"  # An IBAN.
    r"|[A-Za-z]{1,4}\d\d[A-Za-z]{0,4}\d{4,30}+[A-Za-z]?"  # An account number with letters in it.
    r"|(?:[*xX]{4}[ -]?){1,3}\d{4}"  # A card number's last digits.
    r"|(?<![\d$€£¥][.,])(?<![$€£¥])(?P<digits>[+(]{0,2}\d{1,24}+(?:(?:\) ?| ?\(| ?[-–/] ?|[ .\xa0])\d{1,24}+){0,8})"
    r")(?![A-Za-z\d]|,\d)"
)
_FOUR_DIGITS = re.compile(r"\d(?:\D{0,3}\d){3}")
_NOT_A_CONTACT = re.compile(
    r"\d{4}[-./]\d\d?[-./]\d\d?(?: .*)?|\d\d?[-./]\d\d?[-./]\d{2,4}(?: .*)?"  # A date.
    r"|\(?(?:(?:1[5-9]|20)\d\d\D{0,3}){2,3}"  # Years.
    r"|.*(?<!\d)\d-\d(?!\d).*"  # A score.
    r"|\d+\.\d+|\d{1,3}(?:\.\d{1,3}){3}"  # A decimal, a version or an IP address.
    r"|[1-9]\d{0,2}(?:[ .\xa0]?000)+"  # A round amount.
)
_LOCAL_NUMBER = re.compile(r"[+(0].*|\d+|\d{3,4}-\d{4}|\d\d(?: \d\d){3}")

# Any number with this many digits counts,
_DIGITS_OF_A_LONG_NUMBER = 9
# and so does one with this many that is written as a local phone number is.
_DIGITS_OF_A_LOCAL_NUMBER = 7


def personal_spans(text: str) -> list[Span]:
    """Find the e-mail addresses, the passwords and keys, and the phone, card and account numbers in a text."""
    spans = [*address_spans(text), *secret_spans(text)]
    if _FOUR_DIGITS.search(text):
        spans += (Span(*match.span(), "personal") for match in _NUMBER.finditer(text) if _is_personal(match))
    return without_overlaps(spans)


def _is_personal(match: re.Match) -> bool:
    """Whether a match of `_NUMBER` is long enough, and is not a date, an amount or the like."""
    number = match["digits"]
    if number is None:
        return sum(map(str.isdigit, match[0])) >= 4
    n_digits = sum(map(str.isdigit, number))
    if n_digits < _DIGITS_OF_A_LOCAL_NUMBER or _NOT_A_CONTACT.fullmatch(number):
        return False
    return n_digits >= _DIGITS_OF_A_LONG_NUMBER or bool(_LOCAL_NUMBER.fullmatch(number))
