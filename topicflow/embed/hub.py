"""Finding and loading a sentence-transformers model, by name or from a folder."""

import hashlib
import logging
import re
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from topicflow.errors import ConfigError
from topicflow.notices import notify

# The default for English: small enough to be quick on a CPU.
ENGLISH_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"

# The default for any other language, or a mixture, since it puts them all in one space.
MULTILINGUAL_ENCODER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"

# These models were trained with a prefix, and their files do not say so.
_UNDECLARED_PREFIXES = {
    r"\be5-(small|base|large)(?!.*instruct)": "query: ",
    r"nomic-embed-text": "clustering: ",
}

# Only these kinds of file can change a model's vectors, so only they go into a folder's hash.
_WEIGHT_AND_CONFIG_SUFFIXES = {".safetensors", ".bin", ".json", ".txt", ".model"}

# A folder's hash is cut to the length of a git commit, which is what a hub model's revision is.
_REVISION_LENGTH = 40

# The model families of the sentence-transformers organisation, which people name without their owner.
_SENTENCE_TRANSFORMERS_FAMILIES = re.compile(r"(all|paraphrase|multi-qa|distiluse|msmarco|static)-|LaBSE")

# The well-known families that were trained on English alone.
_ENGLISH_ONLY_FAMILIES = re.compile(r"all-|multi-qa-|msmarco-|e5-|paraphrase-(?!multi|xlm)|.*-en(-|$)")


def full_name(name: str) -> str:
    """Expand an encoder's name: a folder to its absolute path, and a well-known bare name to `owner/name`."""
    path = Path(name).expanduser()
    if path.is_dir():
        return str(path.resolve())
    if "/" not in name and _SENTENCE_TRANSFORMERS_FAMILIES.match(name):
        return f"sentence-transformers/{name}"
    return name


def resolve_revision(name: str, revision: str | None = None) -> str:
    """Return the commit of a hub model, or a hash of a folder's files. A downloaded model needs no network."""
    if Path(name).is_dir():
        return _hash_folder(Path(name))
    problem: Exception | None = None
    for offline in (True, False):
        for filename in ("config.json", "modules.json"):
            try:
                path = _hub_file(name, filename, revision, offline=offline)
                # The hub's cache keeps a file in a folder named for its commit.
                return path.parent.name
            except (OSError, ValueError) as error:
                problem = error
    raise ConfigError(
        f"Encoder {name!r} is not a folder and could not be fetched from the Hugging Face Hub "
        f"({type(problem).__name__}). Check the name and the network, or give --encoder a model folder."
    )


def _hub_file(name: str, filename: str, revision: str | None, *, offline: bool) -> Path:
    """Return the local path of one of a hub model's files, downloading it unless `offline`."""
    from huggingface_hub import hf_hub_download

    if offline:
        # A look in the cache prints nothing, and `quiet_libraries` would import transformers, which is slow.
        return Path(hf_hub_download(name, filename, revision=revision, local_files_only=True))
    with quiet_libraries():
        return Path(hf_hub_download(name, filename, revision=revision, local_files_only=False))


def _hash_folder(folder: Path) -> str:
    """Hash the weights and configuration in a model's folder."""
    digest = hashlib.sha256()
    for path in sorted(folder.rglob("*")):
        if path.is_file() and path.suffix in _WEIGHT_AND_CONFIG_SUFFIXES:
            with path.open("rb") as file:
                digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()[:_REVISION_LENGTH]


def load_model(name: str, revision: str, *, device: str = "cpu", for_export: bool = False) -> Any:
    """Load a `SentenceTransformer` in float32, whatever precision its checkpoint has."""
    with quiet_libraries():
        import torch
        from sentence_transformers import SentenceTransformer

        options = {"dtype": torch.float32}
        if for_export:
            options["attn_implementation"] = "eager"
        hub_revision = None if Path(name).is_dir() else revision
        try:
            return SentenceTransformer(name, revision=hub_revision, device=device, model_kwargs=options).eval()
        except (OSError, ValueError) as error:
            cause = str(error).strip().splitlines()[0]
            raise ConfigError(
                f"Encoder {name!r} could not be loaded: {cause} "
                "Give --encoder the name or folder of a sentence-transformers model."
            ) from None


def default_prefix(name: str, model: Any) -> str:
    """Return the prompt that a model expects before texts that will be clustered, or an empty string."""
    prompts = {key.lower(): value for key, value in model.prompts.items()}
    declared = prompts.get("clustering") or model.prompts.get(model.default_prompt_name)
    if declared:
        return declared
    bare_name = Path(name).name.lower()
    for pattern, prefix in _UNDECLARED_PREFIXES.items():
        if re.search(pattern, bare_name):
            return prefix
    return ""


@contextmanager
def quiet_libraries() -> Iterator[None]:
    """Hold back the Hugging Face libraries' progress bars and warnings for one block, then restore them."""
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
    """Choose the encoder for a corpus in these languages, with a notice if it is the multilingual one."""
    if list(languages) == ["en"]:
        return ENGLISH_ENCODER
    notify(f"The text is in {', '.join(languages)}, so the multilingual encoder is used: {MULTILINGUAL_ENCODER}.")
    return MULTILINGUAL_ENCODER


def is_english_only(name: str) -> bool:
    """Tell whether an encoder is known to read only English. An unfamiliar one gives False."""
    return bool(_ENGLISH_ONLY_FAMILIES.match(Path(name).name))
