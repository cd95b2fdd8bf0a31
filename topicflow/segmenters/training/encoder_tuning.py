"""Fine-tuning the sentence encoder, so that sentences of one section lie nearer than those of its neighbours."""

import random
from collections.abc import Callable, Sequence
from pathlib import Path

import torch
from torch.nn.functional import cross_entropy, normalize

from topicflow.embed.encoder import SentenceEncoder
from topicflow.embed.hub import load_model, quiet_libraries
from topicflow.files import atomic
from topicflow.segmenters.training.assembly import Labelled, Section

_PAIRS, _SHARPNESS = 32, 20


def tune_encoder(
    encoder: SentenceEncoder,
    documents: Sequence[Labelled],
    folder: Path,
    device: str,
    steps: int,
    seed: int,
    on_step: Callable[[], None],
) -> None:
    """Writes a sentence-transformers folder. A batch is a run of sections, so that its wrong answers are hard ones."""
    rng, model = random.Random(seed), load_model(encoder.name, encoder.revision, device=device).train()
    sections = [section for document in documents for section in document.sections if len(section.rows) > 1]
    with torch.random.fork_rng(devices=None if device.startswith("cuda") else []):
        torch.manual_seed(seed)
        optimiser = torch.optim.AdamW(model.parameters(), lr=2e-5)
        for _ in range(steps):
            start = rng.randrange(max(1, len(sections) - _PAIRS + 1))
            texts = [
                encoder.card.prefix + text
                for section in sections[start : start + _PAIRS]
                for text in _two(section, rng)
            ]
            inputs = {
                name: value.to(device) if torch.is_tensor(value) else value
                for name, value in model.preprocess(texts).items()
            }
            vectors = normalize(model(inputs)["sentence_embedding"], dim=-1)
            scores = _SHARPNESS * vectors[0::2] @ vectors[1::2].T
            optimiser.zero_grad()
            cross_entropy(scores, torch.arange(len(scores), device=device)).backward()
            optimiser.step()
            on_step()
    if encoder.card.prefix:
        model.prompts["clustering"] = encoder.card.prefix
    with quiet_libraries(), atomic(folder) as scratch:
        model.cpu().save(str(scratch), create_model_card=False)


def _two(section: Section, rng: random.Random) -> list[str]:
    return [section.source.texts[row].strip() for row in rng.sample(section.rows, 2)]
