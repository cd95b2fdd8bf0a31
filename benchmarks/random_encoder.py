"""An encoder of all-MiniLM-L6-v2's shape with random weights, made with no network."""

import torch
from sentence_transformers import SentenceTransformer
from sentence_transformers.sentence_transformer import modules
from tokenizers.implementations import BertWordPieceTokenizer
from transformers import BertConfig, BertModel, PreTrainedTokenizerFast


def save_random_encoder(folder, texts, layers=6):
    """Save a random encoder whose vocabulary is learned from `texts`, and return the name to load it by."""
    folder.mkdir(parents=True)
    tokenizer = _train_tokenizer(texts, folder / "words.json")
    config = BertConfig(
        vocab_size=len(tokenizer),
        hidden_size=384,
        num_hidden_layers=layers,
        num_attention_heads=12,
        intermediate_size=1536,
    )
    torch.manual_seed(0)
    BertModel(config).save_pretrained(folder / "bert")
    tokenizer.save_pretrained(folder / "bert")

    transformer = modules.Transformer(str(folder / "bert"), max_seq_length=256)
    pooling = modules.Pooling(config.hidden_size, "mean")
    SentenceTransformer(modules=[transformer, pooling], device="cpu").save(str(folder))
    return str(folder)


def _train_tokenizer(texts, path):
    """Learn a WordPiece tokenizer from some texts, by way of a file at `path`."""
    learner = BertWordPieceTokenizer()
    learner.train_from_iterator(texts, min_frequency=1, show_progress=False)
    # Only a tokenizer that is built from a vocabulary adds [CLS] and [SEP].
    BertWordPieceTokenizer(learner.get_vocab()).save(str(path))
    return PreTrainedTokenizerFast(tokenizer_file=str(path), pad_token="[PAD]")
