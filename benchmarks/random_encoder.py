"""An encoder of all-MiniLM-L6-v2's shape with random weights, made with no network."""

import torch
from sentence_transformers import SentenceTransformer
from sentence_transformers.sentence_transformer import modules
from tokenizers.implementations import BertWordPieceTokenizer
from transformers import BertConfig, BertModel, PreTrainedTokenizerFast


def save_random_encoder(folder, texts, layers=6):
    """Its vocabulary is learned from `texts`. Returns the name to load it by."""
    learner = BertWordPieceTokenizer()
    learner.train_from_iterator(texts, min_frequency=1, show_progress=False)
    folder.mkdir(parents=True)
    BertWordPieceTokenizer(learner.get_vocab()).save(str(folder / "words.json"))
    tokenizer = PreTrainedTokenizerFast(tokenizer_file=str(folder / "words.json"), pad_token="[PAD]")
    shape = {"hidden_size": 384, "num_hidden_layers": layers, "num_attention_heads": 12, "intermediate_size": 1536}
    torch.manual_seed(0)
    for part in BertModel(BertConfig(vocab_size=len(tokenizer), **shape)), tokenizer:
        part.save_pretrained(folder / "bert")
    parts = [modules.Transformer(str(folder / "bert"), max_seq_length=256), modules.Pooling(384, "mean")]
    SentenceTransformer(modules=parts, device="cpu").save(str(folder))
    return str(folder)
