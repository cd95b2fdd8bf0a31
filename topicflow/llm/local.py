"""The back end for a model on this machine, through transformers: a chat model, or a text-to-text one like flan-t5."""

import inspect
import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from topicflow.embed.devices import choose_device
from topicflow.embed.hub import quiet_libraries, resolve_revision
from topicflow.errors import ConfigError
from topicflow.llm.protocol import Reply, ReplyError, Request, UnavailableError, as_messages

# Takes the tokens of the answer so far, and gives the (vocabulary,) logits of the next one.
NextLogits = Callable[[list[int]], Any]

# Options that have this little probability left between them are not worth telling apart.
_NEGLIGIBLE_PROBABILITY = 0.02

# The limit for a model that states none, such as T5. Attention's cost grows with the square of the length.
_DEFAULT_CONTEXT_TOKENS = 2048


@dataclass(frozen=True)
class _Pretrained:
    """A transformers model and its tokeniser."""

    tokenizer: Any
    model: Any


class LocalBackend:
    """Runs a language model in this process, decoding greedily, one request at a time.

    The key-value cache is kept between requests, so the start that two prompts share is computed once.
    """

    concurrency = 1

    def __init__(self, name: str, device: str = "auto") -> None:
        self.name = name
        self.device = device
        self._cached_tokens: list[int] = []
        self._key_value_cache: Any = None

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

    def reply(self, request: Request) -> Reply:
        """Write a one-line answer, or choose among the request's options if it has any."""
        import torch

        prompt = self._prompt_tokens(request)
        context_tokens = getattr(self._model.config, "max_position_embeddings", _DEFAULT_CONTEXT_TOKENS)
        if len(prompt) + request.max_tokens > context_tokens:
            raise ReplyError(
                f"a prompt of {len(prompt)} tokens is too long for {self.name}. Lower llm.document_characters."
            )
        with quiet_libraries(), torch.inference_mode():
            next_logits = self._start_decoding(prompt)
            if request.options:
                option_tokens = [self._option_tokens(option) for option in request.options]
                probabilities = option_probabilities(next_logits, option_tokens)
                chosen = request.options[int(probabilities.argmax())]
                return Reply(chosen, probabilities.tolist(), tokens_in=len(prompt), tokens_out=1)
            answer = self._generate_line(next_logits, request.max_tokens)
            text = self._tokenizer.decode(answer, skip_special_tokens=True)
            return Reply(text, tokens_in=len(prompt), tokens_out=len(answer))

    @cached_property
    def _pretrained(self) -> _Pretrained:
        return _load_pretrained(self.name, self.device)

    @property
    def _tokenizer(self) -> Any:
        return self._pretrained.tokenizer

    @property
    def _model(self) -> Any:
        return self._pretrained.model

    def _prompt_tokens(self, request: Request) -> list[int]:
        """Write a request in the form that this kind of model expects, and tokenise it."""
        request = _escape_control_tokens(request, self._tokenizer.all_special_tokens)
        if self._model.config.is_encoder_decoder:
            return self._tokenizer.encode(_text_to_text_prompt(request), verbose=False)
        text = self._tokenizer.apply_chat_template(as_messages(request), add_generation_prompt=True, tokenize=False)
        return self._tokenizer.encode(text, add_special_tokens=False, verbose=False)

    def _option_tokens(self, option: str) -> list[int]:
        """Tokenise an option as a whole answer. The end token tells it from a longer option that starts with it."""
        return [*self._tokenizer.encode(option, add_special_tokens=False), self._tokenizer.eos_token_id]

    def _start_decoding(self, prompt: list[int]) -> NextLogits:
        """Return the function that gives the next token's logits for an answer to this prompt."""
        if not self._model.config.is_encoder_decoder:
            return lambda answer: self._next_logits(prompt + answer, "input_ids", logits_to_keep=1)
        # The decoder's cache depends on the encoded prompt, so none of it can be reused.
        self._cached_tokens = []
        self._key_value_cache = None
        encoded = self._model.get_encoder()(input_ids=self._as_batch(prompt))
        start = self._model.config.decoder_start_token_id
        return lambda answer: self._next_logits([start, *answer], "decoder_input_ids", encoder_outputs=encoded)

    def _next_logits(self, tokens: list[int], input_name: str, **other_inputs: Any) -> Any:
        """Return the logits of the token after `tokens`, running the model only on those that are not cached."""
        # The last token is always run, since its output holds the logits.
        n_shared = _common_prefix_length(self._cached_tokens, tokens[:-1])
        n_stale = len(self._cached_tokens) - n_shared
        cache = self._key_value_cache if n_shared else None
        # The cache is changed in place, so it must count as empty if this step fails.
        self._cached_tokens = []
        if cache is not None and n_stale:
            cache.crop(-n_stale)

        # transformers has renamed this argument.
        cache_name = "cache" if "cache" in inspect.signature(self._model.forward).parameters else "past_key_values"
        inputs = {input_name: self._as_batch(tokens[n_shared:]), cache_name: cache}
        output = self._model(**inputs, use_cache=True, **other_inputs)
        self._cached_tokens = tokens
        self._key_value_cache = output.get("cache", output.get("past_key_values"))
        return output.logits[0, -1].float().cpu()

    def _generate_line(self, next_logits: NextLogits, max_tokens: int) -> list[int]:
        """Decode greedily until an end token, the end of the first line, or `max_tokens`."""
        end_tokens = {self._tokenizer.eos_token_id, *np.ravel(self._model.generation_config.eos_token_id)}
        answer: list[int] = []
        while len(answer) < max_tokens:
            token = int(next_logits(answer).argmax())
            if token in end_tokens:
                break
            if "\n" in self._tokenizer.decode([*answer, token]).lstrip():
                break
            answer.append(token)
        return answer

    def _as_batch(self, tokens: list[int]) -> Any:
        """Make a (1, tokens) tensor on the model's device."""
        import torch

        return torch.tensor([tokens], device=self._model.device)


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


def _load_pretrained(name: str, wanted_device: str) -> _Pretrained:
    """Load a chat or text-to-text model and its tokeniser, by name or from a folder."""
    with quiet_libraries():
        import torch
        from transformers import AutoConfig, AutoModelForCausalLM, AutoModelForSeq2SeqLM, AutoTokenizer

        device = choose_device(wanted_device)
        try:
            is_text_to_text = AutoConfig.from_pretrained(name).is_encoder_decoder
            tokenizer = AutoTokenizer.from_pretrained(name)
            if not is_text_to_text and not tokenizer.chat_template:
                raise UnavailableError(f"llm.model {name!r} is not a chat model. Name an instruction-tuned one.")
            # T5 overflows in float16.
            precision = torch.bfloat16 if device.startswith("cuda") else torch.float32
            model_class = AutoModelForSeq2SeqLM if is_text_to_text else AutoModelForCausalLM
            model = model_class.from_pretrained(name, dtype=precision)
            return _Pretrained(tokenizer, model.to(device).eval())
        except (OSError, ValueError) as error:
            raise UnavailableError(f"llm.model {name!r} could not be loaded ({type(error).__name__}).") from None


def _escape_control_tokens(request: Request, special_tokens: Sequence[str]) -> Request:
    """Put spaces into any control token that a request spells out, so that a user's text cannot end its turn."""
    pattern = re.compile("|".join(map(re.escape, special_tokens)) + r"|<\|\w+\|>")

    def escape(text: str) -> str:
        return pattern.sub(lambda match: " ".join(match[0]), text)

    turns = tuple(escape(turn) for turn in request.turns)
    return replace(request, instruction=escape(request.instruction), turns=turns)


def _text_to_text_prompt(request: Request) -> str:
    """Write a request as plain text, for a model that has no chat template."""
    _, *turns = as_messages(request)
    # Such a model reads worked examples anew for each question, and a choice needs no lesson in form.
    if request.options:
        turns = turns[-1:]
    parts = [request.instruction]
    for turn in turns:
        ending = "\n" if turn["role"] == "assistant" else "\nAnswer:"
        parts.append(turn["content"] + ending)
    return " ".join(parts)


def _common_prefix_length(first: list[int], second: list[int]) -> int:
    length = 0
    for first_token, second_token in zip(first, second, strict=False):
        if first_token != second_token:
            break
        length += 1
    return length
