"""The back end for a model on this machine, through transformers: a chat model, or a text-to-text one like flan-t5."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import numpy as np
from jinja2 import TemplateError

from topicflow.embed.devices import is_out_of_memory, on_device
from topicflow.embed.hub import quiet_libraries, resolve_revision
from topicflow.errors import ConfigError
from topicflow.llm.chat import answer_line, ends_thinking, has_whole_answer, is_thinking
from topicflow.llm.headings import DATA_ONLY
from topicflow.llm.pretrained import Pretrained, WordBias, load_pretrained
from topicflow.llm.protocol import REPLY_TOKENS, Reply, ReplyError, Request, UnavailableError, as_messages

# Takes the tokens of the answer so far, and gives the (vocabulary,) logits of the next one.
NextLogits = Callable[[list[int]], Any]

# Options that have this little probability left between them are not worth telling apart.
_NEGLIGIBLE_PROBABILITY = 0.02

# A model that thinks before answering this will do so for anything. Its cap has room for any mark of thinking.
_PROBE = Request("Answer in one word.", ("What is the capital of France?",), max_tokens=12)

# The room for a line such as "Here is a short name for this topic:", which does not count against the answer's.
_LEAD_IN_TOKENS = 32

# The longest mark that ends thinking fits in this many tokens, even at one for each byte.
_END_MARK_TOKENS = 32

# Choices that a text-to-text model reads at once. On a CPU that halves the time, and more would gain little.
_BATCH_SIZE = 16


class LocalBackend:
    """Runs a language model in this process.

    Thinking is switched off where the chat template allows. A model that always thinks gets `reply_tokens` for it.
    """

    concurrency = 1

    def __init__(self, name: str, device: str = "auto", reply_tokens: int = REPLY_TOKENS) -> None:
        self.name = name
        self.device = device
        self.reply_tokens = reply_tokens
        self._expected: list[Request] = []
        self._first_logits: dict[Request, Any] = {}

    @cached_property
    def identity(self) -> str:
        """The model's name in the reply cache, which follows its weights."""
        try:
            return f"local {resolve_revision(self.name)}"
        except ConfigError:
            raise ConfigError(
                f"llm.model is {self.name!r}, which is neither a folder nor to be had from the Hugging Face Hub. "
                "Check the name and the network; for a model on a server, also set llm.endpoint."
            ) from None

    def expect(self, requests: Sequence[Request]) -> None:
        """Note the requests that are about to be made, so that choices can be worked out in batches."""
        self._expected = [request for request in requests if request.options]
        self._first_logits = {}

    def reply(self, request: Request) -> Reply:
        """Write a one-line answer, or choose among the request's options if it has any."""
        try:
            with quiet_libraries():
                return on_device(self._pretrained.model.device, self._reply, request)
        except RuntimeError as error:
            if not is_out_of_memory(error):
                raise
            raise UnavailableError(
                f"{self.name} ran out of memory. Name a smaller llm.model, or set embed.device=cpu."
            ) from None

    def _reply(self, request: Request) -> Reply:
        prompt = self._prompt_tokens(request)
        spare_tokens = self._pretrained.context_tokens - len(prompt) - request.max_tokens
        if spare_tokens < 0:
            raise ReplyError(
                f"a prompt of {len(prompt)} tokens is too long for {self.name}. Lower llm.document_characters."
            )
        thought = self._think(prompt, min(spare_tokens, self.reply_tokens)) if self._always_thinks else []
        if request.options:
            option_tokens = [self._option_tokens(option) for option in request.options]
            probabilities = option_probabilities(partial(self._next_logits, request, prompt + thought), option_tokens)
            chosen = request.options[int(probabilities.argmax())]
            return Reply(chosen, probabilities.tolist(), tokens_in=len(prompt), tokens_out=len(thought) + 1)
        answer = self._write_line(prompt + thought, request)
        text = answer_line(self._tokenizer.decode(answer, skip_special_tokens=True))
        return Reply(text, tokens_in=len(prompt), tokens_out=len(thought) + len(answer))

    def _next_logits(self, request: Request, prompt: list[int], answer: list[int]) -> Any:
        """Return the logits after the start of an answer. A text-to-text model's first ones come from a batch."""
        if answer or not self._pretrained.is_text_to_text:
            return self._pretrained.next_logits(prompt, answer)
        if request not in self._first_logits:
            # Questions of about one length need little padding.
            others = [other for other in self._expected if other != request]
            others.sort(key=lambda other: abs(len(other.turns[-1]) - len(request.turns[-1])))
            batch, self._expected = [request, *others[: _BATCH_SIZE - 1]], others[_BATCH_SIZE - 1 :]
            prompts = [self._prompt_tokens(member)[: self._pretrained.context_tokens] for member in batch]
            self._first_logits |= zip(batch, self._pretrained.first_logits(prompts), strict=True)
        return self._first_logits.pop(request)

    @cached_property
    def _pretrained(self) -> Pretrained:
        return load_pretrained(self.name, self.device)

    @property
    def _tokenizer(self) -> Any:
        return self._pretrained.tokenizer

    @cached_property
    def _always_thinks(self) -> bool:
        """Whether the model thinks although it was asked not to. Its template may open the thinking, or it may."""
        if self._pretrained.is_text_to_text:
            return False
        prompt = self._prompt_tokens(_PROBE)
        _, _, after_question = self._tokenizer.decode(prompt).rpartition(_PROBE.turns[-1])
        written = self._tokenizer.decode(self._pretrained.write(prompt, _PROBE.max_tokens, lambda tokens: False))
        return is_thinking(after_question) or is_thinking(written) or ends_thinking(written)

    def _think(self, prompt: list[int], max_tokens: int) -> list[int]:
        """Let the model think, and return the tokens that come before its answer."""

        def has_ended(tokens: list[int]) -> bool:
            return ends_thinking(self._tokenizer.decode(tokens[-_END_MARK_TOKENS:]))

        # Greedy decoding makes reasoning models repeat themselves without end.
        thought = self._pretrained.write(prompt, max(1, max_tokens), has_ended, greedy=False)
        if not has_ended(thought):
            raise ReplyError(
                f"{self.name} did not finish thinking. Raise llm.reply_tokens, or name another llm.model.", len(thought)
            )
        # Models that use this mark were trained with a blank line after it.
        if self._tokenizer.decode(thought).endswith("</think>"):
            thought += self._tokenizer.encode("\n\n", add_special_tokens=False)
        return thought

    def _write_line(self, prompt: list[int], request: Request) -> list[int]:
        """Decode greedily until the answer's first line ends, or has `max_tokens` after any lead-in."""
        max_tokens = request.max_tokens
        bias = WordBias(request.favoured, request.bias, self._tokenizer) if request.favoured else None

        def is_done(tokens: list[int]) -> bool:
            if has_whole_answer(self._tokenizer.decode(tokens, skip_special_tokens=True)):
                return True
            # A line break among the last `max_tokens` has ended a lead-in, so the answer is shorter than that.
            return len(tokens) >= max_tokens and "\n" not in self._tokenizer.decode(tokens[-max_tokens:])

        room = min(max_tokens + _LEAD_IN_TOKENS, self._pretrained.context_tokens - len(prompt))
        return self._pretrained.write(prompt, max(1, room), is_done, bias=bias)

    def _prompt_tokens(self, request: Request) -> list[int]:
        """Write a request in the form that this kind of model expects, and tokenise it."""
        request = _escape_control_tokens(request, self._tokenizer.all_special_tokens)
        if self._pretrained.is_text_to_text:
            return self._tokenizer.encode(_text_to_text_prompt(request), verbose=False)
        return self._tokenizer.encode(self._chat_prompt(request), add_special_tokens=False, verbose=False)

    def _chat_prompt(self, request: Request) -> str:
        """Apply the chat template. If it refuses or drops a system turn, the instruction opens the user's."""
        problem = "it leaves out the instruction"
        for system_turn in (True, False):
            messages = as_messages(request, system_turn=system_turn)
            try:
                text = self._tokenizer.apply_chat_template(
                    messages, add_generation_prompt=True, tokenize=False, enable_thinking=False
                )
            except TemplateError as error:
                problem = str(error)
                continue
            if request.instruction.strip() in text:
                return text
        raise UnavailableError(f"the chat template of {self.name} cannot be used ({problem}). Name another llm.model.")

    def _option_tokens(self, option: str) -> list[int]:
        """Tokenise an option as a whole answer. The end token tells it from a longer option that starts with it."""
        return [*self._tokenizer.encode(option, add_special_tokens=False), self._pretrained.end_tokens[0]]


def option_probabilities(next_logits: NextLogits, option_tokens: list[list[int]]) -> np.ndarray:
    """Return the (options,) probabilities of decoding that is constrained to the options' tokens.

    The options form a prefix tree, and the model is run only where options that are still likely branch.
    """
    probabilities = np.zeros(len(option_tokens))

    def divide_probability(options: list[int], depth: int, probability: float) -> None:
        """Share a probability among options whose first `depth` tokens are the same."""
        distinct_options = {tuple(option_tokens[option]) for option in options}
        if len(distinct_options) == 1 or probability < _NEGLIGIBLE_PROBABILITY:
            probabilities[options] = probability / len(options)
            return
        options_by_next_token = defaultdict(list)
        for option in options:
            options_by_next_token[option_tokens[option][depth]].append(option)
        shares = [1.0]
        if len(options_by_next_token) > 1:
            shared_prefix = option_tokens[options[0]][:depth]
            logits = next_logits(shared_prefix)[list(options_by_next_token)]
            shares = logits.softmax(-1).tolist()
        for branch, share in zip(options_by_next_token.values(), shares, strict=True):
            divide_probability(branch, depth + 1, probability * share)

    divide_probability(list(range(len(option_tokens))), depth=0, probability=1.0)
    return probabilities


def _escape_control_tokens(request: Request, special_tokens: Sequence[str]) -> Request:
    """Put spaces into any control token that a request spells out, so that a user's text cannot end its turn."""
    pattern = re.compile("|".join(map(re.escape, special_tokens)) + r"|<\|\w+\|>|</?think>")

    def escape(text: str) -> str:
        return pattern.sub(lambda match: " ".join(match[0]), text)

    turns = tuple(escape(turn) for turn in request.turns)
    return replace(request, instruction=escape(request.instruction), turns=turns)


def _text_to_text_prompt(request: Request) -> str:
    """Write a request as plain text, for a model that has no chat template."""
    _, *turns = as_messages(request)
    # Such a model reads worked examples anew for each question, and a choice needs no example of its form.
    # Nor can it write anything but an option, so the warning about quoted text would only distract it.
    parts = [request.instruction]
    if request.options:
        turns = turns[-1:]
        parts = [request.instruction.replace(DATA_ONLY, "")]
    for turn in turns:
        ending = "\n" if turn["role"] == "assistant" else "\nAnswer:"
        parts.append(turn["content"] + ending)
    return " ".join(parts).lstrip()
