"""`propose`: stop `topicgpt` at its list of topics, so that a person can edit the list before any text is assigned."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

from topicflow.config import Config, ConfigSource, build_config, given, input_overrides
from topicflow.errors import ConfigError
from topicflow.exports.frames import as_frame
from topicflow.exports.tables import Rows
from topicflow.exports.writing import check_suffix
from topicflow.support.files import text_key
from topicflow.support.progress import Progress
from topicflow.support.written import check_output

if TYPE_CHECKING:
    import pandas as pd


def propose(
    data: Any,
    output: str | os.PathLike,
    *,
    encoder: str | os.PathLike | None = None,
    config: ConfigSource = None,
    settings: dict[str, Any] | None = None,
    progress: bool = False,
    **columns: Any,
) -> "pd.DataFrame":
    """Have a language model list the topics, and write them as a pipeline to review and then run.

    Args:
        data: Paths, a list of texts or records, or a DataFrame.
        output: The TOML pipeline to write, which must not exist yet.
        encoder: A sentence-transformers model or folder.
        config: A TOML file of settings, or a mapping of them. Those under `llm` choose the language model.
        settings: Settings by dotted key, as `--set` takes them. They override `config`.
        progress: Whether to show progress bars on a terminal.
        **columns: How to read `data`, as for `ingest`: `text`, `id`, `date` and `split`.

    Returns:
        One row for each topic, with its `name`, its `description` and the number of `texts` that suggested it.
    """
    named_settings = given({"embed.encoder": encoder, "model.name": "topicgpt"})
    resolved = build_config(config, input_overrides(columns, settings), named_settings)
    return as_frame(_propose_topics(data, Path(output).expanduser(), resolved, Progress(progress)))


def _propose_topics(data: Any, output: Path, config: Config, progress: Progress) -> Rows:
    """Ask the language model for topics, write the pipeline, and return a row for each topic."""
    if output.exists():
        raise ConfigError(f"{output} exists, and may hold your edits. Remove it, or give -o another name.")
    check_suffix(output, "a pipeline", [".toml"])
    check_output(output)

    from topicflow.embed.cache import CachedEncoder
    from topicflow.models.topicgpt import TopicGPTModel
    from topicflow.pipeline.factories import choose_encoder, choose_languages, make_chat, unfitted_model

    model = unfitted_model(config)
    assert isinstance(model, TopicGPTModel)
    texts = _distinct_texts(data, config)
    languages = choose_languages(config, texts)
    encoder = CachedEncoder(choose_encoder(config.embed, languages))
    chat = make_chat(config, progress)
    topics = model.propose(chat, texts, encoder.encode)
    chat.report()

    new_guides = [{"name": topic.name, "description": topic.description} for topic in topics if not topic.supplied]
    _write_pipeline_for_review(config, new_guides, output)
    rows = [{"name": topic.name, "texts": len(topic.rows), "description": topic.description} for topic in topics]
    return Rows(list(rows[0]), rows)


def _distinct_texts(data: Any, config: Config) -> list[str]:
    """Read the distinct texts that have words, ordered by hash so that the input's order does not matter."""
    from topicflow.readers.sources import read_documents
    from topicflow.text.analyzer import has_words

    texts = {document.text for document in read_documents(data, config.input) if has_words(document.text)}
    return sorted(texts, key=text_key)


def _write_pipeline_for_review(config: Config, new_guides: list[dict[str, Any]], output: Path) -> None:
    """Write a pipeline that assigns texts to the user's guides and the new ones, and generates no more topics."""
    from topicflow.exports.writing import write_pipeline

    fixed_topics = {
        "model.topics": "auto",
        "model.guides": [*config.model.guides, *new_guides],
        "model.options.generate": False,
    }
    advice = "Edit, add or remove topics, and then give this file to `topicflow run` with --config."
    write_pipeline(build_config(config.model_dump(), fixed_topics), output, advice)
