"""Cleaning rules for e-mail: greetings, signatures, disclaimers, quoted replies and forwarded headers.

Mail programs and writers change their words with the language, and keep their layout. So each rule knows the words
of the commonest languages, and most also know a layout that needs none: a short line that ends in a comma, an address
beside a date, or a run of "Label: value" lines. What the rules miss is usually learned as boilerplate.
"""

import re

from topicflow.text.cleaning.spans import Line, Span, has_any, span_of, split_lines

# Letters are Latin ones, since Chinese and Japanese put no space beside an address.
_LETTERS = "A-Za-zÀ-ɏ"
_EMAIL_ADDRESS = re.compile(
    rf"(?<![{_LETTERS}0-9_.%+'-])[{_LETTERS}0-9_.%+'-]{{1,64}}+@(?:[{_LETTERS}0-9-]{{1,63}}+\.){{1,8}}[A-Za-z]{{2,24}}"
)

# The words of greetings and signatures.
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

# As in "Sent from my iPhone".
_DEVICE_LINE = re.compile(
    r"(?:Sent (?:from (?:my|Mail|Outlook|Yahoo)|via|with)|Get Outlook for|Von meinem|Envoyé de mon|Enviado desde mi)"
    r"(?: \S++){0,3} (?:i[A-Z]|[A-Z]|\w*phone|mobile)\S*+(?: \S++){0,3}"
)
_CONTACT = re.compile(r"@|www\.|https?:|\d[\d ()-]{5}| [|·•] ")

# As in "Acme Ltd." and "Ann B."
_ABBREVIATION = re.compile(r"(?:[A-Z][a-z]{0,3}\.)++")
_SENTENCE_END = (".", "?", "!", "。", "？", "！")

# The signs of a disclaimer.
_MESSAGE_NOUNS = (
    *("email", "e-mail", "message", "communication", "transmission"),
    *("nachricht", "courriel", "mensaje", "correo", "mensagem", "messaggio", "bericht"),
)
_THIS_MESSAGE = re.compile(
    rf"\b(?:this|diese|ce|cet|este|esta|quest[oa]|dit|deze) (?:{'|'.join(_MESSAGE_NOUNS)})", re.IGNORECASE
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

# The signs of a quoted or forwarded message.
_WROTE = re.compile(r"\b(?:wrote|writes|schrieb|a écrit|escribió|escreveu|ha scritto|schreef)\b|写道|書きました")
_TIME = re.compile(r"(?<![\d:])\d\d?[:h.]\d\d(?![\d:.])")
_DATE = re.compile(r"\d\d?[./-]\d\d?[./-]\d\d")
_YEAR = re.compile(r"(?<!\d)(?:19|20)\d\d(?!\d)")
_HEADER = re.compile(r"\*{0,2}(?P<label>[^\W\d][\w -]{0,24}?)\*{0,2} ?[:：]\*{0,2}(?P<value>.*)")
_FROM_LABELS = {"from", "von", "de", "da", "van", "发件人", "差出人"}
_SUBJECT_LABELS = {"subject", "betreff", "objet", "asunto", "assunto", "oggetto", "onderwerp", "主题", "件名"}
_OTHER_LABELS = {
    *("to", "cc", "bcc", "sent", "date", "reply-to", "importance", "attachments", "an", "gesendet", "datum", "à"),
    *("envoyé", "para", "enviado", "enviado el", "fecha", "a", "inviato", "data", "aan", "verzonden"),
    *("收件人", "发送时间", "宛先", "送信日時"),
}
_SEPARATOR = re.compile(r"[-_=]{2,}+[^-_=]{0,50}+[-_=]*+|Begin forwarded message:")
_ORIGINAL_MESSAGE = re.compile(
    r"(?<!-)-{2,}+ ?(?:Original Message|Ursprüngliche Nachricht|Message d'origine|Mensaje original) ?--", re.IGNORECASE
)
_FORWARDED = re.compile(
    r"forwarded|weitergeleitet|transféré|reenviado|encaminhad|inoltrato|doorgestuurd|转发|転送|\b(?:fwd?|wg|tr|rv) ?:",
    re.IGNORECASE,
)

# The start of an earlier message in a text that has lost its line breaks.
_RUN_IN_REPLY = re.compile(
    r" (?:On (?=[^\n]{0,40}\d:\d\d)[^\n]{8,160}? wrote:"
    r"|From: [^\n]{3,120}? Sent: "
    r"|_{10,}+ ++[^\n:@]{2,20}+:[^\n@]{1,80}+@"  # A rule, and a first header with an address.
    r"|[<(][^\s@<(]{1,64}+@[^\s>)]{1,80}+[>)][^\n>]{0,60}?: ++> )"  # An address, and then a marked quote.
)

# A line that names the writer and the time is no longer than this.
_LONGEST_ATTRIBUTION = 250

# Without known labels, it takes this many header lines to tell mail from a form.
_FEWEST_UNKNOWN_HEADERS = 3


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
    if not has_any(text.lower(), _MESSAGE_NOUNS):
        return []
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


def quote_spans(text: str) -> list[Span]:
    """Find the earlier messages in a reply. Of a forwarded or a first message, only the headers are hidden."""
    spans = []
    if has_any(text.rstrip().rpartition("\n")[2], (":", "--")):
        run_in = _RUN_IN_REPLY.search(text) or _ORIGINAL_MESSAGE.search(text)
        if run_in and text[: run_in.start()].strip() and "\n" not in text[run_in.start() :].rstrip():
            spans.append(Span(run_in.start(), len(text), "quotes"))
    if "\n" not in text:
        return spans

    lines = split_lines(text)
    position = 0
    while position < len(lines):
        found, position = _quote_at(lines, position)
        spans += found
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


def _quote_at(lines: list[Line], position: int) -> tuple[list[Span], int]:
    """Return the spans of the quote that starts at a line, if one does, and the line to go on from."""
    line = lines[position]
    if line.text.startswith(">"):
        end = position + 1
        while end < len(lines) and lines[end].text.startswith(">"):
            end += 1
        return [span_of(line, lines[end - 1], "quotes")], end

    # Every other kind has a colon within two lines, or dashes. Most lines have neither.
    opening = line.text + lines[min(position + 1, len(lines) - 1)].text
    if ":" not in opening and "：" not in opening and "--" not in opening:
        return [], position + 1

    if n_lines := _attribution_length(lines, position):
        end = position + n_lines
        marks_follow = end < len(lines) and lines[end].text.startswith(">")
        # With marks, the writer may answer between the quoted lines. Without, all the rest is the earlier message.
        if not marks_follow and position > 0:
            end = len(lines)
        return [span_of(line, lines[end - 1], "quotes")], end

    first_header = position + 1 if _SEPARATOR.fullmatch(line.text) else position
    headers = _header_block(lines, first_header)
    end = first_header + len(headers)
    if not headers and not _ORIGINAL_MESSAGE.match(line.text):
        return [], position + 1
    is_forwarded = any(_FORWARDED.search(header.text) for header in lines[position:end])
    if position > 0 and not is_forwarded:
        return [span_of(line, lines[-1], "quotes")], len(lines)
    separators = [span_of(separator, separator, "quotes") for separator in lines[position:first_header]]
    return [*separators, *map(_header_span, headers)], max(end, position + 1)


def _attribution_length(lines: list[Line], position: int) -> int:
    """Return how many lines from here say who wrote an earlier message and when: 0, 1, or 2 if that was wrapped."""
    line = lines[position]
    following = lines[position + 1 : position + 3]
    if _is_attribution(line.text, following[:1]):
        return 1
    may_be_wrapped = following and not following[0].starts_paragraph and line.starts_paragraph
    if not may_be_wrapped or not _YEAR.search(line.text) or _YEAR.search(following[0].text):
        return 0
    return 2 if _is_attribution(f"{line.text} {following[0].text}", following[1:]) else 0


def _is_attribution(text: str, next_lines: list[Line]) -> bool:
    """Whether a line is like "On 3 May 2024 at 10:15, Ann <ann@example.com> wrote:", by any two of its signs."""
    if not text.endswith((":", "：")) or len(text) > _LONGEST_ATTRIBUTION:
        return False
    has_time = _TIME.search(text) and (_YEAR.search(text) or _DATE.search(text))
    has_verb = _WROTE.search(text)
    has_address = _EMAIL_ADDRESS.search(text)
    marks_follow = any(line.text.startswith(">") for line in next_lines)
    if has_verb:
        return bool(has_time or has_address or marks_follow or re.search(r"\d:\d\d", text))
    has_date = has_time or _YEAR.search(text) or _DATE.search(text)
    # In HTML the quote is an element, which is hidden already and leaves this line the last.
    return bool(has_date and (has_address or marks_follow)) or bool(has_time and not next_lines)


def _header_block(lines: list[Line], position: int) -> list[Line]:
    """Return the lines from here that are a mail's headers, or none."""
    block: list[Line] = []
    labels = []
    # No mail program shows more headers than this.
    for line in lines[position : position + 8]:
        header = _HEADER.fullmatch(line.text)
        if not header:
            break
        label = header["label"].casefold()
        is_known = label in _SUBJECT_LABELS or label in _OTHER_LABELS
        if block and line.starts_paragraph and not is_known:
            break
        block.append(line)
        labels.append(label)
    if len(block) < 2:
        return []
    if labels[0] in _FROM_LABELS:
        has_subject = any(label in _SUBJECT_LABELS for label in labels)
        return block if has_subject or any(_EMAIL_ADDRESS.search(line.text) for line in block) else []
    has_sender = _EMAIL_ADDRESS.search(block[0].text)
    has_time = any(_TIME.search(line.text) or _YEAR.search(line.text) for line in block[1:3])
    return block if len(block) >= _FEWEST_UNKNOWN_HEADERS and has_sender and has_time else []


def _header_span(line: Line) -> Span:
    """Return the span of a header of a message that is kept. Of its subject, only the label is hidden."""
    header = _HEADER.fullmatch(line.text)
    assert header
    label = header["label"].casefold()
    is_routing = label in _FROM_LABELS or label in _OTHER_LABELS or "@" in line.text or _YEAR.search(line.text)
    if is_routing and label not in _SUBJECT_LABELS:
        return span_of(line, line, "quotes")
    return Span(line.start, line.start + header.start("value"), "quotes")
