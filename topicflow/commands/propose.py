"""`propose`: stop `topicgpt` at its list of topics, so that a person can edit the list before any text is assigned."""

from pathlib import Path
from typing import Any

from topicflow.config import Config, build_config
from topicflow.embed.cache import CachedEncoder
from topicflow.errors import ConfigError
from topicflow.hashing import text_key
from topicflow.models.topicgpt import TopicGPTModel
from topicflow.outputs.pipeline_files import write_pipeline
from topicflow.outputs.tables import Rows
from topicflow.pipeline.components import choose_encoder, choose_languages, make_chat, unfitted_model
from topicflow.pipeline.executors.progress import Progress
from topicflow.readers.sources import read_documents
from topicflow.text.analyzer import has_words


def propose_topics(data: Any, output: Path, config: Config, progress: Progress) -> Rows:
    if output.exists():
        raise ConfigError(f"{output} exists, and may hold your edits. Remove it, or give -o another name.")
    model = unfitted_model(config)
    assert isinstance(model, TopicGPTModel)
    texts = sorted({d.text for d in read_documents(data, config.input) if has_words(d.text)}, key=text_key)
    encoder, chat = (
        CachedEncoder(choose_encoder(config.embed, choose_languages(config, texts))),
        make_chat(config, progress),
    )
    topics = model.propose(chat, texts, encoder.encode)
    chat.report()
    new = [{"name": topic.name, "description": topic.description} for topic in topics if not topic.given]
    reviewed = {"model.topics": "auto", "model.guides": [*config.model.guides, *new], "model.options.generate": False}
    advice = "Edit, add or remove topics, and then give this file to `topicflow run` with --config."
    write_pipeline(build_config(config.model_dump(), reviewed), output, advice)
    rows = [{"name": topic.name, "texts": len(topic.rows), "description": topic.description} for topic in topics]
    return Rows(list(rows[0]), rows)
