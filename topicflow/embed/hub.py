"""Finding and loading a sentence-transformers model, by name or from a folder."""

import hashlib
import logging
import re
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any

from topicflow.errors import ConfigError
from topicflow.notices import notify

ENGLISH_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
MULTILINGUAL_ENCODER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"

# These models were trained with a prefix, and their files do not say so.
_UNDECLARED_PREFIXES = {r"\be5-(small|base|large)(?!.*instruct)": "query: ", r"nomic-embed-text": "clustering: "}
_WEIGHT_AND_CONFIG_FILES = {".safetensors", ".bin", ".json", ".txt", ".model"}


def full_name(name: str) -> str:
    """An absolute path for a folder, and the owner's name added to a bare model name where that is known."""
    if Path(name).expanduser().is_dir():
        return str(Path(name).expanduser().resolve())
    short = "/" not in name and re.match(r"(all|paraphrase|multi-qa|distiluse|msmarco|static)-|LaBSE", name)
    return f"sentence-transformers/{name}" if short else name


def resolve_revision(name: str, revision: str | None = None) -> str:
    """The commit of a hub model, or a hash of a folder's files. A downloaded model needs no network."""
    if Path(name).is_dir():
        return _hash_folder(Path(name))
    from huggingface_hub import hf_hub_download

    problem: Exception | None = None
    for offline in (True, False):
        for filename in ("config.json", "modules.json"):
            try:
                with nullcontext() if offline else quiet_libraries():
                    found = hf_hub_download(name, filename, revision=revision, local_files_only=offline)
                return Path(found).parent.name
            except (OSError, ValueError) as error:
                problem = error
    raise ConfigError(
        f"Encoder {name!r} is not a folder and could not be fetched from the Hugging Face Hub "
        f"({type(problem).__name__}). Check the name and the network, or give --encoder a model folder."
    )


def _hash_folder(folder: Path) -> str:
    digest = hashlib.sha256()
    for path in sorted(folder.rglob("*")):
        if path.is_file() and path.suffix in _WEIGHT_AND_CONFIG_FILES:
            with path.open("rb") as file:
                digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()[:40]


def load_model(name: str, revision: str, *, device: str = "cpu", for_export: bool = False) -> Any:
    """Load a `SentenceTransformer` in float32, whatever precision its checkpoint has."""
    with quiet_libraries():
        import torch
        from sentence_transformers import SentenceTransformer

        options = {"dtype": torch.float32} | ({"attn_implementation": "eager"} if for_export else {})
        pinned = None if Path(name).is_dir() else revision
        try:
            return SentenceTransformer(name, revision=pinned, device=device, model_kwargs=options).eval()
        except (OSError, ValueError) as error:
            raise ConfigError(
                f"Encoder {name!r} could not be loaded: {str(error).strip().splitlines()[0]} "
                "Give --encoder the name or folder of a sentence-transformers model."
            ) from None


def default_prefix(name: str, model: Any) -> str:
    """The prompt that a model wants before texts that will be clustered."""
    prompts = {key.lower(): value for key, value in model.prompts.items()}
    if declared := prompts.get("clustering") or model.prompts.get(model.default_prompt_name):
        return declared
    known = (prefix for pattern, prefix in _UNDECLARED_PREFIXES.items() if re.search(pattern, Path(name).name.lower()))
    return next(known, "")


@contextmanager
def quiet_libraries() -> Iterator[None]:
    """Hold back the Hugging Face libraries' bars and warnings for one block, then restore them."""
    from transformers.utils import logging as transformers_logging

    loggers = [logging.getLogger(name) for name in ("transformers", "sentence_transformers", "huggingface_hub")]
    levels = [logger.level for logger in loggers]
    had_bars = transformers_logging.is_progress_bar_enabled()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        transformers_logging.disable_progress_bar()
        for logger in loggers:
            logger.setLevel(logging.ERROR)
        try:
            yield
        finally:
            for logger, level in zip(loggers, levels, strict=True):
                logger.setLevel(level)
            if had_bars:
                transformers_logging.enable_progress_bar()


def default_encoder(languages: Sequence[str]) -> str:
    if list(languages) == ["en"]:
        return ENGLISH_ENCODER
    notify(f"The text is in {', '.join(languages)}, so the multilingual encoder is used: {MULTILINGUAL_ENCODER}.")
    return MULTILINGUAL_ENCODER


def is_english_only(name: str) -> bool:
    """True only for the well-known families; of other models nothing is assumed."""
    return bool(re.match(r"all-|multi-qa-|msmarco-|e5-|paraphrase-(?!multi|xlm)|.*-en(-|$)", Path(name).name))
