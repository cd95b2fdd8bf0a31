"""The search space: which settings a trial may vary, and over what range."""

from typing import Any

from optuna import Trial

from topicflow.config import Config
from topicflow.models import model_class

# One topic would divide nothing.
_MIN_TOPICS = 2

# A wider range would spread the trials thinly, over counts that are slow to fit.
_MAX_TOPICS = 100

# Keeps a small corpus from being tried with more topics than it has the texts to describe.
_MIN_TEXTS_PER_TOPIC = 15

# The range tried for `text.min_documents`. Low values keep rare terms, and high ones drop noise.
_MIN_DOCUMENTS_RANGE = (2, 10)


def suggest_settings(trial: Trial, models: list[str], config: Config, n_texts: int) -> dict[str, Any]:
    """Draw a model, and a value for each tunable setting that the user left open. Return them by dotted key."""
    model = trial.suggest_categorical("model", models)
    settings: dict[str, Any] = {"model.name": model}

    if config.model.topics == "auto":
        fewest_topics = max(_MIN_TOPICS, len(config.model.guides))
        supported_topics = min(n_texts // _MIN_TEXTS_PER_TOPIC, _MAX_TOPICS)
        most_topics = max(fewest_topics, supported_topics)
        settings["model.topics"] = trial.suggest_int("topics", fewest_topics, most_topics, log=True)

    if "min_documents" not in config.text.model_fields_set:
        low, high = _MIN_DOCUMENTS_RANGE
        settings["text.min_documents"] = trial.suggest_int("min_documents", low, high, log=True)

    for option, values in model_class(model).search_space.items():
        if option not in config.model.options:
            settings[f"model.options.{option}"] = trial.suggest_categorical(f"{model} {option}", values)
    return settings
