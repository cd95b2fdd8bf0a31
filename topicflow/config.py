"""Every setting of a run, from a TOML file, flags and `--set`. Unknown keys are refused."""

import os
import re
import tomllib
from collections.abc import Mapping
from numbers import Integral
from operator import attrgetter
from pathlib import Path
from typing import Annotated, Any, Literal
from zoneinfo import ZoneInfo

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, PositiveInt, ValidationError, field_validator
from pydantic_core import ErrorDetails, PydanticCustomError

from topicflow.errors import ConfigError, suggest
from topicflow.llm.protocol import ChatSettings
from topicflow.readers.document import InputSettings
from topicflow.support.messages import NAMING_SETTINGS, redact, settings_with_secrets
from topicflow.text.cleaning.settings import CleanSettings

# A TOML file, a mapping of settings, or None for the defaults.
ConfigSource = str | os.PathLike | Mapping[str, Any] | None

# Seeds stay below this, so that each fits a signed 32-bit integer in any library that it is passed to.
SEED_LIMIT = 2**31

# What each preset stands for. Any setting that is given beside it wins.
_PRESETS: dict[str, dict[str, Any]] = {
    "fast": {"embed.student": "all", "segment.method": "kernel", "model.sample": 10_000},
}

# Keys, or whole sections, that any refresh may change, since the fitted model does not depend on them.
_CHANGEABLE_AFTER_FITTING = (
    "input.",
    "describe.",
    "score.",
    "refresh.",
    "trends.",
    "llm.",
    "report.",
    "train.",
    "store.",
    "cluster.",
    "model.codebook",
    "clean.mask",
    "embed.device",
    "embed.backend",
    "embed.threads",
)

# Keys that a refit may change as well, since the stored words, vectors and segments do not depend on them.
_CHANGEABLE_ON_REFIT = (
    "seed",
    "model.name",
    "model.topics",
    "model.sample",
    "model.options",
    "model.guides",
    "text.stop_words",
    "text.min_documents",
    "text.max_terms",
    "text.phrases",
)


def _wrap_single_name(value: Any) -> Any:
    """Turn one string into a list of it, and leave any other value for validation."""
    return [value] if isinstance(value, str) else value


# A list of names, which may be written as one name alone.
Names = Annotated[list[str], BeforeValidator(_wrap_single_name)]


class Section(BaseModel):
    """A group of settings. It cannot be changed, and refuses unknown keys."""

    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True, allow_inf_nan=False)


class TextSettings(Section):
    """How text becomes words and a vocabulary."""

    languages: Names = []
    spacy_model: str | None = None
    stop_words: Names = []
    min_documents: PositiveInt = 2
    max_terms: PositiveInt = 30_000
    phrases: bool = True


class EmbedSettings(Section):
    """Which encoder embeds the text, and where it runs."""

    encoder: str = "auto"
    revision: str | None = None
    prefix: str | None = None
    dimensions: PositiveInt | None = None
    variant: Literal["auto", "full", "int8", "static"] = "auto"
    student: Literal["auto", "none", "long", "all"] = "auto"
    device: Annotated[str, Field(pattern=r"^(auto|cpu|mps|cuda(:\d+)?)$")] = "auto"
    backend: Literal["auto", "onnx", "torch"] = "auto"
    threads: PositiveInt | None = None

    @property
    def asks_for_cpu(self) -> bool:
        """Whether the back end or the device keeps the encoder off any GPU."""
        return self.backend == "onnx" or self.device == "cpu"


class SegmentSettings(Section):
    """How long documents are split into segments."""

    enabled: bool = True
    method: str = "attention"
    weights: str | None = None
    granularity: Annotated[float, Field(ge=0.05, le=20)] = 1.0
    min_sentences: PositiveInt = 1
    clean: bool = False


class ModelSettings(Section):
    """Which topic model is fitted, and on what."""

    name: str = "graph"
    topics: PositiveInt | Literal["auto", "coarser", "finer"] = "auto"
    unit: Literal["auto", "document", "segment", "clause"] = "auto"
    sample: PositiveInt = 20_000
    options: dict[str, Any] = {}
    guides: list[dict[str, Any]] = []
    from_column: str | None = None
    codebook: str | None = None

    @field_validator("codebook")
    @classmethod
    def _make_absolute(cls, path: str | None) -> str | None:
        """A refresh reads the file again, perhaps from another folder."""
        return os.path.abspath(os.path.expanduser(path)) if path else None  # noqa: PTH100, PTH111


class SentimentSettings(Section):
    """Which model reads the sentiment of mentions, and whether the texts have any."""

    model: Annotated[str, Field(min_length=1)] | None = None
    opinions: bool | Literal["auto"] = "auto"

    @property
    def asks_a_language_model(self) -> bool:
        """Whether `model` stands for the one that the `llm` settings name."""
        return self.model == "llm"

    @property
    def classifier(self) -> str | None:
        """The name or folder of the user's own classifier, if there is one."""
        return None if self.asks_a_language_model else self.model


class DescribeSettings(Section):
    """How topics get their keywords, examples and names."""

    keywords: PositiveInt = 10
    examples: Annotated[int, Field(ge=0)] = 3
    names: Literal["phrases", "keywords", "llm"] = "phrases"


class ScoreSettings(Section):
    """Which further metrics are stored, and how CPMI is computed."""

    extra: Names = []
    cpmi_model: str = "distilbert/distilbert-base-uncased"
    cpmi_samples: PositiveInt = 20


class ReportSettings(Section):
    """What the HTML report shows."""

    title: str | None = None
    text: bool = True
    # Most mail servers take an attachment of this size. The charts' library is about half of it.
    megabytes: float = Field(default=10, ge=6, allow_inf_nan=False)
    formula: str | None = None
    cluster: str | None = None
    # The columns in which no number is a code for "no answer".
    real_numbers: list[str] = []


class DescribedLabel(Section):
    """A tagger's label, with a description of what it means."""

    name: str
    description: str


class TrainSettings(Section):
    """How `train` fits a segmenter or a tagger."""

    steps: PositiveInt | None = None
    holdout: Annotated[float, Field(ge=0, le=0.5)] = 0.2
    from_scratch: bool = False
    picture: bool = False
    ideas: list[Literal["tssp", "cssl", "same-topic", "next-sentence", "patterns"]] = ["tssp", "cssl", "same-topic"]
    encoder_steps: Annotated[int, Field(ge=0)] = 0
    separator: Annotated[str, Field(min_length=1)] = ";"
    labels: list[DescribedLabel] = []


class RefreshSettings(Section):
    """Whether a refresh may add topics, and when it refits."""

    births: bool = True
    refit_at: Annotated[float, Field(gt=0, le=1)] | None = None


class TrendSettings(Section):
    """How dates are grouped into periods."""

    timezone: str = "UTC"

    @field_validator("timezone")
    @classmethod
    def _check_timezone_exists(cls, name: str) -> str:
        try:
            return ZoneInfo(name).key
        except (KeyError, ValueError, OSError):
            raise PydanticCustomError("timezone", "Input should be a time zone such as Europe/Paris") from None


class StoreSettings(Section):
    """How much history a project folder keeps."""

    # With two, a reader that opened a version just before it was replaced can still finish.
    keep_versions: Annotated[int, Field(ge=2)] = 30


class ClusterSettings(Section):
    """The Ray cluster to run on, if any."""

    address: str | None = None
    workers: PositiveInt | None = None

    @property
    def is_external(self) -> bool:
        """Whether the address names a cluster that this process would join, and not start."""
        return self.address not in (None, "", "local")


class Config(Section):
    """Every setting, by section. docs/settings.md says what each one means."""

    preset: Literal["default", "fast"] = "default"
    seed: Annotated[int, Field(ge=0, lt=SEED_LIMIT)] = 0
    input: InputSettings = InputSettings()
    clean: CleanSettings = CleanSettings()
    text: TextSettings = TextSettings()
    embed: EmbedSettings = EmbedSettings()
    segment: SegmentSettings = SegmentSettings()
    model: ModelSettings = ModelSettings()
    sentiment: SentimentSettings = SentimentSettings()
    describe: DescribeSettings = DescribeSettings()
    score: ScoreSettings = ScoreSettings()
    llm: ChatSettings = ChatSettings()
    report: ReportSettings = ReportSettings()
    refresh: RefreshSettings = RefreshSettings()
    trends: TrendSettings = TrendSettings()
    train: TrainSettings = TrainSettings()
    store: StoreSettings = StoreSettings()
    cluster: ClusterSettings = ClusterSettings()

    def checked_against(self, fitted: "Config", *, refit: bool = False) -> "Config":
        """Return these settings, unless they differ from the `fitted` ones in a way that only a new fit could honour.

        With `refit`, the model, the seed and the vocabulary may differ too.
        """
        for key in all_keys():
            if key.startswith(_CHANGEABLE_AFTER_FITTING):
                continue
            refit_may_change = key.startswith(_CHANGEABLE_ON_REFIT)
            if refit and refit_may_change:
                continue
            value_in = attrgetter(key)
            if value_in(self) != value_in(fitted):
                remedy = "refresh --refit" if refit_may_change else "run"
                raise ConfigError(f"{key} was fixed when the project was fitted. Change it with `topicflow {remedy}`.")
        return self


def build_config(base: ConfigSource, *overrides: Mapping[str, Any] | None) -> Config:
    """Merge layers of settings into a validated `Config`.

    Later layers win, and all of them win over a preset. Keys may be nested or dotted, as in `model.topics`.
    """
    error_prefix = ""
    if isinstance(base, str | os.PathLike):
        error_prefix = f"{base} (with any flags): "
        base = _read_toml(Path(base).expanduser())

    explicit: dict[str, Any] = {}
    for layer in (base, *overrides):
        _merge_into(explicit, layer or {})

    preset = _PRESETS.get(str(explicit.get("preset")), {})
    settings: dict[str, Any] = {}
    _merge_into(settings, preset)
    model_settings = explicit.get("model")
    if isinstance(model_settings, dict) and model_settings.get("from_column"):
        _merge_into(settings, {"model.name": "groups"})
    _merge_into(settings, explicit)
    # A pipeline file may spell out the default model, which must not turn a closed list into an open one.
    has_codebook = isinstance(model_settings, dict) and model_settings.get("codebook")
    if has_codebook and settings["model"].get("name", "graph") == "graph":
        settings["model"]["name"] = "codebook"
    if keys := settings_with_secrets(settings):
        remedy = NAMING_SETTINGS[keys[0]]
        raise ConfigError(f"{error_prefix}{keys[0]} holds a password or a key, and settings are stored. {remedy}")
    try:
        config = Config.model_validate(settings)
    except ValidationError as error:
        raise ConfigError(error_prefix + _validation_message(error)) from None
    # The readers are given only their own section, and run the models for recordings.
    return config.model_copy(update={"input": config.input.with_device(config.embed.device)})


def given(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Drop the settings that are None, which stand for arguments that the caller left out."""
    return {key: value for key, value in settings.items() if value is not None}


def listed(value: Any) -> list:
    """Return an argument as a list, where a caller may give either one value or several."""
    if isinstance(value, str | Integral):
        return [value]
    return list(value)


def input_overrides(columns: dict[str, Any], settings: dict[str, Any] | None) -> dict[str, Any]:
    """Combine a call's `**columns`, as keys under `input`, with its `settings`, which win."""
    columns = given(columns)
    if not columns.pop("keep_index", True):
        raise ConfigError("A result always has its input's index. To number it from 0, call .reset_index(drop=True).")
    input_settings = {f"input.{key}": value for key, value in columns.items()}
    overrides = input_settings | (settings or {})
    # A table takes the place of a stored query, and a query that of a table.
    for key, other in ("input.table", "input.query"), ("input.query", "input.table"):
        if overrides.get(key):
            overrides.setdefault(other, None)
    return overrides


def parse_assignments(assignments: list[str]) -> dict[str, Any]:
    """Parse the `KEY=VALUE` pairs of `--set`. A value is read as TOML where it can be, and otherwise as text."""
    settings = {}
    for assignment in assignments:
        key, equals_sign, value = assignment.partition("=")
        if not equals_sign or ":" in key:
            # What follows a mistyped `=` may be a secret.
            name = re.split(r"[^\w.-]", assignment.strip())[0]
            shown = f" {name}" if name in all_keys() else ""
            raise ConfigError(f"--set{shown}: write it as KEY=VALUE, for instance --set model.topics=12.")
        try:
            settings[key.strip()] = tomllib.loads(f"value = {value}")["value"]
        except tomllib.TOMLDecodeError:
            settings[key.strip()] = value
    return settings


def all_keys() -> list[str]:
    """Return the dotted key of every setting."""
    keys: list[str] = []
    for name, value in Config():
        if isinstance(value, BaseModel):
            keys.extend(f"{name}.{field}" for field, _ in value)
        else:
            keys.append(name)
    return keys


def _read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text("utf-8-sig"))
    except OSError as error:
        raise ConfigError(f"{path}: cannot read the config file ({error.strerror}). Check the path.") from None
    except ValueError as error:
        raise ConfigError(f"{path}: not valid TOML in UTF-8: {error}. Mend that line.") from None


def _merge_into(target: dict[str, Any], layer: Mapping[str, Any]) -> None:
    """Write a layer's settings over those in `target`, turning dotted keys into nested dicts and paths into text."""
    for key, value in layer.items():
        name, _, inner_key = str(key).partition(".")
        if inner_key:
            value = {inner_key: value}
        if isinstance(value, Mapping):
            if not isinstance(target.get(name), dict):
                target[name] = {}
            _merge_into(target[name], value)
        elif isinstance(value, os.PathLike):
            target[name] = os.fspath(value)
        else:
            target[name] = value


def _validation_message(error: ValidationError) -> str:
    """Put pydantic's first complaint in the user's terms: the setting, what is wrong and what to write instead."""
    problems = error.errors()
    first = problems[0]
    key = ".".join(str(part) for part in first["loc"])
    if first["type"] == "extra_forbidden":
        return _unknown_key_message(key, first["input"])
    if first["type"] == "model_type":
        section_keys = [known for known in all_keys() if known.startswith(f"{key}.")]
        return f"{key} is a section, not a value. {suggest('', section_keys)}"
    return _bad_value_message(key, problems)


def _unknown_key_message(key: str, value: Any) -> str:
    """Say that there is no such setting, and which one was probably meant."""
    if isinstance(value, dict) and value:
        # The section is unknown. Its first key completes the name, which makes for a better suggestion.
        key = f"{key}.{next(iter(value))}"
    # The right name in the wrong section is a likelier slip than a misspelling.
    name = key.split(".")[-1]
    in_other_sections = [known for known in all_keys() if known.split(".")[-1] == name]
    if in_other_sections:
        return f"There is no setting {key!r}. Did you mean {' or '.join(in_other_sections)}?"
    return f"There is no setting {key!r}. {suggest(key, all_keys())}"


def _bad_value_message(key: str, problems: list[ErrorDetails]) -> str:
    """Say what the first problem's setting should be. One that takes several types has a problem for each."""
    first = problems[0]
    if first["type"] != "missing":
        key = _enclosing_setting(key)
    section_and_name = first["loc"][:2]
    requirements = [
        problem["msg"].removeprefix("Input should ") for problem in problems if problem["loc"][:2] == section_and_name
    ]
    # A value that holds a secret is never repeated.
    shown_value = "not usable" if first["type"] == "secret" else f"{redact(repr(first['input'])):.80}"
    return f"{key} is {shown_value}, but it should {', or '.join(requirements)}."


def _enclosing_setting(location: str) -> str:
    """Return the key of the setting at a location, to which pydantic may have added a list index or a type's name."""
    for key in all_keys():
        if location.startswith(f"{key}."):
            return key
    return location
