"""A language model's client: cached, validated, concurrent, and within a budget.

It also parses replies, to find the answer after a model's thinking and any lead-in.
"""

import json
import re
import threading
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

from topicflow.errors import ConfigError
from topicflow.llm.protocol import (
    LOCAL_MODEL,
    Backend,
    ChatSettings,
    RefusalError,
    Reply,
    ReplyError,
    Request,
    UnavailableError,
)
from topicflow.support.files import cache_folder, fingerprint, write_json
from topicflow.support.notices import notify
from topicflow.text.cleaning.masking import mask_personal

T = TypeVar("T")

# Takes a title and some items, and yields the items while it shows progress.
Track = Callable[[str, Sequence[Any]], Iterable[Any]]

# An invalid reply is asked for once more, with the fault named.
_ATTEMPTS = 2

# How model families open and close their thinking: Qwen, DeepSeek and most others; Mistral; Kimi; gpt-oss; Gemma.
_THINKING_START = re.compile(
    r"<(?:seed:)?(?:think|thinking|thought)>|\[THINK\]|◁think▷|<\|channel\|>analysis|<\|channel>thought"
)
_THINKING_END = re.compile(
    r"</(?:seed:)?(?:think|thinking|thought)>|\[/THINK\]|◁/think▷|<\|channel\|>final<\|message\|>|<channel\|>"
)

# Markup that some models put round the answer.
_WRAPPING = re.compile(r"</?(?:answer|response)>|^```\w*$", re.MULTILINE)

# A line that only announces the answer: one that ends in a colon, or a polite opening.
_LEAD_IN_LINE = re.compile(r".*[:\uff1a][*_ ]*|(?:sure|certainly|of course|okay)[.!]", re.IGNORECASE)

# The same, on the answer's own line.
_LEAD_IN_WORDS = re.compile(
    r"(?:(?:sure|certainly|of course|okay)[,.!] )?here(?:'s|\u2019s| is) [^:]*: ", re.IGNORECASE
)


@dataclass(frozen=True)
class Choice:
    """The position of the option chosen, and every option's probability where the back end gave them."""

    option: int
    probabilities: list[float] | None


def quoted(text: str) -> str:
    """Quote a user's text for a prompt: masked, on one line, and in quotes that the text cannot close."""
    return json.dumps(" ".join(mask_personal(text).split()), ensure_ascii=False)


class Chat:
    """Puts questions to a language model, caches its replies, and keeps to the budget.

    A question that fails has the answer None, so that one bad reply never loses the work on the others.
    `problem` describes the latest failure, and `usage` counts what has been used since the last `report`.
    `n_unanswered` counts the questions that got no reply at all, which a later try may answer. A result must
    not go without those, so whoever makes one calls `report` or `require_replies` first.
    Personal data is masked in all that is sent.
    `before_asking`, if it is set, is called before the model is used, and may forbid that by raising.
    """

    def __init__(
        self,
        settings: ChatSettings,
        *,
        backend: Backend | None = None,
        device: str = "auto",
        track: Track | None = None,
    ) -> None:
        self.settings = settings
        self._supplied_backend = backend
        self._device = device
        self.track: Track = track or _without_progress
        self.before_asking: Callable[[], None] | None = None
        self.usage: Counter[str] = Counter()
        self.problem = ""
        self.n_unanswered = 0
        self._total_calls = 0
        self._total_tokens = 0
        self._stopped = False
        self._lock = threading.Lock()

    @cached_property
    def backend(self) -> Backend:
        """What answers the questions. It is made when first needed, which is when bad settings raise."""
        return self._supplied_backend or _make_backend(self.settings, self._device)

    def ask(self, title: str, requests: Sequence[Request], parse: Callable[[int, str], T]) -> list[T | None]:
        """Ask open questions, and return each reply as `parse` reads it.

        `parse` gets a request's position and its reply. If it raises ValueError, the model is told why, once.
        """
        return self._answer_all(title, requests, lambda position, reply: parse(position, _answer_of(reply)))

    def choose(self, title: str, requests: Sequence[Request]) -> list[Choice | None]:
        """Ask multiple-choice questions, and return which of each request's options the model chose."""
        return self._answer_all(
            title, requests, lambda position, reply: _parse_choice(reply, _masked(requests[position]).options)
        )

    def excerpt(self, text: str) -> str:
        """Cut a text to the length that a prompt may hold, and count the cut for `report`."""
        if len(text) > self.settings.document_characters:
            self.usage["texts_cut"] += 1
        # Masked first, since half an address would not be found.
        return mask_personal(text)[: self.settings.document_characters]

    def require_replies(self) -> None:
        """Raise ConfigError if any question since the last call got no reply."""
        n_unanswered, self.n_unanswered = self.n_unanswered, 0
        if n_unanswered:
            raise ConfigError(
                f"{n_unanswered:,} question(s) for the language model got no reply, so the work is unfinished: "
                f"{self.problem} Repeat the command to go on from there."
            )

    def report(self) -> None:
        """Give a notice of the calls, tokens, cut texts and failures since the last report, and require replies."""
        usage = self.usage
        self.usage = Counter()
        if not usage:
            return
        message = (
            f"Language model: {usage['calls']} calls, {usage['cached']} cached replies, "
            f"{usage['tokens_in']:,} tokens in and {usage['tokens_out']:,} out."
        )
        if usage["texts_cut"]:
            message += f" {usage['texts_cut']} prompt(s) held only the start of a text (llm.document_characters)."
        if usage["failed"]:
            message += f" {usage['failed']} question(s) got no usable answer; the last problem: {self.problem}"
        notify(message)
        self.require_replies()

    def _answer_all(self, title: str, requests: Sequence[Request], parse: Callable[[int, Reply], T]) -> list[T | None]:
        """Answer the requests, as many at once as the back end allows, and return the answers in order."""
        if requests and self.before_asking:
            self.before_asking()
        requests = list(map(_masked, requests))
        positions: Iterable[int] = range(len(requests))
        if len(requests) > 1:
            positions = self.track(title, range(len(requests)))
        # A back end that answers in batches is told what is coming.
        if expect := getattr(self.backend, "expect", None):
            expect([request for request in requests if not self._reply_path(request).exists()])
        if self.backend.concurrency == 1:
            return [self._answer(position, requests[position], parse) for position in positions]
        pool = ThreadPoolExecutor(self.backend.concurrency)
        try:
            futures = [pool.submit(self._answer, position, request, parse) for position, request in enumerate(requests)]
            return [futures[position].result() for position in positions]
        finally:
            pool.shutdown(cancel_futures=True)

    def _answer(self, position: int, request: Request, parse: Callable[[int, Reply], T]) -> T | None:
        """Answer one request from the cache, or else from the model. Only a valid reply is cached."""
        path = self._reply_path(request)
        try:
            cached_reply = Reply(**json.loads(path.read_bytes()))
            answer = parse(position, cached_reply)
        except (OSError, ValueError, TypeError, AttributeError):
            pass  # Not cached, or damaged.
        else:
            self._count(cached=1)
            return answer

        for _ in range(_ATTEMPTS):
            try:
                reply = self._call_within_budget(request)
            except (UnavailableError, ReplyError) as error:
                self._record_no_reply(error)
                break
            try:
                answer = parse(position, reply)
            except ValueError as error:
                self.problem = f"a reply was not valid. {error}"
                request = replace(request, turns=(*request.turns, reply.text, f"{error} Answer again."))
            else:
                write_json(path, asdict(reply))
                return answer
        self._count(failed=1)
        return None

    def _reply_path(self, request: Request) -> Path:
        return cache_folder("replies") / f"{fingerprint(self.backend.identity, asdict(request))}.json"

    def _record_no_reply(self, error: UnavailableError | ReplyError) -> None:
        """Count a question that got no reply, and stop all later calls if none can succeed."""
        with self._lock:
            if not isinstance(error, RefusalError):
                self.n_unanswered += 1
            # The problem that stopped the calls is the one to report.
            if not self._stopped:
                self.problem = str(error)
            if isinstance(error, UnavailableError):
                self._stopped = True
            elif error.tokens:
                self._total_tokens += error.tokens
                self.usage.update(calls=1, tokens_out=error.tokens)

    def _call_within_budget(self, request: Request) -> Reply:
        """Send one request to the back end, unless the budget is spent or the model has proved unavailable."""
        with self._lock:
            if self._stopped:
                raise UnavailableError(self.problem)
            if self._budget_is_spent():
                raise UnavailableError(
                    "the budget is spent. Raise llm.max_calls or llm.max_tokens; replies so far are cached."
                )
            self._total_calls += 1
        reply = self.backend.reply(request)
        with self._lock:
            self._total_tokens += reply.tokens_in + reply.tokens_out
        self._count(calls=1, tokens_in=reply.tokens_in, tokens_out=reply.tokens_out)
        return reply

    def _budget_is_spent(self) -> bool:
        if self._total_calls >= self.settings.max_calls:
            return True
        return self.settings.max_tokens is not None and self._total_tokens >= self.settings.max_tokens

    def _count(self, **amounts: int) -> None:
        """Add to `usage`, from any thread."""
        with self._lock:
            self.usage.update(amounts)


def _make_backend(settings: ChatSettings, device: str) -> Backend:
    """Make the back end that the settings ask for. Text leaves the machine only for an endpoint that they name."""
    if settings.endpoint is None:
        from topicflow.llm.local import LocalBackend

        return LocalBackend(settings.model or LOCAL_MODEL, device, settings.reply_tokens)
    if not settings.model:
        raise ConfigError("llm.endpoint is set, but not llm.model. Give the name that the endpoint knows the model by.")
    from topicflow.llm.endpoint import EndpointBackend

    return EndpointBackend(settings)


def _masked(request: Request) -> Request:
    return replace(
        request,
        instruction=mask_personal(request.instruction),
        turns=tuple(map(mask_personal, request.turns)),
        options=tuple(map(mask_personal, request.options)),
        favoured=tuple(map(mask_personal, request.favoured)),
    )


def _without_progress(title: str, items: Sequence[Any]) -> Iterable[Any]:
    return items


def _answer_of(reply: Reply) -> str:
    """Return a reply's answer. Raise ValueError, worded for the model, if it is only thinking or a lead-in."""
    answer = answer_line(reply.text)
    if not answer:
        raise ValueError("Give the answer alone, on one line.")
    return answer


def _parse_choice(reply: Reply, options: Sequence[str]) -> Choice:
    """Find the option that a reply names. Its probabilities are kept only if they favour that option too."""
    option = options.index(reply.text) if reply.text in options else _named_option(_answer_of(reply), options)
    probabilities = reply.probabilities
    if probabilities and len(probabilities) == len(options) and probabilities[option] == max(probabilities):
        return Choice(option, probabilities)
    return Choice(option, None)


def _named_option(answer: str, options: Sequence[str]) -> int:
    """Return the position of the longest option that an answer starts with, or else of the only one that it names."""
    text = answer.casefold().strip(" \"'*`")
    named = [position for position, option in enumerate(options) if _contains_words(text, option.casefold())]
    leading = [position for position in named if text.startswith(options[position].casefold())]
    if leading:
        return max(leading, key=lambda position: len(options[position]))
    if len(named) == 1:
        return named[0]
    raise ValueError(f"The answer must be exactly one of: {', '.join(options)}.")


def _contains_words(text: str, phrase: str) -> bool:
    """Tell whether the phrase is in the text as whole words."""
    return re.search(rf"(?<!\w){re.escape(phrase)}(?!\w)", text) is not None


def answer_line(written: str) -> str:
    """Return the first line of the answer, or an empty string if the model has not come to it."""
    for line in _without_thinking(written).splitlines():
        if answer := _without_lead_in(line):
            return answer
    return ""


def has_whole_answer(written: str) -> bool:
    """Tell whether the answer's first line has ended, so that whatever follows does not matter."""
    whole_lines, _, _ = _without_thinking(written).rpartition("\n")
    return bool(answer_line(whole_lines))


def is_thinking(written: str) -> bool:
    """Tell whether a text ends within the model's thinking."""
    return _THINKING_START.search(_THINKING_END.split(written)[-1]) is not None


def ends_thinking(written: str) -> bool:
    """Tell whether a text holds the end of some thinking."""
    return _THINKING_END.search(written) is not None


def _without_thinking(written: str) -> str:
    """Return what follows the thinking. Its start may be missing, since a chat template can open it in the prompt."""
    after_thinking = _THINKING_END.split(written)[-1]
    return _WRAPPING.sub("", _THINKING_START.split(after_thinking)[0])


def _without_lead_in(line: str) -> str:
    line = line.strip()
    if _LEAD_IN_LINE.fullmatch(line):
        return ""
    lead_in = _LEAD_IN_WORDS.match(line)
    return line[lead_in.end() :] if lead_in else line
