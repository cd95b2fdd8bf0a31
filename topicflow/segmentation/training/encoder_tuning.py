"""Fine-tuning the sentence encoder, so that sentences of one section lie nearer than those of its neighbours."""

import random
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy, normalize

from topicflow.embed.devices import on_device, seeded
from topicflow.embed.encoder import SentenceEncoder
from topicflow.embed.hub import load_model, quiet_libraries
from topicflow.segmentation.training.assembly import LabelledDocument, Section
from topicflow.support.files import atomic

# A batch has a pair of sentences from each of this many sections. More give more negatives, and take more memory.
_SECTIONS_PER_BATCH = 32

# Turns cosines into logits. This is the usual scale for a contrastive loss on sentence embeddings.
_COSINE_SCALE = 20

# The usual rate for fine-tuning a transformer: low enough to keep what it knows.
_LEARNING_RATE = 2e-5


def tune_encoder(
    encoder: SentenceEncoder,
    documents: Sequence[LabelledDocument],
    folder: Path,
    device: str,
    steps: int,
    seed: int,
    on_step: Callable[[], None],
) -> None:
    """Fine-tune a copy of the encoder on the documents' sections, and save it as a sentence-transformers folder."""
    rng = random.Random(seed)
    model = on_device(device, load_model(encoder.name, encoder.revision).to, device).train()
    prefix = encoder.card.prefix
    all_sections = [section for document in documents for section in document.sections]
    sections = [section for section in all_sections if len(section) > 1]
    optimiser = torch.optim.AdamW(model.parameters(), lr=_LEARNING_RATE)

    def step(texts: list[str]) -> None:
        loss = _contrastive_loss(_embed(model, texts, device))
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()

    with seeded(seed, device):
        for _ in range(steps):
            on_device(device, step, [prefix + text for text in _draw_sentence_pairs(sections, rng)])
            on_step()
    if prefix:
        model.prompts["clustering"] = prefix
    with quiet_libraries(), atomic(folder) as scratch:
        on_device(device, model.cpu).save(str(scratch), create_model_card=False)


def _draw_sentence_pairs(sections: Sequence[Section], rng: random.Random) -> list[str]:
    """Draw two sentences from each of a run of sections. Neighbouring sections make hard negatives."""
    start = rng.randrange(max(1, len(sections) - _SECTIONS_PER_BATCH + 1))
    texts = []
    for section in sections[start : start + _SECTIONS_PER_BATCH]:
        for row in rng.sample(section.rows, 2):
            texts.append(section.source.texts[row].strip())
    return texts


def _embed(model: Any, texts: list[str], device: str) -> Tensor:
    """Return unit vectors of shape (texts, dimension), keeping their gradients."""
    inputs = {}
    for name, value in model.preprocess(texts).items():
        inputs[name] = value.to(device) if torch.is_tensor(value) else value
    return normalize(model(inputs)["sentence_embedding"], dim=-1)


def _contrastive_loss(vectors: Tensor) -> Tensor:
    """Return the loss of picking each sentence's partner from the whole batch. Rows 2i and 2i + 1 are partners."""
    logits = _COSINE_SCALE * vectors[0::2] @ vectors[1::2].T
    partners = torch.arange(len(logits), device=vectors.device)
    return cross_entropy(logits, partners)
