"""Telling, with no heavy import, that a run would only repeat the project's last one."""

import os
from collections.abc import Iterator
from typing import Any

from topicflow.config import Config
from topicflow.pipeline.corpus import Corpus
from topicflow.pipeline.libraries import library_versions
from topicflow.store.manifest import Manifest


def has_same_recipe(config: Config, previous: Manifest) -> bool:
    """Tell whether a version came from a run with these settings, this code and this encoder."""
    if previous.action != "run" or previous.config != config.model_dump(mode="json"):
        return False
    if _asks_a_language_model(config) or _names_other_files(config):
        return False
    return previous.libraries == library_versions() and _has_same_encoder(config, previous)


def has_same_input(corpus: Corpus, previous: Manifest) -> bool:
    """Tell whether a newly read corpus is that of a version, and all of that version's files are there."""
    folder = corpus.folder
    # A shard's name is the hash of its rows.
    rows_now = [(shard.rows, shard.dropped) for shard in corpus.shards]
    rows_before = [(shard.rows, shard.dropped) for shard in previous.shards]
    if rows_now != rows_before or corpus.sources != previous.sources:
        return False
    if not all(folder.has(name) for name in previous.files()):
        return False
    rejects = [reject._asdict() for reject in corpus.rejects or []]
    return rejects == folder.read_table(previous.tables["rejected"]).to_pylist()


def _asks_a_language_model(config: Config) -> bool:
    """Tell whether a run needs replies. Some may have failed last time, and deserve another try."""
    if config.describe.names == "llm" or config.model.name == "topicgpt":
        return True
    if not config.score.extra:
        return False
    from topicflow.metrics.registry import METRICS

    return any("chat" in METRICS[name].needs for name in config.score.extra)


def _names_other_files(config: Config) -> bool:
    """Tell whether a setting other than the encoder names a file or a folder, whose content may have changed."""
    given = config.model_dump(mode="json", exclude_defaults=True, exclude={"embed": {"encoder"}})
    # Unlike pathlib's, these calls raise nothing for a text that is no possible path.
    return any(os.path.exists(os.path.expanduser(text)) for text in _strings_in(given))  # noqa: PTH110, PTH111


def _strings_in(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict):
        for item in value.values():
            yield from _strings_in(item)


def _has_same_encoder(config: Config, previous: Manifest) -> bool:
    recorded = previous.settled.encoder
    if not recorded:
        return True
    from topicflow.embed.hub import full_name, resolve_revision

    name = recorded["name"] if config.embed.encoder == "auto" else full_name(config.embed.encoder)
    return name == recorded["name"] and resolve_revision(name, config.embed.revision) == recorded["revision"]
