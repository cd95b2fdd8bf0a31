"""Tiny random models of the real classes, for tests of mechanics. Nothing here needs the network."""

import string

import torch
from planted import SUBJECTS
from sentence_transformers import SentenceTransformer
from sentence_transformers.sentence_transformer import modules
from tokenizers import Tokenizer, decoders, models, normalizers, pre_tokenizers, processors
from transformers import (
    BertConfig,
    BertForMaskedLM,
    BertModel,
    BertTokenizer,
    LlamaConfig,
    LlamaForCausalLM,
    PreTrainedTokenizerFast,
    T5Config,
    T5ForConditionalGeneration,
)

WIDTH = 16
ENCODER_TOKENS = 32
CHAT_TOKENS = 512
BERT_TOKENS = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "red", "wine", "##s", "here"]
_CHAT_TEMPLATE = (
    "{% for message in messages %}<|start|>{{ message.role }}\n{{ message.content }}<|end|>{% endfor %}"
    "{% if add_generation_prompt %}<|start|>assistant\n{% endif %}"
)


def word_piece_tokenizer():
    """A BERT-style tokeniser that knows the planted words, and spells out any other."""
    special_tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]"]
    characters = string.ascii_lowercase + string.digits + string.punctuation
    words = sorted(set(" ".join(SUBJECTS.values()).split()))
    tokens = [*special_tokens, *characters, *(f"##{character}" for character in characters), *words]
    tokenizer = Tokenizer(models.WordPiece({token: number for number, token in enumerate(tokens)}, unk_token="[UNK]"))
    tokenizer.add_special_tokens(special_tokens)
    tokenizer.normalizer = normalizers.BertNormalizer()
    tokenizer.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    tokenizer.post_processor = processors.BertProcessing(("[SEP]", 3), ("[CLS]", 2))
    tokenizer.decoder = decoders.WordPiece()
    return tokenizer


def save_encoder(folder, *, pooling="mean", include_prompt=True, prompts=None, seed=0, max_tokens=ENCODER_TOKENS):
    """Save a one-layer BERT as a sentence-transformers folder, and return the model.

    Folders with the same files share a place in the cache, so give a `seed` where a test needs its own.
    """
    tokenizer = PreTrainedTokenizerFast(tokenizer_object=word_piece_tokenizer(), pad_token="[PAD]", unk_token="[UNK]")
    config = BertConfig(
        vocab_size=len(tokenizer),
        hidden_size=WIDTH,
        num_hidden_layers=1,
        num_attention_heads=2,
        intermediate_size=WIDTH,
        max_position_embeddings=max(512, max_tokens),
    )
    torch.manual_seed(seed)
    BertModel(config).save_pretrained(folder / "bert")
    tokenizer.save_pretrained(folder / "bert")
    parts = [
        modules.Transformer(str(folder / "bert"), max_seq_length=max_tokens),
        modules.Pooling(WIDTH, pooling, include_prompt=include_prompt),
    ]
    model = SentenceTransformer(modules=parts, prompts=prompts, device="cpu")
    model.save(str(folder), create_model_card=False)
    return model


def save_chat_model(folder):
    """Save a two-layer Llama with a chat template, and return the name to load it by."""
    tokenizer = _byte_tokenizer()
    tokenizer.chat_template = _CHAT_TEMPLATE
    config = LlamaConfig(
        vocab_size=len(tokenizer),
        hidden_size=WIDTH,
        intermediate_size=WIDTH,
        num_hidden_layers=2,
        num_attention_heads=2,
        max_position_embeddings=CHAT_TOKENS,
        eos_token_id=tokenizer.eos_token_id,
        # Weights this large make the output depend clearly on the prompt.
        initializer_range=0.5,
    )
    torch.manual_seed(0)
    LlamaForCausalLM(config).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return str(folder)


def save_text_to_text_model(folder):
    """Save a one-layer T5, and return the name to load it by."""
    tokenizer = _byte_tokenizer()
    config = T5Config(
        vocab_size=len(tokenizer),
        d_model=WIDTH,
        d_kv=WIDTH // 2,
        d_ff=WIDTH,
        num_layers=1,
        num_heads=2,
        eos_token_id=tokenizer.eos_token_id,
        decoder_start_token_id=tokenizer.pad_token_id,
    )
    torch.manual_seed(0)
    T5ForConditionalGeneration(config).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return str(folder)


def _byte_tokenizer():
    """A tokeniser with one token for each byte, and a chat model's control tokens."""
    tokens = ["<|pad|>", "<|end|>", "<|start|>", *sorted(pre_tokenizers.ByteLevel.alphabet())]
    tokenizer = Tokenizer(models.BPE({token: number for number, token in enumerate(tokens)}, merges=[]))
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = decoders.ByteLevel()
    return PreTrainedTokenizerFast(
        tokenizer_object=tokenizer, pad_token="<|pad|>", eos_token="<|end|>", bos_token="<|start|>"
    )


def save_tiny_bert(folder, *, with_head):
    """Save a BERT with random weights and a vocabulary of `BERT_TOKENS`, and return it."""
    BertTokenizer(vocab={token: number for number, token in enumerate(BERT_TOKENS)}).save_pretrained(folder)
    config = BertConfig(
        vocab_size=len(BERT_TOKENS),
        hidden_size=8,
        num_hidden_layers=1,
        num_attention_heads=2,
        intermediate_size=8,
        # Large weights make the answers depend on the context.
        initializer_range=1.0,
    )
    torch.manual_seed(0)
    model = BertForMaskedLM(config) if with_head else BertModel(config)
    model.save_pretrained(folder)
    return model.eval()
