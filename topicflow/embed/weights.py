"""Checks and corrections for a `SentenceTransformer` that has just been loaded."""

from typing import Any

# Any short text will do: it is preprocessed once, to see which inputs a model takes and which weights it uses.
EXAMPLE_TEXT = "A short example."


def untrained_weights(model: Any) -> list[str]:
    """Name the weights that shape the model's vectors, and that its checkpoint lacks.

    transformers fills these with random numbers. Some are harmless, such as a pooler whose output is never read.
    """
    import torch

    transformer = getattr(model[0], "auto_model", None)
    if transformer is None:
        return []
    # sentence-transformers does not pass on the list of missing keys, but transformers marks each weight that it read.
    weights = dict(transformer.named_parameters())
    missing = {name: weight for name, weight in weights.items() if not getattr(weight, "_is_hf_initialized", False)}
    if not missing:
        return []
    with torch.inference_mode(False), torch.enable_grad():
        vectors = model(model.preprocess([EXAMPLE_TEXT]))["sentence_embedding"]
        gradients = torch.autograd.grad(vectors.sum(), list(missing.values()), allow_unused=True)
    return [name for name, gradient in zip(missing, gradients, strict=True) if gradient is not None]


def add_truncation(model: Any) -> None:
    """Make a Matryoshka model's `truncate_dim` its last layer, since only the model's `encode` would apply it."""
    import torch
    from sentence_transformers.sentence_transformer.modules import Dense

    kept = model.get_embedding_dimension()
    model.truncate_dim = None
    full = model.get_embedding_dimension()
    if kept != full:
        selection = torch.eye(kept, full)
        model.append(Dense(full, kept, bias=False, activation_function=torch.nn.Identity(), init_weight=selection))


def usable_positions(model: Any) -> int | None:
    """Count the positions of a model that, as RoBERTa does, numbers them from past its padding token's id."""
    for name, module in model.named_modules():
        padding_id = getattr(module, "padding_idx", None)
        if name.endswith("position_embeddings") and padding_id is not None:
            return len(module.weight) - padding_id - 1
    return None
