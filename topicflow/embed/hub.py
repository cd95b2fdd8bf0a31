"""Find and load Hugging Face models, by name or from a folder. One that has been downloaded needs no network."""

import hashlib
import logging
import os
import re
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

from topicflow.embed.outside import is_outside, model_name
from topicflow.errors import ConfigError
from topicflow.support.language_names import language_names
from topicflow.support.notices import logger, notify

T = TypeVar("T")

# The default for English: small enough to be quick on a CPU.
ENGLISH_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"

# The default for any other language, or a mixture, since it puts them all in one space.
MULTILINGUAL_ENCODER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"

# Any short text will do: it is preprocessed once, to see which inputs a model takes and which weights it uses.
EXAMPLE_TEXT = "A short example."


# The environment variable that lists the places to which local encoders have moved.
_SEARCH_PATH = "TOPICFLOW_ENCODER_PATH"

# The environment variable that lists the encoders whose own code may run. It is no setting, since a project that
# someone else made holds settings.
_ALLOWED_CODE = "TOPICFLOW_ALLOW_CODE"

# Every model has one of these files at its top.
_MARKER_FILES = ("config.json", "modules.json")


# Only these kinds of file can change a model's vectors, so only they go into a folder's hash.
_WEIGHT_AND_CONFIG_SUFFIXES = {".safetensors", ".bin", ".json", ".txt", ".model"}

# A folder's hash is cut to the length of a git commit, which is what a hub model's revision is.
_REVISION_LENGTH = 40

# The model families of the sentence-transformers organisation, which people name without their owner.
_SENTENCE_TRANSFORMERS_FAMILIES = re.compile(r"(all|paraphrase|multi-qa|distiluse|msmarco|static)-|LaBSE")

# The well-known families that were trained on English alone.
_ENGLISH_ONLY_FAMILIES = re.compile(r"all-|multi-qa-|msmarco-|e5-|paraphrase-(?!multi|xlm)|.*-en(-|$)")


def default_encoder(languages: Sequence[str]) -> str:
    """Choose the encoder for a corpus in these languages, with a notice if it is the multilingual one."""
    if list(languages) == ["en"]:
        return ENGLISH_ENCODER
    notify(f"The text is in {language_names(languages)}, so the multilingual encoder is used: {MULTILINGUAL_ENCODER}.")
    return MULTILINGUAL_ENCODER


def is_english_only(name: str) -> bool:
    """Tell whether an encoder is known to read only English. An unfamiliar one gives False."""
    return bool(_ENGLISH_ONLY_FAMILIES.match(Path(name).name))


def full_name(name: str) -> str:
    """Expand an encoder's name: a folder to its absolute path, and a well-known bare name to `owner/name`."""
    if is_outside(name):
        return name
    path = Path(name).expanduser()
    if path.is_dir():
        return str(path.resolve())
    if "/" not in name and _SENTENCE_TRANSFORMERS_FAMILIES.match(name):
        return f"sentence-transformers/{name}"
    return name


def may_run_code(name: str) -> bool:
    """Tell whether the user allows an encoder to run the code that comes with it."""
    return name in [full_name(entry) for entry in os.environ.get(_ALLOWED_CODE, "").split(os.pathsep) if entry]


def resolve_revision(name: str, revision: str | None = None) -> str:
    """Return the commit of a hub model, or a hash of a folder's files."""
    name = locate(name, revision)
    if Path(name).is_dir():
        return _hash_folder(Path(name))
    try:
        # The hub's cache keeps a file in a folder named for its commit.
        return (_cached_marker(name, revision) or _download_marker(name, revision)).parent.name
    except (OSError, ValueError) as error:
        raise ConfigError(
            f"Encoder {name!r} is not a folder and could not be fetched from the Hugging Face Hub. "
            f"{failure_advice(error)} Or give --encoder a model folder."
        ) from None


def locate(name: str, revision: str | None) -> str:
    """Return `name`, or the new place of a folder that had this revision and has moved."""
    if not revision or not Path(name).is_absolute() or Path(name).is_dir():
        return name
    for entry in filter(None, os.environ.get(_SEARCH_PATH, "").split(os.pathsep)):
        place = Path(entry).expanduser()
        for folder in (place, place / Path(name).name):
            is_model = any((folder / marker).is_file() for marker in _MARKER_FILES)
            if is_model and _hash_folder(folder) == revision:
                return str(folder)
    raise ConfigError(
        f"{name}: this encoder's folder is gone, and {_SEARCH_PATH} names no folder with the same files. "
        f"Put it back, or set the environment variable {_SEARCH_PATH} to the folder that it has moved to."
    )


def _hash_folder(folder: Path) -> str:
    """Hash the weights and configuration in a model's folder."""
    digest = hashlib.sha256()
    for path in sorted(folder.rglob("*")):
        if path.is_file() and path.suffix in _WEIGHT_AND_CONFIG_SUFFIXES:
            with path.open("rb") as file:
                digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()[:_REVISION_LENGTH]


def _cached_marker(name: str, revision: str | None) -> Path | None:
    """Return the path of a hub model's `config.json` or `modules.json`, if either has been downloaded."""
    from huggingface_hub import try_to_load_from_cache

    for filename in _MARKER_FILES:
        path = try_to_load_from_cache(name, filename, revision=revision)
        if isinstance(path, str):
            return Path(path)
    return None


def _download_marker(name: str, revision: str | None) -> Path:
    """Download a hub model's `config.json`, or else its `modules.json`."""
    from huggingface_hub import hf_hub_download
    from huggingface_hub.errors import RemoteEntryNotFoundError

    # The wait is worth a word, but it is no part of a result, so it is not a notice.
    logger.warning("Fetching %s from the Hugging Face Hub. This is done once.", name)
    usual, other = _MARKER_FILES
    with quiet_libraries():
        try:
            return Path(hf_hub_download(name, usual, revision=revision))
        except RemoteEntryNotFoundError:
            return Path(hf_hub_download(name, other, revision=revision))


def load_model(
    name: str, revision: str, *, device: str = "cpu", half_precision: bool = False, eager_attention: bool = False
) -> Any:
    """Load a `SentenceTransformer` in float32 or float16, whatever precision its checkpoint has.

    In half precision, transformers keeps in float32 what would suffer, such as rotary frequencies.
    `eager_attention` is slower, and is needed to export the model or to read its attention weights.
    """
    from safetensors import SafetensorError

    if is_outside(name):
        raise ConfigError(
            f"The encoder ({model_name(name)}) gives only vectors, so its attention and weights are out of reach. "
            "For this, give --encoder a model's name or folder."
        )
    source = locate(name, revision)
    runs_code = may_run_code(name)
    options = {"dtype": "float16" if half_precision else "float32"}
    if eager_attention:
        options["attn_implementation"] = "eager"
    remedy = "Give --encoder the name or folder of a sentence-transformers model."
    with quiet_libraries():
        try:
            model = cached_first(lambda offline: _read_model(source, revision, offline, options, runs_code))
        except ImportError as error:
            raise ConfigError(f"Encoder {name!r} needs a package that is missing. {failure_advice(error)}") from None
        except (OSError, ValueError, RuntimeError, SafetensorError) as error:
            if not runs_code and "trust_remote_code" in str(error):
                raise _own_code_error(name) from None
            raise ConfigError(f"Encoder {name!r} could not be loaded. {failure_advice(error)} {remedy}") from None
        if not runs_code and has_own_code(model):
            raise _own_code_error(name)
        if untrained := _untrained_weights(model):
            raise ConfigError(
                f"Encoder {name!r} lacks {len(untrained)} of its weights, such as {untrained[0]}, so its vectors "
                f"would be random. It is damaged, or needs code of its own. {remedy}"
            )
        _add_truncation(model)
        return model.to(device)


def has_own_code(model: Any) -> bool:
    """Tell whether a model names a class of its own. transformers may have a stock class too, with other vectors."""
    config = getattr(getattr(model[0], "auto_model", None), "config", None)
    return "AutoModel" in (getattr(config, "auto_map", None) or {})


def _own_code_error(name: str) -> ConfigError:
    return ConfigError(
        f"Encoder {name!r} needs the code that comes with it, which could do anything on this machine. If you trust "
        f"it, set the environment variable {_ALLOWED_CODE} to {name}. Or choose another with --encoder."
    )


def _read_model(name: str, revision: str, offline: bool, options: dict[str, str], runs_code: bool) -> Any:
    """Load a `SentenceTransformer` onto the CPU, or fail if it is `offline` and some of its files are not here."""
    from huggingface_hub import try_to_load_from_cache
    from sentence_transformers import SentenceTransformer

    if offline and not Path(name).is_dir():
        # If transformers alone downloaded the model, the list of its modules is missing, and pooling would be guessed.
        if try_to_load_from_cache(name, "modules.json", revision=revision) is None:
            raise FileNotFoundError("modules.json")
        # Given a name, some releases of transformers call the Hub in spite of `local_files_only`.
        if marker := _cached_marker(name, revision):
            name = str(marker.parent)
    is_folder = Path(name).is_dir()
    model = SentenceTransformer(
        name,
        revision=None if is_folder else revision,
        device="cpu",
        local_files_only=offline or is_folder,
        trust_remote_code=runs_code,
        model_kwargs=dict(options),
    )
    _check_vocabulary(model.tokenizer)
    return model.eval()


def _untrained_weights(model: Any) -> list[str]:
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


def _add_truncation(model: Any) -> None:
    """Make a Matryoshka model's `truncate_dim` its last layer, since only the model's `encode` would apply it."""
    import torch
    from sentence_transformers.sentence_transformer.modules import Dense

    kept = model.get_embedding_dimension()
    model.truncate_dim = None
    full = model.get_embedding_dimension()
    if kept != full:
        selection = torch.eye(kept, full, dtype=model.dtype)
        model.append(Dense(full, kept, bias=False, activation_function=torch.nn.Identity(), init_weight=selection))


def load_tokenizer(name: str, **options: Any) -> Any:
    """Load a transformers tokeniser, with no network if it has been downloaded."""
    from transformers import AutoTokenizer

    def load(offline: bool) -> Any:
        tokenizer = AutoTokenizer.from_pretrained(name, local_files_only=offline, **options)
        _check_vocabulary(tokenizer)
        return tokenizer

    return cached_first(load)


def _check_vocabulary(tokenizer: Any) -> None:
    """Refuse the tokeniser of a few special tokens that transformers builds when it finds no vocabulary."""
    special_tokens = getattr(tokenizer, "all_special_tokens", [])
    words = tokenizer.get_vocab().keys() - set(special_tokens)
    # An empty SentencePiece vocabulary still has the mark for a space.
    if len(words) <= 1:
        raise OSError("Its tokeniser's files are missing.")


def cached_first(load: Callable[[bool], T]) -> T:
    """Call `load(offline)` with True, and with False only if some file has yet to be downloaded."""
    try:
        with _without_telemetry():
            return load(True)
    except Exception:  # The libraries meet a missing file with errors of many classes. Any other fault will recur.
        return load(False)


@contextmanager
def _without_telemetry() -> Iterator[None]:
    """Turn off the hub client's telemetry for one block. It asks the Hub for a list even when it reads only files."""
    from huggingface_hub import constants

    was_disabled = constants.HF_HUB_DISABLE_TELEMETRY
    constants.HF_HUB_DISABLE_TELEMETRY = True
    try:
        yield
    finally:
        constants.HF_HUB_DISABLE_TELEMETRY = was_disabled


def failure_advice(error: BaseException) -> str:
    """Say why a model could not be fetched or loaded, and what to do about it."""
    from huggingface_hub import errors

    causes = []
    cause: BaseException | None = error
    while cause is not None:
        causes.append(cause)
        cause = cause.__cause__
    advice_by_class = {
        errors.GatedRepoError: "It is gated: accept its terms on its page there, and log in with `hf auth login`.",
        errors.RepositoryNotFoundError: "Check its name, and if it is private, log in with `hf auth login`.",
        errors.RevisionNotFoundError: "It has no such revision.",
        errors.HfHubHTTPError: "The Hub refused the request: check the name, or try again later.",
        errors.LocalEntryNotFoundError: "It has not been downloaded: check the network, and HF_HUB_OFFLINE.",
    }
    for error_class, advice in advice_by_class.items():
        if any(isinstance(cause, error_class) for cause in causes):
            return advice
    return str(error).strip().partition("\n")[0] or type(error).__name__


@contextmanager
def quiet_libraries() -> Iterator[None]:
    """Hold back the Hugging Face libraries' progress bars and warnings for one block, then restore them."""
    from transformers.utils import logging as transformers_logging

    loggers = [logging.getLogger(name) for name in ("transformers", "sentence_transformers", "huggingface_hub")]
    levels = [library.level for library in loggers]
    had_bars = transformers_logging.is_progress_bar_enabled()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        transformers_logging.disable_progress_bar()
        for library in loggers:
            library.setLevel(logging.ERROR)
        try:
            yield
        finally:
            for library, level in zip(loggers, levels, strict=True):
                library.setLevel(level)
            if had_bars:
                transformers_logging.enable_progress_bar()
