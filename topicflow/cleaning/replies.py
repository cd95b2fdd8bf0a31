"""Quoted replies, and the headers of earlier and forwarded mail.

Mail programs translate their words and keep their layout. So each rule knows the words of the commonest languages,
and also a layout that needs none: an address beside a date, or a run of "Label: value" lines.
"""

import re

from topicflow.cleaning.lines import Line, span_of, split_lines
from topicflow.cleaning.personal import EMAIL_ADDRESS
from topicflow.cleaning.spans import Span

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


def quote_spans(text: str) -> list[Span]:
    """Find the earlier messages in a reply. Of a forwarded or a first message, only the headers are hidden."""
    spans = []
    if ":" in text or "--" in text:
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


def _quote_at(lines: list[Line], position: int) -> tuple[list[Span], int]:
    """Return the spans of the quote that starts at a line, if one does, and the line to go on from."""
    line = lines[position]
    if line.text.startswith(">"):
        end = position + 1
        while end < len(lines) and lines[end].text.startswith(">"):
            end += 1
        return [span_of(line, lines[end - 1], "quotes")], end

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
    has_address = EMAIL_ADDRESS.search(text)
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
        return block if has_subject or any(EMAIL_ADDRESS.search(line.text) for line in block) else []
    has_sender = EMAIL_ADDRESS.search(block[0].text)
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
