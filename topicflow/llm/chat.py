"""Asking many questions: cached, validated, concurrent, and within a budget."""

import json
import re
import threading
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass, replace
from typing import Any, TypeVar

import numpy as np

from topicflow.errors import ConfigError
from topicflow.files import cache_folder, write_json
from topicflow.hashing import fingerprint
from topicflow.llm.protocol import Backend, Reply, ReplyError, Request, UnavailableError
from topicflow.llm.settings import LOCAL_MODEL, ChatSettings
from topicflow.notices import notify

T = TypeVar("T")
Track = Callable[[str, Sequence[Any]], Iterable[Any]]


@dataclass(frozen=True)
class Choice:
    """The position of the option chosen, and every option's probability where the back end gave them."""

    option: int
    probabilities: list[float] | None


def quoted(text: str) -> str:
    """A user's text inside a prompt: on one line and in quotes that it cannot close."""
    return json.dumps(" ".join(text.split()), ensure_ascii=False)


class Chat:
    """A question that fails has the answer None, so that one bad reply never loses the work on the others."""

    def __init__(
        self,
        settings: ChatSettings,
        *,
        backend: Backend | None = None,
        device: str = "auto",
        track: Track | None = None,
    ) -> None:
        self.settings, self.backend = settings, backend or _backend(settings, device)
        self.track: Track = track or (lambda title, items: items)
        self.usage: Counter[str] = Counter()
        self._spent: Counter[str] = Counter()
        self.problem, self._stopped = "", False
        self._lock = threading.Lock()

    def ask(self, title: str, requests: Sequence[Request], parse: Callable[[int, str], T]) -> list[T | None]:
        """`parse` gets a request's position and its reply. If it raises ValueError, the model is told why, once."""
        return self._all(title, requests, lambda at, reply: parse(at, reply.text.strip()))

    def choose(self, title: str, requests: Sequence[Request]) -> list[Choice | None]:
        return self._all(title, requests, lambda at, reply: _choice(reply, requests[at].options))

    def excerpt(self, text: str) -> str:
        self.usage["texts_cut"] += len(text) > self.settings.document_characters
        return text[: self.settings.document_characters]

    def report(self) -> None:
        """Say what has been used since the last report."""
        used, self.usage = self.usage, Counter()
        if used:
            cut = f" {used['texts_cut']} prompt(s) held only the start of a text (llm.document_characters)."
            failed = f" {used['failed']} question(s) got no usable answer; the last problem: {self.problem}"
            notify(
                f"Language model: {used['calls']} calls, {used['cached']} cached replies, {used['tokens_in']:,} tokens "
                f"in and {used['tokens_out']:,} out.{cut * bool(used['texts_cut'])}{failed * bool(used['failed'])}"
            )

    def _all(self, title: str, requests: Sequence[Request], read: Callable[[int, Reply], T]) -> list[T | None]:
        positions = self.track(title, range(len(requests))) if len(requests) > 1 else range(len(requests))
        if self.backend.concurrency == 1:
            return [self._answer(at, requests[at], read) for at in positions]
        pool = ThreadPoolExecutor(self.backend.concurrency)
        try:
            futures = [pool.submit(self._answer, at, request, read) for at, request in enumerate(requests)]
            return [futures[at].result() for at in positions]
        finally:
            pool.shutdown(cancel_futures=True)

    def _answer(self, at: int, request: Request, read: Callable[[int, Reply], T]) -> T | None:
        path = cache_folder("replies") / f"{fingerprint(self.backend.identity, asdict(request))}.json"
        try:
            answer = read(at, Reply(**json.loads(path.read_bytes())))
            self._count(cached=1)
            return answer
        except (OSError, ValueError, TypeError, AttributeError):
            pass  # Not cached, or damaged.
        for _ in range(2):
            try:
                reply = self._call(request)
                answer = read(at, reply)
            except (ReplyError, UnavailableError) as error:
                self.problem, self._stopped = str(error), self._stopped or isinstance(error, UnavailableError)
                break
            except ValueError as error:
                self.problem = f"a reply was not valid. {error}"
                request = replace(request, turns=(*request.turns, reply.text, f"{error} Answer again."))
            else:
                write_json(path, asdict(reply))
                return answer
        self._count(failed=1)
        return None

    def _call(self, request: Request) -> Reply:
        with self._lock:
            if self._stopped:
                raise UnavailableError(self.problem)
            spent = self._spent
            if spent["calls"] >= self.settings.max_calls or spent["tokens"] >= (self.settings.max_tokens or np.inf):
                raise UnavailableError(
                    "the budget is spent. Raise llm.max_calls or llm.max_tokens; replies so far are cached."
                )
            spent["calls"] += 1
        reply = self.backend.reply(request)
        self._count(calls=1, tokens_in=reply.tokens_in, tokens_out=reply.tokens_out)
        return reply

    def _count(self, **amounts: int) -> None:
        with self._lock:
            self.usage.update(amounts)
            self._spent["tokens"] += amounts.get("tokens_in", 0) + amounts.get("tokens_out", 0)


def _choice(reply: Reply, options: Sequence[str]) -> Choice:
    if reply.probabilities and len(reply.probabilities) == len(options):
        return Choice(int(np.argmax(reply.probabilities)), reply.probabilities)
    said = reply.text.casefold().strip(" \n\"'*`")
    named = [
        at for at, option in enumerate(options) if re.search(rf"(?<!\w){re.escape(option.casefold())}(?!\w)", said)
    ]
    opening = [at for at in named if said.startswith(options[at].casefold())]
    if opening or len(named) == 1:
        return Choice(max(opening or named, key=lambda at: len(options[at])), None)
    raise ValueError(f"The answer must be exactly one of: {', '.join(options)}.")


def _backend(settings: ChatSettings, device: str) -> Backend:
    """Text leaves the machine only for an endpoint that the user has named."""
    if settings.endpoint is None:
        from topicflow.llm.local import LocalBackend

        return LocalBackend(settings.model or LOCAL_MODEL, device)
    if not settings.model:
        raise ConfigError("llm.endpoint is set, but not llm.model. Give the name that the endpoint knows the model by.")
    from topicflow.llm.endpoint import EndpointBackend

    return EndpointBackend(settings)
