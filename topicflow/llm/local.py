"""A model on this machine, through transformers: a chat model, or a text-to-text one such as flan-t5."""

import inspect
import re
from collections import defaultdict
from collections.abc import Callable
from functools import cached_property
from itertools import takewhile
from operator import eq
from typing import Any

import numpy as np

from topicflow.embed.devices import choose_device
from topicflow.embed.hub import quiet_libraries, resolve_revision
from topicflow.errors import ConfigError
from topicflow.llm.protocol import Reply, ReplyError, Request, UnavailableError, as_messages

# Given the tokens of the answer so far, the logits of the next one.
NextLogits = Callable[[list[int]], Any]
# Options that have this little probability left between them are not worth telling apart.
_NEGLIGIBLE = 0.02
_LONGEST_TEXT_TO_TEXT = 2048


class LocalBackend:
    """Decodes greedily, one request at a time. What a prompt shares with the one before it is not computed again."""

    concurrency = 1

    def __init__(self, name: str, device: str = "auto") -> None:
        self.name, self.device = name, device
        self._seen: list[int] = []
        self._states: Any = None

    @cached_property
    def identity(self) -> str:
        try:
            return f"local {resolve_revision(self.name)}"
        except ConfigError:
            raise ConfigError(
                f"llm.model is {self.name!r}, which is neither a folder nor to be had from the Hugging Face Hub. "
                "Check the name and the network; for a model on a server, also set llm.endpoint."
            ) from None

    @cached_property
    def _loaded(self) -> tuple[Any, Any]:
        with quiet_libraries():
            import torch
            from transformers import AutoConfig, AutoModelForCausalLM, AutoModelForSeq2SeqLM, AutoTokenizer

            device = choose_device(self.device)
            try:
                is_text_to_text = AutoConfig.from_pretrained(self.name).is_encoder_decoder
                tokenizer = AutoTokenizer.from_pretrained(self.name)
                if not (is_text_to_text or tokenizer.chat_template):
                    raise UnavailableError(
                        f"llm.model {self.name!r} is not a chat model. Name an instruction-tuned one."
                    )
                # T5 overflows in float16.
                precision = torch.bfloat16 if device.startswith("cuda") else torch.float32
                loader = AutoModelForSeq2SeqLM if is_text_to_text else AutoModelForCausalLM
                return tokenizer, loader.from_pretrained(self.name, dtype=precision).to(device).eval()
            except (OSError, ValueError) as error:
                raise UnavailableError(
                    f"llm.model {self.name!r} could not be loaded ({type(error).__name__})."
                ) from None

    def reply(self, request: Request) -> Reply:
        import torch

        tokenizer, model = self._loaded
        prompt = self._prompt(request)
        if len(prompt) + request.max_tokens > getattr(model.config, "max_position_embeddings", _LONGEST_TEXT_TO_TEXT):
            raise ReplyError(
                f"a prompt of {len(prompt)} tokens is too long for {self.name}. Lower llm.document_characters."
            )
        with quiet_libraries(), torch.inference_mode():
            next_logits = self._decoder(prompt)
            if not request.options:
                answer = self._generate(next_logits, request.max_tokens)
                return Reply(tokenizer.decode(answer, skip_special_tokens=True), None, len(prompt), len(answer))
            paths = [[*tokenizer.encode(o, add_special_tokens=False), tokenizer.eos_token_id] for o in request.options]
            probabilities = option_probabilities(next_logits, paths)
        return Reply(request.options[int(probabilities.argmax())], probabilities.tolist(), len(prompt), 1)

    def _prompt(self, request: Request) -> list[int]:
        tokenizer, model = self._loaded
        # A user's text must not be able to end its turn by spelling a control token.
        special = re.compile("|".join(map(re.escape, tokenizer.all_special_tokens)) + r"|<\|\w+\|>")
        messages = [m | {"content": special.sub(lambda t: " ".join(t[0]), m["content"])} for m in as_messages(request)]
        if model.config.is_encoder_decoder:
            # Such a model would read worked examples anew for each question, and a choice needs no lesson in form.
            messages[1:-1] = [] if request.options else messages[1:-1]
            turns = [
                f"{m['content']}\n" if m["role"] == "assistant" else f"{m['content']}\nAnswer:" for m in messages[1:]
            ]
            return tokenizer.encode(" ".join([messages[0]["content"], *turns]), verbose=False)
        text = tokenizer.apply_chat_template(messages, add_generation_prompt=True, tokenize=False)
        return tokenizer.encode(text, add_special_tokens=False, verbose=False)

    def _decoder(self, prompt: list[int]) -> NextLogits:
        model = self._loaded[1]
        if not model.config.is_encoder_decoder:
            return lambda answer: self._step(prompt + answer, "input_ids", logits_to_keep=1)
        self._seen, self._states = [], None
        encoded = model.get_encoder()(input_ids=self._tensor(prompt))
        start = model.config.decoder_start_token_id
        return lambda answer: self._step([start, *answer], "decoder_input_ids", encoder_outputs=encoded)

    def _step(self, tokens: list[int], argument: str, **others: Any) -> Any:
        shared = sum(1 for _ in takewhile(bool, map(eq, self._seen, tokens[:-1])))
        states, surplus, self._seen = self._states if shared else None, len(self._seen) - shared, []
        if states is not None and surplus:
            states.crop(-surplus)
        model = self._loaded[1]
        # transformers has renamed this argument.
        name = "cache" if "cache" in inspect.signature(model.forward).parameters else "past_key_values"
        output = model(**{argument: self._tensor(tokens[shared:]), name: states}, use_cache=True, **others)
        self._seen, self._states = tokens, output.get("cache", output.get("past_key_values"))
        return output.logits[0, -1].float().cpu()

    def _generate(self, next_logits: NextLogits, limit: int) -> list[int]:
        """Every answer asked for is one line."""
        tokenizer, model = self._loaded
        ends = {tokenizer.eos_token_id, *np.ravel(model.generation_config.eos_token_id)}
        answer: list[int] = []
        while len(answer) < limit and (token := int(next_logits(answer).argmax())) not in ends:
            if "\n" in tokenizer.decode([*answer, token]).lstrip():
                break
            answer.append(token)
        return answer

    def _tensor(self, tokens: list[int]) -> Any:
        import torch

        return torch.tensor([tokens], device=self._loaded[1].device)


def option_probabilities(next_logits: NextLogits, paths: list[list[int]]) -> np.ndarray:
    """Decoding held to the options' tokens. The model is run only where options that are still likely part ways."""
    probabilities = np.zeros(len(paths))

    def share_out(options: list[int], depth: int, mass: float) -> None:
        if len({tuple(paths[option]) for option in options}) == 1 or mass < _NEGLIGIBLE:
            probabilities[options] = mass / len(options)
            return
        branches = defaultdict(list)
        for option in options:
            branches[paths[option][depth]].append(option)
        odds = next_logits(paths[options[0]][:depth])[list(branches)].softmax(-1).tolist() if len(branches) > 1 else [1]
        for branch, share in zip(branches.values(), odds, strict=True):
            share_out(branch, depth + 1, mass * share)

    share_out(list(range(len(paths))), 0, 1.0)
    return probabilities
