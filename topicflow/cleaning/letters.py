"""The frame of a letter: its greeting, its signature and its disclaimer.

Each rule knows the words of the commonest languages. Greetings and signatures are also found by layout alone, and
what these rules miss is usually learned as boilerplate.
"""

import re

from topicflow.cleaning.lines import Line, span_of, split_lines
from topicflow.cleaning.spans import Span

_HELLO = (
    r"(?i:hi|hello|hey|hiya|dear|greetings|good (?:morning|afternoon|evening|day)|to whom it may concern"
    r"|hallo|guten (?:tag|morgen|abend)|sehr geehrter?|bonjour|bonsoir|hola|buen[oa]s (?:días|tardes)|estimad[oa]s?"
    r"|olá|bom dia|boa tarde|prezad[oa]s?|buongiorno|ciao|您好|你好|こんにちは)"
)
_ADDRESSEE = (
    r"(?:(?i:there|all|team|support|everyone|everybody|guys|folks|sirs?|madam|customer|services?|care|or|and|again"
    r"|zusammen|und|à tous)|(?:Mrs?|Ms|Dr|Prof)\.|[A-ZÀ-Þ][\w'/-]{1,20}+)"
)
_GREETING = re.compile(rf"{_HELLO}(?: ++{_ADDRESSEE}){{0,4}} *+(?:[,!:，！、]++|\.(?!\w)|(?=[\r\n]))")

_FAREWELL = (
    r"(?i:(?:with )?(?:(?:kind(?:est)?|best|warm(?:est)?|many|thanks (?:and|&)) )?regards|best wishes|all the best"
    r"|yours (?:sincerely|faithfully|truly)|sincerely(?: yours)?|respectfully|cheers|best|(?:many )?thanks|thank you"
    r"|thx|mit freundlichen grüßen|(?:viele|beste|freundliche|liebe) grüße|(?:bien )?cordialement"
    r"|(?:un )?saludos?(?: cordiales)?|atentamente|atenciosamente|cordiali saluti|met vriendelijke groet(?:en)?)"
    r"(?: (?:so much|very much|a lot|again|in advance|for your (?:help|time))){0,2}"
)
_NAME = r"[A-ZÀ-Þ][\w'.-]{0,20}+(?: [A-ZÀ-Þ][\w'.-]{0,20}+){0,2}"
_FAREWELL_LINE = re.compile(rf"{_FAREWELL}(?:[ ,.!]*+|[,.!] {_NAME})")
# The end of a text that has lost its line breaks. A name is needed, since "Thanks" alone is often the message.
_RUN_IN_FAREWELL = re.compile(rf"(?<= )(?=[A-Z]){_FAREWELL}, ++(?!I\b)(?={_NAME})")
_DEVICE_LINE = re.compile(
    r"(?:Sent (?:from (?:my|Mail|Outlook|Yahoo)|via|with)|Get Outlook for|Von meinem|Envoyé de mon|Enviado desde mi)"
    r"(?: \S++){0,3} (?:i[A-Z]|[A-Z]|\w*phone|mobile)\S*+(?: \S++){0,3}"
)
_CONTACT = re.compile(r"@|www\.|https?:|\d[\d ()-]{5}| [|·•] ")
# As in "Acme Ltd." and "Ann B."
_ABBREVIATION = re.compile(r"(?:[A-Z][a-z]{0,3}\.)++")
_SENTENCE_END = (".", "?", "!", "。", "？", "！")

_THIS_MESSAGE = re.compile(
    r"\b(?:this|diese|ce|cet|este|esta|quest[oa]|dit|deze) "
    r"(?:e-?mail|message|communication|transmission|nachricht|courriel|mensaje|correo|mensagem|messaggio|bericht)",
    re.IGNORECASE,
)
_LEGAL_TERM = re.compile(
    r"confiden[tcz]ia|confidenti|privileged|intended (?:solely|only|recipient)|addressee|unauthori[sz]ed|prohibited"
    r"|in error|notify the sender|disclos|liability|viruses|vertraulich|adressat|irrtümlich|destinat|vertrouwelijk",
    re.IGNORECASE,
)
_FIRST_PERSON = re.compile(r"\b(?:I|[Mm]y)\b")
_SENTENCE_START = re.compile(r"(?<=[.!?] )|\n")

# A greeting comes within this many lines of the top, below a subject if there is one.
_GREETING_LINES = 3
# With no known word, a greeting or a farewell is a line of at most this many words that ends in a comma.
_MOST_WORDS_BY_LAYOUT = 5
# A signature has at most this many lines, each of at most this many words, and its name has fewer.
_MOST_SIGNATURE_LINES = 12
_MOST_SIGNATURE_WORDS = 12
_MOST_NAME_WORDS = 3
# A job title has at most this many words,
_MOST_TITLE_WORDS = 7
# and like a greeting or a farewell, at most this many characters.
_LONGEST_SHORT_LINE = 60
# A signature in a text with no line breaks lies within this many characters of its end.
_LONGEST_RUN_IN_SIGNATURE = 200
# One legal term may be what a customer is writing about.
_FEWEST_LEGAL_TERMS = 2
# A longer paragraph is a document that speaks of itself.
_LONGEST_DISCLAIMER = 2_000


def greeting_spans(text: str) -> list[Span]:
    """Find the greeting at the top of a text."""
    if "\n" not in text:
        greeting = _GREETING.match(text, len(text) - len(text.lstrip()))
        return [Span(*greeting.span(), "greetings")] if greeting else []
    lines = split_lines(text)
    for position, line in enumerate(lines[:_GREETING_LINES]):
        is_set_apart = (
            position + 1 < len(lines) and _follows_an_end(lines, position) and _starts_anew(lines[position + 1])
        )
        if is_set_apart and _is_short_with_comma(line) and not (position and _is_above_name(lines, position)):
            return [span_of(line, line, "greetings")]
        if greeting := _GREETING.match(text, line.start):
            return [Span(*greeting.span(), "greetings")]
    return []


def signature_spans(text: str) -> list[Span]:
    """Find each farewell with the name and contact details below it, and lines such as "Sent from my iPhone"."""
    spans = _run_in_signature(text)
    if "\n" not in text:
        return spans
    lines = split_lines(text)
    for position, line in enumerate(lines[1:], 1):
        if line.text == "--" and len(lines) - position <= _MOST_SIGNATURE_LINES:
            spans.append(span_of(line, lines[-1], "signatures"))
        elif _DEVICE_LINE.fullmatch(line.text):
            spans.append(span_of(line, line, "signatures"))
        elif last := _signature_end(lines, position):
            spans.append(span_of(line, last, "signatures"))
    return spans


def disclaimer_spans(text: str) -> list[Span]:
    """Find legal notices about the message itself, from their first sentence to the end of their paragraph."""
    spans = []
    searched = 0
    for mention in _THIS_MESSAGE.finditer(text):
        if mention.start() < searched:
            continue
        earliest = max(searched, mention.start() - 200)
        sentence_starts = [match.end() for match in _SENTENCE_START.finditer(text, earliest, mention.start())]
        start = sentence_starts[-1] if sentence_starts else mention.start()
        notice = re.split(r"\n[ \t\r]*+\n", text[start : start + _LONGEST_DISCLAIMER], maxsplit=1)[0]
        searched = start + len(notice)
        terms = {term.casefold() for term in _LEGAL_TERM.findall(notice)}
        is_legal = len(terms) >= _FEWEST_LEGAL_TERMS and not _FIRST_PERSON.search(notice)
        if is_legal and start > 0 and len(notice) < _LONGEST_DISCLAIMER:
            spans.append(Span(start, searched, "disclaimers"))
    return spans


def is_signature_line(line: Line) -> bool:
    """Whether a line looks like a name, a title or contact details, and not like a sentence."""
    words = [word for word in line.words if word[0].isalpha()]
    if len(words) > _MOST_SIGNATURE_WORDS:
        return False
    n_lower_case = sum(word.islower() for word in words)
    if line.text.endswith(_SENTENCE_END) and not _ABBREVIATION.fullmatch(line.words[-1]):
        return False
    if _CONTACT.search(line.text):
        return True
    has_no_case = line.text.lower() == line.text.upper()
    if has_no_case:
        return len(words) <= 3 and len(line.text) <= 20
    return 2 * n_lower_case <= len(words)


def _signature_end(lines: list[Line], position: int) -> Line | None:
    """Return the last line of the signature whose farewell is at this line, if one is."""
    line = lines[position]
    is_known = _FAREWELL_LINE.fullmatch(line.text)
    if not is_known and not (_is_short_with_comma(line) and _is_above_name(lines, position)):
        return None
    end = position + 1
    # A name may be in lower case, if it is all that follows.
    if end == len(lines) - 1 and len(lines[end].words) <= 2:
        return lines[end]
    while end < min(len(lines), position + _MOST_SIGNATURE_LINES):
        if not (is_signature_line(lines[end]) or (end > position + 1 and _may_be_job_title(lines[end]))):
            break
        end += 1
    ends_paragraph = end == len(lines) or lines[end].starts_paragraph
    return lines[end - 1] if is_known or (end > position + 1 and ends_paragraph) else None


def _is_above_name(lines: list[Line], position: int) -> bool:
    """Whether a line is placed as a farewell is: after the end of a sentence or a paragraph, and before a name."""
    if not _follows_an_end(lines, position) or position + 1 == len(lines) or not _is_name(lines[position + 1]):
        return False
    # On the second line, with a blank line below and more to come, it is a greeting above a short message.
    return position > 1 or not lines[position + 1].starts_paragraph or position + 2 == len(lines)


def _follows_an_end(lines: list[Line], position: int) -> bool:
    """Whether a line is not the rest of a wrapped sentence."""
    if lines[position].starts_paragraph:
        return True
    last_character = lines[position - 1].text[-1]
    return not last_character.isalnum() and last_character != ","


def _is_name(line: Line) -> bool:
    return len(line.words) <= _MOST_NAME_WORDS and not line.text.endswith(("?", ",")) and is_signature_line(line)


def _may_be_job_title(line: Line) -> bool:
    """Whether a line directly below a name is short, and no sentence. Few languages write titles in capitals."""
    is_short = len(line.words) <= _MOST_TITLE_WORDS and len(line.text) <= _LONGEST_SHORT_LINE
    return is_short and not line.starts_paragraph and not line.text.endswith(_SENTENCE_END)


def _run_in_signature(text: str) -> list[Span]:
    """Find a farewell and a name that end a text in the middle of a line."""
    end = len(text.rstrip())
    farewell = _RUN_IN_FAREWELL.search(text, max(0, end - _LONGEST_RUN_IN_SIGNATURE)) if ", " in text else None
    if not farewell:
        return []
    rest = Line(farewell.end(), end, " ".join(text[farewell.end() :].split()), starts_paragraph=False)
    return [Span(farewell.start(), end, "signatures")] if is_signature_line(rest) else []


def _is_short_with_comma(line: Line) -> bool:
    """Whether a line has the layout of a greeting or a farewell, in any language."""
    if (
        not line.text.endswith((",", "，", "،"))
        or len(line.words) > _MOST_WORDS_BY_LAYOUT
        or len(line.text) > _LONGEST_SHORT_LINE
    ):
        return False
    return not line.text[0].islower() and not re.search(r"[\d=:;(){}\[\]\"_]", line.text)


def _starts_anew(line: Line) -> bool:
    return line.starts_paragraph or not line.text[0].islower()
