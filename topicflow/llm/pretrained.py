"""Load a transformers language model, and generate text with it."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from topicflow.embed.devices import choose_device, place, seeded
from topicflow.embed.hub import cached_first, failure_advice, load_tokenizer, quiet_libraries
from topicflow.llm.protocol import UnavailableError

# The limit for a model that states none, such as T5. Attention's cost grows with the square of the length.
_DEFAULT_CONTEXT_TOKENS = 2048

# These override a checkpoint's own settings, so that the same prompt always gets the same answer.
_GREEDY = {"do_sample": False, "num_beams": 1, "repetition_penalty": 1.0}


class WordBias:
    """A logit bias towards some words, each until it has been written, after TA-Seq2Seq (Xing et al. 2017).

    The paper gives each topic word a second term in the softmax. With that term as `strength` times the first, the
    word's logit rises by ln(1 + strength), so the model needs no retraining.
    """

    def __init__(self, words: Sequence[str], strength: float, tokenizer: Any) -> None:
        self.strength = strength
        # With the space, since a tokeniser spells a word differently at the start of a text.
        spellings = [tokenizer.encode(f" {word}", add_special_tokens=False) for word in words]
        self._spellings = [spelling for spelling in spellings if spelling]

    def favoured_tokens(self, written: list[int]) -> list[int]:
        """Return the tokens that would continue a word that is not yet among the `written`, or else start one."""
        unwritten = [spelling for spelling in self._spellings if not _contains(written, spelling)]
        continuations = set()
        for spelling in unwritten:
            for length in range(1, len(spelling)):
                if written[-length:] == spelling[:length]:
                    continuations.add(spelling[length])
        return sorted(continuations or {spelling[0] for spelling in unwritten})

    def __call__(self, written: list[int], logits: Any) -> Any:
        """Return the next token's logits, a tensor of shape (..., vocabulary), with the bias added."""
        biased = logits.clone()
        biased[..., self.favoured_tokens(written)] += math.log1p(self.strength)
        return biased


def _contains(tokens: list[int], run: list[int]) -> bool:
    return any(tokens[start : start + len(run)] == run for start in range(len(tokens)))


class Pretrained:
    """A chat or text-to-text model with its tokeniser.

    Where the model's key-value cache can be cut back, it is kept, so the start that two prompts share is computed once.
    """

    def __init__(self, tokenizer: Any, model: Any) -> None:
        self.tokenizer = tokenizer
        self.model = model
        self._cached_tokens: list[int] = []
        self._key_value_cache: Any = None

    @property
    def is_text_to_text(self) -> bool:
        """Whether the prompt goes to an encoder, as in T5."""
        return self.model.config.is_encoder_decoder

    @property
    def context_tokens(self) -> int:
        """The most tokens of prompt and reply. A multimodal model states it for its text part."""
        return getattr(self.model.config.get_text_config(), "max_position_embeddings", _DEFAULT_CONTEXT_TOKENS)

    @property
    def end_tokens(self) -> list[int]:
        """The tokens that end a reply."""
        tokens = [self.tokenizer.eos_token_id, *np.ravel(self.model.generation_config.eos_token_id).tolist()]
        return [token for token in dict.fromkeys(tokens) if token is not None]

    def write(
        self,
        prompt: list[int],
        max_tokens: int,
        is_done: Callable[[list[int]], bool],
        *,
        greedy: bool = True,
        bias: WordBias | None = None,
    ) -> list[int]:
        """Generate until an end token, `max_tokens`, or `is_done(tokens so far)`, and return the tokens.

        Unless `greedy`, decoding is as the checkpoint recommends, with a fixed seed.
        """
        import torch

        # A text-to-text model's output starts with one start token, and any other's with the prompt.
        n_input_tokens = 1 if self.is_text_to_text else len(prompt)

        def should_stop(tokens: Any, *_: Any, **__: Any) -> Any:
            return torch.tensor([is_done(tokens[0, n_input_tokens:].tolist())], device=tokens.device)

        options: dict[str, Any] = dict(_GREEDY) if greedy else {}
        if bias:
            options["logits_processor"] = [lambda tokens, logits: bias(tokens[0, n_input_tokens:].tolist(), logits)]
        with seeded(0, self.model.device):
            output = self._generate(prompt, [], max_new_tokens=max_tokens, stopping_criteria=[should_stop], **options)
        written = output.sequences[0, n_input_tokens:].tolist()
        return written[:-1] if written[-1] in self.end_tokens else written

    def next_logits(self, prompt: list[int], answer: list[int]) -> Any:
        """Return the (vocabulary,) logits of the token that follows the start of an answer."""
        output = self._generate(prompt, answer, max_new_tokens=1, output_logits=True, **_GREEDY)
        return output.logits[0][0].float().cpu()

    def first_logits(self, prompts: list[list[int]]) -> Any:
        """Return a text-to-text model's (prompts, vocabulary) logits for the first token of each answer."""
        import torch

        batch = self.tokenizer.pad({"input_ids": prompts}, padding_side="right", return_tensors="pt")
        start = torch.full((len(prompts), 1), self.model.generation_config.decoder_start_token_id)
        inputs = {"input_ids": batch.input_ids, "attention_mask": batch.attention_mask, "decoder_input_ids": start}
        with torch.inference_mode():
            output = self.model(**{name: ids.to(self.model.device) for name, ids in inputs.items()}, use_cache=False)
        return output.logits[:, 0].float().cpu()

    def _generate(self, prompt: list[int], answer: list[int], **options: Any) -> Any:
        """Call `generate` to continue an answer to a prompt."""
        import torch

        tokens = prompt if self.is_text_to_text else prompt + answer
        input_ids = torch.tensor([tokens], device=self.model.device)
        if self.is_text_to_text:
            start = self.model.generation_config.decoder_start_token_id
            options["decoder_input_ids"] = torch.tensor([[start, *answer]], device=self.model.device)
        elif (cache := self._take_cache_for(tokens)) is not None:
            options["past_key_values"] = cache
            options["cache_implementation"] = None
        output = self.model.generate(
            input_ids=input_ids,
            attention_mask=torch.ones_like(input_ids),
            eos_token_id=self.end_tokens,
            pad_token_id=self.end_tokens[0],
            return_dict_in_generate=True,
            **options,
        )
        if _can_be_cropped(output.past_key_values):
            self._key_value_cache = output.past_key_values
            self._cached_tokens = output.sequences[0, : output.past_key_values.get_seq_length()].tolist()
        return output

    def _take_cache_for(self, tokens: list[int]) -> Any:
        """Return the cache cut back to the start that it shares with `tokens`, or None if there is none."""
        # The last token is always run, since its output holds the logits.
        n_shared = _common_prefix_length(self._cached_tokens, tokens[:-1])
        n_stale = len(self._cached_tokens) - n_shared
        # The cache is changed in place, so it must count as empty if the next step fails.
        self._cached_tokens = []
        if not n_shared:
            return None
        if n_stale:
            self._key_value_cache.crop(-n_stale)
        return self._key_value_cache


def _can_be_cropped(cache: Any) -> bool:
    """Tell whether a cache holds every past token. Sliding-window and linear-attention layers forget theirs."""
    from transformers.cache_utils import DynamicCache, DynamicLayer

    return type(cache) is DynamicCache and all(type(layer) is DynamicLayer for layer in cache.layers)


def _common_prefix_length(first: list[int], second: list[int]) -> int:
    length = 0
    for first_token, second_token in zip(first, second, strict=False):
        if first_token != second_token:
            break
        length += 1
    return length


def load_pretrained(name: str, wanted_device: str) -> Pretrained:
    """Load a chat or text-to-text model and its tokeniser, by name or from a folder."""
    with quiet_libraries():
        import torch
        from transformers import AutoConfig

        try:
            config = cached_first(
                lambda offline: AutoConfig.from_pretrained(name, local_files_only=offline, trust_remote_code=False)
            )
            tokenizer = load_tokenizer(name, trust_remote_code=False)
            if not config.is_encoder_decoder and not tokenizer.chat_template:
                raise UnavailableError(f"llm.model {name!r} is not a chat model. Name an instruction-tuned one.")
            device = choose_device(wanted_device)
            precision = torch.bfloat16 if _is_halved(config, device) else torch.float32
            load = partial(_model_class(config).from_pretrained, name, dtype=precision, trust_remote_code=False)
            model, loading_info = cached_first(lambda offline: load(local_files_only=offline, output_loading_info=True))
        except (OSError, ValueError) as error:
            raise UnavailableError(f"llm.model {name!r} could not be loaded. {failure_advice(error)}") from None
        # transformers fills missing weights with random ones.
        if loading_info["missing_keys"]:
            example = min(loading_info["missing_keys"])
            raise UnavailableError(f"llm.model {name!r} lacks some of its weights, such as {example}. Name another.")
        return Pretrained(tokenizer, place(model.eval(), device))


def has_fast_bfloat16() -> bool:
    """Tell whether this processor computes in bfloat16, which doubles its speed. Others emulate it, slowly."""
    import torch

    # Older releases of torch cannot tell.
    return hasattr(torch.cpu, "get_capabilities") and bool(torch.cpu.get_capabilities().get("avx512_bf16"))


def _is_halved(config: Any, device: str) -> bool:
    """Tell whether to load a model in bfloat16. T5 was trained in it, and overflows in float16."""
    return device.startswith("cuda") or (device == "cpu" and config.is_encoder_decoder and has_fast_bfloat16())


def _model_class(config: Any) -> Any:
    """Return the class that loads a model of this configuration for writing text."""
    import transformers

    if config.is_encoder_decoder:
        return transformers.AutoModelForSeq2SeqLM
    is_multimodal_only = type(config) not in transformers.MODEL_FOR_CAUSAL_LM_MAPPING and hasattr(config, "text_config")
    return transformers.AutoModelForImageTextToText if is_multimodal_only else transformers.AutoModelForCausalLM
