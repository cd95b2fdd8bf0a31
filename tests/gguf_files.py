"""Write a small Llama or BERT checkpoint as a GGUF file, for llama.cpp. Its own converter is in no package."""

import json
from pathlib import Path

import gguf
from huggingface_hub import snapshot_download
from safetensors.torch import load_file


def convert(name, path):
    """Write the model of this name to `path`, and return that."""
    folder = Path(snapshot_download(name, allow_patterns=["config.json", "tokenizer*.json", "model.safetensors"]))
    config = json.loads((folder / "config.json").read_bytes())
    is_bert = config["model_type"] == "bert"
    writer = gguf.GGUFWriter(path, config["model_type"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    (_describe_bert if is_bert else _describe_llama)(writer, config, folder)

    architecture = gguf.MODEL_ARCH.BERT if is_bert else gguf.MODEL_ARCH.LLAMA
    names = gguf.get_tensor_name_map(architecture, config["num_hidden_layers"])
    for key, tensor in load_file(folder / "model.safetensors").items():
        if key.startswith("pooler") or key.endswith("position_ids"):
            continue
        if key.endswith(("q_proj.weight", "k_proj.weight")):
            # llama.cpp rotates adjacent pairs of a head's dimensions, and transformers its two halves.
            head_size = config["hidden_size"] // config["num_attention_heads"]
            tensor = tensor.reshape(-1, 2, head_size // 2, tensor.shape[1]).swapaxes(1, 2).reshape(tensor.shape)
        writer.add_tensor(names.get_name(key, try_suffixes=(".weight", ".bias")), tensor.float().numpy())

    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return path


def _read_tokenizer(folder):
    """The tokens in order, their GGUF types, and the tokeniser's `model`."""
    saved = json.loads((folder / "tokenizer.json").read_bytes())
    tokens = sorted(saved["model"]["vocab"], key=saved["model"]["vocab"].get)
    special = {token["content"] for token in saved["added_tokens"]}
    types = [gguf.TokenType.CONTROL if token in special else gguf.TokenType.NORMAL for token in tokens]
    return tokens, types, saved["model"]


def _describe_llama(writer, config, folder):
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])
    tokens, types, model = _read_tokenizer(folder)
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types(types)
    writer.add_token_merges([merge if isinstance(merge, str) else " ".join(merge) for merge in model["merges"]])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_chat_template(json.loads((folder / "tokenizer_config.json").read_bytes())["chat_template"])


def _describe_bert(writer, config, folder):
    writer.add_layer_norm_eps(config["layer_norm_eps"])
    writer.add_causal_attention(False)
    writer.add_pooling_type(gguf.PoolingType.MEAN)
    tokens, types, _ = _read_tokenizer(folder)
    writer.add_tokenizer_model("bert")
    writer.add_token_type_count(config["type_vocab_size"])
    # llama.cpp marks the pieces that start a word, and BERT those that go on with one.
    writer.add_token_list(
        [
            token if kind == gguf.TokenType.CONTROL else token[2:] if token.startswith("##") else f"\u2581{token}"
            for token, kind in zip(tokens, types, strict=True)
        ]
    )
    writer.add_token_types(types)
