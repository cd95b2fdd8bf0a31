"""The local back end with today's kinds of cache, configuration and chat template, on tiny random models."""

from dataclasses import replace

import pytest
import torch
import transformers
from tiny_models import CHAT_TOKENS, WIDTH, save_chat_model

from topicflow.llm.local import LocalBackend
from topicflow.llm.protocol import ReplyError, Request

QUESTION = Request("Name it.", ("What is all of this text about?",), max_tokens=12)
CHOICE = replace(QUESTION, options=("Rain", "Rent"))
TURNS = "{% for m in messages %}<|start|>{{ m.role }}\n{{ m.content }}<|end|>{% endfor %}<|start|>assistant\n{# #}"
SIZES = {
    "vocab_size": 259,
    "hidden_size": WIDTH,
    "intermediate_size": WIDTH,
    "num_hidden_layers": 2,
    "num_attention_heads": 2,
    "num_key_value_heads": 2,
    "max_position_embeddings": CHAT_TOKENS,
    "initializer_range": 0.5,
}
SLIDING = {"head_dim": 8, "sliding_window": 8, "layer_types": ["sliding_attention", "full_attention"]}
LINEAR = {
    "head_dim": 8,
    "linear_key_head_dim": 8,
    "linear_value_head_dim": 8,
    "linear_num_key_heads": 2,
    "linear_num_value_heads": 2,
    "layer_types": ["linear_attention", "full_attention"],
}
VISION = {"hidden_size": 8, "intermediate_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1, "image_size": 32}
FAMILIES = {
    "gemma3_text": SIZES | SLIDING,
    "lfm2": SIZES | {"layer_types": ["conv", "full_attention"]},
    "qwen3_5_text": SIZES | LINEAR,
    "gemma3": {"text_config": SIZES | SLIDING, "vision_config": VISION, "mm_tokens_per_image": 4},
}


@pytest.fixture
def folder(tmp_path):
    save_chat_model(tmp_path)
    return tmp_path


def with_template(folder, template):
    (folder / "chat_template.jinja").write_text(template)
    return LocalBackend(str(folder), "cpu")


def make_write(backend, continuation):
    """Make the model write `continuation` after its turn's opening, and return a list that gathers what it reads."""
    model = backend._pretrained.model
    tokenizer = backend._pretrained.tokenizer
    generate = model.generate
    prompts = []

    def next_token(_, tokens):
        written = tokenizer.decode(tokens).rpartition("assistant\n")[2]
        rest = tokenizer.encode(continuation[len(written) :], add_special_tokens=False)
        return rest[:1] or [tokenizer.eos_token_id]

    def constrained(**options):
        prompts.append(tokenizer.decode(options["input_ids"][0]))
        return generate(**options, prefix_allowed_tokens_fn=next_token)

    model.generate = constrained
    return prompts


@pytest.mark.parametrize("family", FAMILIES)
def test_caches_that_forget_and_nested_configurations_work(folder, family):
    torch.manual_seed(0)
    config = transformers.AutoConfig.for_model(family, **FAMILIES[family])
    transformers.AutoModelForCausalLM.from_config(config).save_pretrained(folder)
    backend = LocalBackend(str(folder), "cpu")
    first = backend.reply(CHOICE)
    assert backend.reply(replace(QUESTION, turns=("What is that?",))).tokens_in > 0
    assert backend.reply(CHOICE).probabilities == pytest.approx(first.probabilities, abs=1e-5)
    with pytest.raises(ReplyError, match="too long"):
        backend.reply(replace(QUESTION, turns=("x" * CHAT_TOKENS,)))


@pytest.mark.parametrize(
    "template",
    [
        "{% if messages[0].role == 'system' %}{{ raise_exception('System role not supported') }}{% endif %}" + TURNS,
        TURNS.replace("in messages", "in messages if m.role != 'system'"),
    ],
    ids=["refused", "dropped"],
)
def test_the_instruction_reaches_a_model_that_has_no_system_turn(folder, template):
    backend = with_template(folder, template)
    prompts = make_write(backend, "Rain")
    assert backend.reply(QUESTION).text == "Rain"
    assert "user\nName it.\n\nWhat is" in prompts[-1]


def test_thinking_is_switched_off_where_the_template_allows(folder):
    backend = with_template(folder, TURNS + "{% if enable_thinking is false %}<think></think>{% endif %}")
    prompts = make_write(backend, "<think></think>Rain")
    assert backend.reply(QUESTION).tokens_out == len("Rain")
    assert prompts[-1].endswith("<think></think>")


@pytest.mark.parametrize("opening", ["", "<think>"], ids=["by the model", "by the template"])
def test_a_model_that_always_thinks_answers_afterwards(folder, opening):
    backend = with_template(folder, TURNS + opening)
    prompts = make_write(backend, "<think>Is it rent?\nNo, wet.</think>\n\nRain")
    assert backend.reply(QUESTION).text == "Rain"
    backend.reply(CHOICE)
    assert prompts[-1].endswith("</think>\n\nR")
    backend.reply_tokens = 10
    with pytest.raises(ReplyError, match="reply_tokens"):
        backend.reply(QUESTION)


def test_a_lead_in_is_written_past(folder):
    backend = LocalBackend(str(folder), "cpu")
    make_write(backend, "Name:\nHeavy rain\nBecause it is wet.")
    assert backend.reply(QUESTION).text == "Heavy rain"
