"""Every setting of a run, from a TOML file, flags and `--set`. Unknown keys are refused."""

import os
import tomllib
from collections.abc import Mapping
from operator import attrgetter
from pathlib import Path
from typing import Annotated, Any, Literal
from zoneinfo import ZoneInfo

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, PositiveInt, ValidationError, field_validator
from pydantic_core import PydanticCustomError

from topicflow.errors import ConfigError, suggest
from topicflow.llm.settings import ChatSettings
from topicflow.readers.document import InputSettings

ConfigSource = str | os.PathLike | Mapping[str, Any] | None
Names = Annotated[list[str], BeforeValidator(lambda value: [value] if isinstance(value, str) else value)]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True, allow_inf_nan=False)


class TextSettings(Section):
    languages: Names = []
    spacy_model: str | None = None
    stop_words: Names = []
    min_documents: PositiveInt = 2
    max_terms: PositiveInt = 30_000
    phrases: bool = True


class EmbedSettings(Section):
    encoder: str = "auto"
    revision: str | None = None
    prefix: str | None = None
    variant: Literal["full", "int8", "static"] = "full"
    device: Annotated[str, Field(pattern=r"^(auto|cpu|mps|cuda(:\d+)?)$")] = "auto"
    backend: Literal["auto", "onnx", "torch"] = "auto"
    threads: PositiveInt | None = None


class SegmentSettings(Section):
    enabled: bool = True
    method: str = "attention"
    weights: str | None = None
    granularity: Annotated[float, Field(ge=0.05, le=20)] = 1.0
    min_sentences: PositiveInt = 1


class ModelSettings(Section):
    name: str = "graph"
    topics: PositiveInt | Literal["auto"] = "auto"
    unit: Literal["auto", "document", "segment"] = "auto"
    sample: PositiveInt = 20_000
    options: dict[str, Any] = {}
    guides: list[dict[str, Any]] = []


class DescribeSettings(Section):
    keywords: PositiveInt = 10
    examples: Annotated[int, Field(ge=0)] = 3
    names: Literal["keywords", "llm"] = "keywords"


class ScoreSettings(Section):
    extra: Names = []
    cpmi_model: str = "distilbert/distilbert-base-uncased"
    cpmi_samples: PositiveInt = 20


class ReportSettings(Section):
    title: str | None = None
    text: bool = True


class DescribedLabel(Section):
    name: str
    description: str


class TrainSettings(Section):
    steps: PositiveInt | None = None
    holdout: Annotated[float, Field(ge=0, le=0.5)] = 0.2
    from_scratch: bool = False
    ideas: list[Literal["tssp", "cssl", "same-topic", "next-sentence", "patterns"]] = ["tssp", "cssl", "same-topic"]
    encoder_steps: Annotated[int, Field(ge=0)] = 0
    separator: Annotated[str, Field(min_length=1)] = ";"
    labels: list[DescribedLabel] = []


class RefreshSettings(Section):
    births: bool = True
    refit_at: Annotated[float, Field(gt=0, le=1)] | None = None


class TrendSettings(Section):
    timezone: str = "UTC"

    @field_validator("timezone")
    @classmethod
    def _exists(cls, name: str) -> str:
        try:
            return ZoneInfo(name).key
        except (KeyError, ValueError, OSError):
            raise PydanticCustomError("timezone", "Input should be a time zone such as Europe/Paris") from None


class StoreSettings(Section):
    # With two, a reader that opened a version just before it was replaced can still finish.
    keep_versions: Annotated[int, Field(ge=2)] = 30


class ClusterSettings(Section):
    address: str | None = None
    workers: PositiveInt | None = None


# What a preset stands for. Any setting that is given beside it wins.
_PRESETS: dict[str, dict[str, Any]] = {
    "fast": {"embed.variant": "static", "segment.method": "kernel", "model.sample": 10_000}
}


class Config(Section):
    preset: Literal["default", "fast"] = "default"
    seed: Annotated[int, Field(ge=0, lt=2**31)] = 0
    input: InputSettings = InputSettings()
    text: TextSettings = TextSettings()
    embed: EmbedSettings = EmbedSettings()
    segment: SegmentSettings = SegmentSettings()
    model: ModelSettings = ModelSettings()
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
        """Refuse a change that only a new fit could honour."""
        for key in all_keys():
            is_free = key.startswith(_FREE_AFTER_FITTING + _FREE_ON_REFIT * refit)
            if not is_free and attrgetter(key)(self) != attrgetter(key)(fitted):
                remedy = "refresh --refit" if key.startswith(_FREE_ON_REFIT) else "run"
                raise ConfigError(f"{key} was fixed when the project was fitted. Change it with `topicflow {remedy}`.")
        return self


_FREE_AFTER_FITTING = (
    *("input.", "describe.", "score.", "refresh.", "trends.", "llm.", "report.", "train.", "store.", "cluster."),
    *("embed.device", "embed.backend", "embed.threads"),
)
_FREE_ON_REFIT = (
    *("seed", "model.name", "model.topics", "model.sample", "model.options", "model.guides"),
    *("text.stop_words", "text.min_documents", "text.max_terms", "text.phrases"),
)


def build_config(base: ConfigSource, *overrides: Mapping[str, Any] | None) -> Config:
    """Later layers win. Keys may be nested or dotted, as in `model.topics`."""
    merged: dict[str, Any] = {}
    where = ""
    if isinstance(base, str | os.PathLike):
        where, base = f"{base} (with any flags): ", _read_toml(Path(base))
    for layer in (base, *overrides):
        _merge(merged, layer or {})
    settings: dict[str, Any] = {}
    for layer in (_PRESETS.get(str(merged.get("preset")), {}), merged):
        _merge(settings, layer)
    try:
        return Config.model_validate(settings)
    except ValidationError as error:
        raise ConfigError(where + _explain(error)) from None


def given(settings: Mapping[str, Any]) -> dict[str, Any]:
    """The arguments that the caller really gave."""
    return {key: value for key, value in settings.items() if value is not None}


def input_overrides(columns: dict[str, Any], settings: dict[str, Any] | None) -> dict[str, Any]:
    return {f"input.{key}": value for key, value in given(columns).items()} | (settings or {})


def parse_assignments(assignments: list[str]) -> dict[str, Any]:
    """`KEY=VALUE` pairs. A value is read as TOML where it can be, and otherwise as text."""
    settings = {}
    for assignment in assignments:
        key, equals, value = assignment.partition("=")
        if not equals:
            raise ConfigError(f"--set {assignment}: write it as KEY=VALUE, for instance --set model.topics=12.")
        try:
            settings[key.strip()] = tomllib.loads(f"value = {value}")["value"]
        except tomllib.TOMLDecodeError:
            settings[key.strip()] = value
    return settings


def _read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text("utf-8-sig"))
    except OSError as error:
        raise ConfigError(f"{path}: cannot read the config file ({error.strerror}). Check the path.") from None
    except ValueError as error:
        raise ConfigError(f"{path}: not valid TOML in UTF-8: {error}. Mend that line.") from None


def _merge(target: dict[str, Any], layer: Mapping[str, Any]) -> None:
    for key, value in layer.items():
        head, _, rest = str(key).partition(".")
        if rest or isinstance(value, Mapping):
            if not isinstance(target.get(head), dict):
                target[head] = {}
            _merge(target[head], {rest: value} if rest else value)
        else:
            target[head] = os.fspath(value) if isinstance(value, os.PathLike) else value


def all_keys() -> list[str]:
    keys = []
    for name, value in Config():
        keys += [f"{name}.{key}" for key, _ in value] if isinstance(value, BaseModel) else [name]
    return keys


def _explain(error: ValidationError) -> str:
    problem = error.errors()[0]
    key, value = ".".join(map(str, problem["loc"])), problem["input"]
    if problem["type"] == "extra_forbidden":
        key = f"{key}.{next(iter(value))}" if isinstance(value, dict) and value else key
        # The right name in the wrong section is a likelier slip than a misspelling.
        elsewhere = [known for known in all_keys() if known.split(".")[-1] == key.split(".")[-1]]
        advice = f"Did you mean {' or '.join(elsewhere)}?" if elsewhere else suggest(key, all_keys())
        return f"There is no setting {key!r}. {advice}"
    if problem["type"] == "model_type":
        return f"{key} is a section, not a value. {suggest('', [k for k in all_keys() if k.startswith(key + '.')])}"
    key = next((known for known in all_keys() if key.startswith(f"{known}.") and problem["type"] != "missing"), key)
    causes = [
        item["msg"].removeprefix("Input should ") for item in error.errors() if item["loc"][:2] == problem["loc"][:2]
    ]
    shown = "not usable" if problem["type"] == "secret" else f"{value!r:.80}"
    return f"{key} is {shown}, but it should {', or '.join(causes)}."
